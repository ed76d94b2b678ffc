package storage

// A replica that is being removed hands its matrices to the others. It deletes each only once the receiver has it, on disk if it is
// persisted. So a crash can leave two copies but never none, and DropCopies removes the earlier one when both replicas are up again.
// If one is deleted before then, a tombstone in the table of names deletes the other.

import (
	"cmp"
	"context"
	"io"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// SendFunc has another replica call Receive with what encode writes, which is a matrix of this size. It may call encode repeatedly.
type SendFunc func(ctx context.Context, bytes int64, encode func(io.Writer) error) error

// HandOver tries once to send each ready matrix, until ctx ends. It returns the number that have moved, and the others.
func (s *Store) HandOver(ctx context.Context, send SendFunc) (moved int, left []Unsaved) {
	s.mu.Lock()
	ready := s.readyByValue()
	s.mu.Unlock()
	left = forEach(ctx, ready, func(m *Matrix) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return m.handOver(ctx, send)
	})
	return len(ready) - len(left), left
}

func (m *Matrix) handOver(ctx context.Context, send SendFunc) error {
	holder := m.store.arena.NewAccount(nil)
	defer holder.Release()
	m.update(func() { m.mayHaveCopy = true })
	// The disk package logs any failure. The matrix moves all the same, since a bad disk may be why this replica is being removed.
	_ = m.SaveMetadata()
	m.fileMu.Lock()
	e, err := m.export(holder)
	m.fileMu.Unlock()
	if err != nil {
		return err
	}
	e.Metadata.HandOvers++
	if err = m.AwaitWritten(ctx); err == nil {
		err = send(ctx, m.PackedBytes(), func(w io.Writer) (err error) {
			return cmp.Or(m.Read(func(data []byte) { err = disk.Encode(w, e, data) }), err)
		})
	}
	if err != nil {
		defer m.lock()()
		m.frozen = false
		return err
	}
	return m.removeCopy()
}

// removeCopy deletes a matrix that another replica has, and leaves its name as it is.
func (m *Matrix) removeCopy() error {
	return m.remove(func() {
		m.binding = names.Binding{}
		m.markDeleted()
		m.store.removed.add(m, handedOver)
	})
}

// copyDeletedBy returns the matrix here that another replica's change deletes, if any. Only a tombstone that is new to the table
// counts, so that the matrix can later be restored from a backup. Store.mu must be held.
func (s *Store) copyDeletedBy(b names.Binding) *Matrix {
	if m := s.byID[b.ID]; m != nil && b == names.IDTombstone(m.owner.Name, m.ID) && b != s.names.Get(b.Tenant, b.Name) {
		return m
	}
	return nil
}

// Receive takes a matrix that another replica hands over, whatever its tenant's quota. With a directory it goes straight to disk.
func (s *Store) Receive(ctx context.Context, body io.Reader, tenantNamed func(name string) *tenant.Tenant) error {
	e, data, err := disk.Decode(body)
	if err != nil {
		return problem.New(problem.BadFormat, "the matrix cannot be read: %v", err)
	}
	if !e.Temporary && !s.CanPersist() {
		return problem.New(problem.Conflict, "the matrix is persisted, but %s has no --data-dir", s.node)
	}
	done, err := s.beginReceiving(e.ID)
	if err != nil {
		return err
	}
	defer done()
	owner := tenantNamed(e.Tenant)
	// An earlier try may have arrived without its sender hearing so. The sender still has its copy, so this one can go.
	if earlier, err := s.Find(owner, e.ID); err == nil {
		if err := earlier.removeCopy(); err != nil {
			return err
		}
	}
	if !s.CanPersist() {
		return s.receiveIntoMemory(ctx, owner, e, data)
	}
	if err = s.disk.WriteMetadata(e); err == nil {
		err = s.disk.WriteFrom(ctx, e, data)
	}
	if err != nil {
		_ = s.disk.Remove(e)
		return err
	}
	s.adopt(owner, e, nil)
	s.receivedTotal.Add(1)
	return nil
}

// beginReceiving keeps two requests from writing the same matrix's files.
func (s *Store) beginReceiving(id string) (done func(), err error) {
	if _, busy := s.receiving.LoadOrStore(id, true); busy {
		return nil, problem.New(problem.Busy, "the matrix %s is being received already", id)
	}
	return func() { s.receiving.Delete(id) }, nil
}

func (s *Store) receiveIntoMemory(ctx context.Context, owner *tenant.Tenant, e disk.Entry, data io.Reader) error {
	s.mu.Lock()
	err := s.makeRoom(nil, e.PackedBytes())
	s.mu.Unlock()
	if err != nil {
		return err
	}
	memory := s.arena.NewAccount(nil)
	buffers, err := memory.Allocate(ctx, e.PackedBytes())
	if err == nil {
		err = disk.DecodeData(data, buffers[0])
	}
	if err != nil {
		memory.Release()
		return err
	}
	s.adopt(owner, e, func(m *Matrix) {
		m.Data, m.memory = buffers[0], memory
		m.setResident(true)
	})
	s.receivedTotal.Add(1)
	return nil
}

// Copy is what decides between two replicas' copies of a matrix.
type Copy struct {
	HandOvers int    `json:"hand_overs"`
	Persisted bool   `json:"persisted"`
	Name      string `json:"name,omitempty"`
}

// HasReceived reports whether any matrix here was handed over by another replica.
func (s *Store) HasReceived() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.received) > 0
}

// ReceivedTotal counts the calls of Receive that have succeeded.
func (s *Store) ReceivedTotal() int64 { return s.receivedTotal.Load() }

// Received lists the matrices here that another replica handed over, by their ids.
func (s *Store) Received() map[string]Copy {
	s.mu.Lock()
	defer s.mu.Unlock()
	copies := map[string]Copy{}
	for id, m := range s.received {
		if !m.frozen {
			copies[id] = Copy{m.handOvers, m.persisted, m.binding.Name}
		}
	}
	return copies
}

// DropCopies deletes each matrix of which the replica called node has a later copy. Of two equal ones, that on the replica with
// the lower name stays. So both replicas choose the same.
func (s *Store) DropCopies(node string, theirs map[string]Copy) {
	var earlier []*Matrix
	s.mu.Lock()
	for id, other := range theirs {
		m := s.byID[id]
		// This copy may have been persisted or named while the other's replica was down.
		if m == nil || m.frozen || m.persisted && !other.Persisted || m.binding.Name != "" && m.binding.Name != other.Name {
			continue
		}
		if cmp.Or(cmp.Compare(other.HandOvers, m.handOvers), cmp.Compare(s.node, node)) > 0 {
			earlier = append(earlier, m)
		}
	}
	s.mu.Unlock()
	for _, m := range earlier {
		// The disk package has logged any failure.
		_ = m.removeCopy()
	}
}
