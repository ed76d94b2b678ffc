package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// testRefusals gives each operation bad operands, and wants the right error code, operand and position.
func testRefusals(t *testing.T, b Backend) {
	s := b.open(t)
	s.Expect([]optest.Case{
		{Call: "potrf", In: literals{"1 2; 2 1"}, Error: "not_positive_definite a info=2"},
		{Call: "potrf", In: literals{"4 2; 2 1"}, Error: "not_positive_definite a info=2"},
		{Call: "potrf", In: literals{"2x2"}, Error: "not_positive_definite a info=1"},
		{Call: "posv?uplo=upper", In: literals{"1 2; 0 1", "1, 1"}, Error: "not_positive_definite a info=2"},
		{Call: "potrf", In: literals{"Inf 0; 0 9"}, Error: "non_finite a row=0 column=0"},
		{Call: "potrf?uplo=lower", In: literals{"4 NaN; -Inf 9"}, Error: "non_finite a row=1 column=0"},
		{Call: "potrf", In: literals{"4 Inf; Inf 9"}, Error: "non_finite a row=0 column=1"},
		{Call: "potrf", In: literals{"4 2; NaN 9"}, Error: "non_finite a row=1 column=0"},
		{Call: "potrf", In: literals{"1 1e9; 1.00000001e9 1"}, Error: "not_positive_definite a info=2"},
		{Call: "potrf", In: literals{"4 100; 2 10"}, Error: "not_symmetric a row=0 column=1"},
		{Call: "posv", In: literals{"1e9 0 0; 0 4 3; 0 -1 4", "1, 1, 1"}, Error: "not_symmetric a row=1 column=2"},
		{Call: "potrf", In: literals{"1 0 0; 0 4e-20 3e-20; 0 -1e-20 4e-20"}, Error: "not_symmetric a row=1 column=2"},
		{Call: "potrf", In: literals{"1e20 0; 1 1e-20"}, Error: "not_symmetric a row=0 column=1"},
		{Call: "potrf", In: literals{"1e20 0; 0 4+3i"}, Error: "not_symmetric a row=1 column=1"},
		{Call: "potrf?shift=-1048572", In: literals{"1048576 0.01; 0 1048576"}, Error: "not_symmetric a row=0 column=1"},
		{Call: "potrf", In: literals{"4+3i 0; 0 9"}, Error: "not_symmetric a row=0 column=0"},
		{Call: "potrf", In: literals{"4 2i; 2i 10"}, Error: "not_symmetric a row=0 column=1"},
		{Call: "potrf", In: literals{"1 2 3; 4 5 6"}, Error: "shape_mismatch a"},
		{Call: "potrf", In: literals{"1, 2"}, Error: "shape_mismatch a"},
		{Call: "potrf?shift=1j", In: literals{"1"}, Error: "bad_request"},
		{Call: "potrs", In: literals{"1 2; 3 4", "1, 1"}, Error: "bad_request factor"},
		{Call: "potrs", In: literals{"1 0; 3 0", "1, 1"}, Error: "singular factor info=2 row=1 column=1"},
		{Call: "potrs", In: literals{"1 0; 3 1", "1 1; 1 NaN"}, Error: "non_finite b row=1 column=1"},
		{Call: "getrf", In: literals{"1 NaN; 3 4"}, Error: "non_finite a row=0 column=1"},
		{Call: "getrf", In: literals{"1 2 Inf; NaN 4 5"}, Error: "non_finite a row=0 column=2"},
		{Call: "getrf", In: literals{"1 2; 3 1+Infi"}, Error: "non_finite a row=1 column=1"},
		{Call: "gesv", In: literals{"1 2; 2 4", "1, 1"}, Error: "singular a info=2"},
		{Call: "gesv", In: literals{"1 2; 2 4", "2x0"}, Error: "singular a info=2"},
		{Call: "gesv", In: literals{"1 2; 3 4", "1, 1, 1"}, Error: "shape_mismatch b"},
		{Call: "gesv", In: literals{"1 2; 3 4"}, Error: "bad_request b"},
		{Call: "inv", In: literals{"1 2; 2 4"}, Error: "singular a info=2"},
		{Call: "getrs", In: literals{"4 4; 0.5 4", "0, 7", "1, 1"}, Error: "bad_pivots piv row=1"},
		{Call: "getrs", In: literals{"4 4; 0.5 4", "-1, 1", "1, 1"}, Error: "bad_pivots piv row=0"},
		{Call: "getrs", In: literals{"4 4; 0.5 4", "0.5, 1", "1, 1"}, Error: "bad_pivots piv row=0"},
		{Call: "getrs", In: literals{"4 4; 0.5 4", "NaN, 1", "1, 1"}, Error: "bad_pivots piv row=0"},
		{Call: "getrs", In: literals{"4 4; 0.5 4", "1,", "1, 1"}, Error: "shape_mismatch piv"},
		{Call: "getrs", In: literals{"2 4; 0.5 0", "1, 1", "1, 1"}, Error: "singular lu info=2 row=1 column=1"},
		{Call: "trsm", In: literals{"1 2; 3 4", "1, 1"}, Error: "bad_request a"},
		{Call: "trsm?uplo=upper", In: literals{"0 2; NaN 4", "1, 1"}, Error: "singular a info=1 row=0 column=0"},
		{Call: "gemm", In: literals{"2x3", "2x3"}, Error: "shape_mismatch b"},
		{Call: "gemm", In: literals{"2x3", "3x2", "2x3"}, Error: "shape_mismatch c"},
		{Call: "gemm", In: literals{"=1", "1"}, Error: "shape_mismatch a"},
		{Call: "gemm?beta=2", In: literals{"1", "1"}, Error: "bad_request c"},
		{Call: "gemm?diagonal=true", In: literals{"1 2; 3 4", "1, 1"}, Error: "shape_mismatch b"},
		{Call: "add", In: literals{"2x3", "3x2"}, Error: "shape_mismatch b"},
	})

	// Rounding decides whether this matrix's last pivot is zero or merely tiny. Either way the caller must hear of it.
	nearlySingular := literals{".1 .2 .3; .4 .5 .6; .7 .8 .9", "1, 0, 0"}
	for _, l := range optest.Layouts(nil, nearlySingular) {
		r, err := s.Call("gesv", l.Arrays(nearlySingular)...)
		if !strings.HasPrefix(optest.Describe(err), "singular") && !strings.Contains(r.Summary(), "[ill_conditioned]") {
			t.Errorf("%v: got %s, %s", l, optest.Describe(err), r.Summary())
		}
	}
}

// testBadCholeskyPivots makes one diagonal entry negative, at every order. cuSOLVER has been seen to miss such a pivot, or to
// report another.
func testBadCholeskyPivots(t *testing.T, b Backend) {
	for _, dtype := range array.FloatTypes() {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Parallel()
			s := b.open(t)
			for n := 1; n <= b.BadPivotOrders; n++ {
				for _, k := range slices.Compact([]int{0, n / 2, n - 1}) {
					a := scaledIdentity(dtype, n, float64(n))
					a.Set(k*(n+1), -1)
					for _, call := range []string{"potrf?uplo=lower", "potrf?uplo=upper"} {
						if _, err := s.Call(call, a); optest.Describe(err) != fmt.Sprintf("not_positive_definite a info=%d", k+1) {
							t.Errorf("%s, n=%d, entry %d negative: got %s", call, n, k, optest.Describe(err))
						}
					}
				}
			}
		})
	}
}
