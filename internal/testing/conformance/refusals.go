package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// describe gives a problem's code and the fields that locate it.
func describe(err error) string {
	if err == nil {
		return "success"
	}
	p := problem.From(err)
	words := []string{string(p.Code), p.Operand}
	for i, field := range []*int{p.BatchIndex, p.Info, p.Row, p.Column} {
		if field != nil {
			words = append(words, fmt.Sprintf("%s=%d", []string{"batch_index", "info", "row", "column"}[i], *field))
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func testRefusals(t *testing.T, b Backend) {
	s := b.open(t)
	for _, c := range []struct {
		call string
		in   []literal
		want string
	}{
		{"potrf", of{"1 2; 2 1"}, "not_positive_definite a info=2"},
		{"potrf", of{"4 2; 2 1"}, "not_positive_definite a info=2"},
		{"potrf", of{"2x2"}, "not_positive_definite a info=1"},
		{"posv?uplo=upper", of{"1 2; 0 1", "1, 1"}, "not_positive_definite a info=2"},
		{"potrf", of{"Inf 0; 0 9"}, "non_finite a row=0 column=0"},
		{"potrf?uplo=lower", of{"4 NaN; -Inf 9"}, "non_finite a row=1 column=0"},
		{"potrf", of{"4 Inf; Inf 9"}, "non_finite a row=0 column=1"},
		{"potrf", of{"4 2; NaN 9"}, "non_finite a row=1 column=0"},
		{"potrf", of{"1 1e9; 1.00000001e9 1"}, "not_positive_definite a info=2"},
		{"potrf", of{"4 100; 2 10"}, "not_symmetric a row=0 column=1"},
		{"posv", of{"1e9 0 0; 0 4 3; 0 -1 4", "1, 1, 1"}, "not_symmetric a row=1 column=2"},
		{"potrf", of{"1 0 0; 0 4e-20 3e-20; 0 -1e-20 4e-20"}, "not_symmetric a row=1 column=2"},
		{"potrf", of{"1e20 0; 1 1e-20"}, "not_symmetric a row=0 column=1"},
		{"potrf", of{"1e20 0; 0 4+3i"}, "not_symmetric a row=1 column=1"},
		{"potrf?shift=-1048572", of{"1048576 0.01; 0 1048576"}, "not_symmetric a row=0 column=1"},
		{"potrf", of{"4+3i 0; 0 9"}, "not_symmetric a row=0 column=0"},
		{"potrf", of{"4 2i; 2i 10"}, "not_symmetric a row=0 column=1"},
		{"potrf", of{"1 2 3; 4 5 6"}, "shape_mismatch a"},
		{"potrf", of{"1, 2"}, "shape_mismatch a"},
		{"potrf?shift=1j", of{"1"}, "bad_request"},
		{"potrs", of{"1 2; 3 4", "1, 1"}, "bad_request factor"},
		{"potrs", of{"1 0; 3 0", "1, 1"}, "singular factor info=2 row=1 column=1"},
		{"potrs", of{"1 0; 3 1", "1 1; 1 NaN"}, "non_finite b row=1 column=1"},
		{"getrf", of{"1 NaN; 3 4"}, "non_finite a row=0 column=1"},
		{"getrf", of{"1 2 Inf; NaN 4 5"}, "non_finite a row=0 column=2"},
		{"getrf", of{"1 2; 3 1+Infi"}, "non_finite a row=1 column=1"},
		{"gesv", of{"1 2; 2 4", "1, 1"}, "singular a info=2"},
		{"gesv", of{"1 2; 2 4", "2x0"}, "singular a info=2"},
		{"gesv", of{"1 2; 3 4", "1, 1, 1"}, "shape_mismatch b"},
		{"gesv", of{"1 2; 3 4"}, "bad_request b"},
		{"inv", of{"1 2; 2 4"}, "singular a info=2"},
		{"getrs", of{"4 4; 0.5 4", "0, 7", "1, 1"}, "bad_pivots piv row=1"},
		{"getrs", of{"4 4; 0.5 4", "-1, 1", "1, 1"}, "bad_pivots piv row=0"},
		{"getrs", of{"4 4; 0.5 4", "0.5, 1", "1, 1"}, "bad_pivots piv row=0"},
		{"getrs", of{"4 4; 0.5 4", "NaN, 1", "1, 1"}, "bad_pivots piv row=0"},
		{"getrs", of{"4 4; 0.5 4", "1,", "1, 1"}, "shape_mismatch piv"},
		{"getrs", of{"2 4; 0.5 0", "1, 1", "1, 1"}, "singular lu info=2 row=1 column=1"},
		{"trsm", of{"1 2; 3 4", "1, 1"}, "bad_request a"},
		{"trsm?uplo=upper", of{"0 2; NaN 4", "1, 1"}, "singular a info=1 row=0 column=0"},
		{"gemm", of{"2x3", "2x3"}, "shape_mismatch b"},
		{"gemm", of{"2x3", "3x2", "2x3"}, "shape_mismatch c"},
		{"gemm", of{"=1", "1"}, "shape_mismatch a"},
		{"gemm?beta=2", of{"1", "1"}, "bad_request c"},
		{"gemm?diagonal=true", of{"1 2; 3 4", "1, 1"}, "shape_mismatch b"},
		{"add", of{"2x3", "3x2"}, "shape_mismatch b"},
	} {
		for _, l := range layouts(nil, c.in) {
			if _, err := s.call(c.call, l.arrays(c.in)...); describe(err) != c.want {
				t.Errorf("%s %q %v: got %s (%v), want %s", c.call, c.in, l, describe(err), err, c.want)
			}
		}
	}

	// Rounding decides whether this matrix's last pivot is zero or merely tiny. Either way the caller must hear of it.
	nearlySingular := of{".1 .2 .3; .4 .5 .6; .7 .8 .9", "1, 0, 0"}
	for _, l := range layouts(nil, nearlySingular) {
		r, err := s.call("gesv", l.arrays(nearlySingular)...)
		if !strings.HasPrefix(describe(err), "singular") && !strings.Contains(summarize(r), "[ill_conditioned]") {
			t.Errorf("%v: got %s,%s", l, describe(err), summarize(r))
		}
	}
}

// testBadCholeskyPivots plants the faults that cuSOLVER has been seen to miss or misplace.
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
						if _, err := s.call(call, a); describe(err) != fmt.Sprintf("not_positive_definite a info=%d", k+1) {
							t.Errorf("%s, n=%d, entry %d negative: got %s", call, n, k, describe(err))
						}
					}
				}
			}
		})
	}
}

func scaledIdentity(dtype array.DType, n int, scale float64) array.Array {
	a := array.NewArray(array.NewSpec(dtype, n, n))
	for i := range n {
		a.Set(i*(n+1), complex(scale, 0))
	}
	return a
}
