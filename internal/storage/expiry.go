package storage

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// SetTTL sets how long the matrix lasts after each use. The caller must hold it.
func (m *Matrix) SetTTL(ttl time.Duration) error {
	defer m.lock()()
	if m.saved {
		return problem.New(problem.Conflict, "the matrix %s is persisted, so it has no ttl", m.ID).WithHint("Delete it when it is no longer needed.")
	}
	m.keep.TTL = ttl
	return nil
}

// Renew gives a tenant's matrix a new ttl from now, and reports whether there is such a matrix. A persisted one stays as it is.
func (s *Store) Renew(owner *tenant.Tenant, id string, now time.Time, ttl time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.byID[id]
	if m == nil || m.owner != owner {
		return false
	}
	if !m.saved {
		m.keep.TTL = ttl
		m.startTTL(now)
	}
	return true
}

// startTTL is called with the lock held.
func (m *Matrix) startTTL(now time.Time) {
	if m.queue == &m.store.expired {
		m.dequeue()
	}
	if m.expires = now.Add(m.keep.TTL); m.expiry == nil {
		m.expiry = time.AfterFunc(time.Until(m.expires), m.expire)
	} else {
		m.expiry.Reset(time.Until(m.expires))
	}
}

func (m *Matrix) expire() {
	m.change(func() {
		switch {
		case m.users > 0 || m.saved || !m.published || time.Now().Before(m.expires):
		case m.keep.SoftTTL && m.state == api.Ready:
			m.enqueue(&m.store.expired, m.expires)
		default:
			m.unpublish()
		}
	})
	m.store.arena.evictForWaiters()
}
