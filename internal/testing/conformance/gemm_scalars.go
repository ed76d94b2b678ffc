package conformance

import (
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// testGemmRoundsItsScalars has scalars that lose much when rounded to single precision: 10⁻⁴⁵ becomes 2⁻¹⁴⁹, and 10⁻⁵⁰ becomes 0.
func testGemmRoundsItsScalars(t *testing.T, b Backend) {
	const n = 32
	s := b.open(t)
	for _, dtype := range []array.DType{array.Float32, array.Complex64} {
		filled := func(v complex128) array.Array {
			return reference.Build(n, n, func(int, int) complex128 { return v }).Array(dtype, false)
		}
		large, batch := filled(0x1p30), filled(0x1p30)
		batch.Spec = array.NewSpec(dtype, 2, n/2, n)
		for _, c := range []struct {
			params   string
			operands []array.Array
			want     complex128
		}{
			{"alpha=1e-45", []array.Array{large, large}, n * 0x1p-89},
			{"alpha=1e-50", []array.Array{large, large}, 0},
			{"beta=1e-45", []array.Array{filled(0), large, large}, 0x1p-119},
			{"beta=1e-50", []array.Array{filled(0), large, large}, 0},
			{"beta=1e-45", []array.Array{batch, filled(0), batch}, 0x1p-119},
		} {
			for _, s.TileBudget = range []float64{0, 1} {
				for _, method := range []string{"native", "ozaki"} {
					got := optest.Entries(s.MustCall("gemm?method="+method+"&"+c.params, c.operands...).Outputs[0])
					if slices.ContainsFunc(got, func(v complex128) bool { return v != c.want }) {
						t.Errorf("%s, %s, %s, tile budget %v: got %v, want %v", dtype, c.params, method, s.TileBudget, got[0], c.want)
					}
				}
			}
		}
	}
}
