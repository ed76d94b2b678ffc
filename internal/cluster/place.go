package cluster

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
)

// The reasons for which a request goes to a peer.
const (
	ToOwner    = "id"
	ToOperands = "operands"
	ToKey      = "idempotency_key"
	ToIdle     = "full"
	// FromUnready is work that has come to a replica which is stopping, or has no healthy device.
	FromUnready = "not_ready"
)

// Route is a peer that a request should go to.
type Route struct {
	*Peer
	Reason string
}

// Made counts a move that the peer has answered.
func (m Route) Made() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forwarded[m.Reason]++
}

// Refused notes that the peer had no room, or was not there.
func (m Route) Refused() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.load.Room, m.fullAt = 0, time.Now()
}

// Job is what can be told of one before its body has been read.
type Job struct {
	// Foreign are its stored operands that this replica does not hold, and Local the size of those that it does, if any.
	Foreign []string
	Local   *int64
	// BodyBytes is as much as is known to be coming.
	BodyBytes int64
	// Pinned is set if it asks for other devices than those whose load is known.
	Pinned bool
}

// Place lists the peers to offer a job to, the best first. If none takes it, it runs here.
func (f *Cluster) Place(ctx context.Context, job Job, here api.Load) []Route {
	if p := f.byOperands(ctx, job, here); p != nil {
		return []Route{{p, ToOperands}}
	}
	switch {
	case here.State != api.Ready:
		return f.Fallbacks(here)
	case here.Room == 0 && !job.Pinned && job.Local == nil && len(job.Foreign) == 0:
		return f.roomiest(here, ToIdle)
	}
	return nil
}

// Fallbacks lists peers that can take over from this replica.
func (f *Cluster) Fallbacks(here api.Load) []Route { return f.roomiest(here, FromUnready) }

// byOperands is the peer that has more of a job's bytes than any other replica which can run it, or nil.
func (f *Cluster) byOperands(ctx context.Context, job Job, here api.Load) *Peer {
	if p := f.soleHolder(job); p != nil {
		return p
	}
	// An operand that cannot be found is reported by whichever replica runs the job.
	held, _ := f.Find(ctx, job.Foreign)
	bytes := map[*Peer]int64{}
	for _, h := range held {
		bytes[h.peer] += h.Packing().PackedBytes()
	}
	var best *Peer
	most := int64(-1)
	if here.State == api.Ready {
		most = job.BodyBytes + *cmp.Or(job.Local, new(int64))
	}
	for _, p := range slices.SortedFunc(maps.Keys(bytes), func(a, b *Peer) int { return cmp.Compare(a.Name, b.Name) }) {
		if bytes[p] > most && p.mayRun() {
			best, most = p, bytes[p]
		}
	}
	return best
}

// soleHolder spares the usual job the asking for sizes: all of its stored operands are on one peer, and its body is no
// dearer to pass on than the question would be.
func (f *Cluster) soleHolder(job Job) (holder *Peer) {
	const slightBody = 16 << 10
	if job.Local != nil || job.BodyBytes > slightBody {
		return nil
	}
	for _, id := range job.Foreign {
		origin, _ := ids.Parse(id)
		p := f.named(origin.Node)
		if p == nil || origin.Persistent || holder != nil && p != holder || !p.mayRun() {
			return nil
		}
		holder = p
	}
	return holder
}

// mayRun gives the benefit of the doubt to a peer whose last probe was refused: it may be back, and trying costs little.
func (p *Peer) mayRun() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heard.Err() == nil && p.unreachable == nil && (p.load.State == api.Ready || p.load.State == "")
}

// roomiest lists a few ready peers with the same kind of device. The load of each is a hint, and it decides for itself.
func (f *Cluster) roomiest(here api.Load, reason string) (moves []Route) {
	// A peer that was full for longer ago than this is worth asking.
	const most, stale = 3, 100 * time.Millisecond
	room := map[*Peer]int{}
	for _, p := range f.all() {
		p.mu.Lock()
		if p.load.State == api.Ready && p.load.Kind == here.Kind && (reason != ToIdle || p.load.Room > 0 || time.Since(p.fullAt) > stale) {
			moves, room[p] = append(moves, Route{p, reason}), p.load.Room
		}
		p.mu.Unlock()
	}
	// Replicas that are full together should not all turn to the same peer.
	rand.Shuffle(len(moves), func(i, j int) { moves[i], moves[j] = moves[j], moves[i] })
	slices.SortStableFunc(moves, func(a, b Route) int { return room[b.Peer] - room[a.Peer] })
	return moves[:min(len(moves), most)]
}
