package conformance

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
)

// This file makes the device give wrong results while it reports success, and tests that the check of a result notices.

// bottomLeft is the block in a view's bottom left corner, with at most this many rows and columns.
func bottomLeft(v device.View, side int) device.View {
	rows := min(side, v.Rows)
	return v.Slice(v.Rows-rows, 0, rows, min(side, v.Cols))
}

func failedCheck(err error) bool {
	return err != nil && problem.From(err).Code == problem.VerificationFailed
}

// testCorruptedResults corrupts each call of a primitive in turn, in each variant. No job may succeed with a wrong answer.
func testCorruptedResults(t *testing.T, b Backend) {
	caught := corruptEachCall(t, b, reference.Variants())
	for _, primitive := range []string{"Geam", "Transpose", "GatherRows", "ColumnDots", "Gemm", "Trsm", "Potrf", "Getrf"} {
		if !caught[primitive] {
			t.Errorf("no corrupted %s was noticed", primitive)
		}
	}
}

// testCorruptedLU does the same for the ways in which large matrices are factored, and for refinement.
func testCorruptedLU(t *testing.T, b Backend) {
	variants := slices.DeleteFunc(reference.Variants(), func(v reference.Variant) bool { return !factorsByLU(v) })
	corruptEachCall(t, b.withGetrfLimit(80), variants)
	caught := corruptEachCall(t, b.inPanels(4), append(variants, reference.Refined(), reference.Refined()))
	for _, primitive := range []string{"Getf2", "Laswp", "TrsmRight", "GemmBF16x3", "AddCorrection"} {
		if !caught[primitive] {
			t.Errorf("no corrupted %s was noticed", primitive)
		}
	}
}

// corruptEachCall returns the primitives whose corruption failed a check, or made refinement fall back to full precision.
func corruptEachCall(t *testing.T, b Backend, variants []reference.Variant) map[string]bool {
	s := b.open(t)
	corrupter, caught := &corruptingStream{Stream: s.Stream}, map[string]bool{}
	s.Stream = corrupter
	for i, v := range variants {
		for j, value := range []float64{0.25, math.NaN()} {
			trial := v.Trial(array.FloatTypes()[(i+j)%4], 12, uint(i+3*j)%orderMasks)
			if v.Op == "gesv" || v.Op == "posv" {
				trial.SkipCondition()
			}
			corrupter.corrupt = func(s device.Stream, v device.View) { s.Fill(bottomLeft(v, 4), device.Full, value) }
			failures := 0
			for nth := 1; ; nth++ {
				corrupter.nth = nth
				r, err := s.Run(t.Context(), v.Op, trial.Call)
				fellBack := err == nil && !r.Outputs[0].DType.IsSingle() && r.Warned(api.WarnNotRefined)
				if failedCheck(err) || fellBack {
					caught[corrupter.corrupted] = true
					failures++
				}
				if err == nil {
					if _, wrong := trial.Check(r.Outputs, r.Scalars); wrong != nil {
						t.Errorf("%s %v passed its check with %v in call %d, %s: %v",
							v.Op, trial.Call.Params, value, nth, corrupter.corrupted, wrong)
					}
				} else if !failedCheck(err) && problem.From(err).Code != problem.NotPositiveDefinite {
					t.Errorf("%s %v with %v in call %d, %s: %v", v.Op, trial.Call.Params, value, nth, corrupter.corrupted, err)
				}
				// The job made fewer than nth calls, so every call has had its turn.
				if corrupter.nth > 0 {
					break
				}
			}
			if failures == 0 {
				t.Errorf("%s %v: no check failed", v.Op, trial.Call.Params)
			}
		}
	}
	return caught
}

