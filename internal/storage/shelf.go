package storage

import (
	"container/list"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
)

const (
	// Prefix starts the id of every stored matrix.
	Prefix = "m_"
	// DefaultTTL is how long a matrix lasts after its last use, unless its owner says otherwise.
	DefaultTTL = time.Hour
)

// Retention is how long a matrix lasts: for TTL after its last use, or with Persist for ever, once it has been saved.
type Retention struct {
	TTL time.Duration
	// SoftTTL keeps a ready matrix past its TTL, until its room is needed.
	SoftTTL bool
	Persist bool
}

// Copies is the devices' copies of stored matrices.
type Copies interface {
	// DevicesCaching names the devices that have a copy.
	DevicesCaching(id string) []string
	// Evict drops every copy of a matrix that nothing uses any more.
	Evict(id string)
}

// Store is the stored matrices.
type Store struct {
	arena  *Arena
	copies Copies
	ids    ids.Source
	node   string
	// most bounds what the shelf's records take of the Go heap.
	most int
	disk *disk.Dir

	mu sync.Mutex
	// byID lacks those that have been removed but are still in use. count has them, and bytes all that are counted.
	byID    map[string]*Matrix
	count   int
	bytes   int64
	serials api.Serials
	// These are the matrices that may be evicted: saved ones that are in memory and not in use, stalled uploads, and those
	// that are past a soft ttl.
	idle, stalled, expired list.List
	lapsed                 lapsedIDs
	// holds counts the uses that are under way, and released is when the last one ended.
	holds    int
	released time.Time
	// roomMade, if anyone is waiting for room, is closed at the next change to any matrix.
	roomMade chan struct{}
}

// NewStore makes an empty shelf for at most this many matrices, on the replica called node, which may be "".
func NewStore(arena *Arena, copies Copies, most int, node string) *Store {
	arena.store = &Store{
		arena: arena, copies: copies, most: most, node: node,
		ids: ids.NewSource(Prefix, "matrix", node), serials: api.NewSerials(node), byID: map[string]*Matrix{},
	}
	return arena.store
}

func (s *Store) nextChange() <-chan struct{} {
	if s.roomMade == nil {
		s.roomMade = make(chan struct{})
	}
	return s.roomMade
}

func (s *Store) announce() {
	if s.roomMade != nil {
		close(s.roomMade)
		s.roomMade = nil
	}
}

// Limit is the most bytes that may be stored. The rest of host memory is headroom for jobs.
func (s *Store) Limit() int64 { return s.arena.Size() / 4 * 3 }

// MaxMatrices is how many may be stored.
func (s *Store) MaxMatrices() int { return s.most }

// Usage is the number of matrices, and the bytes of those in memory.
func (s *Store) Usage() (count int, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count, s.bytes
}

// IdleFor is how long it has been since any matrix was in use.
func (s *Store) IdleFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds > 0 {
		return 0
	}
	return time.Since(s.released)
}

// Adopt makes a matrix of an extent that an account has taken, and leaves the account holding the matrix instead. No
// byte of it is readable until its writer says so. Unless it is published, it goes when the last holder lets go.
func (s *Store) Adopt(ac *Account, packing array.Packing, data []byte, keep Retention) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for again := true; ; {
		victims, err := s.victimsFor(ac.owner, 1, packing.PackedBytes())
		if err != nil {
			return nil, err
		} else if len(victims) == 0 {
			break
		} else if !again {
			return nil, problem.New(problem.Busy, "the room for this matrix is held by an upload that is being ended").WithHint("Retry.")
		}
		again = s.evict(victims)
	}
	ac.owner.Add(tenant.Matrices, 1)
	id := s.ids.New()
	if keep.Persist {
		id = s.ids.NewPersistent()
	}
	memory := ac.split(data)
	m := s.newMatrix(id, ac.owner, packing, keep, time.Now())
	m.Data, m.memory = data, memory
	m.setCounted(true)
	s.use(ac, m)
	return m, nil
}

func (s *Store) newMatrix(id string, owner *tenant.Tenant, packing array.Packing, keep Retention, created time.Time) *Matrix {
	s.count++
	owner.Add(tenant.Bytes, packing.PackedBytes())
	owner.Add(tenant.Stored, packing.PackedBytes())
	return &Matrix{ID: id, Packing: packing, store: s, owner: owner, serial: s.serials.Next(created), state: api.Computing, keep: keep, changed: make(chan struct{})}
}

// Use finds a matrix of the account's owner, which the account then holds. That counts as a use, and it does not expire
// while it is held.
func (s *Store) Use(ac *Account, id string) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, err := s.find(ac.owner, id)
	if err == nil {
		s.use(ac, m)
	}
	return m, err
}

func (s *Store) use(ac *Account, m *Matrix) {
	m.users, s.holds = m.users+1, s.holds+1
	// Only its bytes keep an upload from lapsing.
	if m.queue != &s.stalled {
		m.dequeue()
	}
	ac.hold(m)
}

// Find finds a matrix, to describe it or to remove it. Its elements may be read only through Hold and Load.
func (s *Store) Find(owner *tenant.Tenant, id string) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(owner, id)
}

func (s *Store) find(owner *tenant.Tenant, id string) (*Matrix, error) {
	if m := s.byID[id]; m != nil && m.owner == owner {
		return m, nil
	}
	return nil, s.missing(owner, id)
}

func (s *Store) unknown(id string) error {
	if s.ids.IsPersistent(id) && !s.Persists() {
		return s.ids.Unknown(id, "Its id is that of a persisted matrix, but this server was started without --data-dir.")
	}
	return s.ids.Unknown(id, "It may have been deleted, or its job may have failed. Once unused for its ttl it expires, or with "+
		"soft_ttl makes room for others. GET /v1/matrices lists those that there are.")
}

// List describes a tenant's matrices, but not the outputs of jobs that have yet to end.
func (s *Store) List(owner *tenant.Tenant, at api.Cursor) api.Page[api.Matrix] {
	s.mu.Lock()
	listed := make([]*Matrix, 0, len(s.byID))
	for _, m := range s.byID {
		if m.owner == owner && m.state != api.Computing && m.unreadable == nil {
			listed = append(listed, m)
		}
	}
	s.mu.Unlock()
	return api.NewPage(listed, at, func(m *Matrix) uint64 { return m.serial }, (*Matrix).Describe)
}
