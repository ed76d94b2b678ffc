package conformance

import (
	"bytes"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file tests dtypes and their ranges: scaling, full precision, promotion, and the warning near 1/eps.

// testScaling solves one well-conditioned system near both ends of each dtype's range.
func testScaling(t *testing.T, b Backend) {
	s := b.open(t)
	for _, dtype := range array.FloatTypes() {
		scales := []float64{1e150, 1e-150, 1e290, 1e-290}
		if dtype.IsSingle() {
			scales = []float64{1e15, 1e-15, 1e30, 1e-30}
		}
		for _, n := range []int{3, 70} {
			for _, sides := range []int{1, 3} {
				for _, call := range []string{"gesv", "posv"} {
					want := s.MustCall(call, hermitianSystem(dtype, n, sides, 1)...)
					for _, scale := range scales {
						got := s.MustCall(call, hermitianSystem(dtype, n, sides, scale)...)
						drift := distance(got.Outputs[0], want.Outputs[0]) / dtype.Eps()
						ratio := float64(*got.Scalars.RCond / *want.Scalars.RCond)
						if !(drift <= reference.Threshold && math.Abs(ratio-1) < 0.01) || len(got.Warnings) > 0 {
							t.Errorf("%s, %s, n=%d, %d sides, scaled by %g: x moved by %.3g eps; %s",
								call, dtype, n, sides, scale, drift, got.Summary())
						}
					}
				}
			}
		}
	}
}

func hermitianSystem(dtype array.DType, n, sides int, scale float64) []array.Array {
	random := rand.New(rand.NewPCG(uint64(n), uint64(sides)))
	draw := func(int, int) complex128 { return cmplx.Rect(scale*random.Float64(), 2*math.Pi*random.Float64()) }
	g, b := reference.Build(n, n, draw), reference.Build(n, sides, draw)
	a := reference.Build(n, n, func(i, j int) complex128 {
		if i == j {
			return complex(scale*(2+random.Float64()), 0)
		}
		return (g.At(i, j) + cmplx.Conj(g.At(j, i))) * complex(1/float64(n), 0)
	})
	return []array.Array{a.Array(dtype, false), b.Array(dtype, false)}
}

// testWarningWithoutRCond wants ill_conditioned exactly when rcond is under eps, although report_rcond=false may skip the estimate.
func testWarningWithoutRCond(t *testing.T, b Backend) {
	s := b.open(t)
	const n = 40
	for _, dtype := range array.FloatTypes() {
		for _, smallest := range []float64{1, 1e3 * dtype.Eps(), 4 * dtype.Eps(), dtype.Eps() / 4, dtype.Eps() / 1e6} {
			for _, scale := range []float64{1e-12, 1, 1e12} {
				a := scaledIdentity(dtype, n, scale)
				a.Set(a.Index(7, 7), complex(scale*smallest, 0))
				for _, name := range []string{"gesv", "posv"} {
					r := s.MustCall(name+"?report_rcond=false", a, a)
					if warned := len(r.Warnings) > 0; warned != (smallest < dtype.Eps()) || r.Scalars.RCond != nil {
						t.Errorf("%s, %s, rcond %g, scale %g: warnings %v, rcond %v",
							name, dtype, smallest, scale, r.Warnings, r.Scalars.RCond)
					}
				}
			}
		}
	}
}

// testFullPrecision catches a GPU that multiplies float32 in TF32, which would round this value to 1.
func testFullPrecision(t *testing.T, b Backend) {
	s := b.open(t)
	const n = 256
	for _, dtype := range array.FloatTypes() {
		a := reference.Build(n, n, func(int, int) complex128 { return 1.000244140625 }).Array(dtype, false)
		if got := s.MustCall("gemm", a, scaledIdentity(dtype, n, 1)).Outputs[0]; distance(got, a) != 0 {
			t.Errorf("%s: the product with I has %v", dtype, got.At(0))
		}
	}
}

func testPromotion(t *testing.T, b Backend) {
	s := b.open(t)
	const f32, f64, c64, c128, i32 = array.Float32, array.Float64, array.Complex64, array.Complex128, array.Int32
	for _, types := range [][3]array.DType{
		{f32, f64, f64}, {f32, c64, c64}, {f64, c64, c128}, {f32, c128, c128}, {c64, c128, c128}, {i32, f32, f64}, {i32, i32, f64},
	} {
		for swap := range 2 {
			left, right := optest.Literal("1 2 3; 4 5 6"), optest.Literal("1 0; 0 1; 2 2")
			got := s.MustCall("gemm", left.Array(types[swap], false), right.Array(types[1-swap], true)).Outputs[0]
			if got.DType != types[2] || !optest.Literal("7 8; 16 17").Matches(got) {
				t.Errorf("%v: got %s %v", types, got.DType, reference.FromArray(got).Data)
			}
		}
	}
	got := s.MustCall("gesv", optest.Literal("2 0; 0 4").Array(f64, false), optest.Literal("2+2i, 8i").Array(c128, false)).Outputs[0]
	if !optest.Literal("1+1i, 2i").Matches(got) {
		t.Errorf("a real matrix with a complex right side gave %v", reference.FromArray(got).Data)
	}
	precise := optest.Literal("0.1,").Array(f64, false)
	if got := s.MustCall("add?beta=0", precise, optest.Literal("1,").Array(f32, false)).Outputs[0]; !bytes.Equal(got.Data, precise.Data) {
		t.Errorf("0.1 became %v", got.At(0))
	}
}
