package conformance

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// This file tests what every operation promises in its declaration. The manual, openapi.yaml and the Python client are
// made from the declarations, and `linalgd doctor` runs the examples.

func testDeclarationsAreComplete(t *testing.T, _ Backend) {
	seen := map[string]bool{}
	for _, o := range all.Ops() {
		if seen[o.Name] {
			t.Errorf("%s is declared twice", o.Name)
		}
		seen[o.Name] = true

		texts := map[string]string{"Summary": o.Summary, "Doc": o.Doc, "Example": o.Example}
		for _, operand := range o.Operands {
			texts["Doc for the operand "+operand.Name] = operand.Doc
		}
		if o.Named != nil {
			texts["Doc for its named operands"] = o.Named.Doc
		}
		for _, p := range o.StepParams() {
			texts["Doc for the parameter "+p.Name] = p.Doc
		}
		for _, out := range o.Outputs {
			texts["Doc for the output "+out.Name] = out.Doc
		}
		for what, text := range texts {
			if text == "" {
				t.Errorf("%s has no %s", o.Name, what)
			}
		}

		// An output takes the entry of the signature that has its own index in Outputs. The scalars, which have none, come last.
		shaped := len(slices.DeleteFunc(slices.Clone(o.Outputs), op.Output.IsScalar))
		defaults := o.DefaultOutputs()
		if len(defaults) == 0 || !slices.Equal(o.OutputNames()[:len(defaults)], defaults) {
			t.Errorf("the outputs of %s are %v, but its default outputs %v must come first", o.Name, o.OutputNames(), defaults)
		}
		if o.Prepare != nil && len(reference.KnownAnswers(o, array.Float64)) == 0 {
			t.Errorf("%s works on whole arrays, so it needs a known answer in package reference", o.Name)
		}
		if o.Prepare != nil && o.Signature == "" {
			continue
		}
		for _, text := range append(slices.Collect(maps.Values(o.SignatureWhen)), o.Signature) {
			if signature := op.ParseSignature(text); len(signature.Operands) != len(o.Operands) || len(signature.Outputs) != shaped {
				t.Errorf("the signature %s of %s must have an entry for each of %v, and %d outputs", text, o.Name, o.OperandNames(), shaped)
			}
		}
	}
}

// testExamples wants each example to succeed in each floating dtype, with every output that it offers. An operation on matrices
// must also have checked its result.
func testExamples(t *testing.T, b Backend) {
	s := b.open(t)
	for _, o := range all.Ops() {
		for _, dtype := range array.FloatTypes() {
			if b.lacks(o.Name, dtype) {
				if _, err := s.Run(t.Context(), o.Name, reference.ExampleCall(o, dtype)); optest.Describe(err) != "not_installed" {
					t.Errorf("%s, %s, without a library for it: %v", o.Name, dtype, err)
				}
				continue
			}
			for _, s.Stored = range []bool{false, true} {
				call := reference.ExampleCall(o, dtype)
				outputs := slices.Concat(o.DefaultOutputs(), availableOutputs(o, call))
				call.Params["outputs"] = strings.Join(slices.Compact(slices.Sorted(slices.Values(outputs))), ",")
				r, err := s.Run(t.Context(), o.Name, call)
				if err != nil || o.Prepare == nil && r.Steps[0].Residual == nil || len(r.Warnings) > 0 {
					t.Errorf("%s, %s: got %+v and the warnings %+v, or %v", o.Name, dtype, r.Steps, r.Warnings, err)
				}
			}
		}
	}
}

// testArrayAnswers runs the known answers of the operations on whole arrays.
func testArrayAnswers(t *testing.T, b Backend) {
	s := b.open(t)
	for _, o := range all.Ops() {
		for _, dtype := range array.FloatTypes() {
			for _, c := range reference.KnownAnswers(o, dtype) {
				r, err := s.Run(t.Context(), c.Op, c.Call)
				if err == nil {
					_, err = c.Verify(r.Outputs, r.Steps[0])
				}
				if err != nil {
					t.Errorf("%s, %s: %v", o.Name, dtype, err)
				}
			}
		}
	}
}

// testCorruptedExamples is testCorruptedResults for every operation on matrices, whether it has a variant or not. Each call of a
// primitive is corrupted in turn, and the job must fail or give the same outputs as without that.
func testCorruptedExamples(t *testing.T, b Backend) {
	s := b.open(t)
	corrupter := &corruptingStream{Stream: s.Stream}
	corrupter.corrupt = func(s device.Stream, v device.View) { s.Fill(v, device.Full, math.Pi) }
	s.Stream = corrupter
	for _, o := range matrixOps() {
		call, failures := reference.ExampleCall(o, array.Float64), 0
		corrupter.nth = 0
		want, err := s.Run(t.Context(), o.Name, call)
		if err != nil {
			t.Fatalf("%s: %v", o.Name, err)
		}
		for nth := 1; corrupter.nth <= 0; nth++ {
			corrupter.nth = nth
			got, err := s.Run(t.Context(), o.Name, call)
			isSame := func(g, w array.Array) bool { return isClose(g, w, array.Float64) }
			if failedCheck(err) || err == nil && hasFallback(got, api.FallbackFailedCheck) {
				// Another method may give vectors other signs. testCorruptedDecompositions judges those.
				failures++
			} else if err == nil && !slices.EqualFunc(got.Outputs, want.Outputs, isSame) {
				t.Errorf("%s passed its check with a wrong result, after call %d, of %s, was corrupted", o.Name, nth, corrupter.corrupted)
			}
		}
		if failures == 0 {
			t.Errorf("%s: no corruption failed its check", o.Name)
		}
	}
}
