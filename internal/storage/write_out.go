package storage

// A server that is stopping writes its matrices to --data-dir, where Restore finds them. First it freezes them: they can still be
// read, but a change would be missing from the files, so it is refused and the client repeats it with the next server.

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage/disk"
)

// parallelWrites is how many matrices are written out, or handed over, at once.
const parallelWrites = 8

// Unsaved is a matrix that could not be written out or handed over.
type Unsaved struct {
	api.Matrix
	Err error

	wasSaved bool
}

// checkChangeable is called with Store.mu held.
func (m *Matrix) checkChangeable() error {
	switch {
	case m.deleted.Load():
		return m.store.missingError(m.owner, m.ID)
	case m.frozen:
		return problem.Stopping()
	}
	return nil
}

// readyByValue lists the ready matrices, in the order that loses least if time runs out: named ones first, and last those that
// nothing keeps. Among equals the smallest come first. Store.mu must be held.
func (s *Store) readyByValue() []*Matrix {
	var ready []*Matrix
	now, rank := time.Now(), map[*Matrix]int{}
	for _, m := range s.byID {
		if m.state != api.Ready || m.headerErr != nil {
			continue
		}
		ready = append(ready, m)
		if !m.isKept(now) {
			rank[m] = 2
		} else if m.binding.Name == "" && !m.persisted {
			rank[m] = 1
		}
	}
	slices.SortFunc(ready, func(a, b *Matrix) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a.PackedBytes(), b.PackedBytes()))
	})
	return ready
}

// WriteOut freezes the store, and writes its ready matrices to disk until ctx ends. It returns the number that the next server will
// find, and the others. Nothing is flushed, since only a power cut could then lose a file, and the checksums would show that.
func (s *Store) WriteOut(ctx context.Context) (saved int, unsaved []Unsaved) {
	s.mu.Lock()
	s.frozen = true
	ready := s.readyByValue()
	for _, m := range ready {
		m.frozen = true
	}
	s.mu.Unlock()
	unsaved = forEach(ctx, ready, func(m *Matrix) error { return m.writeOut(ctx) })
	unsaved = slices.DeleteFunc(unsaved, func(m Unsaved) bool { return m.wasSaved })
	return len(ready) - len(unsaved), unsaved
}

// forEach calls do for a few matrices at a time, and returns those for which it fails. A disk can hang, so shortly after ctx ends it
// stops waiting, and counts the calls that are left as failed.
func forEach(ctx context.Context, matrices []*Matrix, do func(*Matrix) error) (failed []Unsaved) {
	var results sync.Map
	done := make(chan struct{})
	go func() {
		defer close(done)
		var group errgroup.Group
		group.SetLimit(parallelWrites)
		for _, m := range matrices {
			group.Go(func() error {
				results.Store(m, do(m))
				return nil
			})
		}
		_ = group.Wait()
	}()
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(2 * time.Second):
		}
	}
	for _, m := range matrices {
		result, returned := results.Load(m)
		err, _ := result.(error)
		if !returned {
			err = context.Cause(ctx)
		}
		if err != nil && !m.IsDeleted() {
			described := m.describeState()
			described.Tenant = m.owner.Name
			failed = append(failed, Unsaved{described, err, m.isSaved()})
		}
	}
	return failed
}

// writeOut writes the matrix's metadata and its elements.
func (m *Matrix) writeOut(ctx context.Context) error {
	if m.isSaved() {
		// Its file has all that matters, so it is not lost if this fails or there is no time for it.
		if ctx.Err() == nil && m.hasNewMetadata() {
			_ = m.SaveMetadata()
		}
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	holder := m.store.arena.NewAccount(nil)
	defer holder.Release()
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	e, err := m.export(holder)
	if err != nil || m.saved || m.fileRemoved {
		return err
	}
	if err := m.store.disk.WriteMetadata(e); err != nil {
		return err
	}
	if err := m.AwaitWritten(ctx); err != nil {
		return err
	}
	if err := m.store.disk.Write(ctx, e, m.Data); err != nil {
		return err
	}
	defer m.lock()()
	m.saved, m.fileIsTemporary = true, true
	return nil
}

// hasNewMetadata is false for a persisted matrix that this server has only kept. There may be very many of those.
func (m *Matrix) hasNewMetadata() bool {
	defer m.lock()()
	return !m.persisted || m.ttl > 0 || len(m.leases) > 0 || m.usedAt.After(m.store.started)
}

// export freezes the matrix, describes it for another server, and gives an account a reference to it. Matrix.fileMu must be held.
func (m *Matrix) export(holder *Account) (disk.Entry, error) {
	defer m.lock()()
	if !m.published {
		return disk.Entry{}, m.store.missingError(m.owner, m.ID)
	}
	m.frozen = true
	e := m.diskEntryWithMetadata()
	e.Temporary = !m.persisted
	m.store.addReference(holder, m)
	return e, nil
}
