package client

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// maxIDs is the most that the server takes in one request.
const maxIDs = 10_000

// hold is what a handle has on the server. A new matrix starts with only its own ttl, and gets a lease at the first renewal, so a
// handle with a short life costs no request for one.
type hold struct {
	id, lease string
	// endsTTL is set if releasing it also ends the matrix's own ttl.
	endsTTL bool
	// leased is set once the lease has been asked for. leaseRenewer.mu guards it.
	leased bool
}

// leaseRenewer keeps the matrices of a client's handles. Its goroutine runs while there are any.
type leaseRenewer struct {
	client *Client
	// name is the lease of the matrices that this client has stored.
	name string
	wake chan struct{}

	mu sync.Mutex
	// holds has true for those that are to be released in the background.
	holds map[*hold]bool
	// stop ends the goroutine, and is nil if there is none.
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newLeaseRenewer(c *Client) *leaseRenewer {
	return &leaseRenewer{client: c, name: rand.Text(), wake: make(chan struct{}, 1), holds: map[*hold]bool{}}
}

func (l *leaseRenewer) add(h *hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds[h] = false
	if l.stop == nil {
		var ctx context.Context
		ctx, l.stop = context.WithCancel(context.Background())
		l.running.Go(func() { l.run(ctx) })
	}
}

func (l *leaseRenewer) run(ctx context.Context) {
	ticker := time.NewTicker(max(l.client.config.TTL/4, time.Millisecond))
	defer ticker.Stop()
	// A request that fails here has been repeated already, and the next tick tries again.
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_, _ = l.renew(ctx, l.list(false)...)
		case <-l.wake:
		}
		_ = l.release(ctx, l.list(true)...)
		l.mu.Lock()
		if len(l.holds) == 0 && ctx.Err() == nil {
			l.stop()
			l.stop = nil
		}
		l.mu.Unlock()
	}
}

// list gives the holds that are to be released, or else the others.
func (l *leaseRenewer) list(unwanted bool) (holds []*hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for h, isUnwanted := range l.holds {
		if isUnwanted == unwanted {
			holds = append(holds, h)
		}
	}
	return holds
}

// renew takes or renews leases, and returns the ids that no longer exist.
func (l *leaseRenewer) renew(ctx context.Context, holds ...*hold) (missing []string, err error) {
	byLease := map[string][]string{}
	l.mu.Lock()
	holds = slices.DeleteFunc(slices.Clone(holds), func(h *hold) bool { return !l.isWanted(h) })
	for _, h := range holds {
		h.leased, byLease[h.lease] = true, append(byLease[h.lease], h.id)
	}
	l.mu.Unlock()
	for lease, ids := range byLease {
		notFound, failure := l.send(ctx, http.MethodPatch, ids, func(ids []string) any {
			return api.Renewal{IDs: ids, TTL: new(l.client.config.TTL.Seconds()), Lease: lease}
		})
		missing, err = append(missing, notFound...), errors.Join(err, failure)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range holds {
		if !l.isWanted(h) {
			// It was released meanwhile, and the renewal may have taken its lease again.
			l.holds[h] = true
			l.signal()
		}
	}
	return missing, err
}

func (l *leaseRenewer) isWanted(h *hold) bool {
	unwanted, held := l.holds[h]
	return held && !unwanted
}

func (l *leaseRenewer) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// releaseSoon is release without the wait.
func (l *leaseRenewer) releaseSoon(h *hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isWanted(h) {
		l.holds[h] = true
		l.signal()
	}
}

// forget stops renewing holds.
func (l *leaseRenewer) forget(holds ...*hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range holds {
		delete(l.holds, h)
	}
}

// release ends holds, and the server deletes each matrix that nothing else keeps. If that fails, it is tried again in the background.
func (l *leaseRenewer) release(ctx context.Context, holds ...*hold) error {
	byLease := map[string][]string{}
	l.mu.Lock()
	for _, h := range holds {
		if _, held := l.holds[h]; !held {
			continue
		}
		if l.holds[h] = true; h.leased {
			byLease[h.lease] = append(byLease[h.lease], h.id)
		}
		if h.endsTTL {
			byLease[api.CreatorLease] = append(byLease[api.CreatorLease], h.id)
		}
	}
	l.mu.Unlock()
	for lease, ids := range byLease {
		deletion := func(ids []string) any { return api.Deletion{IDs: ids, Lease: lease} }
		if _, err := l.send(ctx, http.MethodDelete, ids, deletion); err != nil {
			return err
		}
	}
	l.forget(holds...)
	return nil
}

// send makes a bulk request, and repeats it for the ids whose replica does not answer.
func (l *leaseRenewer) send(ctx context.Context, method string, ids []string, content func([]string) any) (notFound []string, err error) {
	c := l.client
	err = c.retry(ctx, func() (again bool, err error) {
		var unavailable []string
		for some := range slices.Chunk(ids, maxIDs) {
			var skipped api.SkippedIDs
			r := &request{method: method, path: "/v1/matrices", body: jsonBody(content(some)), read: readJSON(&skipped)}
			if err := c.exchange(ctx, r); err != nil {
				return c.isTransient(err), err
			}
			notFound, unavailable = append(notFound, skipped.NotFound...), append(unavailable, skipped.Unavailable...)
		}
		if ids = unavailable; len(ids) > 0 {
			return true, newError(problem.Unavailable, "the replica that holds %s does not answer", ids[0])
		}
		return false, nil
	})
	return notFound, err
}

// close releases every hold. It does not wait through a restart.
func (l *leaseRenewer) close() error {
	l.mu.Lock()
	if l.stop != nil {
		l.stop()
		l.stop = nil
	}
	l.mu.Unlock()
	l.running.Wait()
	l.mu.Lock()
	holds := slices.Collect(maps.Keys(l.holds))
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	return l.release(ctx, holds...)
}
