package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"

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
		done := &protocol.Done{Stream: j.Stream}
		compileReports := w.compileReports.Load()
		if err := w.execute(j, stream, done); err != nil {
			done.Problem, done.NeedsInputs = problem.From(err), errors.Is(err, plan.ErrInputOverwritten)
			// An error that outlasts the job means that the device is of no more use to this process.
			if fault := checkDevice(stream); fault != nil {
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

// execute runs a job or a replay, and fills in done's Run and Checksum.
func (w *worker) execute(j job, stream device.Stream, done *protocol.Done) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic in %s: %v\n%s", j.Job, cause, debug.Stack())
			err = problem.New(problem.Internal, "the worker panicked: %v", cause).
				WithHint("This is a fault of the service. Please report it.")
		}
	}()
	if j.Replay != nil {
		return w.replay(j, stream)
	}
	env := plan.Environment{Stream: stream, Exclusive: j.Exclusive, Step: new(atomic.Int64)}
	env.OnBytesWritten = func(output int, bytes int64) {
		w.conn.Send(protocol.FromWorker{BytesWritten: &protocol.BytesWritten{Stream: j.Stream, Output: output, Bytes: bytes}})
	}
	if j.UseCache {
		env.Cache = w.cache
	}
	compiled, err := w.prepare(j.Run, &env)
	if err != nil {
		return err
	}
	defer w.reportProgress(j.Stream, compiled, env.Step)()
	done.Run, err = compiled.Execute(j.ctx, env)
	if slices.ContainsFunc(j.Outputs, func(out protocol.Location) bool { return out.Unwritten }) {
		done.Checksum = checksum(compiled, done.Run, env.Outputs)
	}
	return err
}

// prepare compiles a job's plan, and gives env its inputs, outputs and seed. An unwritten array gets no host memory.
func (w *worker) prepare(run *protocol.Run, env *plan.Environment) (*plan.Plan, error) {
	hostMemory := func(place protocol.Location, packing array.Packing) []byte {
		if place.Unwritten {
			return nil
		}
		return w.shared[place.Offset:][:packing.PackedBytes()]
	}
	env.Seed, env.Inputs = run.Seed, make(map[string]plan.Input, len(run.Inputs))
	env.HostWorkspace = w.shared[run.Workspace.Offset:][:run.Workspace.Bytes]
	for name, in := range run.Inputs {
		elements := array.Array{Spec: in.Spec, Data: hostMemory(in.Location, in.Packing)}
		env.Inputs[name] = plan.Input{Array: elements, ID: in.ID, Triangle: in.Triangle, Donated: in.Donated}
	}
	compiled, err := plan.Compile(w.ops, run.Plan, env.Inputs)
	if err != nil {
		return nil, err
	}
	for i, place := range run.Outputs {
		env.Outputs = append(env.Outputs, plan.Output{Data: hostMemory(place, compiled.Outputs[i]), ID: place.ID})
	}
	return compiled, nil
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
