package cluster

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

// Renew gives a new ttl to ids that this replica does not hold. It sends one request to each peer that may hold some of
// them, all in parallel, and returns the ids that no peer renewed.
func (c *Cluster) Renew(ctx context.Context, list []string, ttl time.Duration) api.NotRenewed {
	idsByPeer := map[*Peer][]string{}
	renewed, unavailable := map[string]bool{}, map[string]bool{}
	// issuerOf names the replica that created each id, where that is known. Only its silence makes such an id unavailable.
	issuerOf := map[string]string{}
	allPeers := c.allPeers()
	for _, id := range list {
		origin, valid := ids.Parse(id)
		if c.IsAlone() || !valid {
			continue
		}
		issuer, err := c.issuer(id, origin.Node)
		if err != nil && problem.From(err).Code == problem.Unavailable {
			unavailable[id] = true
		} else if issuer != nil || origin.Node == c.config.Node {
			issuerOf[id] = origin.Node
		}
		// The file of a persisted matrix may have been moved to any replica.
		if origin.Persistent {
			for _, p := range allPeers {
				idsByPeer[p] = append(idsByPeer[p], id)
			}
		} else if issuer != nil {
			idsByPeer[issuer] = append(idsByPeer[issuer], id)
		}
	}

	peers := slices.Collect(maps.Keys(idsByPeer))
	answers, errs := askAll(peers, func(p *Peer) (api.NotRenewed, error) {
		// The timeout is short because a peer may answer its probes and still be stuck, and the caller's other ids are expiring.
		renewal := api.Renewal{IDs: idsByPeer[p], TTL: new(ttl.Seconds())}
		return call[api.NotRenewed](ctx, p, c.config.Timeout*4/3, http.MethodPatch, "/v1/matrices", renewal)
	})
	for i, p := range peers {
		notFound := map[string]bool{}
		for _, id := range answers[i].NotFound {
			notFound[id] = true
		}
		for _, id := range idsByPeer[p] {
			if errs[i] == nil {
				renewed[id] = renewed[id] || !notFound[id]
			} else if issuer, known := issuerOf[id]; !known || issuer == p.Name {
				unavailable[id] = true
			}
		}
	}

	result := api.NotRenewed{NotFound: []string{}, Unavailable: []string{}}
	for _, id := range list {
		switch {
		case renewed[id]:
		case unavailable[id]:
			result.Unavailable = append(result.Unavailable, id)
		default:
			result.NotFound = append(result.NotFound, id)
		}
	}
	return result
}
