package worker

// This file copies unwritten results from the cache to host memory. It has a stream of its own, so that a large copy holds up no
// job, free or heartbeat. It chooses afresh after each chunk, so that it holds up no small or urgent copy either.

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// writeQueue is the writes that have not been answered.
type writeQueue struct {
	mu sync.Mutex
	// pending is in the order of arrival, except that urgent, cancelled and small writes come first.
	pending []*write
	// added has a value if pending may have grown.
	added chan struct{}
}

type write struct {
	protocol.Write
	cancelled bool
	// copied is how many bytes are in host memory. Only the writing stream uses it.
	copied int64
}

// rank orders the queue, the lowest first.
func (w *write) rank() int {
	const smallBytes = 1 << 20
	switch {
	case w.cancelled:
		return 0
	case w.PackedBytes() <= smallBytes:
		return 1
	case w.Urgent:
		return 2
	default:
		return 3
	}
}

func newWriteQueue() *writeQueue { return &writeQueue{added: make(chan struct{}, 1)} }

func (q *writeQueue) add(request protocol.Write) {
	if request.Again {
		q.change(request.ID, func(w *write) { w.Urgent = true })
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.insert(&write{Write: request})
	select {
	case q.added <- struct{}{}:
	default:
	}
}

func (q *writeQueue) cancel(id string) { q.change(id, func(w *write) { w.cancelled = true }) }

// insert puts a write behind all others of its rank. q.mu must be held.
func (q *writeQueue) insert(w *write) {
	i, _ := slices.BinarySearchFunc(q.pending, w.rank()+1, func(other *write, rank int) int { return cmp.Compare(other.rank(), rank) })
	q.pending = slices.Insert(q.pending, i, w)
}

// change changes the rank of a matrix's write, if that is still pending.
func (q *writeQueue) change(id string, change func(*write)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.IndexFunc(q.pending, func(w *write) bool { return w.ID == id }); i >= 0 {
		w := q.pending[i]
		q.pending = slices.Delete(q.pending, i, i+1)
		change(w)
		q.insert(w)
	}
}

// first waits for a write, and returns the one that is first now with a copy of its state. It returns nil once ctx has ended.
func (q *writeQueue) first(ctx context.Context) (*write, write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ctx.Err() == nil {
		if len(q.pending) > 0 {
			return q.pending[0], *q.pending[0]
		}
		q.mu.Unlock()
		select {
		case <-q.added:
		case <-ctx.Done():
		}
		q.mu.Lock()
	}
	return nil, write{}
}

func (q *writeQueue) remove(w *write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.pending, w)
	q.pending = slices.Delete(q.pending, i, i+1)
}

// runWrites serves the queue until the worker stops.
func (w *worker) runWrites(stream device.Stream) {
	ctx := w.observeCompiles(w.ctx)
	for next, state := w.writes.first(ctx); next != nil; next, state = w.writes.first(ctx) {
		var err error
		if next.copied, err = w.writeChunk(ctx, stream, state); err == nil && next.copied < next.PackedBytes() {
			w.conn.Send(protocol.FromWorker{Writing: true})
			continue
		}
		written := &protocol.Written{ID: next.ID}
		if err != nil {
			if fault := checkDevice(stream); fault != nil {
				w.reportBroken(problem.From(fault))
				return
			}
			written.Problem = problem.From(err)
		}
		w.writes.remove(next)
		w.conn.Send(protocol.FromWorker{Written: written})
	}
}

// writeChunk copies the next chunk of a matrix, and returns how many bytes are then in host memory.
func (w *worker) writeChunk(ctx context.Context, stream device.Stream, state write) (int64, error) {
	buffer := w.cache.buffer(state.ID)
	if state.cancelled {
		return 0, context.Canceled
	} else if buffer == nil {
		return 0, problem.New(problem.Internal, "the worker was asked to write a matrix of which it has no copy")
	}
	priority := device.Background
	if state.Urgent {
		priority = device.HighPriority
	}
	stream.Begin(ctx, priority)
	copied := plan.DownloadChunk(stream, buffer, state.Packing, w.shared[state.Offset:][:state.PackedBytes()], state.copied)
	return copied, stream.Sync()
}
