package conformance

import (
	"bytes"
	"context"
	"maps"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// This file tests op.Tiled, on which gemm leaves its matrices in host memory and moves them through the device in tiles.

// openTiled is open for a runner that tiles every job, within this many times the memory of its smallest tiles.
func (b Backend) openTiled(t *testing.T, budget float64) *optest.Runner {
	s := b.open(t)
	s.TileBudget = budget
	return s
}

// compareTiledWithWhole runs a call both ways. The entries must be the same, and both or neither must be verified.
func compareTiledWithWhole(s *optest.Runner, target string, operands ...array.Array) optest.Result {
	s.T.Helper()
	got, budget := s.MustCall(target, operands...), s.TileBudget
	s.TileBudget = 0
	want := s.MustCall(target, operands...)
	s.TileBudget = budget
	same := slices.EqualFunc(optest.Entries(got.Outputs[0]), optest.Entries(want.Outputs[0]), func(g, w complex128) bool {
		return g == w || cmplx.IsNaN(g) && cmplx.IsNaN(w)
	})
	if !same || (got.Steps[0].Residual == nil) != (want.Steps[0].Residual == nil) || len(got.Warnings) != len(want.Warnings) {
		s.T.Errorf("%s of %s and %s, in tiles of %+v: the same entries: %v; warnings %v, but whole %v",
			target, operands[0].Spec, operands[1].Spec, got.Steps[0].Tiles, same, got.Warnings, want.Warnings)
	}
	return got
}

func testTiledResiduals(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	for i, v := range reference.Variants() {
		for j, dtype := range array.FloatTypes() {
			if v.Op == "gemm" {
				s.TileBudget = []float64{1, 1.7, 3}[(i/3+j)%3]
				runTrial(s, v, dtype, 37, uint(i+3*j)%orderMasks)
			}
		}
	}
}

// testTiledShapes splits each subset of m, n and k into tiles, since that decides which tiles stay on the device between steps.
func testTiledShapes(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	met := map[[3]bool]bool{}
	for _, size := range [][3]int{
		{70, 83, 45}, {9, 11, 150}, {150, 7, 9}, {7, 150, 9}, {99, 101, 5}, {50, 3, 70}, {3, 50, 70}, {1, 1, 1}, {1, 1, 5000}, {40, 35, 0},
	} {
		m, n, k := size[0], size[1], size[2]
		for i, budget := range []float64{1, 2, 5} {
			s.TileBudget = budget
			left, right := wholeNumbers(m, k).Array(array.Float64, i == 1), wholeNumbers(k, n).Array(array.Float64, i == 2)
			tiles := compareTiledWithWhole(s, "gemm", left, right).Steps[0].Tiles
			met[[3]bool{tiles.M < m, tiles.N < n, tiles.K < k}] = true
			compareTiledWithWhole(s, "gemm?alpha=-2&beta=3", left, right, wholeNumbers(m, n).Array(array.Float64, i != 1))
			compareTiledWithWhole(s, "gemm?verify=false", left, right)
			compareTiledWithWhole(s, "gemm?diagonal=true", left, right)
		}
	}
	if len(met) != 8 {
		t.Errorf("of the 8 choices of dimensions to cut, only %v were met", met)
	}
}

// testTiledOperands has mixed dtypes, vectors and batches.
func testTiledOperands(t *testing.T, b Backend) {
	s := b.openTiled(t, 1.5)
	const m, n, k = 35, 41, 50
	types := append(array.FloatTypes(), array.Int32)
	for i, first := range types {
		for j, second := range types {
			left, right := wholeNumbers(k, m).Array(first, j%2 == 0), wholeNumbers(n, k).Array(second, i%2 == 0)
			compareTiledWithWhole(s, "gemm?transa=c&transb=c&beta=2", left, right, wholeNumbers(m, n).Array(types[(i+j)%5], i > j))
		}
	}

	shaped := func(shape ...int) array.Array {
		a := wholeNumbers(array.NewSpec(array.Complex64, shape...).Len(), 1).Array(array.Complex64, false)
		a.Spec = array.NewSpec(a.DType, shape...).WithOrder(a.IsFortran())
		return a
	}
	compareTiledWithWhole(s, "gemm?transa=c", shaped(k), shaped(k, n), shaped(n))
	compareTiledWithWhole(s, "gemm?transb=c", shaped(m, k), shaped(k), shaped(m))
	compareTiledWithWhole(s, "gemm", shaped(k), shaped(k), shaped())
	compareTiledWithWhole(s, "gemm", shaped(3, m, k), shaped(k, n), shaped(3, m, n))
	compareTiledWithWhole(s, "gemm?diagonal=true&transb=c", shaped(2, m, k), shaped(n, k), shaped(2, m))
	compareTiledWithWhole(s, "gemm", shaped(1, m, k), shaped(2, k, n))
	compareTiledWithWhole(s, "gemm?on_error=continue", shaped(3, m, k), shaped(k), shaped(3, m))
}

// testTiledPartitions wants each entry written by exactly one partition. In the others' outputs it stays NaN.
func testTiledPartitions(t *testing.T, b Backend) {
	s := b.openTiled(t, 2)
	for i, c := range []struct {
		call                string
		m, n, k, partitions int
	}{
		{"gemm?beta=3", 70, 67, 20, 4}, {"gemm?beta=3", 3, 83, 45, 3}, {"gemm?alpha=0&beta=2", 83, 5, 9, 5},
		{"gemm?beta=3", 50, 99, 7, 6}, {"gemm?diagonal=true&beta=2", 70, 83, 45, 2},
	} {
		old := wholeNumbers(c.m, c.n).Array(array.Complex128, i%2 == 0)
		if strings.Contains(c.call, "diagonal") {
			old = wholeNumbers(c.m, 1).Array(array.Complex128, false)
			old.Spec = array.NewSpec(old.DType, c.m)
		}
		operands := []array.Array{
			wholeNumbers(c.m, c.k).Array(array.Float32, i%2 == 1), wholeNumbers(c.k, c.n).Array(array.Complex128, i > 1), old,
		}
		s.Partition = op.Partition{}
		want := optest.Entries(compareTiledWithWhole(s, c.call, operands...).Outputs[0])
		writers := make([]int, len(want))
		for index := range c.partitions {
			s.Partition = op.Partition{Index: index, Of: c.partitions}
			got := s.MustCall(c.call, operands...)
			for j, entry := range optest.Entries(got.Outputs[0]) {
				if !cmplx.IsNaN(entry) {
					if writers[j]++; entry != want[j] || got.Steps[0].Residual == nil {
						t.Fatalf("%+v: partition %d has %v at %d, not %v, or was not checked", c, index, entry, j, want[j])
					}
				}
			}
		}
		if slices.Min(writers) != 1 || slices.Max(writers) != 1 {
			t.Errorf("%+v: entries were made by %d to %d partitions", c, slices.Min(writers), slices.Max(writers))
		}
	}
}

func testTiledTriangles(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	const n = 45
	for _, triangle := range []array.Triangle{array.Lower, array.Upper} {
		for _, fortran := range []bool{false, true} {
			packing := array.Packing{Spec: array.Spec{DType: array.Float32, Shape: []int{n, n}}.WithOrder(fortran), Triangle: triangle}
			data := wholeNumbers(n*(n+1)/2, 1).Array(array.Float32, false).Data
			in, whole := plan.Input{Array: array.Array{Spec: packing.Spec, Data: data}, Triangle: triangle}, optest.Unpack(packing, data)
			inputs := map[string]plan.Input{"a": in, "b": in, "c": in}
			r, err := s.Execute(t.Context(), plan.Single("gemm", inputs, map[string]string{"transb": "t"}, []string{"c"}), inputs)
			want := compareTiledWithWhole(s, "gemm?transb=t", whole, whole, whole).Outputs[0]
			if err != nil || !slices.Equal(optest.Entries(r.Outputs[0]), optest.Entries(want)) {
				t.Errorf("%+v: the product differs, or %v", packing, err)
			}
		}
	}
}

func testTiledNonFinite(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	const n = 40
	plain := wholeNumbers(n, n).Array(array.Float64, false)
	with := func(value float64) array.Array {
		a := array.Array{Spec: plain.Spec, Data: bytes.Clone(plain.Data)}
		a.Set(20*n+37, complex(value, 0))
		return a
	}
	for _, bad := range []array.Array{with(math.NaN()), with(math.Inf(1))} {
		if r := compareTiledWithWhole(s, "gemm", bad, plain); !r.Warned(api.WarnNotVerified) {
			t.Errorf("rows that are not finite gave the warnings %v", r.Warnings)
		}
		compareTiledWithWhole(s, "gemm?alpha=2", plain, bad)
		compareTiledWithWhole(s, "gemm?diagonal=true", plain, bad)
		compareTiledWithWhole(s, "gemm", plain, plain, bad)
		compareTiledWithWhole(s, "gemm?beta=0", plain, plain, bad)
		compareTiledWithWhole(s, "gemm?alpha=0&beta=2", bad, bad, plain)
		compareTiledWithWhole(s, "gemm?alpha=0&beta=0", bad, bad, bad)
	}

	// BLAS may apply alpha to the huge entry first, and overflow on the way to a moderate result.
	tiny := reference.Build(n, n, func(int, int) complex128 { return 1e-300 }).Array(array.Float64, false)
	s.MustCall("gemm?alpha=1e30", with(1e300), tiny)
	s.MustCall("gemm?alpha=1e30", tiny, with(1e300))

	for _, dtype := range array.FloatTypes() {
		for name, dense := range hardMatrices(dtype, 20) {
			for _, call := range []string{"gemm", "gemm?alpha=1e-30", "gemm?alpha=1e30", "gemm?diagonal=true"} {
				if _, err := s.Call(call, dense.Array(dtype, false), dense.Array(dtype, true)); err != nil {
					t.Errorf("%s, %s, %s: %v", call, name, dtype, err)
				}
			}
		}
	}
}

// testTiledCorruption corrupts each call on a tile in turn.
func testTiledCorruption(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	corrupter := &corruptingStream{Stream: s.Stream}
	s.Stream = corrupter
	// No entry is 0, since a zero in one factor would hide a corrupted entry of the other.
	given := func(rows, cols int) array.Array {
		entry := func(i, j int) complex128 { return complex(float64(1+(i+3*j)%5), 0) }
		return reference.Build(rows, cols, entry).Array(array.Float64, false)
	}
	for _, c := range []struct {
		call     string
		operands []array.Array
	}{
		{"gemm?alpha=2", []array.Array{given(35, 7), given(7, 40), given(35, 40)}},
		{"gemm", []array.Array{given(35, 33), given(33, 40)}},
		{"gemm?diagonal=true", []array.Array{given(35, 33), given(33, 40)}},
	} {
		for _, value := range []float64{0.25, math.NaN()} {
			corrupter.corrupt = func(s device.Stream, v device.View) { s.Fill(bottomLeft(v, 1), device.Full, value) }
			for nth := 1; ; nth++ {
				corrupter.nth = nth
				_, err := s.Call(c.call, c.operands...)
				if corrupter.nth > 0 && nth > 4 && err == nil {
					break
				} else if !failedCheck(err) {
					t.Fatalf("%s, with %v in call %d: got %v", c.call, value, nth, err)
				}
			}
		}
	}
}

func testTiledCancellation(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const n, products, cancelAt = 208, 13 * 13 * 13, 5
	corrupter := &corruptingStream{Stream: s.Stream, nth: cancelAt, corrupt: func(device.Stream, device.View) { cancel() }}
	s.Stream = corrupter
	a := scaledIdentity(array.Float64, n, 2)
	call := reference.Call{Operands: map[string]array.Array{"a": a, "b": a}, Params: map[string]string{"verify": "false"}}
	_, err := s.Run(ctx, "gemm", call)
	if asked := cancelAt - corrupter.nth; optest.Describe(err) != "cancelled" || asked > products/4 {
		t.Errorf("a cancelled job gave %v, after asking for %d of its %d products", err, asked, products)
	}
	small := wholeNumbers(20, 20).Array(array.Float64, false)
	compareTiledWithWhole(s, "gemm", small, small)
}

func testWhatIsNotTiled(t *testing.T, _ Backend) {
	square := plan.Input{Array: array.Array{Spec: array.NewSpec(array.Float64, 99, 99)}}
	interleaved := plan.Input{Array: array.Array{Spec: array.Spec{DType: array.Float64, Shape: []int{2, 99, 99}}.WithOrder(true)}}
	inputs := map[string]plan.Input{"a": square, "b": square}
	two := plan.Single("gemm", inputs, nil, []string{"c"})
	two.Steps = append(two.Steps, plan.Step{Op: "add", In: map[string]string{"a": "a"}})
	batch := plan.Single("gemm", inputs, nil, []string{"c"})
	batch.Steps[0].In["a"] = "batch"
	definitions := map[string]plan.Definition{
		"two steps": two, "a batch in Fortran order": batch, "no output": plan.Single("gemm", inputs, nil, nil),
	}
	inputs = maps.Clone(inputs)
	inputs["batch"] = interleaved
	for name, definition := range definitions {
		if compiled, err := plan.Compile(all.Ops(), definition, inputs); err != nil || compiled.Work().MinTiledBytes != 0 {
			t.Errorf("%s can be tiled, or %v", name, err)
		}
	}
}
