package conformance

// This file tests the products that are emulated in integers, and the factorizations that use them.

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// slowFloats is a device on which emulation wins from about order 20.
func slowFloats(bytes int64) op.Emulation {
	flops := map[array.DType]float64{array.Float32: 1e7, array.Float64: 1e7, array.Complex64: 4e7, array.Complex128: 4e7}
	return op.Emulation{Bytes: bytes, Rates: device.Rates{Flops: flops, Int8Ops: 1e15, Bytes: 1e15}}
}

// drawFactor gives a matrix whose real and imaginary parts are drawn alike.
func drawFactor(dtype array.DType, rows, cols int, fortran bool, part func(i, j int) float64) array.Array {
	return reference.Build(rows, cols, func(i, j int) complex128 {
		if dtype.IsComplex() {
			return complex(part(i, j), part(i, j))
		}
		return complex(part(i, j), 0)
	}).Array(dtype, fortran)
}

// exactSum adds products with no error to speak of: it keeps the rounding errors of the products and of the sums.
type exactSum struct{ high, low, magnitudes float64 }

func (s *exactSum) add(x, y float64) {
	term := float64(x * y)
	sum := s.high + term
	part := sum - s.high
	s.low += (s.high - (sum - part)) + (term - part) + math.FMA(x, y, -term)
	s.high, s.magnitudes = sum, s.magnitudes+math.Abs(term)
}

// errorOf is how far a value is from the sum, over the sum of the terms' magnitudes.
func (s *exactSum) errorOf(value float64) float64 {
	if difference := math.Abs(value - s.high - s.low); difference != 0 {
		return difference / s.magnitudes
	}
	return 0
}

// exactEntry gives the real and the imaginary part of (a·b)ᵢⱼ.
func exactEntry(a, b array.Array, i, j int) (re, im exactSum) {
	for l := range a.Shape[1] {
		x, y := a.At(a.Index(i, l)), b.At(b.Index(l, j))
		re.add(real(x), real(y))
		re.add(-imag(x), imag(y))
		im.add(real(x), imag(y))
		im.add(imag(x), real(y))
	}
	return re, im
}

// productError is the largest error of a real or imaginary part of c = a·b, in units of eps·|a|·|b|.
func productError(a, b, c array.Array) (worst float64) {
	m, n := c.Dims()
	for i := range m {
		for j := range n {
			re, im := exactEntry(a, b, i, j)
			got := c.At(c.Index(i, j))
			worst = max(worst, re.errorOf(real(got)), im.errorOf(imag(got)))
		}
	}
	return worst / c.DType.Eps()
}

func requireMethod(t *testing.T, what string, r optest.Result, method string) {
	t.Helper()
	if step := r.Steps[0]; step.Method != method || step.Residual == nil {
		t.Errorf("%s: want a checked result by the method %s, but the step is %+v", what, method, step)
	}
}

func testOzakiAccuracy(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(1, 2))
	const m, n, k = 19, 21, 300
	normal := func(int, int) float64 { return random.NormFloat64() }
	sparse := func(int, int) float64 { return random.NormFloat64() * float64(random.IntN(2)) }
	for name, kind := range map[string][2]func(i, j int) float64{
		"Gaussian": {normal, normal},
		"positive": {func(int, int) float64 { return random.Float64() }, func(int, int) float64 { return random.Float64() }},
		"sparse":   {sparse, sparse},
		"graded": {
			func(i, _ int) float64 { return math.Ldexp(random.NormFloat64(), 3*i-30) },
			func(_, j int) float64 { return random.NormFloat64() * math.Pow(7, float64(10-j)) },
		},
		"cancelling": {
			func(i, l int) float64 { return math.Sin(float64(1 + i + l/2*37)) },
			func(l, j int) float64 {
				return float64(1-l%2*2)*math.Sin(float64(2+j+l/2*53)) + 1e-5*random.NormFloat64()
			},
		},
		"zero rows": {func(i, _ int) float64 { return float64(i%3) * random.NormFloat64() }, normal},
		// Rows and columns that are parallel reach the bound on the integer product, here with norms throughout a binade.
		"parallel": {
			func(i, _ int) float64 { return math.Exp2(float64(i) / m) }, func(_, j int) float64 { return -math.Exp2(float64(j) / n) },
		},
	} {
		for i, dtype := range array.FloatTypes() {
			random = rand.New(rand.NewPCG(uint64(i), uint64(len(name))))
			left, right := drawFactor(dtype, m, k, len(name)%2 == i%2, kind[0]), drawFactor(dtype, k, n, i > 1, kind[1])
			emulated, native := s.MustCall("gemm?method=ozaki", left, right), s.MustCall("gemm?method=native", left, right)
			requireMethod(t, fmt.Sprint(name, ", ", dtype), emulated, api.MethodOzaki)
			requireMethod(t, fmt.Sprint(name, ", ", dtype), native, api.MethodNative)
			got, peer := productError(left, right, emulated.Outputs[0]), productError(left, right, native.Outputs[0])
			if !(got <= 1 && got <= peer) {
				t.Errorf("%s, %s: the error is %.3g eps, and the native product's %.3g", name, dtype, got, peer)
			}
		}
	}
}

