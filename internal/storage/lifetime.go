package storage

// This file decides how long a matrix lasts. It is kept while it is persisted, has a name, has a lease, or its own ttl has not passed.

import (
	"maps"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// DefaultTTL is how long a matrix lasts after its last use, unless its owner says otherwise.
const DefaultTTL = time.Hour

const (
	// replacedTTL is how long a matrix whose name has moved stays after its last use, unless its memory is needed. A reader who
	// looked the name up just before can then finish.
	replacedTTL = 10 * time.Second
	// maxSoftOnDisk is how long a saved matrix stays past its soft ttl. It takes no memory, so nothing else might ever evict it.
	maxSoftOnDisk = 24 * time.Hour
	maxLeases     = 10_000
)

// Retention is how long a new matrix is to last.
type Retention struct {
	// TTL is counted from the end of its last use.
	TTL time.Duration
	// SoftTTL keeps a ready matrix past its TTL, until the store needs to evict it.
	SoftTTL bool
	// Persist saves it to disk. From then on it has no TTL.
	Persist bool
	// Name is given to it once it is ready. With KeptByName, that takes the place of its TTL.
	Name       string
	KeptByName bool
}

// lifetime is the part of a Matrix that says what keeps it. Store.mu guards it.
type lifetime struct {
	persisted, keptByName bool
	// ttl is 0 once its owner has let go of it. expires is when it passes, unless the matrix is in use.
	ttl     time.Duration
	softTTL bool
	expires time.Time
	// leases has the end of each, by the name that its holder chose.
	leases map[string]time.Time
	// replacedAt is when its name moved to another matrix, if it has.
	usedAt, replacedAt time.Time
	timer              *time.Timer
}

// keptUntil is when the matrix expires unless it is used or renewed. It is the zero time if the matrix never does.
func (m *Matrix) keptUntil(now time.Time) time.Time {
	if m.persisted || m.keptByName {
		return time.Time{}
	}
	until := m.ttlEnd(now)
	for _, end := range m.leases {
		until = later(until, end)
	}
	return until
}

func (m *Matrix) ttlEnd(now time.Time) time.Time {
	if m.refs > 0 {
		return now.Add(m.ttl)
	}
	return m.expires
}

func (m *Matrix) isKept(now time.Time) bool {
	until := m.keptUntil(now)
	return until.IsZero() || now.Before(until)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (m *Matrix) endTTL(now time.Time) { m.ttl, m.softTTL, m.expires = 0, false, now }

// applyLifetime deletes an unused matrix that nothing keeps, or makes it evictable, or sets the timer that will. Call it within
// Matrix.update, after any change to the lifetime.
func (m *Matrix) applyLifetime(now time.Time) {
	if m.refs > 0 || !m.published || m.frozen {
		return
	}
	s, until := m.store, m.keptUntil(now)
	switch lastRead := later(m.usedAt, m.replacedAt).Add(replacedTTL); {
	case until.IsZero() || now.Before(until):
		if m.saved && m.memory != nil && m.queue != &s.idle {
			m.enqueue(&s.idle, m.usedAt)
		} else if m.queue == &s.expired {
			m.dequeue()
		}
	case m.softTTL && m.state == api.Ready && !m.saved:
		m.enqueue(&s.expired, until)
	case m.softTTL && m.saved && now.Before(until.Add(maxSoftOnDisk)):
		m.enqueue(&s.expired, until)
		until = until.Add(maxSoftOnDisk)
	case !m.replacedAt.IsZero() && now.Before(lastRead):
		m.enqueue(&s.expired, until)
		until = lastRead
	default:
		m.markDeleted()
	}
	if m.published && now.Before(until) {
		m.setTimer(until.Sub(now))
	}
}

func (m *Matrix) setTimer(after time.Duration) {
	if m.timer != nil {
		m.timer.Reset(after)
		return
	}
	m.timer = time.AfterFunc(after, func() {
		m.update(func() { m.applyLifetime(time.Now()) })
		m.store.arena.evictForWaiters()
	})
}

// changeLifetime calls change with Store.mu held, unless the matrix has been deleted or is frozen.
func (m *Matrix) changeLifetime(change func(now time.Time) error) (err error) {
	m.update(func() {
		if err = m.checkChangeable(); err == nil {
			now := time.Now()
			err = change(now)
			m.applyLifetime(now)
		}
	})
	return err
}

// SetTTL makes the matrix expire this long after each use, even if it has a name.
func (m *Matrix) SetTTL(ttl time.Duration) error {
	return m.changeLifetime(func(now time.Time) error {
		if m.persisted {
			return problem.New(problem.Conflict, "the matrix %s is persisted, so it has no ttl", m.ID).
				WithHint("Delete it when it is no longer needed.")
		}
		m.ttl, m.expires, m.keptByName = ttl, now.Add(ttl), false
		return nil
	})
}

// Renew takes or renews the lease of this name. Without a name it gives the matrix itself a new ttl.
func (m *Matrix) Renew(lease string, ttl time.Duration) error {
	return m.changeLifetime(func(now time.Time) error {
		if lease == "" || lease == api.CreatorLease {
			m.ttl, m.expires = ttl, now.Add(ttl)
			return nil
		}
		maps.DeleteFunc(m.leases, func(_ string, end time.Time) bool { return !now.Before(end) })
		if _, held := m.leases[lease]; !held && len(m.leases) >= maxLeases {
			return problem.New(problem.TooLarge, "the matrix %s has %d leases, which is the limit", m.ID, maxLeases)
		} else if m.leases == nil {
			m.leases = map[string]time.Time{}
		}
		m.leases[lease] = now.Add(ttl)
		return nil
	})
}

// EndLease ends a lease, and deletes the matrix if nothing else keeps it.
func (m *Matrix) EndLease(lease string) error {
	defer m.store.arena.evictForWaiters()
	return m.changeLifetime(func(now time.Time) error {
		if delete(m.leases, lease); lease == api.CreatorLease {
			m.endTTL(now)
		}
		return nil
	})
}
