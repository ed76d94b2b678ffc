package cluster

// Every replica has the whole table of names. One that changes a name tells the others before it replies. One that looks a name up
// first asks the others for their changes, in case it was down or cut off when they told it. So a name works while a replica is down.

import (
	"context"
	"net/http"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// NamesPath is the route at which a replica answers a NameExchange with another.
const NamesPath = PeerPrefix + "names"

// NameExchange has a request's own changes, and the Cursor of the last reply. A reply has all changes since that, and the next Cursor.
type NameExchange struct {
	Changes []names.Binding `json:"changes,omitempty"`
	Cursor  string          `json:"cursor"`
}

func (p *Peer) exchangeNames(ctx context.Context, changes []names.Binding) error {
	reply, err := call[NameExchange](ctx, p, callTimeout, http.MethodPost, NamesPath, NameExchange{changes, p.namesCursor()})
	if err != nil {
		return err
	}
	p.cluster.store.MergeNames(reply.Changes)
	p.cluster.heardNames.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cursor = reply.Cursor
	return nil
}

func (p *Peer) namesCursor() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cursor
}

// FetchNames implements storage.Replicas. It asks only once for each request of a caller.
func (c *Cluster) FetchNames(ctx context.Context) error {
	caller := callerOf(ctx)
	if c.IsAlone() || caller.namesFetched.Load() {
		return nil
	}
	err := c.fetchNames(ctx)
	caller.namesFetched.Store(err == nil)
	return err
}

func (c *Cluster) fetchNames(ctx context.Context) error {
	peers := c.allPeers()
	_, errs := askAll(peers, func(p *Peer) (_ any, err error) { return nil, p.exchangeNames(ctx, nil) })
	for _, err := range errs {
		// Such a peer is running, and may be changing names without telling this replica.
		if err != nil && problem.From(err).Code == problem.Forbidden {
			return problem.New(problem.Unavailable, "the replicas cannot agree on names: %v", err).
				WithHint("Retry, since a replica that has just started takes a moment to be found. If it lasts, compare their --peers.")
		}
	}
	// Names that came from disk may have moved while this replica was down.
	if !c.heardNames.Load() && (len(peers) > 0 || !c.knowsMembers.Load()) {
		return problem.New(problem.Unavailable, "%s has reached no other replica since it started, so its names may be out of date",
			c.config.Node).WithHint("Retry, or use the id. If the others are gone for good, take them out of --peers.")
	}
	return context.Cause(ctx)
}

// SendNames implements storage.Replicas. A peer that does not answer fetches the changes later.
func (c *Cluster) SendNames(ctx context.Context, changes []names.Binding) {
	askAll(c.allPeers(), func(p *Peer) (_ any, err error) { return nil, p.exchangeNames(ctx, changes) })
}

// CheckAllHeard implements storage.Replicas.
func (c *Cluster) CheckAllHeard() error {
	for _, p := range c.allPeers() {
		if p.namesCursor() == "" {
			return problem.New(problem.Unavailable, "no matrix is known by that name, but it may be on %s, which cannot be reached", p.Name).
				WithHint("Retry. If that replica is gone for good, take it out of --peers.")
		}
	}
	return nil
}
