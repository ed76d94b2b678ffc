package cuda

import (
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// maxCompileTime is over ten times what the largest kernel takes.
	maxCompileTime = 5 * time.Minute
	// maxAbandoned is how many compilations may run past that time, each on a core, before the worker has to be replaced.
	maxAbandoned = 4
)

// compileLimiter bounds the wait for NVRTC, which can hang and cannot be interrupted. A compilation that takes too long is abandoned:
// it counts as failed, so that the next can start, but its thread runs on until the process ends.
type compileLimiter struct {
	run func(lib.Program) (lib.Image, *problem.Call)
	// abandoned counts those that are still running.
	abandoned atomic.Int32
}

func (l *compileLimiter) compile(program lib.Program) (lib.Image, *problem.Call) {
	var image lib.Image
	var failed *problem.Call
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		image, failed = l.run(program)
	}()
	select {
	case <-finished:
		return image, failed
	case <-time.After(maxCompileTime):
	}
	l.abandoned.Add(1)
	go func() {
		<-finished
		l.abandoned.Add(-1)
	}()
	return lib.Image{}, compileTimeout()
}

// failure is nil unless too many compilations have hung. Every stream then fails with it, which makes the pool replace the worker.
func (l *compileLimiter) failure() *problem.Call {
	if l.abandoned.Load() < maxAbandoned {
		return nil
	}
	return compileTimeout()
}

func compileTimeout() *problem.Call {
	return &problem.Call{Library: "nvrtc", Call: "nvrtcCompileProgram", Status: "timed_out"}
}
