package worker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/latency"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// job is a Run message on its way to a stream.
type job struct {
	ctx context.Context
	*protocol.Run
	// memoryFreed is closed once the cached copies that the pool dropped to make room for the job have been freed.
	memoryFreed <-chan struct{}
}

// runJobs runs the jobs of one stream, until the channel is closed.
func (w *worker) runJobs(stream device.Stream, jobs <-chan job) {
	for {
		latency.Poll(func() bool { return len(jobs) > 0 })
		j, open := <-jobs
		if !open {
			return
		}
		<-j.memoryFreed
		if j.Exclusive {
			// The job may be running again because memory ran out. The libraries cannot use what our allocator is holding on to.
			w.trim()
		}
		var err error
		done := &protocol.Done{Stream: j.Stream}
		compileReports := w.compileReports.Load()
		if done.Run, err = w.execute(j, stream); err != nil {
			done.Problem = problem.From(err)
			// An error that outlasts the job means that the device is of no more use to this process.
			if fault := stickyError(stream); fault != nil {
				if done.Problem.CUDA == nil {
					done.Problem = problem.From(fault)
				}
				w.reportBroken(done.Problem)
				return
			}
		}
		// A wait on another stream counts too, since the job may have been waiting for a matrix that was being loaded there.
		done.Compiled = w.compileReports.Load() != compileReports
		if j.UseCache {
			done.Cached = w.cachedIDs(j)
		}
		w.finish(j.Job, done)
	}
}

func (w *worker) execute(j job, stream device.Stream) (run plan.Run, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic in %s: %v\n%s", j.Job, cause, debug.Stack())
			err = problem.New(problem.Internal, "the worker panicked: %v", cause).
				WithHint("This is a fault of the service. Please report it.")
		}
	}()
	env := plan.Environment{Stream: stream, Seed: rand.Uint64(), Exclusive: j.Exclusive, Inputs: map[string]plan.Input{}}
	env.OnBytesWritten = func(output int, bytes int64) {
		w.conn.Send(protocol.FromWorker{BytesWritten: &protocol.BytesWritten{Stream: j.Stream, Output: output, Bytes: bytes}})
	}
	if j.UseCache {
		env.Cache = w.cache
	}
	for name, in := range j.Inputs {
		data := w.shared[in.Offset:][:in.PackedBytes()]
		env.Inputs[name] = plan.Input{Array: array.Array{Spec: in.Spec, Data: data}, ID: in.ID, Triangle: in.Triangle}
	}
	compiled, err := plan.Compile(w.ops, j.Plan, env.Inputs)
	if err != nil {
		return run, err
	}
	for i, place := range j.Outputs {
		env.Outputs = append(env.Outputs, plan.Output{Data: w.shared[place.Offset:][:compiled.Outputs[i].PackedBytes()], ID: place.ID})
	}
	return compiled.Execute(j.ctx, env)
}

// cachedIDs lists the job's stored matrices that have a copy on the device.
func (w *worker) cachedIDs(j job) (ids []string) {
	for _, in := range j.Inputs {
		if w.cache.has(in.ID) {
			ids = append(ids, in.ID)
		}
	}
	for _, out := range j.Outputs {
		if w.cache.has(out.ID) {
			ids = append(ids, out.ID)
		}
	}
	return ids
}
