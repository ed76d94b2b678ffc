package cluster

import (
	"context"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
)

// Owner finds the peer that answers for an id which this replica does not hold. It is nil if this replica must.
func (f *Cluster) Owner(ctx context.Context, id string) (*Peer, error) {
	switch origin, given := ids.Parse(id); {
	case f.IsAlone() || !given:
		return nil, nil
	case origin.Persistent:
		held, err := f.search(ctx, id, origin.Node)
		return held.peer, err
	default:
		return f.giver(id, origin.Node)
	}
}

// giver is the peer that an id names, or nil if it names none or this replica.
func (f *Cluster) giver(id, name string) (*Peer, error) {
	if p := f.named(name); p != nil || name == "" || name == f.config.Node {
		return p, nil
	}
	if f.config.Service == nil {
		return nil, problem.New(problem.NotFound, "%q is from the replica %s, which is not among the --peers of %s", id, name, f.config.Node)
	}
	select {
	case f.doubt <- struct{}{}:
	default:
	}
	return nil, problem.New(problem.Unavailable, "%q is from the replica %s, which %s does not list now", id, name, f.config.Service.Hostname()).
		WithHint("Retry, since it may be restarting. If the fleet has been scaled down, its persisted matrices come back when it is scaled up.")
}

// RemoteMatrix is a matrix that a peer has.
type RemoteMatrix struct {
	api.Matrix
	peer *Peer
}

// find describes a matrix that this replica does not hold. It gives the zero value if it is for this replica to say why not.
func (f *Cluster) find(ctx context.Context, id string) (held RemoteMatrix, err error) {
	var p *Peer
	switch origin, given := ids.Parse(id); {
	case f.IsAlone() || !given:
	case origin.Persistent:
		held, err = f.search(ctx, id, origin.Node)
	default:
		if p, err = f.giver(id, origin.Node); p != nil {
			held, err = p.describe(ctx, id)
		}
	}
	if err == nil && held.peer != nil && held.ID == "" {
		// The search has found a file that is damaged, and asking again gives the problem.
		held, err = held.peer.describe(ctx, id)
	}
	return held, err
}

func (p *Peer) describe(ctx context.Context, id string) (RemoteMatrix, error) {
	var description api.Matrix
	err := p.ask(ctx, "/v1/matrices/"+id, nil, &description)
	return RemoteMatrix{description, p}, err
}

// search finds a persisted matrix. It is usually on the replica that its id names, but its folder may be from before the
// server had a name, or may have been moved.
func (f *Cluster) search(ctx context.Context, id, name string) (RemoteMatrix, error) {
	has := func(err error) bool { return err == nil || problem.From(err).Code == problem.Damaged }
	first, verdict := f.giver(id, name)
	if first != nil {
		var held RemoteMatrix
		if held, verdict = first.describe(ctx, id); has(verdict) {
			return held, nil
		}
	}
	others := slices.DeleteFunc(f.all(), func(p *Peer) bool { return p == first })
	answers, failures := make([]RemoteMatrix, len(others)), make([]error, len(others))
	each(others, func(i int, p *Peer) { answers[i], failures[i] = p.describe(ctx, id) })
	if i := slices.IndexFunc(failures, has); i >= 0 {
		return answers[i], nil
	}
	for _, err := range failures {
		// With no replica to speak for it, the matrix may be on any that cannot be asked.
		if first == nil && name != f.config.Node && problem.From(err).Code == problem.Unavailable {
			return RemoteMatrix{}, err
		}
	}
	return RemoteMatrix{}, verdict
}
