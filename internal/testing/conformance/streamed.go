package conformance

// This file tests op.Staged, on which factorizations and solves leave their matrices in host memory. Most tests compare a call with the
// same call on a matrix that fits.

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

func isStreamable(v reference.Variant) bool {
	return slices.Contains([]string{"potrf", "potrs", "posv", "getrf", "getrs", "gesv"}, v.Op)
}

// gaussianArray is in C order, and has n added to its diagonal and is Hermitian if definite is set.
func gaussianArray(dtype array.DType, rows, cols int, definite bool) array.Array {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	a := drawFactor(dtype, rows, cols, false, func(int, int) float64 { return random.NormFloat64() })
	for i := 0; definite && i < rows; i++ {
		a.Set(i*cols+i, complex(float64(rows), 0))
		for j := range i {
			v := a.At(j*cols + i)
			a.Set(i*cols+j, complex(real(v), -imag(v)))
		}
	}
	return a
}

// withEntries is a copy of a matrix in C order, with a value at some rows and columns.
func withEntries(a array.Array, value complex128, places ...[2]int) array.Array {
	a.Data = slices.Clone(a.Data)
	for _, at := range places {
		a.Set(a.Index(at[0], at[1]), value)
	}
	return a
}

// compareStreamedWithWhole wants the same error, or the same warnings, pivots and info, and nearly the same numbers.
func compareStreamedWithWhole(s *optest.Runner, target string, operands ...array.Array) optest.Result {
	s.T.Helper()
	budget := s.TileBudget
	got, err := s.Call(target, operands...)
	s.TileBudget = 0
	want, wantErr := s.Call(target, operands...)
	s.TileBudget = budget
	what := fmt.Sprintf("%s of %s on %d devices", target, operands[0].Spec, s.Devices)
	if err != nil || wantErr != nil {
		if optest.Describe(err) != optest.Describe(wantErr) || problem.From(err).Detail != problem.From(wantErr).Detail {
			s.T.Errorf("%s gave %v, but whole %v", what, err, wantErr)
		}
		return got
	}
	if step := got.Steps[0]; step.Tiles == nil || (step.Residual == nil) != (want.Steps[0].Residual == nil) {
		s.T.Errorf("%s was not streamed, or not checked alike: %+v", what, step)
	}
	codes := func(r optest.Result) (codes []string) {
		for _, w := range r.Warnings {
			// After an overflow, the growth that can be seen depends on how the library spreads NaN.
			if w.Code != api.WarnUnstable || !r.Warned(api.WarnOverflow) {
				codes = append(codes, w.Code)
			}
		}
		return slices.Sorted(slices.Values(codes))
	}
	if !slices.Equal(codes(got), codes(want)) {
		s.T.Errorf("%s warned %v, but whole %v", what, got.Warnings, want.Warnings)
	}
	for i, out := range got.Outputs {
		if !got.Warned(api.WarnOverflow) && !isClose(out, want.Outputs[i], operands[0].DType) {
			s.T.Errorf("%s: output %d differs, in tiles of %+v", what, i, got.Steps[0].Tiles)
		}
	}
	return got
}

// testStreamedResiduals runs every variant, with blocks of one tile and of several, and with the blocked LU as well as the device's own.
func testStreamedResiduals(t *testing.T, b Backend) {
	s := b.open(t)
	own := s.Stream
	for i, v := range reference.Variants() {
		for j, dtype := range array.FloatTypes() {
			if s.Stream = own; (i/2+j)%2 == 0 {
				s.Stream = panelStream{Stream: own, width: 8}
			}
			if s.TileBudget, s.Devices = []float64{1, 1.35, 1.7}[(i+j)%3], 1+(i/3+j)%3; isStreamable(v) {
				runTrial(s, v, dtype, 85, uint(i+3*j)%orderMasks)
			}
		}
	}
}

