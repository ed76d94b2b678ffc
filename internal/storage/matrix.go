package storage

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// Matrix is a stored matrix. Once it is ready it never changes.
type Matrix struct {
	ID string
	array.Packing
	// Data has the elements that the packing keeps, once it has been loaded.
	Data []byte

	store  *Store
	owner  *tenant.Tenant
	serial uint64
	// unreadable is why the file that it was restored from gives no description.
	unreadable error

	// file is held while its file is in use, and guards removed. Setting saved takes the shelf's lock as well.
	file           sync.Mutex
	saved, removed bool
	mapped

	// gone is set, under the shelf's lock, once it has been deleted, has expired or has lapsed.
	gone atomic.Bool

	// The rest is guarded by the shelf's lock.
	memory           *Account
	state            string
	published, freed bool
	users            int
	keep             Retention
	expires          time.Time
	expiry           *time.Timer
	// counted is set while it has room on the shelf: it is in memory, or about to be loaded.
	counted bool
	evictable
	onFree func()
	progress
	upload *upload
	// changed is closed, and replaced, whenever something happens that a reader or a writer may be waiting for.
	changed chan struct{}
}

func (m *Matrix) lock() (unlock func()) {
	m.store.mu.Lock()
	return m.store.mu.Unlock
}

func (m *Matrix) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// Publish lets the matrix be found by its id, and keeps it until it is removed or expires. The caller must hold it.
func (m *Matrix) Publish() {
	defer m.lock()()
	if !m.gone.Load() {
		m.published, m.store.byID[m.ID] = true, m
	}
}

// IsGone reports whether the matrix has been deleted, has expired or has lapsed.
func (m *Matrix) IsGone() bool { return m.gone.Load() }

// OnFree has a function called, with no lock of the shelf's held, once the matrix is gone and nothing uses it. The caller must hold it.
func (m *Matrix) OnFree(call func()) {
	defer m.lock()()
	m.onFree = call
}

// Ready refuses a matrix that is not complete.
func (m *Matrix) Ready() error {
	defer m.lock()()
	if m.state == api.Ready {
		return nil
	}
	return NotReady(m.ID, m.state)
}

// NotReady is the problem of a matrix that is in this state.
func NotReady(id, state string) *problem.Problem {
	p := problem.New(problem.NotReady, "the matrix %s is still %s", id, state)
	if state == api.Uploading {
		return p.WithHint("Its description lists the ranges that are missing.")
	}
	return p.WithHint("Wait for its job to end.")
}

func (m *Matrix) unpublish() {
	m.published = false
	m.gone.Store(true)
	delete(m.store.byID, m.ID)
	m.announce()
}

// release removes a holder. The time to live runs from when the last one leaves.
func (m *Matrix) release() {
	m.change(func() {
		now := time.Now()
		m.store.holds, m.store.released = m.store.holds-1, now
		switch m.users--; {
		case m.users > 0 || !m.published:
		case !m.saved:
			m.startTTL(now)
		case m.memory != nil:
			m.enqueue(&m.store.idle, now)
		default:
			// It was never loaded, so there is nothing to finish.
			m.unload()
		}
	})
}

// change makes a change under the lock, and frees the matrix if it is then out of everyone's reach.
func (m *Matrix) change(change func()) {
	unlock := m.lock()
	change()
	m.store.announce()
	finish := m.freeIfUnreachable()
	unlock()
	finish()
}

// freeIfUnreachable is called with the lock held, and finish without it.
func (m *Matrix) freeIfUnreachable() (finish func()) {
	if m.published || m.users > 0 || m.freed {
		return func() {}
	}
	m.freed, m.store.count = true, m.store.count-1
	m.gone.Store(true)
	m.owner.Add(tenant.Matrices, -1)
	m.owner.Add(tenant.Bytes, -m.PackedBytes())
	m.owner.Add(tenant.Stored, -m.PackedBytes())
	if m.expiry != nil {
		m.expiry.Stop()
	}
	if m.upload != nil {
		m.upload.review.Stop()
	}
	forget, onFree := m.unload(), m.onFree
	m.onFree = nil
	return func() {
		if forget(); onFree != nil {
			onFree()
		}
	}
}

// Describe gives the matrix's description.
func (m *Matrix) Describe() api.Matrix {
	d := api.Matrix{ID: m.ID, Node: m.store.node, DType: m.DType, Shape: m.Shape, Order: "C", Triangle: m.Triangle, Bytes: m.Bytes()}
	d.Devices = m.store.copies.DevicesCaching(m.ID)
	if m.IsFortran() {
		d.Order = "F"
	}
	defer m.lock()()
	expires := m.expires
	if m.users > 0 || m.expiry == nil {
		expires = time.Now().Add(m.keep.TTL)
	}
	if d.State, d.Persisted = m.state, m.saved; !m.saved {
		d.ExpiresAt = new(expires.UTC().Truncate(time.Millisecond))
	}
	if u := m.upload; u != nil {
		d.UploadBytes, d.Missing = new(m.PackedBytes()), [][2]int64{}
		for _, s := range u.missing {
			d.Missing = append(d.Missing, [2]int64{s.offset, s.end() - 1})
		}
	}
	return d
}
