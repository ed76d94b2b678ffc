package cluster

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// Store is this replica's matrices, as far as they must agree with the other replicas'.
type Store interface {
	MergeNames(changes []names.Binding)
	DropCopies(node string, theirs map[string]storage.Copy)
}

// Reconcile starts to keep the store in step with the peers, until Close. Call it once, before any request is served.
func (c *Cluster) Reconcile(store Store) {
	c.store = store
	if c.IsAlone() {
		return
	}
	c.goroutines.Go(func() {
		for ; c.ctx.Err() == nil; sleep(c.ctx, probeInterval, nil) {
			askAll(c.allPeers(), func(p *Peer) (_ any, err error) { return nil, p.reconcile(c.ctx) })
		}
	})
}

// reconcile fetches the names that the peer has changed, and looks for matrices that an interrupted hand-over has left on both replicas.
func (p *Peer) reconcile(ctx context.Context) error {
	const copiesInterval = time.Minute
	load := p.lastLoad()
	if load.State != "" && load.NamesCursor != p.namesCursor() {
		if err := p.exchangeNames(ctx, nil); err != nil {
			return err
		}
	}
	unchanged := load.Boot == p.compared.Boot && load.ReceivedTotal == p.compared.ReceivedTotal
	if !load.HasReceived || unchanged && time.Since(p.comparedAt) < copiesInterval {
		return nil
	}
	theirs, err := get[map[string]storage.Copy](ctx, p, MatricesPath)
	if err == nil {
		p.cluster.store.DropCopies(p.Name, theirs)
		p.compared, p.comparedAt = load, time.Now()
	}
	return err
}
