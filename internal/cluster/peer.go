package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// LoadPath is the route at which a replica gives its api.Load. It needs no token.
const LoadPath = "/loadz"

const probeInterval = 500 * time.Millisecond

// Peer is another replica. A goroutine probes its LoadPath, and a probe can fail in three ways that matter:
//
//   - The connection is refused. The peer may be finishing its last replies, or may be back in a moment, and trying is
//     cheap. So requests to it go ahead.
//   - The host is unreachable, or its name does not resolve. That can take seconds each time, so new requests fail
//     without trying.
//   - The probe times out. New requests fail without trying, and those in progress are cancelled.
type Peer struct {
	Name string

	cluster     *Cluster
	url         *url.URL
	stopProbing context.CancelFunc

	// hasReceived is the last api.Load.HasReceived that it gave, even if it is down now.
	hasReceived atomic.Bool
	// hasAnswered is set if it has answered a probe since another replica was last seen stopping, and so might have handed over to it.
	hasAnswered atomic.Bool
	// sentBytes counts the matrices that this replica has handed to it.
	sentBytes atomic.Int64
	// Only reconcile uses these. They are its load, and the time, when the two replicas' copies were last compared.
	compared   api.Load
	comparedAt time.Time

	mu sync.Mutex
	// cursor is that of its last reply to a NameExchange, or "".
	cursor string
	// load is the answer to the last probe, or the zero value if that failed.
	load api.Load
	// fullAt is when the peer was last known to have no free stream.
	fullAt time.Time
	// responsive is cancelled when a probe times out, and replaced when one no longer does.
	responsive       context.Context
	markUnresponsive context.CancelCauseFunc
	// unreachable is the error of the last probe, if the host was unreachable.
	unreachable error
	// lastLogged is "up" or "down", so that only changes are logged.
	lastLogged string

	// For the metrics: the requests that were forwarded to it, by reason, and the bytes of operands copied from it.
	forwarded    map[string]int64
	fetchedBytes int64
}

func newPeer(c *Cluster, name string, address *url.URL, stopProbing context.CancelFunc) *Peer {
	p := &Peer{Name: name, cluster: c, url: address, stopProbing: stopProbing}
	p.forwarded = map[string]int64{ToOwner: 0, ToOperands: 0, ToKey: 0, ToIdle: 0, FromUnready: 0}
	p.responsive, p.markUnresponsive = context.WithCancelCause(context.Background())
	return p
}

func (p *Peer) lastLoad() api.Load {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.load
}

// isUp reports whether the peer answered its last probe.
func (p *Peer) isUp() bool { return p.lastLoad().State != "" }

// mayRunJobs reports whether the peer is ready, or has only refused its last probe and so is worth trying.
func (p *Peer) mayRunJobs() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.responsive.Err() == nil && p.unreachable == nil && (p.load.State == api.Ready || p.load.State == "")
}

func (p *Peer) keepProbing(ctx context.Context) {
	for ctx.Err() == nil {
		p.Probe(ctx)
		sleep(ctx, probeInterval, nil)
	}
}

// Probe asks the peer for its load, and records the answer or the failure.
func (p *Peer) Probe(ctx context.Context) {
	timeout := p.cluster.config.Timeout
	start := time.Now()
	load, err := p.fetchLoad(ctx, timeout)
	took := time.Since(start)
	// If the probe overran its timeout by far, it was this process that stalled, and nothing is known about the peer.
	if ctx.Err() != nil || err != nil && took > timeout*3/2 {
		return
	}
	if err == nil {
		p.hasReceived.Store(load.HasReceived)
		p.hasAnswered.Store(true)
		p.cluster.noteBoot(p.Name, load.Boot)
	}
	if load.State == api.Stopping || p.lastLoad().State == api.Stopping {
		for _, other := range p.cluster.allPeers() {
			if other != p {
				other.hasAnswered.Store(false)
			}
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.load = load
	if load.FreeStreams == 0 {
		p.fullAt = time.Now()
	}
	p.unreachable = nil
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && !errors.Is(err, syscall.ECONNREFUSED) {
		p.unreachable = err
	}
	if err != nil && took >= timeout {
		err = fmt.Errorf("it has not answered for %v", timeout)
		p.markUnresponsive(err)
	} else if p.responsive.Err() != nil {
		p.responsive, p.markUnresponsive = context.WithCancelCause(context.Background())
	}
	switch log := p.cluster.config.Log.With("peer", p.Name, "url", p.url.String()); {
	case err == nil && p.lastLogged != "up":
		p.lastLogged = "up"
		log.Info("peer up")
	case err != nil && p.lastLogged != "down":
		p.lastLogged = "down"
		log.Warn("peer down", "error", err)
	}
}

// fetchLoad uses the transport directly, because Do would not try a peer that is down.
func (p *Peer) fetchLoad(ctx context.Context, timeout time.Duration) (api.Load, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := p.cluster.transport.RoundTrip(p.NewRequest(ctx, http.MethodGet, LoadPath, nil))
	if err != nil {
		return api.Load{}, err
	}
	defer response.Body.Close()
	var load api.Load
	if err := p.decode(response, &load); err != nil {
		return api.Load{}, err
	}
	if load.Node != p.Name || load.State == "" {
		return api.Load{}, fmt.Errorf("another server answers at that address: its --node is %s", problem.Quote(load.Node))
	}
	return load, nil
}
