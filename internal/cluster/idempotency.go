package cluster

// A job that is sent again with the same Idempotency-Key must reach the replica that has the first copy. So before a
// replica places a job with a key that it has not seen, it asks every peer whether that peer has the key.
//
// That is not enough if two copies arrive at the same moment, when nobody has the key yet. So each key also hashes to one
// replica, its coordinator. Each copy proposes a replica to run on, and the coordinator answers with the first proposal.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"net/http"
	"slices"
	"sync"

	"github.com/linalgd/linalgd/api"
)

// KeyPath is the route at which a replica answers an api.KeyQuery.
const KeyPath = "/v1/peer/keys"

// PlaceKeyed chooses the replica for a job whose idempotency key this one has not seen. It returns one route (a peer, and the
// reason for choosing it), or none if the job should run here. here is this replica's load.
func (c *Cluster) PlaceKeyed(ctx context.Context, key string, job Job, here api.Load) []Route {
	proposed, routes := c.config.Node, c.Place(ctx, job, here)
	// A proposed peer cannot decline the job later. So one that is chosen only for being idle must have a stream free.
	if len(routes) > 0 && (routes[0].Reason != ToIdle || routes[0].takeFreeStream()) {
		proposed, routes = routes[0].Name, routes[:1]
	} else {
		routes = nil
	}

	peers := slices.DeleteFunc(c.allPeers(), func(p *Peer) bool { return !p.isUp() })
	coordinator := c.coordinator(ctx, key, peers)
	chosen := proposed
	if coordinator == nil {
		chosen = c.Claim(ctx, key, proposed)
	}
	answers, errs := askAll(peers, func(p *Peer) (api.KeyAnswer, error) {
		query := api.KeyQuery{Key: []byte(key)}
		if p == coordinator {
			query.Node = proposed
		}
		return call[api.KeyAnswer](ctx, p, callTimeout, http.MethodPost, KeyPath, query)
	})
	for i, p := range peers {
		switch {
		case errs[i] != nil:
			// A peer that cannot be asked has probably lost its jobs, so the job may run again.
		case answers[i].Held:
			return []Route{{p, ToKey}}
		case p == coordinator:
			chosen = answers[i].Node
		}
	}
	if chosen == proposed {
		return routes
	}
	if p := c.peerNamed(chosen); p != nil {
		return []Route{{p, ToKey}}
	}
	return nil
}

// takeFreeStream reports whether the peer had a free stream at the last probe that no job since then has taken.
func (p *Peer) takeFreeStream() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.load.FreeStreams <= 0 {
		return false
	}
	p.load.FreeStreams--
	return true
}

// coordinator returns the one of these peers that a key hashes to, or nil if it hashes to this replica. It uses
// rendezvous hashing, so few keys change their coordinator when a replica comes or goes.
func (c *Cluster) coordinator(ctx context.Context, key string, peers []*Peer) (coordinator *Peer) {
	highest := hashKey(ctx, c.config.Node, key)
	for _, p := range peers {
		if weight := hashKey(ctx, p.Name, key); bytes.Compare(weight[:], highest[:]) > 0 {
			coordinator, highest = p, weight
		}
	}
	return coordinator
}

type keyHash = [sha256.Size]byte

// hashKey includes the caller's tenant, since two tenants may use the same key.
func hashKey(ctx context.Context, node, key string) keyHash {
	return sha256.Sum256([]byte(node + "\x00" + callerOf(ctx).Tenant + "\x00" + key))
}

// claims has the first proposal for each key that this replica coordinates. A claim is needed only until its job has been
// accepted, so when newer is full it replaces older, and the oldest claims are forgotten.
type claims struct {
	mu           sync.Mutex
	newer, older map[keyHash]string
}

// Claim is the coordinator's side of PlaceKeyed. It returns the replica that was first proposed for the caller's key.
// If there is none, or it can no longer run jobs, proposed takes its place.
func (c *Cluster) Claim(ctx context.Context, key, proposed string) string {
	const generationSize = 1 << 14
	hash := hashKey(ctx, "", key)
	c.claims.mu.Lock()
	defer c.claims.mu.Unlock()
	for _, node := range []string{c.claims.newer[hash], c.claims.older[hash]} {
		if p := c.peerNamed(node); p != nil && p.isUp() && p.mayRunJobs() || node == c.config.Node && !c.IsStopping() {
			return node
		}
	}
	if c.claims.newer == nil || len(c.claims.newer) == generationSize {
		c.claims.newer, c.claims.older = map[keyHash]string{}, c.claims.newer
	}
	c.claims.newer[hash] = proposed
	return proposed
}
