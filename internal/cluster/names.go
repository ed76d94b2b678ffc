package cluster

// Every replica has the whole table of names. One that changes a name tells the others before it replies. One that looks a name up
// first asks the others for their changes, in case it was down or cut off when they told it. So a name works while a replica is down.

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// NamesPath is the route at which a replica answers a NameExchange with another.
const NamesPath = PeerPrefix + "names"

// NameExchange has a request's own changes, and the Cursor of the last reply. A reply has all changes since that, and the next Cursor.
type NameExchange struct {
	Changes []names.Binding `json:"changes,omitempty"`
	Cursor  string          `json:"cursor"`
	// Current is the HasCurrentNames of the replica that replies.
	Current bool `json:"current,omitempty"`
}

func (p *Peer) exchangeNames(ctx context.Context, changes []names.Binding) error {
	ours := NameExchange{Changes: changes, Cursor: p.namesCursor()}
	reply, err := call[NameExchange](ctx, p, callTimeout, http.MethodPost, NamesPath, ours)
	if err != nil {
		return err
	}
	p.cluster.store.MergeNames(reply.Changes)
	if reply.Current {
		p.cluster.hasCurrentNames.Store(true)
	}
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
	if !c.HasCurrentNames() {
		return problem.New(problem.Unavailable, "%s has not reached %s since it started, so its names may be out of date",
			c.config.Node, cmp.Or(strings.Join(unheard(peers), " or "), "the other replicas")).
			WithHint("Retry, or use the id. If a replica is gone for good, take it out of --peers.")
	}
	return context.Cause(ctx)
}

// HasCurrentNames reports whether this replica has caught up with the names that moved while it was down. One peer that has caught
// up is enough for that. Otherwise it must hear from every peer, since any of them may have been the last to stop.
func (c *Cluster) HasCurrentNames() bool {
	if c.hasCurrentNames.Load() {
		return true
	}
	knowsMembers := c.knowsMembers.Load()
	peers := c.allPeers()
	heardAll := knowsMembers && len(unheard(peers)) == 0
	// A pod may be the first that DNS lists, which says nothing about those that follow.
	if heardAll && len(peers) > 0 {
		c.hasCurrentNames.Store(true)
	}
	return heardAll
}

// unheard names the peers that have not sent their names.
func unheard(peers []*Peer) (nodes []string) {
	for _, p := range peers {
		if p.namesCursor() == "" {
			nodes = append(nodes, p.Name)
		}
	}
	return nodes
}

// SendNames implements storage.Replicas. A peer that does not answer fetches the changes later.
func (c *Cluster) SendNames(ctx context.Context, changes []names.Binding) {
	askAll(c.allPeers(), func(p *Peer) (_ any, err error) { return nil, p.exchangeNames(ctx, changes) })
}
