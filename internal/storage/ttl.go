package storage

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// DefaultTTL is how long a matrix lasts after its last use, unless its owner says otherwise.
const DefaultTTL = time.Hour

// Retention is how long a matrix lasts.
type Retention struct {
	// TTL is counted from the end of its last use.
	TTL time.Duration
	// SoftTTL keeps a ready matrix past its TTL, until the store needs to evict it.
	SoftTTL bool
	// Persist saves it to disk. From then on it has no TTL.
	Persist bool
}

// SetTTL sets how long the matrix lasts after each use. The caller must hold a reference.
func (m *Matrix) SetTTL(ttl time.Duration) error {
	defer m.lock()()
	if m.saved {
		return problem.New(problem.Conflict, "the matrix %s is persisted, so it has no ttl", m.ID).
			WithHint("Delete it when it is no longer needed.")
	}
	m.retention.TTL = ttl
	return nil
}

// Renew gives a tenant's matrix a new ttl from now, unless it is persisted. It reports whether the matrix exists.
func (s *Store) Renew(owner *tenant.Tenant, id string, now time.Time, ttl time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.byID[id]
	if m == nil || m.owner != owner {
		return false
	}
	if !m.saved {
		m.retention.TTL = ttl
		m.startTTL(now)
	}
	return true
}

// startTTL restarts the countdown to expiry, and takes the matrix off the eviction queue of expired ones. Store.mu must be held.
func (m *Matrix) startTTL(now time.Time) {
	if m.queue == &m.store.expired {
		m.dequeue()
	}
	m.expires = now.Add(m.retention.TTL)
	if m.ttlTimer == nil {
		m.ttlTimer = time.AfterFunc(time.Until(m.expires), m.expire)
	} else {
		m.ttlTimer.Reset(time.Until(m.expires))
	}
}

func (m *Matrix) expire() {
	m.update(func() {
		switch {
		case m.refs > 0 || m.saved || !m.published || time.Now().Before(m.expires):
			// The timer is out of date.
		case m.retention.SoftTTL && m.state == api.Ready:
			m.enqueue(&m.store.expired, m.expires)
		default:
			m.markDeleted()
		}
	})
	m.store.arena.evictForWaiters()
}
