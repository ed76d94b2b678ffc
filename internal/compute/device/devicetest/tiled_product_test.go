package devicetest_test

import (
	"bytes"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/all"
)

func TestEveryFailureOfATiledProductIsReportedAsItself(t *testing.T) {
	s := newFailing(t)
	const n = 20
	two := plan.Input{Array: reference.Identity(n, 2).Array(array.Float64, false)}
	inputs := map[string]plan.Input{"a": two, "b": two, "c": two}
	definition := plan.Single("gemm", inputs, nil, []string{"c"})
	definition.Budget = 20 << 10
	compiled, err := plan.Compile(all.Ops(), definition, inputs)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, two.Bytes())
	for nth := 1; nth == 1 || s.failed != ""; nth++ {
		s.countdown, s.failed = nth, ""
		_, err := compiled.Execute(t.Context(), plan.Environment{Stream: s, Inputs: inputs, Outputs: []plan.Output{{Data: got}}})
		otherError := err != nil && (problem.From(err).CUDA == nil || problem.From(err).CUDA.Call != s.failed)
		if len(s.held) > 0 || (err == nil) != (s.failed == "") || otherError {
			t.Fatalf("call %d, %q, failed: the job gave %v, and left %d buffers", nth, s.failed, err, len(s.held))
		}
	}
	if !bytes.Equal(got, reference.Identity(n, 6).Array(array.Float64, false).Data) {
		t.Error("the job after the failed ones is wrong")
	}
}
