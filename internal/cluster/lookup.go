package cluster

// This file finds the replica that holds an id. An id ends in the name of the replica that issued it, so that is usually
// enough. The exception is a persisted matrix, whose file may have been moved to another replica.

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
)

// RemoteMatrix is a matrix that a peer holds.
type RemoteMatrix struct {
	api.Matrix
	peer *Peer
}

// Owner returns the peer to ask about an id that this replica does not hold. If both results are nil there is no such
// peer, and this replica should answer that the id is unknown.
func (c *Cluster) Owner(ctx context.Context, id string) (*Peer, error) {
	m, err := c.locate(ctx, id)
	return m.peer, err
}

// Find asks the peers about matrices that this replica does not hold. It returns the ones that were found, and an error
// for each id whose peer refused or could not be reached. An id in neither map belongs to no peer.
func (c *Cluster) Find(ctx context.Context, matrixIDs []string) (found map[string]RemoteMatrix, failed map[string]error) {
	found, failed = map[string]RemoteMatrix{}, map[string]error{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(maxParallelRequests)
	for _, id := range matrixIDs {
		group.Go(func() error {
			m, err := c.locate(ctx, id)
			if m.peer != nil && m.ID == "" {
				m, err = m.peer.describe(ctx, id)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failed[id] = err
			} else if m.peer != nil {
				found[id] = m
			}
			return nil
		})
	}
	_ = group.Wait()
	return found, failed
}

// locate finds the peer that holds an id. The result has the matrix's description only if a search happened to fetch it.
func (c *Cluster) locate(ctx context.Context, id string) (RemoteMatrix, error) {
	origin, valid := ids.Parse(id)
	switch {
	case c.IsAlone() || !valid:
		return RemoteMatrix{}, nil
	case origin.Persistent:
		return c.searchPersisted(ctx, id, origin.Node)
	}
	issuer, err := c.issuer(id, origin.Node)
	return RemoteMatrix{peer: issuer}, err
}

// issuer returns the peer whose name, node, an id ends in. It is nil if the id has no name, or has this replica's.
func (c *Cluster) issuer(id, node string) (*Peer, error) {
	if p := c.peerNamed(node); p != nil || node == "" || node == c.config.Node {
		return p, nil
	}
	if c.config.Service == nil {
		return nil, problem.New(problem.NotFound, "%q is from the replica %s, which is not among the --peers of %s", id, node,
			c.config.Node)
	}
	select {
	case c.refresh <- struct{}{}:
	default:
	}
	return nil, problem.New(problem.Unavailable, "%q is from the replica %s, which %s does not list now",
		id, node, c.config.Service.Hostname()).
		WithHint("Retry, since it may be restarting. If it was scaled away, its persisted matrices come back when it does.")
}

// searchPersisted asks the replica that issued the id, which is called node, and then all the others.
func (c *Cluster) searchPersisted(ctx context.Context, id, node string) (RemoteMatrix, error) {
	// A replica whose file is damaged does hold the matrix, and should be the one to say so.
	holdsIt := func(err error) bool { return err == nil || problem.From(err).Code == problem.Damaged }
	issuer, issuerErr := c.issuer(id, node)
	if issuer != nil {
		var m RemoteMatrix
		if m, issuerErr = issuer.describe(ctx, id); holdsIt(issuerErr) {
			return m, nil
		}
	}
	others := slices.DeleteFunc(c.allPeers(), func(p *Peer) bool { return p == issuer })
	answers, errs := askAll(others, func(p *Peer) (RemoteMatrix, error) { return p.describe(ctx, id) })
	if i := slices.IndexFunc(errs, holdsIt); i >= 0 {
		return answers[i], nil
	}
	// The issuer's answer is final. If there is no issuer, the matrix may be on any replica that could not be reached.
	for _, err := range errs {
		if issuer == nil && node != c.config.Node && problem.From(err).Code == problem.Unavailable {
			return RemoteMatrix{}, err
		}
	}
	return RemoteMatrix{}, issuerErr
}

func (p *Peer) describe(ctx context.Context, id string) (RemoteMatrix, error) {
	description, err := get[api.Matrix](ctx, p, "/v1/matrices/"+id)
	return RemoteMatrix{description, p}, err
}
