package conformance

import (
	"bytes"
	"fmt"
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
)

// This file tests gesv with refine=true, which factors in single precision and corrects the solution in double.

// backwardError is the largest componentwise backward error of (a + shift·I)·x = b, in units of eps.
func backwardError(a, x, b array.Array, shift complex128) (worst float64) {
	left, solution, right := reference.FromArray(a), reference.FromArray(x), reference.FromArray(b)
	for i := range right.Rows {
		for j := range right.Cols {
			residual := right.At(i, j) - shift*solution.At(i, j)
			bound := cmplx.Abs(right.At(i, j)) + cmplx.Abs(shift*solution.At(i, j))
			for k := range left.Cols {
				residual -= left.At(i, k) * solution.At(k, j)
				bound += cmplx.Abs(left.At(i, k) * solution.At(k, j))
			}
			if residual != 0 {
				worst = max(worst, cmplx.Abs(residual)/bound)
			}
		}
	}
	return worst / x.DType.Eps()
}

// testRefinement has right sides near 1e-200 and 1e200 at once, so each must be scaled by itself into single precision's range.
func testRefinement(t *testing.T, b Backend) {
	scales := []float64{1, 1e-200, 1e200, 0}
	for _, width := range []int{0, 37} {
		s := b.inPanels(width).open(t)
		for i, n := range []int{1, 6, 101} {
			for j, dtype := range []array.DType{array.Float64, array.Complex128} {
				a := gaussian(n, n, unscaled).Array(dtype, (i+j)%2 == 0)
				sides := gaussian(n, []int{4, 1}[(i+j+width)%2], func(j int) float64 { return scales[j] }).Array(dtype, i == 1)
				shift := float64(j) / 2
				call := fmt.Sprintf("gesv?shift=%v&refine=", shift)
				got, want := s.MustCall(call+"true", a, sides), s.MustCall(call+"false", a, sides)
				name, found := fmt.Sprintf("%s in panels of %d", a.Spec, width), got.Scalars
				if len(got.Warnings) > 0 || found.Iterations == nil || *found.Iterations < 1 || *found.Iterations > 5 ||
					found.LogDet != nil {
					t.Fatalf("%s: %+v and %+v", name, got.Warnings, found)
				}
				if off := backwardError(a, got.Outputs[0], sides, complex(shift, 0)); !(off < 4) {
					t.Errorf("%s: the backward error is %g eps", name, off)
				}
				if ratio := *found.RCond / *want.Scalars.RCond; !(ratio > 0.99 && ratio < 1.01) {
					t.Errorf("%s: rcond is %v, not %v", name, *found.RCond, *want.Scalars.RCond)
				}
			}
		}
	}
}

// testRefinementOfBatches wants small members solved on the batched path with a warning, and large ones refined one by one.
func testRefinementOfBatches(t *testing.T, b Backend) {
	s := b.open(t)
	unbatched, ones := countUnbatchedChecks(s), float64s("1, 1")
	small := float64s("2 1; 1 2 | 0 1; 3 0 | 2 0; 0 1")
	got, want := s.MustCall("gesv?refine=true", small, ones), s.MustCall("gesv", small, ones)
	if w := got.Warnings; len(w) != 1 || w[0].Code != api.WarnNotRefined || w[0].Count != 3 || unbatched.count > 0 ||
		got.Scalars.Iterations != nil || !bytes.Equal(got.Outputs[0].Data, want.Outputs[0].Data) {
		t.Errorf("small members gave %+v and %+v, with %d checks alone", w, got.Scalars, unbatched.count)
	}
	got = s.MustCall("gesv?refine=true", float64s("1 0; 0 1e-20 | 2 1; 1 2"), ones)
	if w := got.Warnings[0]; w.Code != api.WarnNotRefined || *w.BatchIndex != 0 || w.Count != 2 || !got.Warned(api.WarnIllConditioned) {
		t.Errorf("a member that ran alone, and one after it, gave %+v", got.Warnings)
	}
	if Quick() {
		return
	}

	// A batch reports its largest number of iterations. The identity needs none, so that is the middle member's.
	const n = device.MaxBatchedOrder + 1
	identity, a := scaledIdentity(array.Float64, n, 1), gaussian(n, n, unscaled).Array(array.Float64, false)
	sides := reference.Build(n, 1, func(int, int) complex128 { return 1 }).Array(array.Float64, false)
	got = s.MustCall("gesv?refine=true", reference.Stack(false, identity, a, identity), sides)
	want = s.MustCall("gesv?refine=true", a, sides)
	iterations := got.Scalars.Iterations
	if len(got.Warnings) > 0 || iterations == nil || *iterations == 0 || *iterations != *want.Scalars.Iterations {
		t.Errorf("large members gave %+v and %+v", got.Warnings, got.Scalars)
	}
	if off := backwardError(a, got.Outputs[0].Member(1, 1), sides, 0); !(off < 4) {
		t.Errorf("a large member's backward error is %g eps", off)
	}
}

