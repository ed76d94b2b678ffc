package getrf

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

func factorCases() []optest.Case {
	return []optest.Case{
		{Call: "getrf", In: literals{"1 2; 4 4"}, Out: literals{"4 4; 0.25 1", "1, 1"}, Reports: "info=0 sign=(-1+0i) warnings=[]"},
		{Call: "getrf", In: literals{"1 3; 4 4; 2 6"}, Out: literals{"4 4; 0.5 4; 0.25 0.5", "1, 2"}},
		{Call: "getrf", In: literals{"1 3 5; 2 4 6"}, Out: literals{"2 4 6; 0.5 1 2", "1, 1"}},
		{Call: "getrf?outputs=piv,det", In: literals{"0 0 1; 2 0 0; 0 4 0"}, Out: literals{"1, 2, 2", "=8"}},
		{Call: "getrf?shift=1&outputs=det", In: literals{"1 0; 0 1 | 0 2; 2 0"}, Out: literals{"4, -3"}},
		// A singular matrix has factors too.
		{Call: "getrf", In: literals{"1 2; 2 4"}, Out: literals{"2 4; 0.5 0", "1, 1"}, Reports: "info=2 warnings=[singular]"},
	}
}

// algorithmStream makes getrf choose an algorithm that it would use only for a large matrix.
type algorithmStream struct {
	device.Stream
	panelWidth, maxGetrfEntries int
}

func (s algorithmStream) PanelWidth(int, int) int { return s.panelWidth }
func (s algorithmStream) MaxGetrfEntries() int    { return s.maxGetrfEntries }

func TestEachAlgorithmGivesTheSameFactors(t *testing.T) {
	for name, stream := range map[string]algorithmStream{
		"one call of Getrf": {maxGetrfEntries: math.MaxInt32}, "recursive": {maxGetrfEntries: 1}, "blocked": {panelWidth: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := optest.New(t, Ops())
			stream.Stream = r.Stream
			r.Stream = stream
			r.Expect(factorCases())
		})
	}
}

func TestSolveAndInvert(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "gesv", In: literals{"1 2; 4 4", "5, 12"}, Out: literals{"1, 2"}, Reports: "info=0 warnings=[]"},
		{Call: "gesv", In: literals{"1 2; 4 4", "5; 12 | 1; 4"}, Out: literals{"1; 2 | 1; 0"}},
		{Call: "gesv", In: literals{"1 0; 0 1e-20", "1, 0"}, Reports: "rcond=1e-20 warnings=[ill_conditioned]"},
		{Call: "getrs", In: literals{"4 4; 0.25 1", "1, 1", "5, 12"}, Out: literals{"1, 2"}},
		{Call: "getrs?trans=t", In: literals{"4 4; 0.25 1", "1, 1", "9, 10"}, Out: literals{"1, 2"}},
		{Call: "inv", In: literals{"1 2; 4 4"}, Out: literals{"-1 0.5; 1 -0.25"}, Reports: "rcond=0.0833"},
	})
}

// With L = U = I, getrs only permutes b. The pivots are swaps made one after another, not a permutation: (2, 2, 2) swaps
// rows 0 and 2, and then rows 1 and 2. A transposed solve undoes them, last first.
func TestPivotsAreComposedInOrder(t *testing.T) {
	const identity = "1 0 0; 0 1 0; 0 0 1"
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "getrs", In: literals{identity, "2, 2, 2", "10, 20, 30"}, Out: literals{"30, 10, 20"}},
		{Call: "getrs?trans=t", In: literals{identity, "2, 2, 2", "30, 10, 20"}, Out: literals{"10, 20, 30"}},
		// A caller's pivot may name a row above, although getrf's never does.
		{Call: "getrs", In: literals{identity, "0, 0, 0", "10, 20, 30"}, Out: literals{"30, 10, 20"}},
		{Call: "getrs", In: literals{identity, "2, 2, 2 | 1, 2, 2", "10, 20, 30"}, Out: literals{"30, 10, 20 | 20, 30, 10"}},
		{Call: "getrs?trans=t", In: literals{identity, "2, 2, 2 | 1, 2, 2", "10, 20, 30"}, Out: literals{"20, 30, 10 | 30, 10, 20"}},
	})
}

func TestRefusals(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "gesv", In: literals{"1 2; 2 4", "1, 1"}, Error: "singular a info=2"},
		{Call: "inv", In: literals{"1 | 0"}, Error: "singular a batch_index=1 info=1"},
		{Call: "getrf", In: literals{"1 NaN"}, Error: "non_finite a row=0 column=1"},
		{Call: "getrf?outputs=det", In: literals{"2x3"}, Error: "shape_mismatch a"},
		// LAPACK's pivots count from 1, so its last one is out of range.
		{Call: "getrs", In: literals{"4 4; 0.25 1", "2, 2", "1, 1"}, Error: "bad_pivots piv row=0"},
		{Call: "getrs", In: literals{"4 4; 0.25 1", "0, 1 | 0, 0.5", "1, 1"}, Error: "bad_pivots piv batch_index=1 row=1"},
	})
}

// badPivotStream is a device whose Getrf gives a pivot that is out of range.
type badPivotStream struct{ device.Stream }

func (s badPivotStream) Getrf(a device.View, pivots []int, info *int) {
	s.Stream.Getrf(a, make([]int, len(pivots)), info)
	pivots[0] = a.Rows
}

func TestPivotFromAFaultyDeviceIsNeverUsed(t *testing.T) {
	r := optest.New(t, Ops())
	r.Stream = badPivotStream{r.Stream}
	r.Expect([]optest.Case{{Call: "gesv", In: literals{"1 2; 4 4", "5, 12"}, Error: "device_error"}})
}

func TestRefinementGivesDoublePrecision(t *testing.T) {
	a, b := optest.Literal("3 1; 1 7").Array(array.Float64, false), optest.Literal("1, 0").Array(array.Float64, false)
	r := optest.New(t, Ops()).MustCall("gesv?refine=true", a, b)
	if x := optest.Entries(r.Outputs[0]); !(cmplx.Abs(x[0]-0.35)+cmplx.Abs(x[1]+0.05) < 1e-15) {
		t.Errorf("x is %v, want 0.35 and -0.05", x)
	}
	if r.Scalars.Iterations == nil || *r.Scalars.Iterations == 0 || len(r.Warnings) > 0 {
		t.Errorf("it was not refined: %+v, with %+v", r.Scalars, r.Warnings)
	}
}

func TestRefinementFallsBackToFullPrecision(t *testing.T) {
	double := []array.DType{array.Float64, array.Complex128}
	optest.New(t, Ops()).Expect([]optest.Case{
		// This matrix rounds to a singular one in single precision.
		{
			Call: "gesv?refine=true", In: literals{"1 1; 1 1.0000000001", "1, 1"}, DTypes: double,
			Out: literals{"1, 0"}, Reports: "warnings=[not_refined]",
		},
		{Call: "gesv?refine=true", In: literals{"1e60", "1e60,"}, DTypes: double, Out: literals{"1,"}, Reports: "warnings=[not_refined]"},
	})
}
