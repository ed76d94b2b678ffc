package conformance

// This file tests emulated products whose sums are cut into pieces, each of which adds a rounding error.

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

func testOzakiOfAVeryLongSum(t *testing.T, b Backend) {
	const k = 3 << 20
	ones := func(int, int) float64 { return 1 }
	r := b.open(t).MustCall("gemm?method=ozaki", drawFactor(array.Float32, 1, k, false, ones), drawFactor(array.Float32, k, 1, false, ones))
	const detail = "the inner dimension is too long for this method"
	want := []api.Fallback{{Method: api.MethodOzaki, Reason: api.FallbackUnsuited, Count: 1, Detail: detail}}
	if got := r.Outputs[0].At(0); got != k || !slices.Equal(r.Steps[0].Fallbacks, want) {
		t.Errorf("the sum is %v, by the step %+v", got, r.Steps[0])
	}
}

// testOzakiInShallowTiles has positive terms, whose partial sums are large, so each further piece of a sum adds much to its error. The
// tiles do not divide k, so the last is shorter.
func testOzakiInShallowTiles(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(11, 12))
	const m, n, k = 17, 16, 4000
	positive := func(int, int) float64 { return random.Float64() }
	for _, dtype := range []array.DType{array.Float32, array.Float64, array.Complex128} {
		left, right := drawFactor(dtype, m, k, false, positive), drawFactor(dtype, k, n, false, positive)
		methods := map[string]bool{}
		for s.TileBudget = 16; s.TileBudget <= 128; s.TileBudget *= 1.25 {
			s.Emulation = slowFloats(1 << 30)
			native := s.MustCall("gemm?method=native", left, right)
			for _, call := range []string{"gemm", "gemm?method=ozaki"} {
				r := s.MustCall(call, left, right)
				step := r.Steps[0]
				methods[step.Method] = true
				if step.Method == api.MethodNative {
					if !bytes.Equal(r.Outputs[0].Data, native.Outputs[0].Data) {
						t.Errorf("%s, %s: in tiles %+v, it is not the native product", call, dtype, step.Tiles)
					}
					continue
				}
				// No native tiling of this sum does much better than 2 eps.
				if off := productError(left, right, r.Outputs[0]); !(off <= 2) || step.Fallbacks != nil {
					t.Errorf("%s, %s: in tiles %+v, it is off by %.3g eps, with the fallbacks %v", call, dtype, step.Tiles, off, step.Fallbacks)
				}
			}
		}
		if !methods[api.MethodOzaki] || !methods[api.MethodNative] {
			t.Errorf("%s: the budgets do not reach both methods, but only %v", dtype, methods)
		}
	}
}

// testOzakiRoundsCOnce has a c so large that floats near it are 8 apart. Each sum is about 5, so it rounds up to 8, but each of its pieces
// would round down to nothing.
func testOzakiRoundsCOnce(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(13, 14))
	const m, n, k = 37, 70, 1000
	for i, dtype := range array.FloatTypes() {
		large, entry := 8/dtype.Eps(), func(int, int) float64 { return (0.9 + 0.2*random.Float64()) * math.Sqrt(5.0/k) }
		c := drawFactor(dtype, m, n, false, func(i, j int) float64 { return large/2 + float64(8*(i+m*j)) })
		want, sum, alpha := optest.Entries(c), 8+0i, "1"
		if dtype.IsComplex() {
			// Each term is near a multiple of (1 + i)² = 2i.
			sum, alpha = 8i, "0.5"
		}
		for j := range want {
			want[j] = 2*want[j] + sum
		}
		left, right := drawFactor(dtype, m, k, i%2 == 0, entry), drawFactor(dtype, k, n, false, entry)
		for _, scratch := range []int64{8 << 20, 600 << 10, 250 << 10} {
			s.Emulation = slowFloats(scratch)
			r, what := s.MustCall("gemm?beta=2&alpha="+alpha, left, right, c), fmt.Sprint(dtype, " in ", scratch, " bytes")
			if requireMethod(t, what, r, api.MethodOzaki); !slices.Equal(optest.Entries(r.Outputs[0]), want) {
				t.Errorf("%s: the result is not correctly rounded", what)
			}
		}
	}
}
