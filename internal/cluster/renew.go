package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
)

// Renew renews ids that this replica does not hold, with one request to each peer that may hold any, all at once.
func (f *Cluster) Renew(ctx context.Context, list []string, ttl time.Duration) api.NotRenewed {
	if f.IsAlone() {
		return api.NotRenewed{NotFound: append([]string{}, list...), Unavailable: []string{}}
	}
	all, idsOf := f.all(), map[*Peer][]string{}
	renewed, unavailable := map[string]bool{}, map[string]bool{}
	// vouched has the ids for which one replica speaks, so that the silence of any other does not matter.
	vouched := map[string]string{}
	for _, id := range list {
		origin, given := ids.Parse(id)
		if !given {
			continue
		}
		giver, err := f.giver(id, origin.Node)
		if err != nil && problem.From(err).Code == problem.Unavailable {
			unavailable[id] = true
		} else if giver != nil || origin.Node == f.config.Node {
			vouched[id] = origin.Node
		}
		// The file of a persisted matrix may have been moved to any replica.
		if origin.Persistent {
			for _, p := range all {
				idsOf[p] = append(idsOf[p], id)
			}
		} else if giver != nil {
			idsOf[giver] = append(idsOf[giver], id)
		}
	}

	peers := slices.Collect(maps.Keys(idsOf))
	answers, failures := make([]api.NotRenewed, len(peers)), make([]error, len(peers))
	each(peers, func(i int, p *Peer) {
		// A peer may answer its probes and still be stuck.
		ctx, cancel := context.WithTimeoutCause(ctx, f.config.Timeout*4/3, p.unavailable(errors.New("it is too slow to answer")))
		defer cancel()
		failures[i] = p.exchange(ctx, http.MethodPatch, "/v1/matrices", map[string]any{"ids": idsOf[p], "ttl": ttl.Seconds()}, &answers[i])
	})
	for i, p := range peers {
		lacks := map[string]bool{}
		for _, id := range answers[i].NotFound {
			lacks[id] = true
		}
		for _, id := range idsOf[p] {
			if failures[i] == nil {
				renewed[id] = renewed[id] || !lacks[id]
			} else if name, isVouched := vouched[id]; !isVouched || name == p.Name {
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
