package cluster

// This file chooses the replica that runs a job. In order of preference that is the replica that holds most of the job's
// bytes, the one that received it, or a peer with a free stream.

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
)

// The reasons for forwarding a request to a peer. They are the values of a metric's label.
const (
	// ToOwner means that the peer holds the id that the request is about.
	ToOwner = "id"
	// ToOperands means that the peer holds most of the job's bytes.
	ToOperands = "operands"
	// ToKey means that the job's idempotency key was first used on the peer.
	ToKey = "idempotency_key"
	// ToIdle means that this replica has no free stream, and the peer may have one.
	ToIdle = "full"
	// FromUnready means that this replica is stopping, or has no healthy device.
	FromUnready = "not_ready"
)

// Route is a peer to forward a request to, and the reason.
type Route struct {
	*Peer
	Reason string
}

// CountForwarded records that the peer has answered a forwarded request.
func (r Route) CountForwarded() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forwarded[r.Reason]++
}

// MarkFull records that the peer has declined a request, so that it is not offered another at once.
func (p *Peer) MarkFull() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.load.FreeStreams, p.fullAt = 0, time.Now()
}

// Job is what is known about a job from its query and the start of its body.
type Job struct {
	// RemoteIDs are the stored operands that this replica does not hold.
	RemoteIDs []string
	// HasLocal is set if this replica holds any of the stored operands, and LocalBytes is their size.
	HasLocal   bool
	LocalBytes int64
	// BodyBytes is a lower bound on the size of the body.
	BodyBytes int64
	// NamesDevice is set if the job asks for a device, such as gpu1, that the peers' loads say nothing about.
	NamesDevice bool
}

// Place lists the peers to offer a job to, the best first. If none accepts it, it runs here. here is this replica's load.
func (c *Cluster) Place(ctx context.Context, job Job, here api.Load) []Route {
	if p := c.peerWithMostBytes(ctx, job, here); p != nil {
		return []Route{{p, ToOperands}}
	}
	switch {
	case here.State != api.Ready:
		return c.Fallbacks(here)
	case here.FreeStreams == 0 && !job.NamesDevice && !job.HasLocal && len(job.RemoteIDs) == 0:
		return c.leastLoaded(here, ToIdle)
	}
	return nil
}

// Fallbacks lists the peers that can take work which this replica is not ready for.
func (c *Cluster) Fallbacks(here api.Load) []Route { return c.leastLoaded(here, FromUnready) }

// peerWithMostBytes returns the peer that holds more of the job's bytes than any other replica that can run it, or nil.
// The request's body counts as this replica's.
func (c *Cluster) peerWithMostBytes(ctx context.Context, job Job, here api.Load) (best *Peer) {
	if p := c.soleHolder(job); p != nil {
		return p
	}
	// An operand that cannot be found is reported by whichever replica runs the job.
	found, _ := c.Find(ctx, job.RemoteIDs)
	bytes := map[*Peer]int64{}
	for _, m := range found {
		bytes[m.peer] += m.Packing().PackedBytes()
	}
	bestBytes := int64(-1)
	if here.State == api.Ready {
		bestBytes = job.BodyBytes + job.LocalBytes
	}
	// Ties go to the first name, so that every replica chooses the same.
	for p, held := range bytes {
		if (held > bestBytes || held == bestBytes && best != nil && p.Name < best.Name) && p.mayRunJobs() {
			best, bestBytes = p, held
		}
	}
	return best
}

// soleHolder is a shortcut for the common case, in which the body is small and one peer issued all the stored operands.
// Forwarding the job then costs no more than asking for their sizes would. It returns nil in any other case.
func (c *Cluster) soleHolder(job Job) (holder *Peer) {
	const smallBody = 16 << 10
	if job.HasLocal || job.BodyBytes > smallBody {
		return nil
	}
	for _, id := range job.RemoteIDs {
		origin, _ := ids.Parse(id)
		p := c.peerNamed(origin.Node)
		if p == nil || c.mayHaveMoved(origin) || holder != nil && p != holder || !p.mayRunJobs() {
			return nil
		}
		holder = p
	}
	return holder
}

// leastLoaded lists up to three ready peers with the same kind of device as here, those with more free streams first.
// Their loads are from the last probe, so each peer checks again when it gets the request.
func (c *Cluster) leastLoaded(here api.Load, reason string) (routes []Route) {
	// A peer that was last seen full longer ago than retryFullAfter is worth asking again.
	const maxRoutes, retryFullAfter = 3, 100 * time.Millisecond
	free := map[*Peer]int{}
	for _, p := range c.allPeers() {
		p.mu.Lock()
		load, fullAt := p.load, p.fullAt
		p.mu.Unlock()
		isFull := load.FreeStreams == 0 && time.Since(fullAt) <= retryFullAfter
		if load.State == api.Ready && load.Kind == here.Kind && (reason != ToIdle || !isFull) {
			routes = append(routes, Route{p, reason})
			free[p] = load.FreeStreams
		}
	}
	// Ties are broken at random, so that replicas which are full at the same time do not all choose the same peer.
	rand.Shuffle(len(routes), func(i, j int) { routes[i], routes[j] = routes[j], routes[i] })
	slices.SortStableFunc(routes, func(a, b Route) int { return free[b.Peer] - free[a.Peer] })
	return routes[:min(len(routes), maxRoutes)]
}
