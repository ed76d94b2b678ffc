package worker

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
	"github.com/linalgd/linalgd/internal/wire"
)

type job struct {
	ctx context.Context
	*wire.Run
}

// drive owns one stream, and the thread that its context is current on.
func (w *worker) drive(dev device.Device, jobs <-chan job, ready chan<- error) {
	runtime.LockOSThread()
	stream, err := dev.NewStream()
	if ready <- err; err != nil {
		return
	}
	for j := range jobs {
		done := &wire.Done{Stream: j.Stream}
		if done.Run, err = w.execute(j, stream); err != nil {
			done.Problem = problem.From(err)
			// An error that is still there with nothing queued is sticky, and only a new process mends it.
			stream.Begin(context.Background(), device.Normal)
			done.Broken = stream.Sync() != nil
		}
		w.finish(j.Job, done)
	}
}

func (w *worker) execute(j job, stream device.Stream) (run record.Run, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic in %s: %v\n%s", j.Job, cause, debug.Stack())
			err = problem.New(problem.Internal, "the worker panicked: %v", cause).WithHint("This is a fault of the service. Please report it.")
		}
	}()
	operation, err := w.ops.Find(j.Op)
	if err != nil {
		return run, err
	}
	args := op.Args{Operands: map[string]matrix.Array{}, Params: j.Params}
	for name, operand := range j.Operands {
		args.Operands[name] = matrix.Array{Spec: operand.Spec, Data: w.shared[operand.Offset:][:operand.Bytes()]}
	}
	plan, err := operation.Prepare(args)
	if err != nil {
		return run, err
	}
	outputs := make([][]byte, len(plan.Outputs))
	for i, spec := range plan.Outputs {
		outputs[i] = w.shared[j.Outputs[i]:][:spec.Bytes()]
	}
	return plan.Execute(j.ctx, stream, outputs)
}
