package storage

// This file gives matrices their names. The table of names is the same on every replica, and a matrix also has its own binding, which
// goes with it to disk and to other replicas. A matrix whose binding is no longer the table's has been replaced.

import (
	"context"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// Replicas is the other replicas, as far as the store needs them. The cluster implements it.
type Replicas interface {
	// FetchNames merges their changes into the store. It fails if the store may be out of date all the same.
	FetchNames(ctx context.Context) error
	// SendNames has them merge these changes.
	SendNames(ctx context.Context, changes []names.Binding)
	// IsStopping reports whether this replica is shutting down.
	IsStopping() bool
}

// Resolve returns the id that a tenant's name stands for now, on whichever replica. Any other text comes back as it is.
func (s *Store) Resolve(ctx context.Context, owner *tenant.Tenant, name string) (id string, err error) {
	if !ids.IsName(name) {
		return name, nil
	}
	if err := s.replicas.FetchNames(ctx); err != nil {
		return "", err
	}
	if id, found := s.LookUp(owner, name); found {
		return id, nil
	}
	hint := "GET /v1/matrices lists the names and ids that exist."
	if strings.Contains(name, ".") {
		hint += " To send a file in a form with curl, put @ before its name."
	}
	return "", problem.New(problem.NotFound, "there is no matrix %s", problem.Quote(name)).WithHint("%s", hint)
}

// LookUp is Resolve without asking the other replicas, so its answer may be a moment out of date.
func (s *Store) LookUp(owner *tenant.Tenant, name string) (id string, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.names.Get(owner.Name, name)
	return b.ID, b.ID != "" && !b.Deleted
}

// NameOf is the name that stands for an id, even if its matrix is lost, or "". It searches the whole table.
func (s *Store) NameOf(owner *tenant.Tenant, id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	b, _ := s.names.Find(owner.Name, id)
	return b.Name
}

// Name is the matrix's name, or "".
func (m *Matrix) Name() string {
	defer m.lock()()
	return m.binding.Name
}

// SetName gives a ready matrix a name in place of any that it has, or with "" none. The matrix that had the name is replaced. With
// keeps, the matrix lasts for as long as it has the name. The caller must hold a reference.
func (m *Matrix) SetName(ctx context.Context, name string, keeps bool) error {
	// The new version must exceed any that another replica has, even one whose clock is ahead.
	if err := m.store.replicas.FetchNames(ctx); err != nil {
		return err
	}
	if keeps {
		inherits, err := m.inheritsPersistence(ctx, name)
		if inherits {
			err = m.Persist(ctx)
		}
		if err != nil {
			return err
		}
	}
	changes, replaced, err := m.bind(name, keeps)
	if err == nil {
		m.store.unpersist(replaced)
		m.store.announceNames(ctx, changes)
	}
	return err
}

// inheritsPersistence reports whether the matrix must be persisted before it takes a name, since the one that it replaces is. A crash
// would otherwise lose both.
func (m *Matrix) inheritsPersistence(ctx context.Context, name string) (bool, error) {
	s := m.store
	if err := s.replicas.FetchNames(ctx); err != nil {
		return false, err
	}
	s.mu.Lock()
	current, persisted := s.names.Get(m.owner.Name, name), m.persisted
	s.mu.Unlock()
	switch {
	case persisted || !current.Persisted || current.Deleted:
		return false, nil
	case !s.CanPersist():
		return false, problem.New(problem.Conflict, "%q names a persisted matrix, but the replica %s has no --data-dir", name, s.node).
			WithHint("Store it near that matrix, or delete that one first.")
	}
	return true, nil
}

// DropLostName deletes the name of a matrix that a crash has lost, and reports whether it had one.
func (s *Store) DropLostName(ctx context.Context, owner *tenant.Tenant, id string) bool {
	s.mu.Lock()
	b, found := s.names.Find(owner.Name, id)
	if found {
		b.Deleted = true
		s.names.Put(b)
	}
	s.mu.Unlock()
	if found {
		s.announceNames(ctx, []names.Binding{b})
	}
	return found
}

// announceNames writes this replica's own changes to disk, and sends them to the other replicas.
func (s *Store) announceNames(ctx context.Context, changes []names.Binding) {
	s.saveNames()
	s.replicas.SendNames(context.WithoutCancel(ctx), changes)
}

// bind writes the name to disk before it takes effect. So after a crash the name has either matrix, and never neither.
func (m *Matrix) bind(name string, keeps bool) (changes []names.Binding, replaced []*Matrix, err error) {
	s := m.store
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	s.mu.Lock()
	e, err := m.diskEntryWithMetadata(), m.checkChangeable()
	e.Metadata.Name, e.Metadata.NameVersion, e.Metadata.KeptByName = name, s.names.NextVersion(), keeps && name != ""
	s.mu.Unlock()
	if err == nil && m.saved {
		err = s.disk.WriteMetadata(e)
	}
	if err != nil {
		return nil, nil, err
	}

	defer m.lock()()
	if old := m.binding; old.Name != "" && old.Name != name {
		changes = append(changes, m.dropName())
		if name == "" && m.ttl == 0 && !m.persisted {
			m.ttl = DefaultTTL
		}
	}
	if name == "" {
		return changes, nil, nil
	}
	replaced = m.takeName(name, e.Metadata.NameVersion, keeps)
	return append(changes, s.names.Get(m.owner.Name, name)), replaced, nil
}

// The next three are called with Store.mu held. Pass the matrices that they return to unpersist.

// takeName binds a name to the matrix, which is itself replaced at once if the table has a later binding.
func (m *Matrix) takeName(name string, version int64, keeps bool) (replaced []*Matrix) {
	m.binding = names.Binding{Tenant: m.owner.Name, Name: name, ID: m.ID, Version: version, Persisted: m.persisted}
	m.keptByName, m.replacedAt = keeps, time.Time{}
	return append(m.store.putName(m.binding), m.loseStaleName()...)
}

func (s *Store) putName(b names.Binding) (replaced []*Matrix) {
	holder := s.byID[s.names.Get(b.Tenant, b.Name).ID]
	s.names.Put(b)
	if holder == nil {
		return nil
	}
	return holder.loseStaleName()
}

func (m *Matrix) loseStaleName() (replaced []*Matrix) {
	current := m.store.names.Get(m.binding.Tenant, m.binding.Name)
	switch {
	case m.binding.Name == "":
		return nil
	case current.ID == m.ID && !current.Deleted:
		m.binding = current
		return nil
	case current.ID != m.ID:
		// As with a file that is overwritten. Otherwise storing a checkpoint under one name again and again would fill the disk.
		m.persisted, m.replacedAt = false, time.Now()
	}
	m.binding, m.keptByName = names.Binding{}, false
	return []*Matrix{m}
}

// dropName leaves a tombstone for the matrix's name, and returns that. Store.mu must be held.
func (m *Matrix) dropName() (tombstone names.Binding) {
	tombstone, tombstone.Deleted = m.binding, true
	m.store.names.Put(tombstone)
	m.binding, m.keptByName = names.Binding{}, false
	return tombstone
}

// unpersist brings the files and the lifetimes of matrices that have lost their names up to date.
func (s *Store) unpersist(replaced []*Matrix) {
	for _, m := range replaced {
		// The disk package has logged any failure. The next server would find the name taken, and try again.
		_ = m.SaveMetadata()
		m.update(func() { m.applyLifetime(time.Now()) })
		s.arena.evictForWaiters()
	}
}

// MergeNames takes in another replica's changes.
func (s *Store) MergeNames(changes []names.Binding) {
	if len(changes) == 0 {
		return
	}
	var replaced, deleted []*Matrix
	s.mu.Lock()
	for _, b := range changes {
		if m := s.copyDeletedBy(b); m != nil {
			deleted = append(deleted, m)
		}
		replaced = append(replaced, s.putName(b)...)
	}
	s.mu.Unlock()
	for _, m := range deleted {
		// The disk package has logged any failure.
		_ = m.remove(m.markDeleted)
	}
	s.unpersist(replaced)
	s.saveNames()
}

// NamesSince lists the changes to names since the call that gave a cursor, and gives the next cursor.
func (s *Store) NamesSince(cursor string) (changes []names.Binding, next string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names.Since(cursor), s.names.Cursor()
}

// NamesCursor is the cursor that NamesSince would give now.
func (s *Store) NamesCursor() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names.Cursor()
}
