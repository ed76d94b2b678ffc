package storage

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// For a matrix that has been saved, host memory is only a cache: it is loaded on demand, and gives way when it is idle.

// Hold is Use for matrices that are to be read, and finds room on the shelf for all of them together. It waits for that as
// long as a request for memory does, and meanwhile holds none that could give way, or two callers could wait for each other.
func (s *Store) Hold(ctx context.Context, ac *Account, matrices ...*Matrix) error {
	saved, err := s.holdUnsaved(ac, matrices)
	if err != nil || len(saved) == 0 {
		return err
	}
	patience := time.NewTimer(s.arena.maxWait)
	defer patience.Stop()
	for {
		lacking, changed, err := s.holdSaved(ac, saved)
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-patience.C:
			return problem.New(problem.Busy, "there is no room to load %s now: other stored matrices fill their three quarters of --host-memory",
				array.FormatBytes(lacking)).WithHint("Retry when other jobs have ended.")
		}
	}
}

// holdUnsaved returns the rest, unless they could never all be in memory at once.
func (s *Store) holdUnsaved(ac *Account, matrices []*Matrix) (saved map[*Matrix]bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var bytes int64
	seen, saved := map[*Matrix]bool{}, map[*Matrix]bool{}
	for _, m := range matrices {
		switch {
		case seen[m]:
			continue
		case !m.published:
			return nil, s.unknown(m.ID)
		case m.saved:
			saved[m] = true
		default:
			s.use(ac, m)
		}
		seen[m], bytes = true, bytes+m.PackedBytes()
	}
	if bytes > ac.owner.Ceiling(s.Limit(), bytes) {
		return nil, problem.New(problem.TooLarge,
			"%s of stored matrices must be in memory at once, but the limit is %s, three quarters of --host-memory%s",
			array.FormatBytes(bytes), array.FormatBytes(s.Limit()), ac.owner.ShareNote()).WithHint("Use fewer in one job, or raise --host-memory.")
	}
	return saved, nil
}

// holdSaved holds all of them or none. If it is for lack of room, changed is closed when it is worth trying again.
func (s *Store) holdSaved(ac *Account, saved map[*Matrix]bool) (lacking int64, changed <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for again := true; again; {
		lacking = 0
		for m := range saved {
			if !m.published {
				return 0, nil, s.unknown(m.ID)
			} else if !m.counted {
				lacking += m.PackedBytes()
			}
		}
		enough := func(f savings) bool { return s.bytesFit(f, lacking) }
		if enough(savings{owner: ac.owner}) {
			for m := range saved {
				s.use(ac, m)
				m.setCounted(true)
			}
			return 0, nil, nil
		}
		victims, _ := choose(s.candidates(func(m *Matrix) bool { return saved[m] }), savings{owner: ac.owner}, enough)
		again = s.evict(victims)
	}
	return lacking, s.nextChange(), nil
}

// Load sees that Data has the elements of a matrix that the caller has from Hold.
func (m *Matrix) Load(ctx context.Context) error {
	if !m.keep.Persist || m.unreadable != nil || m.loaded() {
		return m.unreadable
	}
	m.file.Lock()
	defer m.file.Unlock()
	s := m.store
	if m.loaded() {
		return nil
	} else if m.removed {
		return s.unknown(m.ID)
	}
	// The owner's quota counts the matrix already, but its share of host memory applies.
	memory := s.arena.NewAccount(nil)
	extents, err := memory.take(ctx, newAllocRequest(m.owner, m.PackedBytes()), []int64{m.PackedBytes()})
	if err == nil {
		err = s.disk.Read(m.entry(), extents[0])
	}
	if err != nil {
		memory.leave()
		return err
	}
	defer m.lock()()
	m.memory, m.Data = memory, extents[0]
	return nil
}

func (m *Matrix) loaded() bool {
	defer m.lock()()
	return m.memory != nil
}

// setCounted gives the matrix its room on the shelf, or takes that back.
func (m *Matrix) setCounted(counted bool) {
	if counted == m.counted {
		return
	}
	sign := int64(-1)
	if m.counted = counted; counted {
		sign = 1
	}
	m.store.bytes += sign * m.PackedBytes()
	m.owner.Add(tenant.Resident, sign*aligned(m.PackedBytes()))
}

// unload frees the matrix's room and its memory. finish drops its copies, once the shelf is unlocked.
func (m *Matrix) unload() (finish func()) {
	m.dequeue()
	if m.setCounted(false); m.memory != nil {
		m.memory.leave()
	}
	m.memory, m.Data = nil, nil
	return func() { m.store.copies.Evict(m.ID) }
}
