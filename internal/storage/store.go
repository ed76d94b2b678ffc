package storage

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/platform/paging"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// DeviceCache is the copies of stored matrices that devices keep. The pool implements it.
type DeviceCache interface {
	// DevicesCaching names the devices that have a copy.
	DevicesCaching(id string) []string
	// Evict drops every copy of a matrix that has been freed or unloaded.
	Evict(id string)
	// IsUnwritten reports whether a matrix is a result that has yet to be copied to host memory, and Write waits until it has been.
	IsUnwritten(id string) bool
	Write(ctx context.Context, id string) error
	// ReleaseHostMemory starts to write every such result, and waits until that has released each Hold, or ctx ends.
	ReleaseHostMemory(ctx context.Context)
}

// Store is the stored matrices of all tenants. It creates them, finds them by id and counts the references to them.
type Store struct {
	arena       *Arena
	deviceCache DeviceCache
	replicas    Replicas
	ids         ids.Source
	started     time.Time
	node        string
	maxMatrices int
	// disk is nil without --data-dir.
	disk    *disk.Dir
	nameLog nameLog
	// receiving has the ids of the matrices that other replicas are handing over now.
	receiving sync.Map
	// receivedTotal counts those that have arrived.
	receivedTotal atomic.Int64

	// mu guards the fields below, and most of each Matrix.
	mu sync.Mutex
	// byID has the published matrices, those that can be found by id. count also includes the others that still have references.
	byID  map[string]*Matrix
	count int
	// received has those of byID that another replica handed over.
	received map[string]*Matrix
	names    *names.Table
	// frozen is set once the matrices are being written out. No more can then become ready.
	frozen bool
	// residentBytes is the size of the matrices that are in host memory, or about to be loaded.
	residentBytes int64
	serials       paging.Serials
	// These queues have the evictable matrices: saved ones that are loaded but unused, stalled uploads, and those past a soft ttl.
	idle, stalled, expired list.List
	removed                removals
	// totalRefs counts the references to all matrices, and lastRelease is when one was last released.
	totalRefs   int
	lastRelease time.Time
	// changed wakes those who wait for a matrix to be freed or to become evictable.
	changed signal
}

// signal is a condition variable whose wait a context can end. Store.mu guards it.
type signal struct{ ch chan struct{} }

// wait releases Store.mu until the signal's next broadcast. It returns false if ctx ends first.
func (s *Store) wait(ctx context.Context, changed *signal) bool {
	if changed.ch == nil {
		changed.ch = make(chan struct{})
	}
	broadcast := changed.ch
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-broadcast:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *signal) broadcast() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// NewStore makes an empty store in an arena. origin is what its ids say of this server.
func NewStore(arena *Arena, deviceCache DeviceCache, replicas Replicas, maxMatrices int, origin ids.Origin) *Store {
	arena.store = &Store{
		arena: arena, deviceCache: deviceCache, replicas: replicas, maxMatrices: maxMatrices, node: origin.Node, started: time.Now(),
		ids: ids.NewSource(ids.MatrixPrefix, "matrix", origin), serials: paging.NewSerials(origin.Node),
		byID: map[string]*Matrix{}, received: map[string]*Matrix{}, names: names.NewTable(),
	}
	return arena.store
}

// Usage returns the number of matrices, and the bytes of those that are in host memory.
func (s *Store) Usage() (count int, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count, s.residentBytes
}

// IdleFor is how long it has been since any matrix was in use.
func (s *Store) IdleFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.totalRefs > 0 {
		return 0
	}
	return time.Since(s.lastRelease)
}

// NewMatrix turns one of an account's buffers into a matrix, and gives the account a reference to it in exchange. The matrix is
// not ready until Finish. Unless it is published, it is freed with its last reference.
func (s *Store) NewMatrix(ac *Account, packing array.Packing, buffer []byte, retention Retention) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.makeRoom(ac.owner, packing.PackedBytes()); err != nil {
		return nil, err
	}
	id := s.ids.New()
	if retention.Persist {
		id = s.ids.NewPersistent()
	}
	memory := ac.detach(buffer)
	m := s.newMatrix(id, ac.owner, packing, retention, time.Now())
	m.Data, m.memory = buffer, memory
	m.setResident(true)
	s.addReference(ac, m)
	return m, nil
}

func (s *Store) newMatrix(id string, owner *tenant.Tenant, packing array.Packing, retention Retention, created time.Time) *Matrix {
	s.count++
	owner.Add(tenant.Matrices, 1)
	owner.Add(tenant.Bytes, packing.PackedBytes())
	owner.Add(tenant.Stored, packing.PackedBytes())
	return &Matrix{
		ID: id, Packing: packing, store: s, owner: owner, created: created, serial: s.serials.Next(created), state: api.Computing,
		retention: retention, lifetime: lifetime{ttl: retention.TTL, softTTL: retention.SoftTTL, usedAt: created},
	}
}

// Acquire finds a matrix of the account's owner, and gives the account a reference to it. It cannot expire until that is released.
func (s *Store) Acquire(ac *Account, id string) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, err := s.find(ac.owner, id)
	if err == nil {
		s.addReference(ac, m)
	}
	return m, err
}

// addReference is called with Store.mu held.
func (s *Store) addReference(ac *Account, m *Matrix) {
	m.refs++
	s.totalRefs++
	// A stalled upload stays evictable until bytes arrive, even while a request for it is open.
	if m.queue != &s.stalled {
		m.dequeue()
	}
	s.arena.mu.Lock()
	defer s.arena.mu.Unlock()
	ac.matrices = append(ac.matrices, m)
}

// Find finds a matrix without taking a reference. That is enough to describe or remove it, but not to read its Data.
func (s *Store) Find(owner *tenant.Tenant, id string) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(owner, id)
}

func (s *Store) find(owner *tenant.Tenant, id string) (*Matrix, error) {
	if m := s.byID[id]; m != nil && m.owner == owner {
		return m, nil
	}
	return nil, s.missingError(owner, id)
}