func testStreamedShapes(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	widths := map[int]bool{}
	for i, shape := range [][2]int{{1, 1}, {1, 50}, {50, 1}, {16, 16}, {17, 17}, {200, 37}, {37, 200}, {48, 90}, {130, 130}} {
		for j, budget := range []float64{1, 1.5, 4, 300} {
			s.TileBudget, s.Devices = budget, 1+(i+j)%3
			m, n := shape[0], shape[1]
			r := compareStreamedWithWhole(s, "getrf?shift=0.5&outputs=lu,piv,info", gaussianArray(array.Float64, m, n, false))
			if widths[r.Steps[0].Tiles.N/r.Steps[0].Tiles.K] = true; m != n {
				continue
			}
			a := gaussianArray(array.Complex128, n, n, true)
			compareStreamedWithWhole(s, "potrf?outputs=logdet,factor", a)
			compareStreamedWithWhole(s, "getrf?verify=false&outputs=sign,logdet", a)
			for _, sides := range []int{0, 40} {
				compareStreamedWithWhole(s, "posv?uplo=upper&shift=2&outputs=x,rcond", a, gaussianArray(array.Float32, n, sides, false))
				compareStreamedWithWhole(s, "gesv?shift=1j&outputs=rcond", a, gaussianArray(array.Complex128, n, sides, false))
			}
		}
	}
	if !widths[1] || !widths[2] || !widths[3] {
		t.Errorf("blocks had only these numbers of tiles across: %v", widths)
	}

	// An operand is converted a tile at a time.
	s.TileBudget, s.Devices = 1.3, 2
	whole := reference.Build(70, 70, func(i, j int) complex128 { return complex(float64(min(i, j)+1), 0) })
	compareStreamedWithWhole(s, "potrf?shift=1", whole.Array(array.Int16, true))
	compareStreamedWithWhole(s, "gesv?shift=9", whole.Array(array.Float32, false), gaussianArray(array.Complex128, 70, 3, false))
	r := s.MustCall("gesv?refine=true", whole.Array(array.Float64, false), gaussianArray(array.Float64, 70, 1, false))
	if !r.Warned(api.WarnNotRefined) {
		t.Errorf("a streamed solve that was to be refined warned %v", r.Warnings)
	}
}

func testStreamedBitsDoNotDependOnSharing(t *testing.T, b Backend) {
	s, a := b.openTiled(t, 1.5), gaussianArray(array.Float64, 150, 150, true)
	for _, call := range []string{"potrf", "getrf?shift=-150"} {
		s.Devices = 1
		want := s.MustCall(call, a).Outputs[0]
		for _, s.Devices = range []int{2, 3} {
			if !slices.Equal(s.MustCall(call, a).Outputs[0].Data, want.Data) {
				t.Errorf("%s has other bits on %d devices", call, s.Devices)
			}
		}
	}
}

func testStreamedTriangles(t *testing.T, b Backend) {
	s := b.openTiled(t, 1.3)
	const n = 53
	definite, sides := gaussianArray(array.Float64, n, n, true), gaussianArray(array.Float64, n, 2, false)
	for _, triangle := range []array.Triangle{array.Lower, array.Upper} {
		for _, fortran := range []bool{false, true} {
			packing := array.Packing{Spec: definite.WithOrder(fortran), Triangle: triangle}
			var data []byte
			for from, to := range packing.Ranges(0, packing.PackedBytes()) {
				data = append(data, definite.Data[from:to]...)
			}
			packed := plan.Input{Array: array.Array{Spec: packing.Spec, Data: data}, Triangle: triangle}
			for name, operand := range map[string]string{"posv": "a", "potrs": "factor"} {
				inputs, params := map[string]plan.Input{operand: packed, "b": {Array: sides}}, map[string]string{"uplo": string(triangle)}
				got, err := s.Execute(t.Context(), plan.Single(name, inputs, params, []string{"x"}), inputs)
				want := compareStreamedWithWhole(s, name+"?uplo="+string(triangle), optest.Unpack(packing, data), sides)
				if err != nil || !slices.Equal(optest.Entries(got.Outputs[0]), optest.Entries(want.Outputs[0])) {
					t.Errorf("%s of %+v: the solution differs, or %v", name, packing, err)
				}
			}
		}
	}
}