func testOzakiIsExact(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(3, 4))
	const n = 70
	for _, dtype := range array.FloatTypes() {
		// The proof holds for the first kind of entry, and fails for the second.
		for i, entry := range []func(int, int) float64{
			func(int, int) float64 { return 1 + random.Float64() },
			func(int, int) float64 { return math.Ldexp(random.NormFloat64(), -random.IntN(60)) },
		} {
			a, identity := drawFactor(dtype, n, n, false, entry), scaledIdentity(dtype, n, 1)
			onRight, onLeft := s.MustCall("gemm?method=ozaki", a, identity), s.MustCall("matmul?method=ozaki", identity, a)
			for _, r := range []optest.Result{onRight, onLeft} {
				if !slices.Equal(optest.Entries(r.Outputs[0]), optest.Entries(a)) {
					t.Errorf("%s: a product with the identity is not exact, by the method %s", dtype, r.Steps[0].Method)
				}
				if i == 0 && !dtype.IsComplex() {
					requireMethod(t, "the identity", r, api.MethodOzaki)
				}
			}
		}

		whole := func(int, int) float64 { return float64(random.IntN(19) - 9) }
		for _, trans := range []string{"n&transb=t", "t&transb=c", "c&transb=n"} {
			operands := []array.Array{
				drawFactor(dtype, n, n, false, whole), drawFactor(dtype, n, n, true, whole), drawFactor(dtype, n, n, true, whole),
			}
			call := "gemm?alpha=-2&beta=3&transa=" + trans
			got, want := s.MustCall(call+"&method=ozaki", operands...), s.MustCall(call, operands...)
			requireMethod(t, call, got, api.MethodOzaki)
			if !slices.Equal(optest.Entries(got.Outputs[0]), optest.Entries(want.Outputs[0])) {
				t.Errorf("%s, %s: a product of whole numbers is not exact", call, dtype)
			}
		}
	}
}

// testOzakiGivesWay wants the native product's own bits for operands whose emulation cannot be proved accurate.
func testOzakiGivesWay(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(5, 6))
	const n = 40
	for _, dtype := range array.FloatTypes() {
		plain := drawFactor(dtype, n, n, false, func(int, int) float64 { return random.NormFloat64() })
		changed := func(change func(i, j int, v complex128) complex128) array.Array {
			return reference.Build(n, n, func(i, j int) complex128 { return change(i, j, plain.At(i*n+j)) }).Array(dtype, false)
		}
		inLastRow := func(factor float64, columns int) array.Array {
			return changed(func(i, j int, v complex128) complex128 {
				if i == n-1 && j < columns {
					return complex(real(v)*factor, imag(v)*factor)
				}
				return v
			})
		}
		cases := map[string]array.Array{
			"NaN": inLastRow(math.NaN(), 1), "Inf": inLastRow(math.Inf(1), 1),
			"subnormal": inLastRow(dtype.SmallestNormal()/64, n), "near overflow": inLastRow(dtype.Max()/8, n),
			"wide range": changed(func(_, j int, v complex128) complex128 { return v * complex(math.Ldexp(1, 40*(j%2)), 0) }),
		}
		if dtype.IsComplex() {
			cases["tiny imaginary parts"] = changed(func(_, _ int, v complex128) complex128 { return complex(real(v), 1e-20*imag(v)) })
		}
		// Its large entries meet the small ones of the wide range.
		other := changed(func(i, _ int, v complex128) complex128 { return v * complex(math.Ldexp(1, 40-40*(i%2)), 0) })
		for name, a := range cases {
			right := map[bool]array.Array{false: plain, true: other}[name == "wide range"]
			got, want := s.MustCall("gemm?method=ozaki", a, right), s.MustCall("gemm?method=native", a, right)
			unsuited := []api.Fallback{{Method: api.MethodOzaki, Reason: api.FallbackUnsuited, Count: 1}}
			if step := got.Steps[0]; !bytes.Equal(got.Outputs[0].Data, want.Outputs[0].Data) || !slices.Equal(step.Fallbacks, unsuited) {
				t.Errorf("%s, %s: the product is not the native one, or the step is %+v", name, dtype, step)
			}
		}
	}
}

