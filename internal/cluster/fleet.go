// Package cluster is the other replicas: who they are, which are up, which holds an id, and where a job should run.
package cluster

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
)

// Config says who the replicas are. The zero value is a server on its own, with no name.
type Config struct {
	Node string
	// Listed has the replicas' URLs by name, and Service that of a headless service. This replica may be among them.
	Listed  map[string]*url.URL
	Service *url.URL
	// Resolver is the system's if nil.
	Resolver *net.Resolver
	// Timeout is how long a peer may leave a probe unanswered. Zero means three seconds.
	Timeout time.Duration
	Log     *slog.Logger
}

// Cluster is one replica's view of the rest.
type Cluster struct {
	config    Config
	transport *http.Transport
	stopping  atomic.Bool
	claims    claims

	stop     context.CancelFunc
	watchers sync.WaitGroup
	// doubt has the service's name looked up again soon.
	doubt chan struct{}

	mu    sync.Mutex
	peers map[string]*Peer
}

// Join starts watching the peers, until Close.
func Join(config Config) *Cluster {
	if config.Timeout == 0 {
		config.Timeout = 3 * time.Second
	}
	if len(config.Listed) > 0 && config.Listed[config.Node] == nil {
		config.Log.Warn("this replica is not among its --peers", "node", config.Node,
			"hint", "The others find its ids only if their lists have this name. Set it with --node.")
	}
	life, stop := context.WithCancel(context.Background())
	f := &Cluster{config: config, stop: stop, doubt: make(chan struct{}, 1), peers: map[string]*Peer{}, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: config.Timeout, Resolver: config.Resolver}).DialContext,
		TLSHandshakeTimeout: config.Timeout,
		// The peer may be waiting for memory, and one that has hung is found by the probes.
		ExpectContinueTimeout: time.Minute,
		MaxIdleConnsPerHost:   64,
		IdleConnTimeout:       time.Minute,
		DisableCompression:    true,
	}}
	f.setMembers(life, config.Listed)
	if config.Service != nil {
		f.watchers.Go(func() { f.discover(life) })
	}
	return f
}

// Close stops watching.
func (f *Cluster) Close() {
	f.stop()
	f.watchers.Wait()
	f.transport.CloseIdleConnections()
}

// Node is this replica's name, or "". The nil fleet is a server on its own.
func (f *Cluster) Node() string {
	if f == nil {
		return ""
	}
	return f.config.Node
}

// IsAlone reports whether no peers have been configured.
func (f *Cluster) IsAlone() bool {
	return f == nil || f.config.Service == nil && len(f.config.Listed) == 0
}

// Stop notes that this replica has been told to stop.
func (f *Cluster) Stop() { f.stopping.Store(true) }

// IsStopping reports whether Stop has been called.
func (f *Cluster) IsStopping() bool { return f != nil && f.stopping.Load() }

// Hosts are the names by which the others call this replica.
func (f *Cluster) Hosts() (names []string) {
	if own := f.config.Listed[f.config.Node]; own != nil {
		names = append(names, own.Hostname())
	}
	if f.config.Service != nil {
		names = append(names, f.config.Node+"."+strings.TrimSuffix(f.config.Service.Hostname(), "."))
	}
	return names
}

func (f *Cluster) setMembers(life context.Context, members map[string]*url.URL) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, p := range f.peers {
		if now := members[name]; now == nil || *now != *p.url {
			p.dismiss()
			delete(f.peers, name)
			f.config.Log.Info("peer left", "peer", name)
		}
	}
	for name, address := range members {
		if name != f.config.Node && f.peers[name] == nil {
			watching, dismiss := context.WithCancel(life)
			p := newPeer(f, name, address, dismiss)
			f.peers[name] = p
			f.watchers.Go(func() { p.watch(watching) })
		}
	}
}

func (f *Cluster) named(name string) *Peer {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.peers[name]
}

func (f *Cluster) all() []*Peer {
	if f.IsAlone() {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.peers), func(a, b *Peer) int { return strings.Compare(a.Name, b.Name) })
}

// Peers describes the peers as they are now.
func (f *Cluster) Peers() (described []api.Peer) {
	for _, p := range f.all() {
		p.mu.Lock()
		described = append(described, api.Peer{Name: p.Name, Up: p.load.State != "", Forwarded: maps.Clone(p.forwarded), FetchedBytes: p.fetched})
		p.mu.Unlock()
	}
	return described
}
