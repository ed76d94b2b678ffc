package store

import (
	"sync"
	"time"

	"github.com/linalgd/linalgd/internal/ids"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
)

const (
	// Prefix starts the id of every stored matrix.
	Prefix = "m_"
	// DefaultTTL is how long a matrix lasts after its last use, unless its owner says otherwise.
	DefaultTTL = time.Hour
	// MostMatrices bounds what the shelf's records take of the Go heap.
	MostMatrices = 100_000
)

// Copies is the devices' copies of stored matrices.
type Copies interface {
	// Holders names the devices that have a copy.
	Holders(id string) []string
	// Forget drops every copy of a matrix that nothing uses any more.
	Forget(id string)
}

// Shelf is the stored matrices.
type Shelf struct {
	arena  *Arena
	copies Copies
	ids    ids.Source

	mu sync.Mutex
	// byID lacks those that have been removed but are still in use. count and bytes have them.
	byID   map[string]*Matrix
	count  int
	bytes  int64
	serial uint64
}

// NewShelf makes an empty shelf.
func NewShelf(arena *Arena, copies Copies) *Shelf {
	return &Shelf{arena: arena, copies: copies, ids: ids.NewSource(Prefix, "matrix"), byID: map[string]*Matrix{}}
}

// Limit is the most bytes that may be stored. The rest of host memory is headroom for jobs.
func (s *Shelf) Limit() int64 { return s.arena.Size() / 4 * 3 }

// Usage is the number of matrices and their bytes.
func (s *Shelf) Usage() (count int, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count, s.bytes
}

// Admit refuses to store arrays for which there is no room.
func (s *Shelf) Admit(arrays ...matrix.Packing) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.admit(arrays...)
}

func (s *Shelf) admit(arrays ...matrix.Packing) error {
	var bytes int64
	for _, a := range arrays {
		if len(a.Shape) > 3 {
			return problem.New(problem.ShapeMismatch, "the array (%s) has %d axes, but a stored one has 3 at most", a.Spec, len(a.Shape)).
				WithHint("Reshape it so that one axis counts the matrices.")
		}
		bytes = min(bytes+a.PackedBytes(), matrix.MaxBytes)
	}
	const hint = "Delete matrices that are no longer needed, or raise --host-memory."
	switch {
	case bytes > s.Limit():
		return problem.New(problem.TooLarge, "%s cannot be stored: the limit is %s, three quarters of --host-memory",
			matrix.FormatBytes(bytes), matrix.FormatBytes(s.Limit())).WithHint("Use single precision, or raise --host-memory.")
	case s.bytes+bytes > s.Limit():
		return problem.New(problem.Busy, "there is no room to store %s: stored matrices take %s of their %s, three quarters of --host-memory",
			matrix.FormatBytes(bytes), matrix.FormatBytes(s.bytes), matrix.FormatBytes(s.Limit())).WithHint(hint)
	case s.count+len(arrays) > MostMatrices:
		return problem.New(problem.Busy, "%d matrices are stored, and the limit is %d", s.count, MostMatrices).WithHint(hint)
	}
	return nil
}

// Adopt makes a matrix of an extent that an account has taken, and leaves the account holding the matrix instead. No
// byte of it is readable until its writer says so. Unless it is published, it goes when the last holder lets go.
func (s *Shelf) Adopt(ac *Account, packing matrix.Packing, data []byte, ttl time.Duration) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(packing); err != nil {
		return nil, err
	}
	s.serial++
	s.count, s.bytes = s.count+1, s.bytes+packing.PackedBytes()
	m := &Matrix{
		ID: s.ids.New(), Packing: packing, Data: data, shelf: s, memory: ac.split(data), serial: s.serial,
		state: record.Computing, ttl: ttl, users: 1, changed: make(chan struct{}),
	}
	ac.hold(m)
	return m, nil
}

// Use finds a matrix, which the account then holds. That counts as a use, and it does not expire while it is held.
func (s *Shelf) Use(ac *Account, id string) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, err := s.find(id)
	if err == nil {
		m.users++
		ac.hold(m)
	}
	return m, err
}

// Find finds a matrix, to describe it or to remove it. Its elements may be read only through Use.
func (s *Shelf) Find(id string) (*Matrix, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(id)
}

func (s *Shelf) find(id string) (*Matrix, error) {
	if m := s.byID[id]; m != nil {
		return m, nil
	}
	return nil, s.unknown(id)
}

func (s *Shelf) unknown(id string) error {
	return s.ids.Unknown(id, "It may have been deleted, or gone unused for its ttl, or its job may have failed. GET /v1/matrices lists those that there are.")
}

// List describes stored matrices, but not the outputs of jobs that have yet to end.
func (s *Shelf) List(at record.Cursor) record.Page[record.Matrix] {
	s.mu.Lock()
	listed := make([]*Matrix, 0, len(s.byID))
	for _, m := range s.byID {
		if m.state != record.Computing {
			listed = append(listed, m)
		}
	}
	s.mu.Unlock()
	return record.NewPage(listed, at, func(m *Matrix) uint64 { return m.serial }, (*Matrix).Describe)
}
