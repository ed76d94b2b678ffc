package storage

import (
	"container/list"
	"iter"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/server/tenant"
)

// Three kinds of matrix give up their room when a request needs it, in the order of what their owners lose:
//
//   - an idle persisted matrix leaves host memory, and is read from its file again;
//   - an upload that has stalled lapses;
//   - a matrix with a soft ttl that has expired is deleted.
//
// Nothing is evicted for a request that would be refused all the same. Everything here needs the shelf's lock.

// holderPatience is how long a request waits for the holders of a lapsed upload, which have been told to let go.
const holderPatience = time.Second

// evictable is a matrix's place in one of the shelf's three queues, each of which is in order of since.
type evictable struct {
	queue *list.List
	place *list.Element
	since time.Time
}

func (m *Matrix) enqueue(queue *list.List, since time.Time) {
	m.dequeue()
	// Timers that are due together fire in any order.
	before := queue.Back()
	for before != nil && before.Value.(*Matrix).since.After(since) {
		before = before.Prev()
	}
	if m.queue, m.since = queue, since; before == nil {
		m.place = queue.PushFront(m)
	} else {
		m.place = queue.InsertAfter(m, before)
	}
}

func (m *Matrix) dequeue() {
	if m.queue != nil {
		m.queue.Remove(m.place)
		m.evictable = evictable{}
	}
}

// candidates gives the matrices that may be evicted, in order, less those that skip reports.
func (s *Store) candidates(skip func(*Matrix) bool) iter.Seq[*Matrix] {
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

// savings is what evicting some matrices would free, in all and for the tenant that wants the room.
type savings struct {
	owner *tenant.Tenant
	// bytes is of the shelf's limit, and memory is the same as the arena rounds it.
	bytes, memory, matrices int64
	own                     tenant.Quota
}

// with adds a matrix, or takes it out again if sign is -1.
func (f savings) with(m *Matrix, sign int64) savings {
	bytes, memory, deleted := sign*m.PackedBytes(), sign*aligned(m.PackedBytes()), sign
	if m.saved {
		deleted = 0
	}
	f.bytes, f.memory, f.matrices = f.bytes+bytes, f.memory+memory, f.matrices+deleted
	if m.owner == f.owner {
		f.own[tenant.Resident] += memory
		f.own[tenant.Matrices] += deleted
		if !m.saved {
			f.own[tenant.Bytes] += bytes
		}
	}
	return f
}

// left is how much of a resource the tenant would still hold.
func (f savings) left(r tenant.Resource) int64 { return f.owner.Used(r) - f.own[r] }

// choose takes candidates in order until they are enough, and then spares each that the rest can do without. If all of them are not
// enough it chooses none, and gives what they would have saved.
func choose(candidates iter.Seq[*Matrix], f savings, enough func(savings) bool) (victims []*Matrix, _ savings) {
	if enough(f) {
		return nil, f
	}
	var taken []*Matrix
	for m := range candidates {
		if taken, f = append(taken, m), f.with(m, 1); !enough(f) {
			continue
		}
		for _, m := range slices.Backward(taken) {
			if without := f.with(m, -1); enough(without) {
				f = without
			} else {
				victims = append(victims, m)
			}
		}
		break
	}
	return victims, f
}

// evict frees the room of victims, and reports whether it is worth looking for room again. It gives up the lock meanwhile.
func (s *Store) evict(victims []*Matrix) bool {
	if len(victims) == 0 {
		return false
	}
	var finishes []func()
	for _, m := range victims {
		switch {
		case m.saved:
			finishes = append(finishes, m.unload())
		case !m.gone.Load():
			// An upload that is held stays in its queue until it is freed, so that nothing else is evicted in its place.
			if m.queue == &s.stalled {
				m.lapse()
			}
			m.unpublish()
			finishes = append(finishes, m.freeIfUnreachable())
		}
	}
	s.announce()
	s.mu.Unlock()
	for _, finish := range finishes {
		finish()
	}
	s.mu.Lock()
	return len(finishes) > 0 && s.awaitHolders(victims)
}

// awaitHolders reports whether the victims that were held have been let go in time. It gives up the lock meanwhile.
func (s *Store) awaitHolders(victims []*Matrix) bool {
	deadline := time.Now().Add(holderPatience)
	for slices.ContainsFunc(victims, func(m *Matrix) bool { return m.queue == &s.stalled }) {
		if !time.Now().Before(deadline) {
			return false
		}
		changed := s.nextChange()
		s.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(time.Until(deadline)):
		}
		s.mu.Lock()
	}
	return true
}

// evictFor evicts what stands between a claim and host memory, and reports whether it is worth trying the claim again. Unlike the
// rest of this file it takes the lock itself.
func (s *Store) evictFor(c *allocRequest) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle.Len()+s.stalled.Len()+s.expired.Len() == 0 {
		return false
	}
	a := s.arena
	a.mu.Lock()
	wanted, free, used := *c, slices.Clone(a.free), a.used
	a.mu.Unlock()
	// Another goroutine may have found the claim at the head of the queue some time ago.
	if wanted.spans != nil || wanted.withdrawn {
		return true
	}
	enough := func(f savings) bool {
		return used-f.memory+wanted.total <= wanted.owner.Ceiling(a.Size(), wanted.owner.HostBytes()-f.own[tenant.Resident])
	}
	f := savings{owner: wanted.owner}
	if _, most := choose(s.candidates(nil), f, enough); !enough(most) {
		return false
	}

	victims, fits := s.inTheWay(&wanted, free)
	chosen := map[*Matrix]bool{}
	for _, m := range victims {
		f, chosen[m] = f.with(m, 1), true
	}
	more, _ := choose(s.candidates(func(m *Matrix) bool { return chosen[m] }), f, enough)
	switch victims = append(victims, more...); {
	case !fits:
		return false
	case wanted.isEstimate && slices.ContainsFunc(victims, func(m *Matrix) bool { return !m.saved }):
		a.dropEstimate(c)
		return true
	}
	return s.evict(victims)
}

// inTheWay adds the memory of candidates to free until a claim fits, and gives those that lie where it would go.
func (s *Store) inTheWay(c *allocRequest, free spanSet) (victims []*Matrix, fits bool) {
	var taken []*Matrix
	var nextTry int
	for m := range s.candidates(nil) {
		// A try scans every hole, so tries thin out as the list grows.
		if len(taken) >= nextTry {
			if fits, nextTry = free.allocate(c, s.arena.smallBytes), len(taken)+len(taken)/64; fits {
				break
			}
		}
		taken = append(taken, m)
		free.add(m.extent())
	}
	if !fits && !free.allocate(c, s.arena.smallBytes) {
		return nil, false
	}
	return slices.DeleteFunc(taken, func(m *Matrix) bool { return !slices.ContainsFunc(c.spans, m.extent().overlaps) }), true
}

func (m *Matrix) extent() span { return span{m.store.arena.Offset(m.Data), aligned(m.PackedBytes())} }
