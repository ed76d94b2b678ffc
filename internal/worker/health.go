package worker

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// SelfTestOrder is the order of the matrices that a stream must get right before it serves.
const SelfTestOrder = 47

// selfTest runs a product, a Cholesky solve and an LU inverse, each with its check, on a random matrix g. It solves
// (g·gᵀ)·x = g, which gives x = g⁻ᵀ, and then y = x⁻¹ must be gᵀ.
func selfTest(ctx context.Context, ops op.Set, stream device.Stream) error {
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
	compiled, err := plan.Compile(ops, plan.Definition{Outputs: []string{"y"}, Steps: []plan.Step{
		{Op: "gemm", In: names{"a": "g", "b": "g"}, Out: names{"c": "a"}, Params: names{"transb": "t"}},
		{Op: "posv", In: names{"a": "a", "b": "g"}, Out: names{"x": "x"}, Params: names{"check_condition": "false"}},
		{Op: "inv", In: names{"a": "x"}, Out: names{"inverse": "y"}},
	}}, inputs)
	if err == nil {
		env := plan.Environment{Stream: stream, Inputs: inputs, Outputs: []plan.Output{{Data: y.Data}}, Seed: rand.Uint64()}
		_, err = compiled.Execute(ctx, env)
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

// stickyError waits for a stream that has nothing queued. If even that fails, the device is of no more use to this process.
func stickyError(stream device.Stream) error {
	stream.Begin(context.Background(), device.NormalPriority)
	return stream.Sync()
}

// sendHeartbeats tells the pool that the worker is alive, for ever. An idle worker has no job that would reveal a fault
// of the device, so it checks for one before each heartbeat.
func (w *worker) sendHeartbeats() {
	for range time.Tick(w.heartbeat) {
		if w.isIdle() {
			// The cache has a stream that no job uses.
			<-w.cache.runNext(func(stream device.Stream) {
				// A job that has come since can say more about the fault.
				if err := stickyError(stream); err != nil && w.isIdle() {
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
	return len(w.running) == 0
}
