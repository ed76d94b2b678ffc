package conformance

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// roundedGram is XᴴWX for columns whose sizes span many orders. It is rounded as it is summed, and its two triangles are
// summed in opposite orders, so they differ as those of a computed one do.
func roundedGram(dtype array.DType, n int) reference.Dense {
	random, rows := rand.New(rand.NewPCG(uint64(n), 1)), 4*n+200
	sizes := make([]float64, n)
	for j := range sizes {
		sizes[j] = math.Pow(10, 12*random.Float64()-6)
	}
	x := reference.FromArray(gaussian(rows, n, func(j int) float64 { return sizes[j] }).Array(dtype, false))
	return reference.Build(n, n, func(i, j int) (sum complex128) {
		for k := range rows {
			if i > j {
				k = rows - 1 - k
			}
			weighted := dtype.Round(cmplx.Conj(x.At(k, i)) * complex(1/float64(k+1), 0))
			sum = dtype.Round(sum + dtype.Round(weighted*x.At(k, j)))
		}
		return sum
	})
}

// testSymmetryToleranceIsPerPair wants a Gram matrix with columns of very different sizes accepted. It must be refused once
// its smallest pair of entries differs by 1%, which a tolerance relative to the largest entry would miss.
func testSymmetryToleranceIsPerPair(t *testing.T, b Backend) {
	s := b.open(t)
	unbatched := countUnbatchedChecks(s)
	for _, n := range []int{3, 37} {
		for _, l := range optest.Layouts(nil, nil) {
			gram := roundedGram(l.DType, n)
			good := gram.Array(l.DType, l.Fortran)
			s.MustCall("potrf", good)
			unbatched.count = 0
			if s.MustCall("potrf", reference.Stack(false, good, good)); unbatched.count > 0 {
				t.Errorf("%v, n=%d: a Gram matrix did not run with its batch", l, n)
			}

			scale := func(i, j int) float64 { return math.Sqrt(real(gram.At(i, i)) * real(gram.At(j, j))) }
			row, col := 0, 1
			for j := range n {
				for i := range j {
					if scale(i, j) < scale(row, col) {
						row, col = i, j
					}
				}
			}
			gram.Data[row*n+col] += complex(scale(row, col)/100, 0)
			bad, place := gram.Array(l.DType, l.Fortran), fmt.Sprintf("row=%d column=%d", row, col)
			if _, err := s.Call("potrf", bad); optest.Describe(err) != "not_symmetric a "+place {
				t.Errorf("%v, n=%d: got %s, want %s", l, n, optest.Describe(err), place)
			}
			_, err := s.Call("potrf", reference.Stack(false, good, bad))
			if optest.Describe(err) != "not_symmetric a batch_index=1 "+place {
				t.Errorf("%v, n=%d, in a batch: got %s, want %s", l, n, optest.Describe(err), place)
			}
		}
	}

	// A computed covariance may be nothing but rounding errors. It is symmetric enough if the shift is much larger than those.
	s.MustCall("potrf?shift=1e-6", float64s("0 1e-16; -1e-16 0"))
	for _, fortran := range []bool{false, true} {
		_, err := s.Call("potrf", optest.Literal("4 3; -0.1 4").Array(array.Float32, fortran))
		if !strings.Contains(fmt.Sprint(err), "[0,1] is 3, but [1,0] is -0.1") {
			t.Errorf("the refusal is %v", err)
		}
	}
}

// testShiftThatOverflows wants the shift named as the cause, although each operand is finite.
func testShiftThatOverflows(t *testing.T, b Backend) {
	s := b.open(t)
	for _, l := range optest.Layouts(nil, nil) {
		huge := 0.75 * l.DType.Max()
		a, sides := optest.Literal(fmt.Sprintf("1 0; 0 %g", huge)).Array(l.DType, l.Fortran), optest.Literal("1, 1").Array(l.DType, false)
		for _, call := range []string{"potrf?", "potrf?uplo=upper", "posv?", "getrf?", "gesv?", "gesv?refine=true"} {
			for want, operand := range map[string]array.Array{
				"non_finite a row=1 column=1":               a,
				"non_finite a batch_index=1 row=1 column=1": reference.Stack(false, scaledIdentity(l.DType, 2, 1), a),
			} {
				operands := []array.Array{operand}
				if strings.Contains(call, "sv") {
					operands = append(operands, sides)
				}
				_, err := s.Call(fmt.Sprintf("%s&shift=%g", call, huge), operands...)
				if optest.Describe(err) != want || !strings.Contains(err.Error(), "adding shift") {
					t.Errorf("%s, %v: got %s (%v), want %s", call, l, optest.Describe(err), err, want)
				}
			}
		}
		s.MustCall(fmt.Sprintf("potrf?shift=%g", huge/4), a)
	}
}
