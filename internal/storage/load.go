package storage

// For a matrix that has been saved to disk, host memory is a cache. Reading one takes two steps: the store first makes it
// "resident", which counts its bytes against the store's limit, and Load then reads its file.

import (
	"cmp"
	"context"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// AcquireResident gives an account references to matrices, and makes them all resident. If the saved ones do not fit now it waits,
// as long as a request for memory would. It holds none of those while it waits, or two callers could wait for each other.
func (s *Store) AcquireResident(ctx context.Context, ac *Account, matrices ...*Matrix) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	saved, err := s.acquireUnsaved(ac, matrices)
	if err != nil || len(saved) == 0 {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, s.arena.maxWait)
	defer cancel()
	for {
		var needed int64
		for m := range saved {
			if !m.published {
				return s.missingError(m.owner, m.ID)
			} else if !m.resident {
				needed += m.PackedBytes()
			}
		}
		enough := func(f freed) bool { return s.bytesFit(f, needed) }
		if enough(freed{owner: ac.owner}) {
			break
		}
		victims, _ := chooseVictims(s.evictable(func(m *Matrix) bool { return saved[m] }), freed{owner: ac.owner}, enough)
		if !s.evict(victims) && !s.wait(limited, &s.changed) {
			busy := problem.New(problem.Busy,
				"there is no room to load %s now: other stored matrices fill their three quarters of --host-memory",
				array.FormatBytes(needed)).WithHint("Retry when other jobs have ended.")
			return cmp.Or(context.Cause(ctx), error(busy))
		}
	}
	for m := range saved {
		s.addReference(ac, m)
		m.setResident(true)
	}
	return nil
}

// acquireUnsaved acquires the matrices that exist only in memory, and returns the others. It fails if they could never all
// be resident at once. Store.mu must be held.
func (s *Store) acquireUnsaved(ac *Account, matrices []*Matrix) (saved map[*Matrix]bool, err error) {
	var bytes int64
	seen, saved := map[*Matrix]bool{}, map[*Matrix]bool{}
	for _, m := range matrices {
		switch {
		case seen[m]:
			continue
		case !m.published:
			return nil, s.missingError(m.owner, m.ID)
		case m.saved:
			saved[m] = true
		default:
			s.addReference(ac, m)
		}
		seen[m] = true
		bytes += m.PackedBytes()
	}
	return saved, s.checkFitsEmptyStore(ac.owner, bytes)
}

// Load reads the matrix's file into Data, unless it is in memory already. The caller must have made it resident.
func (m *Matrix) Load(ctx context.Context) error {
	if m.headerErr != nil || m.isLoaded() {
		return m.headerErr
	}
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.isLoaded() {
		return nil
	} else if m.fileRemoved {
		return m.missingError()
	}
	// The account has no owner, since the quota counts the matrix already. The owner's share of host memory still applies.
	memory := m.store.arena.NewAccount(nil)
	buffers, err := memory.allocate(ctx, newAllocRequest(m.owner, m.PackedBytes()), []int64{m.PackedBytes()})
	if err == nil {
		err = m.store.disk.Read(m.diskEntry(), buffers[0])
	}
	if err != nil {
		memory.releaseMemory()
		return err
	}
	defer m.lock()()
	m.memory, m.Data = memory, buffers[0]
	return nil
}

func (m *Matrix) isLoaded() bool {
	defer m.lock()()
	return m.memory != nil
}

// setResident is called with Store.mu held.
func (m *Matrix) setResident(resident bool) {
	if resident == m.resident {
		return
	}
	m.resident = resident
	sign := int64(-1)
	if resident {
		sign = 1
	}
	m.store.residentBytes += sign * m.PackedBytes()
	m.owner.Add(tenant.Resident, sign*aligned(m.PackedBytes()))
}

// unload frees the matrix's host memory, with Store.mu held. Call afterUnlock to drop its copies on devices.
func (m *Matrix) unload() (afterUnlock func()) {
	m.dequeue()
	m.setResident(false)
	if m.memory != nil {
		m.memory.releaseMemory()
	}
	m.memory, m.Data = nil, nil
	return func() { m.store.deviceCache.Evict(m.ID) }
}
