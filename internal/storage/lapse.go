package storage

import (
	"sync"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// MinRate is how fast an upload must arrive to be sure of its room. One that falls behind is stalled until it goes on, and lapses only
// if a request needs the room meanwhile, so a pause on a server with room to spare loses nothing.
type MinRate struct {
	// BytesPerSecond may be 0, and then any byte will do. Slack is how far the upload may fall behind.
	BytesPerSecond int64
	Slack          time.Duration
}

// deadline is when an upload will be stalled unless more arrives. It has its own lock, since every read moves it.
type deadline struct {
	MinRate
	mu sync.Mutex
	at time.Time
}

// extend credits bytes that have arrived, and reports whether the deadline had passed.
func (d *deadline) extend(bytes int) (hadPassed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, earned := time.Now(), d.Slack
	if d.BytesPerSecond > 0 {
		earned = time.Duration(min(float64(bytes)/float64(d.BytesPerSecond), d.Slack.Seconds()) * float64(time.Second))
	}
	left := d.at.Sub(now)
	d.at = now.Add(min(max(left, 0)+earned, d.Slack))
	return left <= 0
}

func (d *deadline) get() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.at
}

// reviewPace puts an upload among the stalled ones, or takes it out until its next deadline.
func (m *Matrix) reviewPace() {
	m.change(func() {
		u := m.upload
		switch due := u.deadline.get(); {
		case m.gone.Load() || len(u.missing) == 0:
		case time.Now().Before(due):
			m.dequeue()
			u.review.Reset(time.Until(due))
		default:
			m.enqueue(&m.store.stalled, due)
		}
	})
}

// lapse ends the parts that a stalled upload is receiving, and notes why it is gone. It is called with the lock held.
func (m *Matrix) lapse() {
	const generation = 1 << 12
	for _, w := range m.upload.writers {
		w.Interrupt()
	}
	l := &m.store.lapsed
	if l.newer == nil || len(l.newer) == generation {
		l.newer, l.older = map[lapsedID]bool{}, l.newer
	}
	l.newer[lapsedID{m.owner, m.ID}] = true
}

// lapsedIDs remembers the latest uploads that lapsed, in two generations of a bounded size.
type lapsedIDs struct{ newer, older map[lapsedID]bool }

type lapsedID struct {
	owner *tenant.Tenant
	id    string
}

// missing is the problem of an id that names none of a tenant's matrices. It is called with the lock held.
func (s *Store) missing(owner *tenant.Tenant, id string) error {
	if key := (lapsedID{owner, id}); s.lapsed.newer[key] || s.lapsed.older[key] {
		return problem.New(problem.NotFound,
			"the upload %q has lapsed: it fell --stall-timeout behind --min-upload-rate, and another request needed its room", id).
			WithHint("Reserve it again with POST /v1/uploads, just before sending its parts.")
	}
	return s.unknown(id)
}
