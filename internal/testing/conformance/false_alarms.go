package conformance

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
)

// This file tests that the check of a result does not fail a right one. A false alarm would fail a good job, and blame a
// good device.

// hardMatrices are badly scaled, ill-conditioned, or near underflow or overflow. A simpler check would fail right results on them.
func hardMatrices(dtype array.DType, n int) map[string]reference.Dense {
	random := rand.New(rand.NewPCG(uint64(n), 7))
	draw := func() complex128 { return cmplx.Rect(random.NormFloat64(), 2*math.Pi*random.Float64()) }
	gaussian := reference.Build(n, n, func(int, int) complex128 { return draw() })
	definite := func(i, j int) complex128 {
		if i == j {
			return complex(4*math.Sqrt(float64(n)), 0)
		}
		return gaussian.At(i, j) + cmplx.Conj(gaussian.At(j, i))
	}
	times := func(by float64, v complex128) complex128 { return complex(by*real(v), by*imag(v)) }
	// A graded matrix has rows or columns of very different sizes. These span most of the dtype's range, yet a product of two fits.
	grade := func(i int) float64 { return math.Pow(dtype.Max(), 0.8*(float64(i*37%n)/float64(n)-0.5)) }
	hard := map[string]reference.Dense{"gaussian": gaussian}
	for name, entry := range map[string]func(i, j int) complex128{
		"hilbert":        func(i, j int) complex128 { return complex(1/float64(i+j+1), 0) },
		"zero":           func(int, int) complex128 { return 0 },
		"equal":          func(int, int) complex128 { return 0.1 },
		"rank one":       func(i, j int) complex128 { return gaussian.At(i, 0) * cmplx.Conj(gaussian.At(j, 0)) },
		"graded rows":    func(i, j int) complex128 { return times(grade(i), gaussian.At(i, j)) },
		"graded columns": func(i, j int) complex128 { return times(grade(j), gaussian.At(i, j)) },
		"graded both":    func(i, j int) complex128 { return times(grade(i)*grade(j), definite(i, j)) },
		"tiny":           func(i, j int) complex128 { return times(16*dtype.SmallestNormal(), definite(i, j)) },
		"subnormal":      func(i, j int) complex128 { return times(dtype.SmallestNormal()/4096, definite(i, j)) },
		"root of tiny":   func(i, j int) complex128 { return times(math.Sqrt(dtype.SmallestNormal())/64, definite(i, j)) },
		"root of huge":   func(i, j int) complex128 { return times(math.Sqrt(dtype.Max())/16, definite(i, j)) },
		"huge":           func(i, j int) complex128 { return times(dtype.Max()/8/float64(n), definite(i, j)) },
		"overflowing":    func(i, j int) complex128 { return times(dtype.Max()/8, gaussian.At(i, j)) },
		"smooth kernel": func(i, j int) complex128 {
			if i == j {
				return complex(1+4*float64(n)*dtype.Eps(), 0)
			}
			return complex(math.Exp(-math.Pow(float64(i-j)/8, 2)), 0)
		},
		"kahan": func(i, j int) complex128 {
			return complex(math.Pow(0.95, float64(i))*[]float64{-0.31, 1, 0}[1+max(-1, min(1, i-j))], 0)
		},
		"pivot growth": func(i, j int) complex128 { return wilkinson(n, i, j) },
	} {
		hard[name] = reference.Build(n, n, entry)
	}
	return hard
}

// wilkinson is an entry of Wilkinson's matrix of order n, whose last column doubles at each step of elimination.
func wilkinson(n, i, j int) complex128 {
	switch {
	case i == j || j == n-1:
		return 1
	case i > j:
		return -1
	default:
		return 0
	}
}

// testNoFalseAlarms lets a job refuse a hard matrix, but not fail its check. A job that succeeds must report either a residual
// or the warning not_verified.
func testNoFalseAlarms(t *testing.T, b Backend) {
	for _, dtype := range array.FloatTypes() {
		for _, n := range b.HardSizes {
			t.Run(array.NewSpec(dtype, n, n).String(), func(t *testing.T) {
				t.Parallel()
				s := b.open(t)
				hard := hardMatrices(dtype, n)
				sides := hard["gaussian"].Array(dtype, false)
				for name, dense := range hard {
					a := dense.Array(dtype, n%2 == 0)
					// The solution for this right side is all ones. That of a random right side would be huge for most of these matrices.
					column := reference.Mul(dense, reference.Build(n, 1, func(int, int) complex128 { return 1 })).Array(dtype, false)
					calls := map[string][][]array.Array{
						"potrf?uplo=upper": {{a}}, "getrf?shift=-1": {{a}}, "getrf": {{a}}, "inv": {{a}},
						"add?alpha=3&beta=-3&transb=c": {{a, a}}, "gemm?diagonal=true": {{a, a}},
					}
					for _, call := range []string{
						"gemm", "gemm?alpha=1e-30", "gemm?alpha=1e30", "gesv", "posv?uplo=lower", "potrs?uplo=lower",
						"trsm?uplo=upper", "trsm?uplo=lower&unit_diagonal=true&trans=c",
					} {
						calls[call] = [][]array.Array{{a, a}, {a, column}, {a, sides}}
					}
					calls["gemm?transa=t"] = [][]array.Array{{column, a}, {column, column}}
					for call, operandSets := range calls {
						for i, operands := range operandSets {
							r, err := s.Call(call, operands...)
							switch {
							case err != nil && !problem.From(err).IsDataError():
								t.Errorf("%s, %s, operands %d: %v", call, name, i, err)
							case err == nil && (r.Steps[0].Residual == nil) != r.Warned(api.WarnNotVerified):
								t.Errorf("%s, %s, operands %d: the residual is %v, with %v", call, name, i, r.Steps[0].Residual, r.Warnings)
							}
						}
					}
				}
			})
		}
	}
}

// testLongSumOfEqualTerms has rounding errors that all have one sign, so they add up instead of cancelling.
func testLongSumOfEqualTerms(t *testing.T, b Backend) {
	s := b.open(t)
	k := 200_000
	if Quick() {
		k = 2000
	}
	for _, dtype := range array.FloatTypes() {
		tenths := reference.Build(3, k, func(int, int) complex128 { return 0.1 }).Array(dtype, false)
		if r := s.MustCall("gemm?transb=t", tenths, tenths); r.Steps[0].Residual == nil || len(r.Warnings) > 0 {
			t.Errorf("%s: %v", dtype, r.Warnings)
		}
	}
}

// testPivotGrowthWarning wants the warning unstable once U's entries have grown enough to lose half of the digits, at any scale.
func testPivotGrowthWarning(t *testing.T, b Backend) {
	s := b.open(t)
	for _, dtype := range array.FloatTypes() {
		for _, scale := range []float64{1e-20, 1} {
			for n, unstable := range map[int]bool{8: false, 60: true} {
				a := reference.Build(n, n, func(i, j int) complex128 { return complex(scale, 0) * wilkinson(n, i, j) }).Array(dtype, false)
				if r := s.MustCall("gesv", a, a); r.Warned(api.WarnUnstable) != unstable {
					t.Errorf("%s, n=%d, scaled by %g: %v", dtype, n, scale, r.Warnings)
				}
			}
		}
	}
}
