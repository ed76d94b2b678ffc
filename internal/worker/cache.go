package worker

import (
	"context"
	"sync"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// cache is the device's copies of stored matrices. The pool decides what it holds. It has a stream of its own, on which
// it prefetches and frees.
type cache struct {
	shared []byte
	report func(error)

	mu     sync.Mutex
	copies map[string]*resident
	// Frees go first, because a job may be waiting for the memory.
	frees, fetches []chore
	more           *sync.Cond
	lastFree       chan struct{}
	stopping       bool
}

// resident is the copy of one matrix.
type resident struct {
	// Its buffer is nil before a job has loaded it, and after a prefetch has failed.
	plan.DeviceCopy
	// busy is closed when whoever is filling the buffer has finished, for better or worse.
	busy <-chan struct{}
	// abandoned stops a prefetch that has failed or been dropped.
	abandoned bool
}

type chore struct {
	work func(device.Stream)
	done chan struct{}
}

func newCache(shared []byte, report func(error)) *cache {
	c := &cache{shared: shared, report: report, copies: map[string]*resident{}, lastFree: make(chan struct{})}
	c.more = sync.NewCond(&c.mu)
	close(c.lastFree)
	return c
}

// tend does the cache's chores, until stop.
func (c *cache) tend(stream device.Stream) {
	for {
		c.mu.Lock()
		for len(c.frees)+len(c.fetches) == 0 && !c.stopping {
			c.more.Wait()
		}
		if c.stopping && len(c.frees) == 0 {
			c.mu.Unlock()
			return
		}
		queue := &c.frees
		if len(c.frees) == 0 {
			queue = &c.fetches
		}
		next := (*queue)[0]
		*queue = (*queue)[1:]
		c.mu.Unlock()

		stream.Begin(context.Background(), device.NormalPriority)
		next.work(stream)
		if err := stream.Sync(); err != nil {
			c.report(err)
		}
		close(next.done)
	}
}

// stop has tend return once it has done the frees, for which a job may be waiting. Prefetches are left undone.
func (c *cache) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopping = true
	c.more.Signal()
}

func (c *cache) add(queue *[]chore, work func(device.Stream)) (done chan struct{}) {
	done = make(chan struct{})
	*queue = append(*queue, chore{work, done})
	c.more.Signal()
	return done
}

// first does work on the cache's stream, ahead of any prefetch.
func (c *cache) first(work func(device.Stream)) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.add(&c.frees, work)
}

func (c *cache) prefetch(piece protocol.Prefetch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.copies[piece.ID]
	if r == nil {
		r = &resident{}
		c.copies[piece.ID] = r
	}
	r.busy = c.add(&c.fetches, func(stream device.Stream) { c.fetch(stream, r, piece) })
}

func (c *cache) fetch(stream device.Stream, r *resident, piece protocol.Prefetch) {
	c.mu.Lock()
	buffer, abandoned := r.Buffer, r.abandoned
	c.mu.Unlock()
	if abandoned {
		return
	}
	if buffer == nil {
		buffer = plan.Allocate(stream, piece.Packing)
	}
	plan.Upload(stream, buffer, piece.Packing, c.shared[piece.Offset:], piece.From, piece.To)
	failed := stream.Sync() != nil
	if failed {
		stream.Free(buffer)
		buffer = nil
	}
	c.mu.Lock()
	r.Buffer, r.abandoned = buffer, r.abandoned || failed
	c.mu.Unlock()
}

func (c *cache) drop(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.copies[id]
	if r == nil {
		return
	}
	delete(c.copies, id)
	r.abandoned = true
	c.lastFree = c.add(&c.frees, func(stream device.Stream) {
		if r.Buffer != nil {
			stream.Free(r.Buffer)
		}
	})
}

// dropped is closed once all that has been dropped so far is free.
func (c *cache) dropped() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastFree
}

// has reports whether there is a copy.
func (c *cache) has(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.copies[id]
	return r != nil && r.Buffer != nil
}

// Borrow implements plan.Cache. Of jobs that want the same matrix one loads it, and if that one fails the next does.
func (c *cache) Borrow(ctx context.Context, id string, load func() (device.Buffer, error)) (*plan.DeviceCopy, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.copies[id]
	if r == nil {
		r = &resident{}
		c.copies[id] = r
	}
	for r.busy != nil {
		busy := r.busy
		c.unlocked(func() {
			select {
			case <-busy:
			case <-ctx.Done():
			}
		})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if r.busy == busy {
			r.busy = nil
		}
	}
	if r.Buffer != nil {
		return &r.DeviceCopy, nil
	}

	loading := make(chan struct{})
	defer close(loading)
	r.busy = loading
	var buffer device.Buffer
	var err error
	if c.unlocked(func() { buffer, err = load() }); err != nil {
		return nil, err
	}
	r.Buffer = buffer
	return &r.DeviceCopy, nil
}

func (c *cache) unlocked(work func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	work()
}

// Keep implements plan.Cache.
func (c *cache) Keep(id string, buffer device.Buffer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copies[id] = &resident{DeviceCopy: plan.DeviceCopy{Buffer: buffer}}
}
