package cuda

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestHungCompilationsMakeRoomAndThenFailTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeGenerator(t)
		limiter := &compileLimiter{run: f.compile}
		f.compile = limiter.compile
		// A tenant runs two at once, so the last waits for four to hang.
		var kernels []*generatedKernel
		for n := range maxAbandoned + 1 {
			kernels = append(kernels, f.acquire(numbered(t, n), "", true))
			synctest.Wait()
		}
		time.Sleep(maxCompileTime)
		if f.expect(t, 4, 0); !kernels[0].finished() || kernels[0].succeeded() || limiter.failure() != nil {
			t.Error("a compilation that hangs must fail, and leave the worker running")
		}
		time.Sleep(maxCompileTime)
		if f.expect(t, 5, 0); limiter.failure() == nil {
			t.Errorf("the worker goes on with %d compilations hung", limiter.abandoned.Load())
		}
		close(f.outcomes)
		if synctest.Wait(); !kernels[maxAbandoned].succeeded() || kernels[0].succeeded() || limiter.failure() != nil {
			t.Error("a compilation that ends late must stay failed, and stop counting as hung")
		}
	})
}
