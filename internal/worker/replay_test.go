package worker

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
	"github.com/linalgd/linalgd/kernels/all"
)

func TestReplayThatGivesOtherPivotsFails(t *testing.T) {
	stream, err := cpu.Device{}.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	w := &worker{ops: all.Ops(), shared: make([]byte, 512), cache: newCache(nil, nil), samplers: make([]progressSampler, 1)}
	a := array.Elements[float64](w.shared[:32])
	copy(a, []float64{1, 2, 3, 4})
	run := protocol.Run{
		Plan:    plan.Single("getrf", map[string]plan.Input{"a": {}}, nil, []string{"lu", "piv"}),
		Inputs:  map[string]protocol.Input{"a": {Packing: array.Packing{Spec: array.NewSpec(array.Float64, 2, 2)}}},
		Outputs: []protocol.Location{{ID: "lu", Unwritten: true}, {ID: "piv", Offset: 256}}, UseCache: true,
	}
	run.Plan.Stores = true
	var done protocol.Done
	if err := w.execute(job{ctx: t.Context(), Run: &run}, stream, &done); err != nil {
		t.Fatal(err)
	}
	replay := func() error {
		env := plan.Environment{Stream: stream, Cache: newCache(nil, nil)}
		return w.replayJob(t.Context(), protocol.ReplayedJob{Run: run, Checksum: done.Checksum}, env)
	}
	if err := replay(); err != nil {
		t.Errorf("the same job gave %v", err)
	}
	a[0] = 5
	if err := replay(); err == nil || problem.From(err).Code != problem.VerificationFailed {
		t.Errorf("a job with other pivots gave %v", err)
	}
}