// testStreamedRefusals puts a fault in a late block that takes precedence over one in an early block.
func testStreamedRefusals(t *testing.T, b Backend) {
	s := b.openTiled(t, 1.3)
	const n = 90
	nan, huge := complex(math.NaN(), 0), complex(math.MaxFloat64, 0)
	a, sides := gaussianArray(array.Complex128, n, n, true), gaussianArray(array.Complex128, n, 40, false)
	factor, pivots := s.MustCall("potrf", a).Outputs[0], s.MustCall("getrf", a).Outputs[1]
	indefinite := withEntries(a, -1, [2]int{3, 3})
	for _, s.Devices = range []int{1, 3} {
		for _, bad := range []array.Array{
			indefinite, withEntries(a, -1, [2]int{47, 47}), withEntries(a, 0, [2]int{n - 1, n - 1}),
			withEntries(indefinite, nan, [2]int{80, 2}, [2]int{20, 85}), withEntries(a, nan, [2]int{70, 70}),
			withEntries(indefinite, 7, [2]int{88, 30}, [2]int{40, 60}), withEntries(a, 7, [2]int{5, 89}), withEntries(a, 7, [2]int{81, 75}),
			withEntries(a, n+1i, [2]int{66, 66}), withEntries(a, huge, [2]int{60, 1}, [2]int{1, 60}),
		} {
			for _, call := range []string{"potrf", "potrf?uplo=lower", "potrf?uplo=upper"} {
				compareStreamedWithWhole(s, call, bad)
			}
		}
		compareStreamedWithWhole(s, "potrf", withEntries(a, a.At(5*n+89)+1e-8, [2]int{5, 89}))
		compareStreamedWithWhole(s, "potrf?shift=1e308", withEntries(a, huge, [2]int{77, 77}))
		compareStreamedWithWhole(s, "getrf?shift=1e308", withEntries(a, huge, [2]int{77, 77}))
		compareStreamedWithWhole(s, "getrf", withEntries(a, nan, [2]int{80, 2}, [2]int{20, 85}))
		compareStreamedWithWhole(s, "posv", indefinite, withEntries(sides, nan, [2]int{50, 2}, [2]int{9, 39}))
		for _, bad := range []array.Array{a, withEntries(factor, 0, [2]int{50, 50}), withEntries(factor, nan, [2]int{70, 20})} {
			compareStreamedWithWhole(s, "potrs", bad, sides)
			compareStreamedWithWhole(s, "getrs?trans=c", bad, pivots, sides)
		}
	}
}

func testStreamedWarnings(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	const n = 60
	sides, a := gaussianArray(array.Float64, n, 20, false), gaussianArray(array.Float64, n, n, false)
	changed := func(entry func(i, j int) complex128) array.Array {
		return reference.Build(n, n, entry).Array(array.Float64, false)
	}
	scaleColumn := func(column int, scale float64) array.Array {
		return changed(func(i, j int) complex128 {
			return a.At(i*n+j) * complex(map[bool]float64{false: 1, true: scale}[j == column], 0)
		})
	}
	for _, s.Devices = range []int{1, 2} {
		for warning, a := range map[string]array.Array{
			api.WarnSingular: scaleColumn(41, 0), api.WarnUnstable: changed(func(i, j int) complex128 { return wilkinson(n, i, j) }),
			api.WarnOverflow: changed(func(i, j int) complex128 { return 1e300 * wilkinson(n, i, j) }),
		} {
			if r := compareStreamedWithWhole(s, "getrf?outputs=lu,piv,info", a); !r.Warned(warning) {
				t.Errorf("want the warning %s, but got %v", warning, r.Warnings)
			}
		}
		compareStreamedWithWhole(s, "gesv", scaleColumn(41, 0), sides)
		if r := compareStreamedWithWhole(s, "gesv?report_rcond=false", scaleColumn(41, 1e-20), sides); !r.Warned(api.WarnIllConditioned) {
			t.Errorf("an ill-conditioned matrix gave the warnings %v", r.Warnings)
		}
		overflowing := changed(func(i, j int) complex128 { return 1e300 * wilkinson(n, i, j) })
		compareStreamedWithWhole(s, "gesv?check_condition=false", overflowing, sides)
		tiny := scaledIdentity(array.Float64, n, 1e-200)
		if r := compareStreamedWithWhole(s, "potrs", tiny, sides); !r.Warned(api.WarnOverflow) {
			t.Errorf("a solution that overflows gave the warnings %v", r.Warnings)
		}
		// The blocks of right sides go to the devices in turn, and the first to overflow may be any device's.
		for _, first := range []int{10, 30, 50} {
			r := compareStreamedWithWhole(s, "potrs", scaledIdentity(array.Float64, n, 1e-100), changed(func(_, j int) complex128 {
				return map[bool]complex128{false: 1, true: 1e200}[j >= first]
			}))
			want := fmt.Sprintf("first at row 0, column %d", first)
			if !slices.ContainsFunc(r.Warnings, func(w api.Warning) bool { return strings.HasSuffix(w.Detail, want) }) {
				t.Errorf("on %d devices, want an overflow %s, but got %v", s.Devices, want, r.Warnings)
			}
		}
	}
	for _, dtype := range array.FloatTypes() {
		for name, dense := range hardMatrices(dtype, 40) {
			for _, call := range []string{"getrf", "potrf?uplo=lower"} {
				if _, err := s.Call(call, dense.Array(dtype, false)); err != nil && !problem.From(err).IsDataError() {
					t.Errorf("%s, %s, %s: %v", call, name, dtype, err)
				}
			}
		}
	}
}

