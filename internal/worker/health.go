package worker

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// SelfTestOrder is the order of the matrices that a stream must get right before it serves.
const SelfTestOrder = 47

// selfTest solves g·gᵀ·x = g by Cholesky, and then x·y = I by LU, so that y is gᵀ.
func (w *worker) selfTest(stream device.Stream) error {
	const n = SelfTestOrder
	g := array.NewArray(array.NewSpec(array.Float64, n, n))
	y := array.NewArray(g.Spec)
	for i := range n * n {
		g.Set(i, complex(rand.Float64(), 0))
	}
	for i := range n {
		g.Set(g.Index(i, i), n)
	}
	type names = map[string]string
	inputs := map[string]plan.Input{"g": {Array: g}}
	compiled, err := plan.Compile(w.ops, plan.Definition{Outputs: []string{"y"}, Steps: []plan.Step{
		{Op: "gemm", In: names{"a": "g", "b": "g"}, Out: names{"c": "a"}, Params: names{"transb": "t"}},
		{Op: "posv", In: names{"a": "a", "b": "g"}, Out: names{"x": "x"}, Params: names{"check_condition": "false"}},
		{Op: "inv", In: names{"a": "x"}, Out: names{"inverse": "y"}},
	}}, inputs)
	if err == nil {
		_, err = compiled.Execute(context.Background(), plan.Environment{Stream: stream, Inputs: inputs, Outputs: []plan.Output{{Data: y.Data}}, Seed: rand.Uint64()})
	}
	if err != nil {
		failure := problem.New(problem.NoDevice, "the self-test failed: %v", err)
		failure.CUDA = problem.From(err).CUDA
		return failure
	}
	for i := range n * n {
		if got, want := real(y.At(i)), real(g.At(g.Index(i%n, i/n))); !(math.Abs(got-want) < 1e-10) {
			return problem.New(problem.NoDevice, "the self-test failed: it gave %v for %v", got, want)
		}
	}
	return nil
}

// sticky returns the error of a stream that has nothing queued. Only a new process mends one.
func sticky(stream device.Stream) error {
	stream.Begin(context.Background(), device.NormalPriority)
	return stream.Sync()
}

// beat tells the pool that the worker lives, for ever. With no job to meet a fault, it asks the device first.
func (w *worker) beat(interval time.Duration) {
	for range time.Tick(interval) {
		if w.isIdle() {
			<-w.cache.first(func(stream device.Stream) {
				// A job that has come since can say more about the fault.
				if err := sticky(stream); err != nil && w.isIdle() {
					w.reportBroken(problem.From(err))
				}
			})
		}
		w.conn.Send(protocol.FromWorker{Heartbeat: true})
	}
}

func (w *worker) isIdle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.cancels) == 0
}
