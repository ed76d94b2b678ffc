package store

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
)

// Matrix is a stored matrix. Once it is ready it never changes.
type Matrix struct {
	ID string
	matrix.Packing
	// Data has the elements that the packing keeps.
	Data []byte

	shelf  *Shelf
	memory *Account
	serial uint64

	// The rest is guarded by the shelf's lock.
	state     string
	published bool
	users     int
	ttl       time.Duration
	expires   time.Time
	expiry    *time.Timer
	// landed is how many bytes, from the first, a job has written.
	landed int64
	upload *upload
	// changed is closed, and replaced, whenever something happens that a reader or a writer may be waiting for.
	changed chan struct{}
}

func (m *Matrix) lock() (unlock func()) {
	m.shelf.mu.Lock()
	return m.shelf.mu.Unlock
}

func (m *Matrix) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// Publish lets the matrix be found by its id, and keeps it until it is removed or expires. The caller must hold it.
func (m *Matrix) Publish() {
	defer m.lock()()
	m.published, m.shelf.byID[m.ID] = true, m
}

// Land says that a job has written this many bytes, from the first.
func (m *Matrix) Land(bytes int64) {
	defer m.lock()()
	m.landed = bytes
	m.announce()
}

// Finish says that every byte has been written.
func (m *Matrix) Finish() {
	defer m.lock()()
	m.finish()
}

func (m *Matrix) finish() {
	m.state, m.landed = record.Ready, m.PackedBytes()
	m.announce()
}

// Await waits until the bytes of Data before end may be read, or ctx ends. An end past the last byte asks for a ready matrix.
func (m *Matrix) Await(ctx context.Context, end int64) error {
	for {
		unlock := m.lock()
		state, published, landed, changed := m.state, m.published, m.landed, m.changed
		unlock()
		switch {
		case state == record.Ready || end < m.PackedBytes() && end <= landed:
			return nil
		case !published:
			return m.shelf.unknown(m.ID)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return m.notReady(state)
		}
	}
}

// Ready refuses a matrix that is not complete.
func (m *Matrix) Ready() error {
	defer m.lock()()
	if m.state == record.Ready {
		return nil
	}
	return m.notReady(m.state)
}

func (m *Matrix) notReady(state string) error {
	p := problem.New(problem.NotReady, "the matrix %s is still %s", m.ID, state)
	if state == record.Uploading {
		return p.WithHint("Its description lists the ranges that are missing.")
	}
	return p.WithHint("Wait for its job to end.")
}

// SetTTL sets how long the matrix lasts after each use. The caller must hold it.
func (m *Matrix) SetTTL(ttl time.Duration) {
	defer m.lock()()
	m.ttl = ttl
}

// Remove takes the matrix off the shelf. Its memory stays until its last holder lets go.
func (m *Matrix) Remove() { m.change(m.unpublish) }

func (m *Matrix) unpublish() {
	m.published = false
	delete(m.shelf.byID, m.ID)
	m.announce()
}

// release removes a holder. The time to live runs from when the last one leaves.
func (m *Matrix) release() {
	m.change(func() {
		if m.users--; m.users > 0 || !m.published {
			return
		}
		if m.expires = time.Now().Add(m.ttl); m.expiry != nil {
			m.expiry.Reset(m.ttl)
			return
		}
		m.expiry = time.AfterFunc(m.ttl, func() {
			m.change(func() {
				if m.users == 0 && !time.Now().Before(m.expires) {
					m.unpublish()
				}
			})
		})
	})
}

// change makes a change under the lock, and frees the matrix if it is then out of everyone's reach.
func (m *Matrix) change(change func()) {
	unlock := m.lock()
	change()
	memory := m.memory
	if m.published || m.users > 0 || memory == nil {
		unlock()
		return
	}
	m.memory = nil
	m.shelf.count, m.shelf.bytes = m.shelf.count-1, m.shelf.bytes-m.PackedBytes()
	if m.expiry != nil {
		m.expiry.Stop()
	}
	unlock()
	m.shelf.copies.Forget(m.ID)
	memory.Release()
}

// Describe gives the matrix's description.
func (m *Matrix) Describe() record.Matrix {
	d := record.Matrix{ID: m.ID, DType: m.DType, Shape: m.Shape, Order: "C", Triangle: m.Triangle, Bytes: m.Bytes()}
	d.Devices = m.shelf.copies.Holders(m.ID)
	if m.Fortran {
		d.Order = "F"
	}
	defer m.lock()()
	if d.State, d.ExpiresAt = m.state, m.expires; m.users > 0 || m.expiry == nil {
		d.ExpiresAt = time.Now().Add(m.ttl)
	}
	d.ExpiresAt = d.ExpiresAt.UTC().Truncate(time.Millisecond)
	if u := m.upload; u != nil {
		d.UploadBytes, d.Missing = new(m.PackedBytes()), [][2]int64{}
		for _, s := range u.missing {
			d.Missing = append(d.Missing, [2]int64{s.offset, s.end() - 1})
		}
	}
	return d
}