// testStreamedRerun has factors that overflow, so a block that an earlier stage began is computed twice more, and must give the same bits.
// The top rows are moderate. With method=ozaki their products are emulated, and the later ones are not.
func testStreamedRerun(t *testing.T, b Backend) {
	const n, top = 500, 380
	s, moderate := b.openTiled(t, 5), gaussianArray(array.Float64, n, n, true)
	a := reference.Build(n, n, func(i, j int) complex128 {
		if min(i, j) < top {
			return moderate.At(i*n + j)
		}
		return 1e280 * wilkinson(n-top, i-top, j-top)
	}).Array(array.Float64, false)
	s.Devices = 2
	for _, method := range []string{api.MethodNative, api.MethodOzaki} {
		if r, err := s.Call("getrf?method="+method, a); err != nil || !r.Warned(api.WarnOverflow) || r.Steps[0].Method != method {
			t.Errorf("method=%s gave %v, the warnings %v and the steps %+v", method, err, r.Warnings, r.Steps)
		}
	}
}

// testStreamedCorruption corrupts each library call in turn. The job must fail, unless the entry is one that it never reads.
func testStreamedCorruption(t *testing.T, b Backend) {
	s := b.openTiled(t, 1.3)
	const n = 50
	a, sides := gaussianArray(array.Float64, n, n, true), gaussianArray(array.Float64, n, 3, false)
	corrupter := &corruptingStream{Stream: s.Stream, librariesOnly: true}
	s.Stream, s.Devices = corrupter, 2
	corrupter.corrupt = func(s device.Stream, v device.View) { s.Fill(v.Slice(v.Rows-1, v.Cols-1, 1, 1), device.Full, 0.25) }
	for _, call := range []string{"posv?check_condition=false", "gesv?check_condition=false"} {
		corrupter.nth = 0
		want, caught := s.MustCall(call, a, sides), 0
		for nth := 1; corrupter.nth <= 0; nth++ {
			corrupter.nth = nth
			got, err := s.Call(call, a, sides)
			if failedCheck(err) {
				caught++
			} else if err == nil && !isClose(got.Outputs[0], want.Outputs[0], array.Float64) ||
				err != nil && !problem.From(err).IsDataError() {
				t.Fatalf("%s, with call %d (%s) corrupted: got %v", call, nth, corrupter.corrupted, err)
			}
		}
		if caught < 20 {
			t.Errorf("%s: only %d corruptions were caught", call, caught)
		}
	}
}

func testStreamedCancellation(t *testing.T, b Backend) {
	s := b.openTiled(t, 1)
	a := gaussianArray(array.Float64, 100, 100, true)
	corrupter := &corruptingStream{Stream: s.Stream}
	s.Stream = corrupter
	for _, name := range []string{"potrf", "getrf"} {
		ctx, cancel := context.WithCancel(t.Context())
		corrupter.nth, corrupter.corrupt = 30, func(device.Stream, device.View) { cancel() }
		if _, err := s.Run(ctx, name, reference.Call{Operands: map[string]array.Array{"a": a}}); optest.Describe(err) != "cancelled" {
			t.Errorf("a cancelled %s gave %v", name, err)
		}
		cancel()
		compareStreamedWithWhole(s, name, a)
	}
}

func testStreamedOzaki(t *testing.T, b Backend) {
	s := b.openTiled(t, 5)
	const n = 300
	a, sides := gaussianArray(array.Float32, n, n, true), gaussianArray(array.Float32, n, 2, false)
	for _, call := range []string{"posv?check_condition=false", "gesv?check_condition=false"} {
		s.Emulation = slowFloats(1 << 30)
		r := s.MustCall(call, a, sides)
		requireMethod(t, call, r, api.MethodOzaki)
		native := s.MustCall(call+"&method=native", a, sides)
		if tiles := r.Steps[0].Tiles; tiles.N >= n || !isClose(r.Outputs[0], native.Outputs[0], a.DType) {
			t.Errorf("%s in tiles of %+v: there was one block, or the solution differs", call, tiles)
		}
	}
}
