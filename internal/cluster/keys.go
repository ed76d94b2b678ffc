package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/linalgd/linalgd/api"
)

// A repeat of a job must reach the replica that has the first. Every replica is asked whether it has. For repeats that
// overtake the first, each key also hashes to one replica, which remembers where the first to ask was going.

// KeyPath is where a replica answers a KeyQuestion.
const KeyPath = "/v1/peer/keys"

// KeyQuestion is about one of the caller's idempotency keys, as bytes because a header need not be UTF-8.
type KeyQuestion struct {
	Key []byte `json:"key"`
	// Node, in a question to the replica that the key hashes to, is where the job will go if it is the first.
	Node string `json:"node,omitempty"`
}

// KeyAnswer says whether the replica has the key's job, and where the job is to go if nobody has.
type KeyAnswer struct {
	Held bool   `json:"held"`
	Node string `json:"node,omitempty"`
}

// PlaceKeyed is Place for a job whose key this replica has not seen. It gives one move at most.
func (f *Cluster) PlaceKeyed(ctx context.Context, key string, job Job, here api.Load) []Route {
	proposed, moves := f.config.Node, f.Place(ctx, job, here)
	// The peer cannot be left to refuse once it has been named, so it must be known to have room.
	if len(moves) > 0 && (moves[0].Reason != ToIdle || moves[0].spendRoom()) {
		proposed, moves = moves[0].Name, moves[:1]
	} else {
		moves = nil
	}

	peers := slices.DeleteFunc(f.all(), func(p *Peer) bool { return !p.isUp() })
	home, answers := f.home(ctx, key, peers), make([]KeyAnswer, len(peers))
	settled := proposed
	if home == nil {
		settled = f.Claim(ctx, key, proposed)
	}
	each(peers, func(i int, p *Peer) {
		question := KeyQuestion{Key: []byte(key)}
		if p == home {
			question.Node = proposed
		}
		// A peer that cannot be asked has lost its jobs, or is as good as lost.
		if p.ask(ctx, KeyPath, question, &answers[i]) == nil && p == home {
			settled = answers[i].Node
		}
	})
	if i := slices.IndexFunc(answers, func(a KeyAnswer) bool { return a.Held }); i >= 0 {
		return []Route{{peers[i], ToKey}}
	}
	if settled == proposed {
		return moves
	}
	if p := f.named(settled); p != nil {
		return []Route{{p, ToKey}}
	}
	return nil
}

func (p *Peer) isUp() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.load.State != ""
}

// spendRoom reports whether the peer had room at the last probe, beyond what has been sent to it since.
func (p *Peer) spendRoom() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	had := p.load.Room > 0
	p.load.Room = max(0, p.load.Room-1)
	return had
}

// home is the one of these peers that a key hashes to, or nil for this replica. Rendezvous hashing moves few keys when one comes or goes.
func (f *Cluster) home(ctx context.Context, key string, peers []*Peer) (home *Peer) {
	highest := digest(ctx, f.config.Node, key)
	for _, p := range peers {
		if weight := digest(ctx, p.Name, key); bytes.Compare(weight[:], highest[:]) > 0 {
			home, highest = p, weight
		}
	}
	return home
}

func digest(ctx context.Context, node, key string) [sha256.Size]byte {
	return sha256.Sum256([]byte(node + "\x00" + callerOf(ctx).tenant + "\x00" + key))
}

// claims need last only until their jobs have been accepted, so they are two generations of a bounded size.
type claims struct {
	mu           sync.Mutex
	newer, older map[[sha256.Size]byte]string
}

// Claim returns the replica that was first proposed for the caller's key, unless that can no longer run a job.
func (f *Cluster) Claim(ctx context.Context, key, proposed string) string {
	const generation = 1 << 14
	c, name := &f.claims, digest(ctx, "", key)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range []string{c.newer[name], c.older[name]} {
		if p := f.named(node); p != nil && p.isUp() && p.mayRun() || node == f.config.Node && !f.IsStopping() {
			return node
		}
	}
	if c.newer == nil || len(c.newer) == generation {
		c.newer, c.older = map[[sha256.Size]byte]string{}, c.newer
	}
	c.newer[name] = proposed
	return proposed
}
