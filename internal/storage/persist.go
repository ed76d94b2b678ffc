package storage

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
)

// Restore gives the shelf a disk, and puts back the matrices that are on it. It must come before any other use.
func (s *Store) Restore(dir *disk.Dir, owner func(name string) *tenant.Tenant) error {
	entries, err := dir.Entries()
	s.disk = dir
	for _, e := range entries {
		m := s.newMatrix(e.ID, owner(e.Tenant), e.Packing, Retention{Persist: true}, e.Created)
		m.state, m.saved, m.published, m.unreadable, s.byID[e.ID] = api.Ready, true, true, e.Err, m
		m.owner.Add(tenant.Matrices, 1)
	}
	return err
}

// Persists reports whether the shelf has a disk.
func (s *Store) Persists() bool { return s.disk != nil }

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
	err := m.store.disk.Write(m.entry(), m.Data)
	defer m.lock()()
	m.saved = err == nil
	return err
}

// Remove takes the matrix off the shelf and the disk. Its memory stays until its last holder lets go.
func (m *Matrix) Remove() error {
	m.file.Lock()
	defer m.file.Unlock()
	if m.saved && !m.removed {
		if err := m.store.disk.Remove(m.entry()); err != nil {
			return err
		}
	}
	m.removed = true
	m.change(m.unpublish)
	m.store.arena.evictForWaiters()
	return nil
}

// Readable refuses a matrix whose file does not even say what it is.
func (m *Matrix) Readable() error { return m.unreadable }
