package storage

// This file keeps matrices in --data-dir: it saves them, removes them, and restores them when the server starts.

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
)

// Restore gives the store a directory, and lets its matrices be found by id, without loading them. Call it first.
func (s *Store) Restore(dir *disk.Dir, tenantNamed func(name string) *tenant.Tenant) error {
	entries, err := dir.Entries()
	s.disk = dir
	for _, e := range entries {
		m := s.newMatrix(e.ID, tenantNamed(e.Tenant), e.Packing, Retention{Persist: true}, e.Created)
		m.state, m.headerErr = api.Ready, e.Err
		m.saved, m.published = true, true
		s.byID[e.ID] = m
	}
	return err
}

// CanPersist reports whether the store has a directory to save matrices in.
func (s *Store) CanPersist() bool { return s.disk != nil }

// CheckReadable returns an error if the matrix was restored from a file whose header cannot be read.
func (m *Matrix) CheckReadable() error { return m.headerErr }

func (m *Matrix) diskEntry() disk.Entry {
	return disk.Entry{Tenant: m.owner.Name, ID: m.ID, Packing: m.Packing, Created: time.Now()}
}

// Save writes the matrix to disk, if it is to persist. Data must be complete, and the caller must hold a reference.
func (m *Matrix) Save() error {
	if !m.retention.Persist {
		return nil
	}
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.saved || m.fileRemoved {
		return nil
	}
	err := m.store.disk.Write(m.diskEntry(), m.Data)
	defer m.lock()()
	m.saved = err == nil
	return err
}

// Remove deletes the matrix and its file. Its memory stays valid until its last reference is released.
func (m *Matrix) Remove() error {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.saved && !m.fileRemoved {
		if err := m.store.disk.Remove(m.diskEntry()); err != nil {
			return err
		}
	}
	m.fileRemoved = true
	m.update(m.markDeleted)
	m.store.arena.evictForWaiters()
	return nil
}
