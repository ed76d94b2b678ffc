package cuda

import (
	"context"
	"sync"

	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// compiler compiles each kernel once, when it is first wanted. Each compilation has a goroutine of its own, so nobody waits
// for a kernel that they do not need, and a job that is cancelled can stop waiting. It never calls the driver, so a worker
// can stop while compilations go on.
type compiler struct {
	compile func(lib.Program) (lib.Image, *problem.Call)

	mu      sync.Mutex
	kernels map[kernelKey]*kernel
}

// kernel is one instance of a kernel template, on its way from source to the card.
type kernel struct {
	// compiled is closed once image or failed is set.
	compiled chan struct{}
	image    lib.Image
	failed   *problem.Call

	// loading guards function, which is 0 until the image has been loaded.
	loading  sync.Mutex
	function lib.Handle
}

// start returns a kernel at once, and starts compiling it if nobody has. sourceOf gives the source that defines it.
func (c *compiler) start(key kernelKey, sourceOf func(name string) string) *kernel {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k := c.kernels[key]; k != nil {
		return k
	}
	k := &kernel{compiled: make(chan struct{})}
	c.kernels[key] = k
	program := newProgram(sourceOf(key.name), key)
	go func() {
		defer close(k.compiled)
		if k.image, k.failed = c.compile(program); k.failed != nil {
			// The cause may pass, as a lack of memory does, so the next job tries again.
			c.mu.Lock()
			delete(c.kernels, key)
			c.mu.Unlock()
		}
	}()
	return k
}

// precompile compiles kernels in order, atOnce at a time, until ctx ends. It calls onCompiled for each that succeeds, on a
// goroutine of its own. A failure is left for a job to meet.
func (c *compiler) precompile(ctx context.Context, keys []kernelKey, atOnce int, onCompiled func(*kernel)) {
	slots := make(chan struct{}, atOnce)
	for _, key := range keys {
		slots <- struct{}{}
		if ctx.Err() != nil {
			return
		}
		k := c.start(key, includeOf)
		go func() {
			if <-k.compiled; k.failed == nil {
				onCompiled(k)
			}
			<-slots
		}()
	}
}
