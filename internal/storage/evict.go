package storage

// When a request needs memory or quota, the store evicts three kinds of matrix. Each kind has a queue, oldest first, and
// the queues are tried in this order:
//
//   - idle: a saved matrix that nothing uses is unloaded, and read from its file when it is next needed;
//   - stalled: an upload that has fallen behind its minimum rate is deleted;
//   - expired: a matrix that is past its soft ttl, or has been replaced, is deleted.
//
// Nothing is evicted for a request that would be refused anyway. Every function here but evictFor needs Store.mu held.

import (
	"container/list"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/server/tenant"
)

// abortTimeout is how long eviction waits for the interrupted requests of a stalled upload to release it.
const abortTimeout = time.Second

// enqueue moves the matrix to an eviction queue, in the order of since.
func (m *Matrix) enqueue(queue *list.List, since time.Time) {
	m.dequeue()
	m.queue, m.evictableSince = queue, since
	// It seldom goes anywhere but last, but timers that are due together fire in any order.
	for e := queue.Back(); e != nil; e = e.Prev() {
		if !e.Value.(*Matrix).evictableSince.After(since) {
			m.queueElement = queue.InsertAfter(m, e)
			return
		}
	}
	m.queueElement = queue.PushFront(m)
}

func (m *Matrix) dequeue() {
	if m.queue != nil {
		m.queue.Remove(m.queueElement)
		m.queue, m.queueElement = nil, nil
	}
}

// evictable yields the matrices of the three queues in order, except those for which skip is true. skip may be nil.
func (s *Store) evictable(skip func(*Matrix) bool) iter.Seq[*Matrix] {
	return func(yield func(*Matrix) bool) {
		for _, queue := range []*list.List{&s.idle, &s.stalled, &s.expired} {
			for e := queue.Front(); e != nil; e = e.Next() {
				if m := e.Value.(*Matrix); (skip == nil || !skip(m)) && !yield(m) {
					return
				}
			}
		}
	}
}

// freed is what evicting some matrices would free.
type freed struct {
	// owner is the tenant that is asking, and ofOwner the part that would come off its own usage.
	owner   *tenant.Tenant
	ofOwner tenant.Quota
	// arenaBytes is bytes with each matrix rounded up to the arena's alignment.
	bytes, arenaBytes, matrices int64
}

// isOnlyUnloaded reports whether evicting the matrix leaves it on disk.
func (m *Matrix) isOnlyUnloaded() bool { return m.queue == &m.store.idle }

// plus adds a matrix if sign is 1, and takes it out again if sign is -1.
func (f freed) plus(m *Matrix, sign int64) freed {
	bytes, arenaBytes, deleted := sign*m.PackedBytes(), sign*aligned(m.PackedBytes()), sign
	if m.isOnlyUnloaded() {
		deleted = 0
	} else if !m.resident {
		bytes, arenaBytes = 0, 0
	}
	f.bytes += bytes
	f.arenaBytes += arenaBytes
	f.matrices += deleted
	if m.owner == f.owner {
		f.ofOwner[tenant.Resident] += arenaBytes
		f.ofOwner[tenant.Matrices] += deleted
		f.ofOwner[tenant.Bytes] += deleted * m.PackedBytes()
	}
	return f
}

// ownerKeeps is how much of a resource the owner would still be using.
func (f freed) ownerKeeps(r tenant.Resource) int64 { return f.owner.Used(r) - f.ofOwner[r] }

// chooseVictims adds candidates to f in order until it is enough, and then leaves out each that the rest can do without.
// If all of them together are not enough it returns no victims, and what all of them would have freed.
func chooseVictims(candidates iter.Seq[*Matrix], f freed, enough func(freed) bool) (victims []*Matrix, _ freed) {
	if enough(f) {
		return nil, f
	}
	var taken []*Matrix
	for m := range candidates {
		taken, f = append(taken, m), f.plus(m, 1)
		if !enough(f) {
			continue
		}
		for _, m := range slices.Backward(taken) {
			if without := f.plus(m, -1); enough(without) {
				f = without
			} else {
				victims = append(victims, m)
			}
		}
		break
	}
	return victims, f
}

