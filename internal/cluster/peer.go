package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"syscall"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// LoadPath is where a replica gives its record.Load, to anyone.
const LoadPath = "/loadz"

const probeInterval = 500 * time.Millisecond

// Peer is another replica.
type Peer struct {
	Name string

	fleet   *Cluster
	url     *url.URL
	dismiss context.CancelFunc

	mu sync.Mutex
	// load is its answer to the last probe, or the zero value. fullAt is when it was last known to have no room.
	load   api.Load
	fullAt time.Time
	// heard ends when it falls silent, and with it every request to it. A peer that only refuses new connections may be
	// finishing its last replies.
	heard    context.Context
	silence  context.CancelCauseFunc
	reported string
	// unreachable is why the last probe could not connect, unless it was refused. A host that is off, or a name that no longer
	// resolves, can take seconds to fail each time, so new requests fail without trying.
	unreachable error

	forwarded map[string]int64
	fetched   int64
}

func newPeer(f *Cluster, name string, address *url.URL, dismiss context.CancelFunc) *Peer {
	p := &Peer{Name: name, fleet: f, url: address, dismiss: dismiss}
	p.forwarded = map[string]int64{ToOwner: 0, ToOperands: 0, ToKey: 0, ToIdle: 0, FromUnready: 0}
	p.heard, p.silence = context.WithCancelCause(context.Background())
	return p
}

func (p *Peer) watch(life context.Context) {
	for life.Err() == nil {
		p.probe(life)
		pause(life, probeInterval, nil)
	}
}

func (p *Peer) probe(life context.Context) {
	patience := p.fleet.config.Timeout
	start := time.Now()
	ctx, cancel := context.WithTimeout(life, patience)
	defer cancel()
	load, err := p.askLoad(ctx)
	took := time.Since(start)
	// A probe that took far longer than it may was held up on this side.
	if life.Err() != nil || err != nil && took > patience*3/2 {
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.load = load; load.Room == 0 {
		p.fullAt = time.Now()
	}
	p.unreachable = nil
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && !errors.Is(err, syscall.ECONNREFUSED) {
		p.unreachable = err
	}
	if err != nil && took >= patience {
		err = fmt.Errorf("it has not answered for %v", patience)
		p.silence(err)
	} else if p.heard.Err() != nil {
		p.heard, p.silence = context.WithCancelCause(context.Background())
	}
	switch log := p.fleet.config.Log.With("peer", p.Name, "url", p.url.String()); {
	case err == nil && p.reported != "up":
		p.reported = "up"
		log.Info("peer up")
	case err != nil && p.reported != "down":
		p.reported = "down"
		log.Warn("peer down", "error", err)
	}
}

func (p *Peer) askLoad(ctx context.Context) (api.Load, error) {
	response, err := p.fleet.transport.RoundTrip(p.NewRequest(ctx, http.MethodGet, LoadPath, nil))
	if err != nil {
		return api.Load{}, err
	}
	defer response.Body.Close()
	var load api.Load
	if err := p.decode(response, &load); err != nil {
		return api.Load{}, err
	}
	if load.Node != p.Name || load.State == "" {
		return api.Load{}, fmt.Errorf("what answers there is not that replica: its --node is %s", problem.Quote(load.Node))
	}
	return load, nil
}

// decode reads a reply as JSON, or as the problem that it is.
func (p *Peer) decode(response *http.Response, into any) error {
	const longest = 256 << 20
	text, err := io.ReadAll(io.LimitReader(response.Body, longest))
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusOK && json.Unmarshal(text, into) == nil:
		return nil
	}
	var refusal problem.Problem
	if json.Unmarshal(text, &refusal) != nil || refusal.Code == "" {
		return p.unavailable(fmt.Errorf("it answered %d with %s", response.StatusCode, problem.Quote(text)))
	}
	return &refusal
}

func (p *Peer) unavailable(why error) *problem.Problem {
	return problem.New(problem.Unavailable, "the replica %s cannot be reached: %v", p.Name, why).
		WithHint("Retry. If it has restarted, its persisted matrices come back with it, and its other ids are gone.")
}
