package storage

// This file keeps matrices in --data-dir: it saves them, removes them, and restores them when the server starts. A matrix is "saved"
// if it has a file. That is one which is persisted, or which an earlier server or another replica left to this one.

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// Restore gives the store a directory, and lets its matrices be found, without loading them. Call it first.
func (s *Store) Restore(dir *disk.Dir, tenantNamed func(name string) *tenant.Tenant) error {
	bindings, err := dir.ReadNames()
	if err != nil {
		return err
	}
	s.MergeNames(bindings)
	entries, err := dir.Entries()
	s.disk = dir
	for _, e := range entries {
		if e.Err == nil || !e.Temporary {
			s.adopt(tenantNamed(e.Tenant), e, nil)
			continue
		}
		// It was not written in time. The disk package has logged any failure.
		_ = dir.Remove(e)
	}
	s.saveNames()
	return err
}

// adopt publishes a ready matrix that another server made. It is saved unless fill is given, which is called with Store.mu held.
func (s *Store) adopt(owner *tenant.Tenant, e disk.Entry, fill func(*Matrix)) {
	s.mu.Lock()
	m := s.newMatrix(e.ID, owner, e.Packing, Retention{}, e.Created)
	m.state, m.headerErr, m.persisted, m.bytesWritten = api.Ready, e.Err, !e.Temporary, e.PackedBytes()
	if fill != nil {
		fill(m)
	} else {
		m.saved, m.fileIsTemporary = true, e.Temporary
	}
	m.published, m.adopted, s.byID[e.ID] = true, true, m
	if e.Metadata == nil && e.Temporary {
		e.Metadata = &disk.Metadata{TTL: DefaultTTL, Remaining: DefaultTTL, UsedAt: e.Created}
	} else if e.Metadata == nil {
		e.Metadata = &disk.Metadata{UsedAt: e.Created}
	}
	replaced := m.setMetadata(*e.Metadata)
	s.mu.Unlock()
	s.unpersist(replaced)
	m.update(func() { m.applyLifetime(time.Now()) })
}

// CanPersist reports whether the store has a directory to save matrices in.
func (s *Store) CanPersist() bool { return s.disk != nil }

func (s *Store) checkCanPersist() error {
	if s.CanPersist() {
		return nil
	}
	return problem.New(problem.BadRequest, "persist is true, but this server has no --data-dir").
		WithHint("Leave persist out, or start the server with --data-dir.")
}

// CheckReadable returns an error if the matrix was restored from a file whose header cannot be read.
func (m *Matrix) CheckReadable() error { return m.headerErr }

// diskEntry describes the matrix's file as it is now. Matrix.fileMu must be held.
func (m *Matrix) diskEntry() disk.Entry {
	return disk.Entry{Tenant: m.owner.Name, ID: m.ID, Packing: m.Packing, Created: m.created, Temporary: m.fileIsTemporary}
}

// diskEntryWithMetadata needs Store.mu too.
func (m *Matrix) diskEntryWithMetadata() disk.Entry {
	e, now := m.diskEntry(), time.Now()
	e.Metadata = &disk.Metadata{
		Name: m.binding.Name, NameVersion: m.binding.Version, KeptByName: m.keptByName, UsedAt: m.usedAt.UTC(), HandOvers: m.handOvers,
		TTL: m.ttl, Remaining: m.ttlEnd(now).Sub(now), SoftTTL: m.softTTL, Leases: map[string]time.Duration{}, MayHaveCopy: m.mayHaveCopy,
	}
	for lease, end := range m.leases {
		e.Metadata.Leases[lease] = end.Sub(now)
	}
	return e
}

// setMetadata is called with Store.mu held. Pass what it returns to unpersist.
func (m *Matrix) setMetadata(from disk.Metadata) (replaced []*Matrix) {
	now := time.Now()
	m.ttl, m.expires, m.softTTL, m.usedAt = from.TTL, now.Add(from.Remaining), from.SoftTTL, from.UsedAt
	m.leases = map[string]time.Time{}
	for lease, remaining := range from.Leases {
		m.leases[lease] = now.Add(remaining)
	}
	if m.handOvers, m.mayHaveCopy = from.HandOvers, from.MayHaveCopy; m.handOvers > 0 {
		m.store.received[m.ID] = m
	}
	if from.Name == "" {
		return nil
	}
	return m.takeName(from.Name, from.NameVersion, from.KeptByName)
}