// evict unloads or deletes the victims, and reports whether the caller should try again. It releases Store.mu meanwhile.
func (s *Store) evict(victims []*Matrix) bool {
	if len(victims) == 0 {
		return false
	}
	var afterUnlock []func()
	for _, m := range victims {
		switch {
		case m.isOnlyUnloaded():
			afterUnlock = append(afterUnlock, m.unload())
		case !m.deleted.Load():
			if m.queue == &s.stalled {
				m.abortUpload()
			}
			m.markDeleted()
			afterUnlock = append(afterUnlock, m.freeIfUnreachable())
		}
	}
	s.changed.broadcast()
	s.mu.Unlock()
	for _, call := range afterUnlock {
		call()
	}
	s.mu.Lock()
	return len(afterUnlock) > 0 && s.awaitAbortedUploads(victims)
}

// awaitAbortedUploads reports whether the uploads among the victims are freed in time. It releases Store.mu meanwhile. Each
// stays in the stalled queue until then, so that nothing else is evicted in its place.
func (s *Store) awaitAbortedUploads(victims []*Matrix) bool {
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	for slices.ContainsFunc(victims, func(m *Matrix) bool { return m.queue == &s.stalled }) {
		if !s.wait(ctx, &s.changed) {
			return false
		}
	}
	return true
}

// evictFor evicts what keeps a request for memory from being granted, and reports whether to try the request again. The
// request needs contiguous free spans, and must stay out of the memory that is reserved for other tenants. s may be nil.
func (s *Store) evictFor(req *allocRequest) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle.Len()+s.stalled.Len()+s.expired.Len() == 0 {
		return false
	}
	// The allocation is tried out on copies of the request and of the arena's free spans.
	a := s.arena
	a.mu.Lock()
	trial, free, used := *req, slices.Clone(a.free), a.used
	a.mu.Unlock()
	if trial.spans != nil || trial.withdrawn {
		// It was granted, or gave up, after the caller had found it in the queue.
		return true
	}
	withinShare := func(f freed) bool {
		return used-f.arenaBytes+trial.total <= trial.owner.Ceiling(a.Size(), trial.owner.HostBytes()-f.ofOwner[tenant.Resident])
	}
	f := freed{owner: trial.owner}
	if _, all := chooseVictims(s.evictable(nil), f, withinShare); !withinShare(all) {
		return false
	}
	victims, fits := s.victimsForSpans(&trial, free)
	if !fits {
		return false
	}
	chosen := map[*Matrix]bool{}
	for _, m := range victims {
		f = f.plus(m, 1)
		chosen[m] = true
	}
	forShare, _ := chooseVictims(s.evictable(func(m *Matrix) bool { return chosen[m] }), f, withinShare)
	victims = append(victims, forShare...)
	if trial.isEstimate && slices.ContainsFunc(victims, func(m *Matrix) bool { return !m.isOnlyUnloaded() }) {
		// The request is only a guess at the memory that a body will need, and no matrix is deleted for that.
		a.dropEstimate(req)
		return true
	}
	return s.evict(victims)
}

// victimsForSpans adds the memory of evictable matrices to free until the request fits. It returns only those matrices that
// overlap the spans which the request would get.
func (s *Store) victimsForSpans(req *allocRequest, free spanSet) (victims []*Matrix, fits bool) {
	var taken []*Matrix
	var nextTry int
	for m := range s.evictable(func(m *Matrix) bool { return m.memory == nil }) {
		// Each try scans every free span, so tries become rarer as the list grows.
		if len(taken) >= nextTry {
			if fits = free.allocate(req, s.arena.smallBytes); fits {
				break
			}
			nextTry = len(taken) + len(taken)/64
		}
		taken = append(taken, m)
		free.add(m.span())
	}
	if !fits && !free.allocate(req, s.arena.smallBytes) {
		return nil, false
	}
	return slices.DeleteFunc(taken, func(m *Matrix) bool { return !slices.ContainsFunc(req.spans, m.span().overlaps) }), true
}

func (m *Matrix) span() span { return span{m.store.arena.Offset(m.Data), aligned(m.PackedBytes())} }