// testOzakiInBlocks narrows the scratch memory until each dimension is cut, and at last until there is too little.
func testOzakiInBlocks(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(7, 8))
	normal := func(int, int) float64 { return random.NormFloat64() }
	for i, dtype := range array.FloatTypes() {
		const m, n, k = 53, 67, 260
		left, right := drawFactor(dtype, m, k, i%2 == 0, normal), drawFactor(dtype, k, n, i%2 == 0, normal)
		for _, bytes := range []int64{4 << 20, 500 << 10, 200 << 10} {
			s.Emulation = slowFloats(bytes)
			r := s.MustCall("gemm", left, right)
			requireMethod(t, fmt.Sprint(dtype, " in ", bytes, " bytes"), r, api.MethodOzaki)
			if off := productError(left, right, r.Outputs[0]); !(off <= 1) {
				t.Errorf("%s in %d bytes: the error is %.3g eps", dtype, bytes, off)
			}
		}
		batch := array.Array{Spec: array.NewSpec(dtype, 2, 26, k), Data: left.Data}
		requireMethod(t, "a batch", s.MustCall("gemm?method=ozaki", batch, right), api.MethodOzaki)
		requireMethod(t, "when asked for", s.MustCall("gemm?method=native", left, right), api.MethodNative)
		s.Emulation = slowFloats(10 << 10)
		requireMethod(t, "with too little memory", s.MustCall("gemm", left, right), api.MethodNative)
		s.Emulation = slowFloats(4 << 20)
		s.Emulation.Rates.Int8Ops = 1e7
		requireMethod(t, "with slow integers", s.MustCall("gemm", left, right), api.MethodNative)

		// Equal terms make the largest sums of residues, and this depth takes two blocks.
		const depth = 2 * device.MaxOzakiDepth
		left, right = drawFactor(dtype, 2, depth, false, func(int, int) float64 { return 0.1 }), drawFactor(dtype, depth, 3, true, normal)
		for _, right := range []array.Array{right, drawFactor(dtype, depth, 3, false, func(int, int) float64 { return -0.7 })} {
			r := s.MustCall("gemm?method=ozaki", left, right)
			requireMethod(t, "a long sum", r, api.MethodOzaki)
			if off := productError(left, right, r.Outputs[0]); !(off <= 1) {
				t.Errorf("%s: a long sum is off by %.3g eps", dtype, off)
			}
		}
	}
}

func testOzakiInTiles(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(9, 10))
	const m, n, k = 20, 40, 4000
	whole := func(int, int) float64 { return float64(1 + random.IntN(9)) }
	for i, dtype := range array.FloatTypes() {
		operands := []array.Array{
			drawFactor(dtype, m, k, i%2 == 0, whole), drawFactor(dtype, k, n, i < 2, whole), drawFactor(dtype, m, n, false, whole),
		}
		s.TileBudget, s.Emulation = 70, slowFloats(1<<30)
		r := compareTiledWithWhole(s, "gemm?alpha=2&beta=-3", operands...)
		if requireMethod(t, "in tiles", r, api.MethodOzaki); r.Steps[0].Tiles.K == k {
			t.Errorf("%s: one tile held the whole product", dtype)
		}
		s.TileBudget = 1
		if step := s.MustCall("gemm?method=ozaki", operands[:2]...).Steps[0]; len(step.Fallbacks) != 1 || step.Fallbacks[0].Detail == "" {
			t.Errorf("%s: with no memory to emulate in, the step is %+v", dtype, step)
		}
	}
}

// testOzakiFactorizations runs every variant of the operations that factor, with the device's own LU and with the blocked one.
func testOzakiFactorizations(t *testing.T, b Backend) {
	s := b.open(t)
	own, emulated := s.Stream, map[string]bool{}
	for i, v := range reference.Variants() {
		if !slices.Contains([]string{"potrf", "posv", "getrf", "gesv", "inv"}, v.Op) {
			continue
		}
		for j, dtype := range array.FloatTypes() {
			if s.Stream = own; (i+j)%2 == 0 {
				s.Stream = panelStream{Stream: own, width: 16}
			}
			trial := v.Trial(dtype, 101, uint(i+j)%orderMasks)
			trial.Call.Params = maps.Collect(maps.All(trial.Call.Params))
			trial.Call.Params["method"] = api.MethodOzaki
			r, err := s.Run(t.Context(), v.Op, trial.Call)
			if err == nil {
				_, err = trial.Check(r.Outputs, r.Scalars)
			}
			if err != nil {
				t.Fatalf("%s %v, %s: %v", v.Op, trial.Call.Params, dtype, err)
			}
			if r.Steps[0].Method == api.MethodOzaki {
				emulated[v.Op+" "+dtype.String()] = true
			}
		}
	}
	if len(emulated) != 5*len(array.FloatTypes()) {
		t.Errorf("only these were emulated: %v", slices.Sorted(maps.Keys(emulated)))
	}

	const n = 101
	for _, bad := range []int{0, 30, 50, 77, n - 1} {
		a := drawFactor(array.Float64, n, n, false, func(i, j int) float64 { return 1 + math.Cos(float64(i*j))/4 })
		for i := range n {
			a.Set(i*n+i, complex(map[bool]float64{false: n, true: -1}[i == bad], 0))
		}
		if _, err := s.Call("potrf?method=ozaki", a); optest.Describe(err) != fmt.Sprint("not_positive_definite a info=", bad+1) {
			t.Errorf("with pivot %d negative: %v", bad, err)
		}
	}
}