// Save writes a new matrix to disk, if it is to persist. It must be complete, and the caller must hold a reference.
func (m *Matrix) Save(ctx context.Context) error {
	if !m.retention.Persist {
		if !m.retention.KeptByName || m.retention.Name == "" {
			return nil
		} else if inherits, err := m.inheritsPersistence(ctx, m.retention.Name); !inherits {
			return err
		} else if err = m.AwaitWritten(ctx); err != nil {
			return err
		}
	}
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.saved || m.fileRemoved {
		return nil
	}
	if err := m.store.disk.Write(context.Background(), m.diskEntry(), m.Data); err != nil {
		return err
	}
	defer m.lock()()
	m.saved, m.persisted = true, true
	m.endTTL(time.Now())
	return nil
}

// Persist writes a ready matrix to disk, to last until it is deleted. The caller must hold a reference.
func (m *Matrix) Persist(ctx context.Context) error {
	if err := m.store.checkCanPersist(); err != nil {
		return err
	}
	if err := m.AwaitWritten(ctx); err != nil {
		return err
	}
	if err := m.writeDurably(ctx); err != nil {
		return err
	}
	unlock := m.lock()
	binding := m.binding
	if binding.Name != "" {
		binding.Persisted = true
		m.store.names.Put(binding)
	}
	unlock()
	if binding.Name != "" {
		m.store.announceNames(ctx, []names.Binding{binding})
	}
	return nil
}

func (m *Matrix) writeDurably(ctx context.Context) error {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	unlock := m.lock()
	e, err := m.diskEntryWithMetadata(), m.checkChangeable()
	unlock()
	if err != nil {
		return err
	}
	durable := e
	durable.Temporary = false
	switch err = m.store.disk.WriteMetadata(durable); {
	case err != nil:
	case !m.saved:
		if err = m.store.disk.Write(ctx, durable, m.Data); err != nil {
			_ = m.store.disk.Remove(durable)
		}
	case e.Temporary:
		err = m.store.disk.SetTemporary(e, false)
	}
	if err == nil {
		defer m.lock()()
		m.saved, m.persisted, m.fileIsTemporary = true, true, false
	}
	return err
}

// SaveMetadata brings a saved matrix's files up to date with its name and its lifetime.
func (m *Matrix) SaveMetadata() error {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if !m.saved || m.fileRemoved {
		return nil
	}
	unlock := m.lock()
	e, persisted := m.diskEntryWithMetadata(), m.persisted
	unlock()
	// The rename comes first. A crash would otherwise leave a persisted matrix that has no name, and that nobody knows of.
	if e.Temporary == persisted {
		if err := m.store.disk.SetTemporary(e, !persisted); err != nil {
			return err
		}
		m.fileIsTemporary, e.Temporary = !persisted, !persisted
	}
	return m.store.disk.WriteMetadata(e)
}

// Remove deletes the matrix and its files. Its memory stays valid until its last reference is released.
func (m *Matrix) Remove() error {
	unlock := m.lock()
	frozen, changesNames := m.frozen && m.published, m.binding.Name != "" || m.mayHaveCopy
	unlock()
	if frozen {
		return problem.Stopping()
	}
	if changesNames {
		defer m.store.saveNames()
	}
	return m.remove(func() {
		m.markDeleted()
		if m.mayHaveCopy {
			m.store.names.Put(names.IDTombstone(m.owner.Name, m.ID))
		}
	})
}

// remove removes the files, and then calls unpublish within Matrix.update.
func (m *Matrix) remove(unpublish func()) error {
	if err := m.removeFiles(); err != nil {
		return err
	}
	m.update(unpublish)
	m.store.arena.evictForWaiters()
	return nil
}

func (m *Matrix) removeFiles() error {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.saved && !m.fileRemoved {
		if err := m.store.disk.Remove(m.diskEntry()); err != nil {
			return err
		}
	}
	m.fileRemoved = true
	return nil
}
