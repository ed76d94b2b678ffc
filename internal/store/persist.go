package store

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/disk"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
	"github.com/linalgd/linalgd/internal/tenant"
)

// For a matrix that has been saved, host memory is only a cache: it is loaded on demand, and gives way when it is idle.

// Restore gives the shelf a disk, and puts back the matrices that are on it. It must come before any other use.
func (s *Shelf) Restore(dir *disk.Dir, owner func(name string) *tenant.Tenant) error {
	entries, err := dir.Entries()
	s.disk, s.arena.shed = dir, s.shed
	for _, e := range entries {
		m := s.newMatrix(e.ID, owner(e.Tenant), e.Packing, Keep{Persist: true})
		m.state, m.saved, m.published, m.unreadable, s.byID[e.ID] = record.Ready, true, true, e.Err, m
		m.owner.Add(tenant.Matrices, 1)
	}
	return err
}

// Persists reports whether the shelf has a disk.
func (s *Shelf) Persists() bool { return s.disk != nil }

func (m *Matrix) entry() disk.Entry {
	return disk.Entry{Tenant: m.owner.Name, ID: m.ID, Packing: m.Packing, Created: time.Now()}
}

// Save puts a matrix whose every byte has been written on disk, if it is to persist. The caller must hold it.
func (m *Matrix) Save() error {
	if !m.keep.Persist {
		return nil
	}
	m.file.Lock()
	defer m.file.Unlock()
	if m.saved || m.removed {
		return nil
	}
	err := m.shelf.disk.Write(m.entry(), m.Data)
	defer m.lock()()
	m.saved = err == nil
	return err
}

// Remove takes the matrix off the shelf and the disk. Its memory stays until its last holder lets go.
func (m *Matrix) Remove() error {
	m.file.Lock()
	defer m.file.Unlock()
	if m.saved && !m.removed {
		if err := m.shelf.disk.Remove(m.entry()); err != nil {
			return err
		}
	}
	m.removed = true
	m.change(m.unpublish)
	return nil
}

// Readable refuses a matrix whose file does not even say what it is.
func (m *Matrix) Readable() error { return m.unreadable }

// Load sees that Data has the elements of a matrix that has been saved. The caller must hold it.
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
	} else if err := s.claim(ctx, m.PackedBytes()); err != nil {
		return err
	}
	memory := s.arena.Open(nil)
	extents, err := memory.Take(ctx, m.PackedBytes())
	if err == nil {
		err = s.disk.Read(m.entry(), extents[0])
	}
	defer m.lock()()
	if err != nil {
		s.bytes -= m.PackedBytes()
		memory.Release()
		return err
	}
	m.memory, m.Data = memory, extents[0]
	return nil
}

// CouldHold refuses matrices that could never be in memory all at once.
func (s *Shelf) CouldHold(bytes int64) error {
	if bytes <= s.Limit() {
		return nil
	}
	return problem.New(problem.TooLarge, "%s of stored matrices must be in memory at once, but the limit is %s, three quarters of --host-memory",
		matrix.FormatBytes(bytes), matrix.FormatBytes(s.Limit())).WithHint("Use fewer in one job, or raise --host-memory.")
}

// claim counts the bytes of a matrix that is about to be loaded. It waits for room as long as a request for memory does.
func (s *Shelf) claim(ctx context.Context, bytes int64) error {
	if err := s.CouldHold(bytes); err != nil {
		return err
	}
	busy := problem.New(problem.Busy, "there is no room to load %s now: other stored matrices fill their three quarters of --host-memory", matrix.FormatBytes(bytes))
	ctx, cancel := context.WithTimeoutCause(ctx, s.arena.patience, busy.WithHint("Retry when other jobs have ended."))
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.makeRoom(bytes); s.bytes+bytes > s.Limit(); s.makeRoom(bytes) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if s.roomMade == nil {
			s.roomMade = make(chan struct{})
		}
		roomMade := s.roomMade
		s.mu.Unlock()
		select {
		case <-roomMade:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	s.bytes += bytes
	return nil
}

// makeRoom sheds until these bytes fit, if they ever could. It gives up the lock meanwhile.
func (s *Shelf) makeRoom(bytes int64) {
	for bytes <= s.Limit() && s.bytes+bytes > s.Limit() && s.idle.Len() > 0 {
		s.mu.Unlock()
		s.shed()
		s.mu.Lock()
	}
}

func (m *Matrix) loaded() bool {
	defer m.lock()()
	return m.memory != nil
}

// shed frees the memory of the saved matrix that has been idle longest, and reports whether there was one.
func (s *Shelf) shed() bool {
	s.mu.Lock()
	if s.idle.Len() == 0 {
		s.mu.Unlock()
		return false
	}
	m := s.idle.Front().Value.(*Matrix)
	memory := m.unload()
	s.mu.Unlock()
	s.copies.Forget(m.ID)
	memory.Release()
	return true
}

// unload returns the matrix's memory, for the caller to release once the shelf is unlocked.
func (m *Matrix) unload() *Account {
	memory := m.memory
	m.leaveIdle()
	m.memory, m.Data, m.shelf.bytes = nil, nil, m.shelf.bytes-m.PackedBytes()
	return memory
}

func (m *Matrix) leaveIdle() {
	if m.idle != nil {
		m.shelf.idle.Remove(m.idle)
		m.idle = nil
	}
}