func testCheckCanBeSkipped(t *testing.T, b Backend) {
	s := b.open(t)
	fillWithSevens := func(s device.Stream, v device.View) { s.Fill(v, device.Full, 7) }
	s.Stream = &corruptingStream{Stream: s.Stream, nth: 1, librariesOnly: true, corrupt: fillWithSevens}
	one := scaledIdentity(array.Float64, 1, 1)
	if r := s.MustCall("gemm?verify=false", one, one); r.Outputs[0].At(0) != 7 || r.Steps[0].Residual != nil {
		t.Errorf("got %v and the residual %v", r.Outputs[0].At(0), r.Steps[0].Residual)
	}
	if _, err := s.Call("potrf?verify=false", scaledIdentity(array.Float64, 2, math.NaN())); problem.From(err).Code != problem.NonFinite {
		t.Errorf("verify=false also skipped the validation of the operand: %v", err)
	}
}

// testUnusualResidualIsComputedAgain adds an error that rounding could just explain. The job must run a second time, and
// succeed only if the error repeats, as a rounding error would.
func testUnusualResidualIsComputedAgain(t *testing.T, b Backend) {
	s := b.open(t)
	const n = 100
	corrupter := &corruptingStream{Stream: s.Stream, librariesOnly: true}
	s.Stream = corrupter
	for _, repeatable := range []bool{false, true} {
		corrupter.nth, corrupter.corrupt = 1, func(s device.Stream, v device.View) {
			if s.AddDiagonal(v.Slice(0, 0, 1, 1), 0x1p-45, false); repeatable {
				corrupter.nth = 1
			}
		}
		r, err := s.Call("gemm", scaledIdentity(array.Float64, n, 1), scaledIdentity(array.Float64, n, 1))
		if repeatable && (err != nil || math.Abs(float64(*r.Steps[0].Residual)-64) > 1) || !repeatable && !failedCheck(err) {
			t.Errorf("repeatable=%v: got %+v, %v", repeatable, r.Steps, err)
		}
	}
}

// testSensitivity finds the smallest error in one entry that the check catches, relative to the median entry. What it logs
// is the table in docs/promises.md.
func testSensitivity(t *testing.T, b Backend) {
	// With one call of Getrf, the calls that are corrupted are those that write the result.
	s := b.inPanels(0).open(t)
	n, random := b.SensitivityOrder, rand.New(rand.NewPCG(1, 2))
	corrupter := &corruptingStream{Stream: s.Stream, librariesOnly: true}
	s.Stream = corrupter
	g := reference.Build(n, n, func(int, int) complex128 { return complex(random.NormFloat64(), 0) })
	definite := reference.Build(n, n, func(i, j int) complex128 {
		if i == j {
			return complex(3*math.Sqrt(float64(n)), 0)
		}
		return g.At(max(i, j), min(i, j))
	})
	for _, dtype := range []array.DType{array.Float64, array.Float32} {
		general, side := g.Array(dtype, false), reference.Build(n, 1, func(i, _ int) complex128 { return g.At(0, i) }).Array(dtype, false)
		for _, c := range []struct {
			call     string
			nth      int
			operands []array.Array
		}{
			{"gemm", 1, []array.Array{general, general}},
			{"potrf", 1, []array.Array{definite.Array(dtype, false)}},
			{"getrf", 1, []array.Array{general}},
			{"gesv?check_condition=false", 3, []array.Array{general, side}},
		} {
			corrupter.nth = 0
			typical := medianSize(s.MustCall(c.call, c.operands...).Outputs[0])
			const minExponent, steps = -16, 20
			smallest := math.Pow10(minExponent + sort.Search(steps, func(step int) bool {
				corrupter.nth, corrupter.corrupt = c.nth, func(s device.Stream, v device.View) {
					s.AddDiagonal(v.Slice(v.Rows*3/4, v.Cols/2, 1, 1), complex(typical*math.Pow10(minExponent+step), 0), false)
				}
				_, err := s.Call(c.call, c.operands...)
				return failedCheck(err)
			}))
			t.Logf("%s, %s, n=%d: an error of %g times the median entry is caught", c.call, dtype, n, smallest)
			if smallest > 1e3*dtype.Eps()*float64(n*n) {
				t.Error("that is far more than rounding calls for")
			}
		}
	}
}

func medianSize(a array.Array) float64 {
	var sizes []float64
	for i := 0; i < a.Len(); i += 1 + a.Len()/10007 {
		if v := math.Abs(real(a.At(i))); v != 0 {
			sizes = append(sizes, v)
		}
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}
