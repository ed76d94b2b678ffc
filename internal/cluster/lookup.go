package cluster

// This file finds the replica that holds an id. An id ends in the name of the replica that issued it, so that is usually
// enough. But that replica may have handed it over, and the file of a persisted matrix may have been moved to any other.

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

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
	case c.mayHaveMoved(origin):
		return c.search(ctx, id, origin.Node)
	}
	issuer, err := c.issuer(id, origin.Node)
	return RemoteMatrix{peer: issuer}, err
}

// mayHaveMoved reports whether an id may be on a peer other than the replica that issued it.
func (c *Cluster) mayHaveMoved(origin ids.Origin) bool {
	boot, stopping := c.origin.Boot, c.IsStopping()
	if origin.Node != c.config.Node {
		var load api.Load
		if issuer := c.peerNamed(origin.Node); issuer != nil {
			load = issuer.lastLoad()
		}
		// A replica can stop and leave between two probes.
		boot, stopping = load.Boot, load.State == api.Stopping || c.hasLeft(origin.Node)
	}
	return origin.Persistent || stopping || boot != origin.Boot
}

// mayHold reports whether a peer that cannot be asked may hold an id.
func (p *Peer) mayHold(id string) bool {
	c := p.cluster
	origin, _ := ids.Parse(id)
	fromUnknownReplica := origin.Node != c.config.Node && c.peerNamed(origin.Node) == nil
	return origin.Node == p.Name || p.hasReceived.Load() || !p.hasAnswered.Load() ||
		c.hasLeft(origin.Node) || origin.Persistent && fromUnknownReplica
}

// unlistedHolder names a replica that holds other replicas' ids, and has lately left the service's records. It is "" if none has.
func (c *Cluster) unlistedHolder() string {
	const restartTime = 10 * time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, since := range c.unlisted {
		if time.Since(since) < restartTime {
			return name
		}
	}
	return ""
}

// issuer returns the peer whose name, node, an id ends in. It is nil if the id has no name, this replica's, or that of one that has left.
func (c *Cluster) issuer(id, node string) (*Peer, error) {
	if node == "" || node == c.config.Node || c.hasLeft(node) {
		return nil, nil
	}
	if p := c.peerNamed(node); p != nil {
		return p, nil
	}
	if c.config.Service == nil {
		return nil, problem.New(problem.NotFound, "%q is from the replica %s, which is not among the --peers of %s", id, node,
			c.config.Node)
	}
	return nil, c.unlistedError(id, node)
}

func (c *Cluster) unlistedError(id, node string) error {
	c.refreshSoon()
	return problem.New(problem.Unavailable, "%q may be on the replica %s, which %s does not list now", id, node, c.config.Service.Hostname()).
		WithHint("Retry, since it may be restarting. If it was scaled away, the id has been deleted, or is still on that replica's volume.")
}

// search asks the replica that issued the id, which is called node, and then all the others.
func (c *Cluster) search(ctx context.Context, id, node string) (RemoteMatrix, error) {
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
	for i, err := range errs {
		if p := problem.From(err); p.Code == problem.Draining || p.Code == problem.Unavailable && others[i].mayHold(id) {
			return RemoteMatrix{}, err
		}
	}
	if holder := c.unlistedHolder(); holder != "" {
		return RemoteMatrix{}, c.unlistedError(id, holder)
	}
	// The issuer answers for what it has lost, since a deletion must still remove the name.
	if issuerErr != nil && problem.From(issuerErr).Code == problem.Gone {
		return RemoteMatrix{peer: issuer}, nil
	}
	return RemoteMatrix{}, issuerErr
}

// describe fails unless the peer holds a matrix or a job. For a job the description is empty.
func (p *Peer) describe(ctx context.Context, id string) (RemoteMatrix, error) {
	if strings.HasPrefix(id, ids.MatrixPrefix) {
		description, err := get[api.Matrix](ctx, p, "/v1/matrices/"+id)
		return RemoteMatrix{description, p}, err
	}
	// A GET would collect the job's values, so it is sent only for the error.
	response, err := p.Do(p.NewRequest(ctx, http.MethodHead, "/v1/jobs/"+id, nil))
	if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
		_, err = get[struct{}](ctx, p, "/v1/jobs/"+id)
	}
	return RemoteMatrix{peer: p}, err
}
