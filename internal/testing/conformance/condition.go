package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// testTriangularCondition takes the identity with 2 in the rest of its first column, whose inverse has −2 there. So its
// condition in the 1-norm is (2n − 1)², and that of its transpose is 9.
func testTriangularCondition(t *testing.T, b Backend) {
	s := b.open(t)
	for i, n := range []int{5, 530} {
		lower := reference.Build(n, n, func(i, j int) complex128 {
			switch {
			case i < j:
				return complex(math.NaN(), 0)
			case i == j:
				return 1
			case j == 0:
				return 2
			}
			return 0
		})
		for j, c := range []struct {
			trans string
			want  float64
		}{{"n", math.Pow(float64(2*n-1), -2)}, {"t", 1.0 / 9}, {"c", 1.0 / 9}} {
			dtype := array.FloatTypes()[(i+j+1)%4]
			a, sides := lower.Array(dtype, j == 1), gaussian(n, 1, unscaled).Array(dtype, false)
			call := fmt.Sprintf("trsm?check_condition=true&uplo=lower&outputs=rcond&trans=%s", c.trans)
			for _, operand := range []array.Array{a, reference.Stack(false, a, a)} {
				rcond := s.MustCall(call, operand, sides).Outputs[0]
				if got := real(rcond.At(rcond.Len() - 1)); !(math.Abs(got/c.want-1) < 1e-4) {
					t.Errorf("%s of %s: rcond is %g, want %g", call, operand.Spec, got, c.want)
				}
			}
		}
	}
}
