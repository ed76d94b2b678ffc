package conformance

// This file tests emulated products whose sums are cut into pieces. They must be as accurate as whole sums.

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// roundedProduct draws two factors of positive whole numbers, and gives their product, correctly rounded. The method's integers hold such
// factors exactly, but no piece of a sum fits in the dtype.
func roundedProduct(random *rand.Rand, dtype array.DType, m, n, k int) (left, right array.Array, product []complex128) {
	whole := func(int, int) float64 { return math.Floor((1 + random.Float64()) / math.Sqrt(dtype.Eps())) }
	left, right = drawFactor(dtype, m, k, false, whole), drawFactor(dtype, k, n, false, whole)
	return left, right, optest.Entries(reference.Build(m, n, func(i, j int) complex128 {
		re, im := exactEntry(left, right, i, j)
		return complex(re.high+re.low, im.high+im.low)
	}).Array(dtype, false))
}

func testOzakiOfALongSum(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(15, 16))
	for _, dtype := range array.FloatTypes() {
		for _, c := range []struct {
			m, n, k int
			scratch int64
		}{{3, 5, 5*device.MaxOzakiDepth + 1, 64 << 20}, {37, 50, 1500, 600 << 10}, {37, 50, 1500, 250 << 10}} {
			left, right, want := roundedProduct(random, dtype, c.m, c.n, c.k)
			s.Emulation = slowFloats(c.scratch)
			r, what := s.MustCall("gemm", left, right), fmt.Sprintf("%s, %+v", dtype, c)
			if requireMethod(t, what, r, api.MethodOzaki); !slices.Equal(optest.Entries(r.Outputs[0]), want) {
				t.Errorf("%s: the result is not correctly rounded", what)
			}
		}
	}
}

// testOzakiInShallowTiles has tiles that do not divide k, so the last is shorter.
func testOzakiInShallowTiles(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(11, 12))
	for _, dtype := range array.FloatTypes() {
		left, right, want := roundedProduct(random, dtype, 17, 35, 3000)
		methods := map[string]bool{}
		for s.TileBudget = 8; s.TileBudget <= 128; s.TileBudget *= 1.5 {
			s.Emulation = slowFloats(1 << 30)
			native := optest.Entries(s.MustCall("gemm?method=native", left, right).Outputs[0])
			for _, call := range []string{"gemm", "gemm?method=ozaki"} {
				r := s.MustCall(call, left, right)
				step, got := r.Steps[0], optest.Entries(r.Outputs[0])
				methods[step.Method] = true
				if step.Method == api.MethodNative && !slices.Equal(got, native) {
					t.Errorf("%s, %s: in tiles %+v, it is not the native product", call, dtype, step.Tiles)
				}
				if step.Method == api.MethodOzaki && !slices.Equal(got, want) {
					t.Errorf("%s, %s: in tiles %+v, it is not correctly rounded; fallbacks %v", call, dtype, step.Tiles, step.Fallbacks)
				}
			}
		}
		if !methods[api.MethodOzaki] || !methods[api.MethodNative] {
			t.Errorf("%s: the budgets do not reach both methods, but only %v", dtype, methods)
		}
	}
}

// testOzakiNearTheEndsOfTheRange has sums whose first pieces are positive, and whose last ones cancel those.
func testOzakiNearTheEndsOfTheRange(t *testing.T, b Backend) {
	s := b.open(t)
	const m, n, k = 4, 3, 4 * device.MaxOzakiDepth
	for _, dtype := range array.FloatTypes() {
		left := drawFactor(dtype, m, k, false, func(int, int) float64 { return 1 })
		right := drawFactor(dtype, k, n, false, func(l, _ int) float64 { return float64(1 - 2*(2*l/k)) })
		for _, entry := range []float64{math.Inf(1), dtype.Max()} {
			c := drawFactor(dtype, m, n, false, func(int, int) float64 { return entry })
			// This is half of the largest alpha that the proof allows.
			alpha := dtype.Max() * dtype.Eps() * dtype.Eps() / (4 * device.MaxOzakiDepth)
			r := s.MustCall("gemm?method=ozaki&alpha="+url.QueryEscape(fmt.Sprint(alpha)), left, right, c)
			if got := optest.Entries(r.Outputs[0]); r.Steps[0].Method != api.MethodOzaki || !slices.Equal(got, optest.Entries(c)) {
				t.Errorf("%s, with %v in c: the method %s gives %v", dtype, entry, r.Steps[0].Method, got)
			}
		}
		for _, alpha := range []float64{dtype.Max() / k / 8, dtype.SmallestNormal()} {
			r := s.MustCall("gemm?method=ozaki&alpha="+url.QueryEscape(fmt.Sprint(alpha)), left, right)
			if step := r.Steps[0]; step.Method != api.MethodNative {
				t.Errorf("%s: with alpha = %v, the step is %+v", dtype, alpha, step)
			}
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
