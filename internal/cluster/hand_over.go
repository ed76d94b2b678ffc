package cluster

// This file sends what a replica holds to its peers, when it is being removed.

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// The routes of a hand-over.
const (
	// StoppingPath tells a peer that the sender is about to hand over.
	StoppingPath = PeerPrefix + "stopping"
	// MatricesPath takes one matrix by POST. GET lists those that it has taken.
	MatricesPath = PeerPrefix + "matrices"
	// JobsPath takes the records of jobs.
	JobsPath = PeerPrefix + "jobs"
	// LeavePath tells a peer that the sender has nothing left, and will not be back.
	LeavePath = PeerPrefix + "leave"
)

// AnnounceStopping has the peers probe this replica now. Otherwise it could hand over, crash and be back between two probes, and they
// would look for its ids on it alone.
func (c *Cluster) AnnounceStopping(ctx context.Context) { c.notifyAll(ctx, StoppingPath) }

// SendMatrix is a storage.SendFunc.
func (c *Cluster) SendMatrix(ctx context.Context, bytes int64, encode func(io.Writer) error) error {
	return c.sendToAny(ctx, MatricesPath, bytes, encode)
}

// SendJobs has a peer take the records that encode writes.
func (c *Cluster) SendJobs(ctx context.Context, encode func(io.Writer) error) error {
	return c.sendToAny(ctx, JobsPath, 0, encode)
}

// sendToAny tries the peers that are not stopping until one accepts. It starts with the one that has been sent the fewest bytes.
func (c *Cluster) sendToAny(ctx context.Context, path string, bytes int64, encode func(io.Writer) error) error {
	peers, sent := c.allPeers(), map[*Peer]int64{}
	if len(peers) == 0 && c.config.Service == nil {
		return problem.New(problem.Conflict, "every other replica has been removed")
	}
	for _, p := range peers {
		sent[p] = p.sentBytes.Load()
	}
	slices.SortStableFunc(peers, func(a, b *Peer) int { return cmp.Compare(sent[a], sent[b]) })
	var refusal, absence error
	for _, p := range peers {
		if state := p.lastLoad().State; state == "" || state == api.Stopping {
			absence = problem.New(problem.Unavailable, "the replica %s is down or stopping", p.Name)
			continue
		}
		p.sentBytes.Add(bytes)
		if refusal = p.send(ctx, path, encode); refusal == nil {
			return nil
		}
		p.sentBytes.Add(-bytes)
	}
	// An absent peer may be back soon, so that is the error which says whether to try again.
	return cmp.Or(absence, refusal, error(problem.New(problem.Unavailable, "there is no other replica")))
}

func (p *Peer) send(ctx context.Context, path string, encode func(io.Writer) error) error {
	body, writer := io.Pipe()
	encoded := make(chan error, 1)
	go func() {
		err := encode(writer)
		encoded <- err
		writer.CloseWithError(err)
	}()
	response, err := p.Do(p.NewRequest(ctx, http.MethodPost, path, body))
	if err == nil {
		err = p.decode(response, new(struct{}))
		response.Body.Close()
	}
	body.Close()
	// A fault of this replica, such as a damaged file, would otherwise look like the peer's.
	if own, isProblem := errors.AsType[*problem.Problem](<-encoded); isProblem && err != nil {
		return own
	}
	return err
}

// Leave tells the peers not to expect this replica back.
func (c *Cluster) Leave(ctx context.Context) { c.notifyAll(ctx, LeavePath) }

func (c *Cluster) notifyAll(ctx context.Context, path string) {
	askAll(c.allPeers(), func(p *Peer) (struct{}, error) {
		return call[struct{}](ctx, p, callTimeout, http.MethodPost, path, nil)
	})
}

// MarkLeft makes this replica ignore the peer until it starts again.
func (p *Peer) MarkLeft() {
	boot := p.lastLoad().Boot
	p.cluster.mu.Lock()
	defer p.cluster.mu.Unlock()
	p.cluster.left[p.Name] = boot
	p.cluster.config.Log.Info("peer removed", "peer", p.Name)
}

// noteBoot undoes MarkLeft if the peer has started again.
func (c *Cluster) noteBoot(node, boot string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left[node] != boot {
		delete(c.left, node)
	}
}

func (c *Cluster) hasLeft(node string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, left := c.left[node]
	return left
}
