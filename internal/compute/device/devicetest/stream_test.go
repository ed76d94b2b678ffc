package devicetest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/devicetest"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/conformance"
	"github.com/linalgd/linalgd/kernels/all"
)

func TestConformance(t *testing.T) {
	backend := conformance.Backend{
		Device: devicetest.Device{}, Sizes: []int{15, 16, 17, 31, 32, 33, 63, 64, 65},
		BadPivotOrders: 300, HardSizes: []int{4}, SensitivityOrder: 16, RealLAPACKOnly: true,
		TwoStageSizes: []int{33, 34, 64, 65, 66, 97, 129},
	}
	if conformance.Quick() {
		backend.Sizes, backend.BadPivotOrders, backend.TwoStageSizes = []int{17}, 40, []int{65}
	}
	conformance.Run(t, backend)
}

// failing is a stream whose primitive fails when countdown reaches 0.
type failing struct {
	device.Stream
	countdown int
	failed    string
	held      map[device.Buffer]bool
}

func newFailing(t *testing.T) *failing {
	s := &failing{held: map[device.Buffer]bool{}}
	var err error
	s.Stream, err = devicetest.Device{Held: s.held, Fault: func(primitive string) error {
		if s.countdown--; s.countdown != 0 {
			return nil
		}
		s.failed = primitive
		return devicetest.Failure(primitive)
	}}.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Whichever primitive fails, the job must fail with that problem and no other and leave no memory held, and the
// stream must serve the next job.
func TestEveryFailureIsReportedAsItself(t *testing.T) {
	s := newFailing(t)
	variants := slices.Concat(reference.Variants(), reference.Decompositions())
	// These are large enough for the two-stage eigensolver.
	large := reference.HardMatrices(array.Float32, 35, 35).Find("Gaussian")
	variants = append(variants, reference.DecompositionOf("eigh", large), reference.DecompositionOf("eigh outputs=w", large))
	for i, variant := range slices.Concat(variants, variants) {
		dtype := array.Complex64
		if i%len(variants) >= len(reference.Variants()) {
			dtype = array.Float32
		}
		trial := variant.Trial(dtype, 4, uint(i%8))
		// The second time through, the outputs are allocated first and the results copied into them, as in a batch.
		if i >= len(variants) {
			trial.Call.Params["on_error"] = "continue"
		}
		operation, _ := all.Ops().Find(variant.Op)
		inputs := map[string]plan.Input{}
		for name, a := range trial.Call.Operands {
			inputs[name] = plan.Input{Array: a}
		}
		wanted := operation.DefaultOutputs()
		if chosen, given := trial.Call.Params["outputs"]; given {
			wanted = strings.Split(chosen, ",")
			delete(trial.Call.Params, "outputs")
		}
		compiled, err := plan.Compile(all.Ops(), plan.Single(variant.Op, inputs, trial.Call.Params, wanted), inputs)
		if err != nil {
			t.Fatal(err)
		}
		var outputs []array.Array
		environment := plan.Environment{Stream: s, Inputs: inputs}
		for i, out := range compiled.Outputs {
			outputs = append(outputs, array.NewArray(out.Spec))
			environment.Outputs = append(environment.Outputs, plan.Output{Data: outputs[i].Data})
		}
		for nth := 1; ; nth++ {
			s.countdown, s.failed = nth, ""
			run, err := compiled.Execute(t.Context(), environment)
			if len(s.held) > 0 {
				t.Fatalf("%s %v: call %d, %s, failed, and %d buffers were left", variant.Op, variant.Params, nth, s.failed, len(s.held))
			}
			if s.failed == "" {
				if _, wrong := trial.Check(outputs, run.Steps[0].ScalarOutputs); err != nil || wrong != nil {
					t.Errorf("%s %v after %d failed jobs: %v, %v", variant.Op, variant.Params, nth-1, err, wrong)
				}
				break
			}
			if err == nil || problem.From(err).CUDA == nil || problem.From(err).CUDA.Call != s.failed {
				t.Fatalf("%s %v: call %d, %s, failed, but the job gave %v", variant.Op, variant.Params, nth, s.failed, err)
			}
		}
	}
}
