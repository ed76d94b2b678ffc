package conformance

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file tests what happens around an operation: stored matrices, packed triangles, and values that pass between steps.

type names = map[string]string

// testStoredOperands has every operation work on the device's copies, which must come through unchanged.
func testStoredOperands(t *testing.T, b Backend) {
	s := b.open(t)
	s.Stored = true
	for _, v := range reference.Variants() {
		for _, dtype := range []array.DType{array.Float64, array.Complex64} {
			for fortran := range uint(orderMasks) {
				runTrial(s, v, dtype, 5, fortran)
			}
		}
	}
}

// testPackedTriangles sends packed triangles whose entries are all different, and wants them back unpacked by add. The largest
// is unpacked in several pieces, and a stored factor of that size is packed in several.
func testPackedTriangles(t *testing.T, b Backend) {
	s := b.open(t)
	try := func(l optest.Layout, n int, triangle array.Triangle) {
		whole := reference.Build(n, n, func(i, j int) complex128 {
			if i != j && (i > j) != (triangle == array.Lower) {
				return 0
			}
			return complex(float64(1+i*n+j), 0)
		})
		a := whole.Array(l.DType, l.Fortran)
		in := plan.Input{Array: array.Array{Spec: a.Spec}, ID: "m_a", Triangle: triangle}
		for start, end := range in.Packing().Ranges(0, in.Packing().PackedBytes()) {
			in.Data = append(in.Data, a.Data[start:end]...)
		}
		inputs := map[string]plan.Input{"a": in}
		r, err := s.Execute(t.Context(), plan.Single("add", inputs, nil, []string{"c"}), inputs)
		packedBytes := array.Bytes(l.DType, n*(n+1)/2)
		if err != nil || !bytes.Equal(r.Outputs[0].Data, whole.Array(l.DType, false).Data) || r.ToDeviceBytes != packedBytes {
			t.Errorf("%+v, n=%d, %s: %d bytes were sent, and the sum differs or %v", l, n, triangle, r.ToDeviceBytes, err)
		}
	}
	for _, triangle := range []array.Triangle{array.Lower, array.Upper} {
		for _, s.Stored = range []bool{false, true} {
			for _, l := range optest.Layouts(nil, nil) {
				for _, n := range []int{1, 2, 33} {
					try(l, n, triangle)
				}
			}
		}
		if !Quick() {
			const n = 1500
			try(optest.Layout{DType: array.Complex128}, n, triangle)
			spd := reference.Build(n, n, func(i, j int) complex128 { return complex(float64(1+min(i, j)), 0) })
			// The runner compares the device's copy of a stored output with the host's, which tests the packing.
			s.MustCall("potrf?uplo="+string(triangle), spd.Array(array.Complex128, false))
		}
	}
}

// testPlans passes values of every kind between steps: one that is overwritten and needed again, one that is two
// operands at once, pivots from the host and from the device, and an output that a later step consumes.
func testPlans(t *testing.T, b Backend) {
	s := b.open(t)
	definition := plan.Definition{
		Steps: []plan.Step{
			{Op: "potrf", In: names{"a": "k"}, Out: names{"factor": "l", "det": "det"}},
			{Op: "getrf", In: names{"a": "k"}, Out: names{"lu": "lu", "piv": "piv"}},
			{Op: "potrs", In: names{"factor": "l", "b": "y"}, Out: names{"x": "x"}},
			{Op: "getrs", In: names{"lu": "lu", "piv": "piv", "b": "y"}, Out: names{"x": "same"}},
			{Op: "add", In: names{"a": "piv"}, Out: names{"c": "real piv"}},
			{Op: "getrs", In: names{"lu": "lu", "piv": "real piv", "b": "k"}, Out: names{"x": "identity"}},
			{Op: "trsm", In: names{"a": "l", "b": "l"}, Out: names{"x": "again"}},
			{Op: "gemm", In: names{"a": "identity", "b": "again", "c": "again"}, Out: names{"c": "twice"}},
			{Op: "posv", In: names{"a": "twice", "b": "x"}, Out: names{"x": "half"}, Params: names{"shift": "2"}},
		},
		Outputs: []string{"x", "same", "twice", "half", "det"},
	}
	for _, s.Stored = range []bool{false, true} {
		for _, l := range optest.Layouts(nil, nil) {
			in := l.Arrays(literals{"4 2; 2 5", "6, 7"})
			inputs := map[string]plan.Input{"k": {Array: in[0], ID: "m_k"}, "y": {Array: in[1]}}
			r, err := s.Execute(t.Context(), definition, inputs)
			if err != nil {
				t.Fatalf("%+v: %v", l, err)
			}
			for i, want := range (literals{"1, 1", "1, 1", "2 0; 0 2", "0.25, 0.25", "=16"}) {
				if !want.Matches(r.Outputs[i]) {
					t.Errorf("%+v: %s is %v, want %s", l, definition.Outputs[i], reference.FromArray(r.Outputs[i]), want)
				}
			}

			inputs["y"] = plan.Input{Array: optest.Literal("6, NaN").Array(l.DType, false)}
			r, err = s.Execute(t.Context(), definition, inputs)
			if p := problem.From(err); p.Code != problem.NonFinite || *p.Step != 2 || p.Op != "potrs" || len(r.Steps) != 2 {
				t.Errorf("%+v: a bad input gave %+v after %d steps", l, p, len(r.Steps))
			}
		}
	}
}

// testValuesAreFreedAtTheirLastUse runs a long chain in the memory of two matrices.
func testValuesAreFreedAtTheirLastUse(t *testing.T, b Backend) {
	s, a := b.open(t), scaledIdentity(array.Float64, 40, 1)
	definition := plan.Definition{Outputs: []string{"v30"}}
	for i := range 30 {
		definition.Steps = append(definition.Steps, plan.Step{
			Op: "add", In: names{"a": fmt.Sprint("v", i)}, Out: names{"c": fmt.Sprint("v", i+1)},
			Params: names{"alpha": "2", "verify": "false"},
		})
	}
	r, err := s.Execute(t.Context(), definition, map[string]plan.Input{"v0": {Array: a}})
	want := scaledIdentity(array.Float64, 40, 1<<30)
	if err != nil || distance(r.Outputs[0], want) != 0 || r.PeakBytes != 2*a.Bytes() || r.ToDeviceBytes != a.Bytes() {
		t.Errorf("held %d bytes and was sent %d, for matrices of %d: %v", r.PeakBytes, r.ToDeviceBytes, a.Bytes(), err)
	}
}
