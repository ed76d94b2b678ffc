package cluster

// This file renews or deletes many ids at once, on whichever replicas hold them.

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
)

// Renew renews ids that this replica does not hold. It returns the ids that no peer renewed.
func (c *Cluster) Renew(ctx context.Context, list []string, lease string, ttl time.Duration) api.SkippedIDs {
	return c.sendToHolders(ctx, http.MethodPatch, list, func(ids []string) any {
		return api.Renewal{IDs: ids, TTL: new(ttl.Seconds()), Lease: lease}
	})
}

// Delete deletes matrices that this replica does not hold, or only ends a lease on them. It returns the ids that no peer had.
func (c *Cluster) Delete(ctx context.Context, list []string, lease string) api.SkippedIDs {
	return c.sendToHolders(ctx, http.MethodDelete, list, func(ids []string) any { return api.Deletion{IDs: ids, Lease: lease} })
}

// sendToHolders sends one request for /v1/matrices to each peer that may hold some of the ids, all in parallel. body makes its JSON.
func (c *Cluster) sendToHolders(ctx context.Context, method string, list []string, body func(ids []string) any) api.SkippedIDs {
	idsByPeer := map[*Peer][]string{}
	found, unavailable := map[string]bool{}, map[string]bool{}
	allPeers := c.allPeers()
	for _, id := range list {
		origin, valid := ids.Parse(id)
		if c.IsAlone() || !valid {
			continue
		}
		issuer, err := c.issuer(id, origin.Node)
		if err != nil && problem.From(err).Code == problem.Unavailable {
			unavailable[id] = true
		}
		if c.mayHaveMoved(origin) {
			unavailable[id] = unavailable[id] || c.unlistedHolder() != ""
			for _, p := range allPeers {
				idsByPeer[p] = append(idsByPeer[p], id)
			}
		} else if issuer != nil {
			idsByPeer[issuer] = append(idsByPeer[issuer], id)
		}
	}

	peers := slices.Collect(maps.Keys(idsByPeer))
	answers, errs := askAll(peers, func(p *Peer) (api.SkippedIDs, error) {
		// The timeout is short because a peer may answer its probes and still be stuck, and the caller's other ids are expiring.
		return call[api.SkippedIDs](ctx, p, c.config.Timeout*4/3, method, "/v1/matrices", body(idsByPeer[p]))
	})
	for i, p := range peers {
		skipped := map[string]bool{}
		for _, id := range answers[i].NotFound {
			skipped[id] = true
		}
		for _, id := range answers[i].Unavailable {
			skipped[id], unavailable[id] = true, true
		}
		for _, id := range idsByPeer[p] {
			if errs[i] == nil {
				found[id] = found[id] || !skipped[id]
			} else if p.mayHold(id) {
				unavailable[id] = true
			}
		}
	}

	result := api.SkippedIDs{NotFound: []string{}, Unavailable: []string{}}
	for _, id := range list {
		switch {
		case found[id]:
		case unavailable[id]:
			result.Unavailable = append(result.Unavailable, id)
		default:
			result.NotFound = append(result.NotFound, id)
		}
	}
	return result
}