// testRefinementFallsBack wants the usual solution, and a warning that says why, wherever refinement cannot work.
func testRefinementFallsBack(t *testing.T, b Backend) {
	const n = 10
	s := b.open(t)
	hilbert := reference.Build(n, n, func(i, j int) complex128 { return complex(1/float64(i+j+1), 0) })
	scaled := func(by float64) array.Array {
		return gaussian(n, n, func(int) float64 { return by }).Array(array.Float64, false)
	}
	reasons := map[string]string{"huge": "too large", "tiny": "too small", "float32": "no precision under"}
	for name, a := range map[string]array.Array{
		"Hilbert's": hilbert.Array(array.Float64, false), "huge": scaled(1e60), "tiny": scaled(1e-60),
		"float32": gaussian(n, n, unscaled).Array(array.Float32, false),
	} {
		sides := gaussian(n, 2, unscaled).Array(a.DType, false)
		for _, call := range []string{"gesv?check_condition=true", "gesv?check_condition=false&verify=false"} {
			got, want := s.MustCall(call+"&refine=true", a, sides), s.MustCall(call, a, sides)
			if !got.Warned(api.WarnNotRefined) || !strings.Contains(got.Warnings[0].Detail, reasons[name]) ||
				got.Scalars.Iterations != nil || !bytes.Equal(got.Outputs[0].Data, want.Outputs[0].Data) {
				t.Errorf("%s matrix, %s: another solution than the usual, or %+v and %+v", name, call, got.Warnings, got.Scalars)
			}
		}
	}

	// The second row is too small to show in the residual's norm.
	uneven := float64s("1, 1e-50")
	for _, call := range []string{"gesv?refine=true", "gesv?refine=true&verify=false"} {
		got := s.MustCall(call, scaledIdentity(array.Float64, 2, 1), uneven)
		if !bytes.Equal(got.Outputs[0].Data, uneven.Data) || !got.Warned(api.WarnNotRefined) {
			t.Errorf("%s with rows of two scales gave %v and %+v", call, reference.FromArray(got.Outputs[0]), got.Warnings)
		}
	}

	ones := reference.Build(2, 2, func(int, int) complex128 { return 1 }).Array(array.Float64, false)
	for call, refusal := range map[string]struct {
		a    array.Array
		code problem.Code
	}{
		"gesv?refine=true":                       {ones, problem.Singular},
		"gesv?refine=true&check_condition=false": {ones, problem.Singular},
		"gesv?refine=true&verify=false":          {scaledIdentity(array.Float64, 2, math.NaN()), problem.NonFinite},
		"gesv?refine=true&outputs=x,logdet":      {scaledIdentity(array.Float64, 2, 1), problem.BadRequest},
	} {
		if _, err := s.Call(call, refusal.a, ones); err == nil || problem.From(err).Code != refusal.code {
			t.Errorf("%s: got %v, want %s", call, err, refusal.code)
		}
	}
}
