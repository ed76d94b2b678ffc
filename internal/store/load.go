package store

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
)

// For a matrix that has been saved, host memory is only a cache: it is loaded on demand, and gives way when it is idle.

// Hold is Use for matrices that are to be read, and finds room on the shelf for all of them together. It waits for that as
// long as a request for memory does, and meanwhile holds none that could give way, or two callers could wait for each other.
func (s *Shelf) Hold(ctx context.Context, ac *Account, matrices ...*Matrix) error {
	saved, err := s.holdUnsaved(ac, matrices)
	if err != nil || len(saved) == 0 {
		return err
	}
	patience := time.NewTimer(s.arena.patience)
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
				matrix.FormatBytes(lacking)).WithHint("Retry when other jobs have ended.")
		}
	}
}

// holdUnsaved returns the rest, unless they could never all be in memory at once.
func (s *Shelf) holdUnsaved(ac *Account, matrices []*Matrix) (saved map[*Matrix]bool, err error) {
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
	if bytes > s.Limit() {
		return nil, problem.New(problem.TooLarge, "%s of stored matrices must be in memory at once, but the limit is %s, three quarters of --host-memory",
			matrix.FormatBytes(bytes), matrix.FormatBytes(s.Limit())).WithHint("Use fewer in one job, or raise --host-memory.")
	}
	return saved, nil
}

// holdSaved holds all of them or none. If it is for lack of room, changed is closed when it is worth trying again.
func (s *Shelf) holdSaved(ac *Account, saved map[*Matrix]bool) (lacking int64, changed <-chan struct{}, err error) {
	var evicted []func()
	defer func() {
		for _, finish := range evicted {
			finish()
		}
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	for m := range saved {
		if !m.published {
			return 0, nil, s.unknown(m.ID)
		} else if !m.counted {
			lacking += m.PackedBytes()
		}
	}
	var idle []*Matrix
	excess := s.bytes + lacking - s.Limit()
	for e := s.idle.Front(); e != nil && excess > 0; e = e.Next() {
		if m := e.Value.(*Matrix); !saved[m] {
			idle, excess = append(idle, m), excess-m.PackedBytes()
		}
	}
	if excess > 0 {
		if s.roomMade == nil {
			s.roomMade = make(chan struct{})
		}
		return lacking, s.roomMade, nil
	}
	for _, m := range idle {
		evicted = append(evicted, m.unload())
	}
	for m := range saved {
		s.use(ac, m)
		m.counted = true
	}
	s.bytes += lacking
	return 0, nil, nil
}

// Load sees that Data has the elements of a matrix that the caller has from Hold.
func (m *Matrix) Load(ctx context.Context) error {
	if !m.keep.Persist || m.unreadable != nil || m.loaded() {
		return m.unreadable
	}
	m.file.Lock()
	defer m.file.Unlock()
	s := m.shelf
	if m.loaded() {
		return nil
	} else if m.removed {
		return s.unknown(m.ID)
	}
	memory := s.arena.Open(nil)
	extents, err := memory.Take(ctx, m.PackedBytes())
	if err == nil {
		err = s.disk.Read(m.entry(), extents[0])
	}
	if err != nil {
		memory.Release()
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

// makeRoom sheds until these bytes fit, if they ever could. It gives up the lock meanwhile.
func (s *Shelf) makeRoom(bytes int64) {
	for bytes <= s.Limit() && s.bytes+bytes > s.Limit() && s.idle.Len() > 0 {
		s.mu.Unlock()
		s.shed()
		s.mu.Lock()
	}
}

// shed frees the memory of the saved matrix that has been idle longest, and reports whether there was one.
func (s *Shelf) shed() bool {
	s.mu.Lock()
	if s.idle.Len() == 0 {
		s.mu.Unlock()
		return false
	}
	finish := s.idle.Front().Value.(*Matrix).unload()
	s.mu.Unlock()
	finish()
	return true
}

// unload gives up the matrix's room on the shelf. finish frees its memory and its copies, once the shelf is unlocked.
func (m *Matrix) unload() (finish func()) {
	memory := m.memory
	if m.leaveIdle(); m.counted {
		m.shelf.bytes -= m.PackedBytes()
	}
	m.memory, m.Data, m.counted = nil, nil, false
	return func() {
		if m.shelf.copies.Forget(m.ID); memory != nil {
			memory.Release()
		}
	}
}

func (m *Matrix) leaveIdle() {
	if m.idle != nil {
		m.shelf.idle.Remove(m.idle)
		m.idle = nil
	}
}
