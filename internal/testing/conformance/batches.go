package conformance

import (
	"fmt"
	"maps"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file tests batches with one batch axis. Each matrix of a batch is called a member. broadcasting.go has several axes.

// testBatches wants each member of a batch to get the answer that it gets alone. Across the variants and dtypes, an operand
// is a batch in C order (way 0), a batch in Fortran order (1), a batch of one (2) or a single matrix (3), stored or not.
func testBatches(t *testing.T, b Backend) {
	const members, n = 3, 5
	s := b.open(t)
	for k, v := range reference.Variants() {
		for d, dtype := range array.FloatTypes() {
			var alone [members]reference.Call
			for i := range alone {
				alone[i] = v.Trial(dtype, n, uint(i*orderMasks)).Call
			}
			batch, isBatch := reference.Call{Operands: maps.Clone(alone[0].Operands), Params: alone[0].Params}, false
			for o, name := range slices.Sorted(maps.Keys(batch.Operands)) {
				first, way := batch.Operands[name], (k+d+o*(k/4+1))%4
				canStack := len(first.Shape) == 2 || name == "piv"
				if canStack && way < 2 {
					batch.Operands[name], isBatch = reference.Stack(way == 1, first, alone[1].Operands[name], alone[2].Operands[name]), true
					continue
				}
				if canStack && way == 2 {
					batch.Operands[name] = reference.Stack(k%2 == 1, first)
				}
				alone[1].Operands[name], alone[2].Operands[name] = first, first
			}
			if !isBatch {
				continue
			}
			s.Stored = (k/2+d)%2 == 1
			got, err := s.Run(t.Context(), v.Op, batch)
			if err != nil {
				t.Fatalf("%s %v, %s: %v", v.Op, v.Params, dtype, err)
			}
			for i, args := range alone {
				want, err := s.Run(t.Context(), v.Op, args)
				for j, out := range want.Outputs {
					member := got.Outputs[j].Member(1, i)
					if !slices.Equal(member.Shape, out.Shape) || !(distance(member, out) <= 1000*dtype.Eps()) {
						err = fmt.Errorf("output %d is %s and off by %g, want %s", j, member.Spec, distance(member, out), out.Spec)
					}
				}
				if err != nil {
					t.Errorf("%s %v, %s, member %d: %v", v.Op, v.Params, dtype, i, err)
				}
			}
		}
	}
}

// testBadMembers wants the error of the first bad member, or with on_error=continue, NaN for each bad one and a warning.
func testBadMembers(t *testing.T, b Backend) {
	s := b.open(t)
	for _, dtype := range array.FloatTypes() {
		mixed := optest.Literal("4 2; 2 10 | 1 2; 2 1 | 4 0; 0 NaN | 1 0; 0 4").Array(dtype, false)
		lus, ones := optest.Literal("2 0; 0 2 | 2 0; 0 2 | 2 0; 0 0").Array(dtype, false), optest.Literal("1, 1").Array(dtype, false)
		pivots := optest.Literal("0, 1 | 0, 7 | 0, 1").Array(array.Int32, false)
		for want, call := range map[string]struct {
			target   string
			operands []array.Array
		}{
			"not_positive_definite a batch_index=1 info=2": {"potrf", []array.Array{mixed}},
			"non_finite a batch_index=2 row=1 column=1":    {"getrf", []array.Array{mixed}},
			"singular a batch_index=2 info=2":              {"inv", []array.Array{lus}},
			"bad_pivots piv batch_index=1 row=1":           {"getrs", []array.Array{lus, pivots, ones}},
			"shape_mismatch b":                             {"gesv", []array.Array{mixed, lus}},
		} {
			if _, err := s.Call(call.target, call.operands...); optest.Describe(err) != want {
				t.Errorf("%s, %s: got %s, want %s", call.target, dtype, optest.Describe(err), want)
			}
		}

		r := s.MustCall("potrf?on_error=continue&outputs=factor,info,det", mixed)
		for i, want := range (literals{"2 0; 1 3", "NaN NaN; NaN NaN", "NaN NaN; NaN NaN", "1 0; 0 2"}) {
			if !want.Matches(r.Outputs[0].Member(1, i)) {
				t.Errorf("%s: member %d is %v", dtype, i, reference.FromArray(r.Outputs[0].Member(1, i)))
			}
		}
		w, info, det := r.Warnings, r.Outputs[1], r.Outputs[2]
		if !optest.Literal("0, 2, -1, 0").Matches(info) || !optest.Literal("36, NaN, NaN, 4").Matches(det) ||
			len(w) != 1 || w[0].Code != "members_failed" || *w[0].BatchIndex != 1 || w[0].Count != 2 {
			t.Errorf("%s: info %v, det %v, warnings %+v", dtype, optest.Entries(info), optest.Entries(det), w)
		}
		r = s.MustCall("gesv?on_error=continue", optest.Literal("2 0; 0 0").Array(dtype, false), ones)
		if !optest.Literal("NaN, NaN").Matches(r.Outputs[0]) || len(r.Warnings) != 1 {
			t.Errorf("%s: one bad matrix gave %+v", dtype, r)
		}
	}
}

// testScalarOutputs asks for info, det and the like as outputs, which have one value for each member.
func testScalarOutputs(t *testing.T, b Backend) {
	s := b.open(t)
	batch := optest.Literal("0 1; 1 0 | 1 2; 2 4 | 2i 0; 0 0.5").Array(array.Complex128, false)
	r := s.MustCall("getrf?outputs=sign,logdet,det,info,piv", batch)
	for i, want := range (literals{"-1, 0, 1i", "0, -Inf, 0", "-1, 0, 1i", "0, 2, 0", "1 1; 1 1; 0 1"}) {
		if !want.Matches(r.Outputs[i]) {
			t.Errorf("output %d is %v, want %s", i, reference.FromArray(r.Outputs[i]), want)
		}
	}
	r = s.MustCall("posv?outputs=rcond,logdet", scaledIdentity(array.Float32, 300, 4), optest.Literal("300x1").Array(array.Float32, false))
	rcond, logdet := r.Outputs[0].At(0), r.Outputs[1].At(0)
	if len(r.Outputs[0].Shape) != 0 || !(cmplx.Abs(rcond-1) < 1e-4) || !(math.Abs(real(logdet)-300*math.Log(4)) < 1e-9) {
		t.Errorf("rcond is %v and logdet %v", rcond, logdet)
	}

	empty := func(shape ...int) array.Array { return array.NewArray(array.NewSpec(array.Float64, shape...)) }
	for _, shape := range [][]int{{0, 3, 3}, {1 << 50, 0, 0}} {
		if got := s.MustCall("inv", empty(shape...)).Outputs[0]; !slices.Equal(got.Shape, shape) {
			t.Errorf("the inverse of %v is %s", shape, got.Spec)
		}
	}
	if got := s.MustCall("getrf?outputs=det", empty(2, 0, 0)).Outputs[0]; !optest.Literal("1, 1").Matches(got) {
		t.Errorf("the determinants of empty matrices are %v", reference.FromArray(got))
	}
}

// testManyMembers has more members than one dimension of a GPU's grid can cover: 65,535 blocks of 8.
func testManyMembers(t *testing.T, b Backend) {
	count := 524281
	if Quick() || !b.HasGrids {
		count = 101
	}
	batchOf := func(scale float64) array.Array {
		one := scaledIdentity(array.Float64, 2, scale)
		return array.Array{Spec: array.NewSpec(one.DType, count, 2, 2), Data: slices.Repeat(one.Data, count)}
	}
	s := b.open(t)
	unbatched, fours := countUnbatchedChecks(s), batchOf(4)
	for call, want := range map[string]float64{"potrf?uplo=lower": 2, "gemm": 16, "gesv": 1} {
		operands := []array.Array{fours, fours}
		if want == 2 {
			operands = operands[:1]
		}
		if got := s.MustCall(call, operands...).Outputs[0]; !slices.Equal(got.Data, batchOf(want).Data) || unbatched.count > 0 {
			t.Errorf("%s: not every member is %v·I, or %d were checked alone", call, want, unbatched.count)
		}
	}
}
