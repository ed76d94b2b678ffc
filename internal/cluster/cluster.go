// Package cluster lets several servers, called replicas, act as one. Replicas share only the names of matrices, and have
// no leader. Each owns the matrices and jobs that it created, and their ids end in its name. A Cluster is one replica's view of
// the others, its peers: it probes their load twice a second, finds which one holds an id, and chooses where a job should run. The
// package handlers does the forwarding, and a request is forwarded at most once.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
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

	"github.com/linalgd/linalgd/internal/platform/ids"
)

// Config says who the replicas are. The zero value is a server on its own, with no name.
type Config struct {
	// Node is --node: this replica's name.
	Node string
	// Listed is --peers: the URL of each replica, by name. It may include this one.
	Listed map[string]*url.URL
	// Service is --peer-service: the URL of a Kubernetes headless service, whose DNS records list the replicas.
	Service *url.URL
	// Resolver is the system's if nil.
	Resolver *net.Resolver
	// Timeout is how long a peer may take to answer a probe. Zero means three seconds.
	Timeout time.Duration
	Log     *slog.Logger
}

// Cluster is one replica's view of the others.
type Cluster struct {
	config    Config
	transport *http.Transport
	origin    ids.Origin
	// key proves to a peer that a request is from this replica.
	key, keyHash string
	// store is set by Reconcile.
	store    Store
	stopping atomic.Bool
	// knowsMembers is set once the peers have been listed or looked up.
	knowsMembers, hasCurrentNames atomic.Bool
	// claims has the replica that is to run the job, for each idempotency key that this one coordinates.
	claims claims
	// deferred has the deletions that wait for a replica to come back.
	deferred deferredDeletions

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	// A send on refresh brings forward the next DNS lookup of Service.
	refresh chan struct{}

	mu    sync.Mutex
	peers map[string]*Peer
	// left has the boot of each replica that has handed everything over.
	left map[string]string
	// unlisted has the time at which a peer that holds other replicas' ids left the service's records, as a restarting pod does.
	unlisted map[string]time.Time
}

// Join starts discovering and probing the peers in the background, until Close.
func Join(config Config) *Cluster {
	config.Timeout = cmp.Or(config.Timeout, 3*time.Second)
	if len(config.Listed) > 0 && config.Listed[config.Node] == nil {
		config.Log.Warn("this replica is not among its --peers", "node", config.Node,
			"hint", "The others find its ids only if their lists have this name. Set it with --node.")
	}
	ctx, cancel := context.WithCancel(context.Background())
	c := &Cluster{config: config, cancel: cancel, refresh: make(chan struct{}, 1), peers: map[string]*Peer{}, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: config.Timeout, Resolver: config.Resolver}).DialContext,
		TLSHandshakeTimeout: config.Timeout,
		// A peer may wait for memory before it asks for a body. One that has hung is found by the probes instead.
		ExpectContinueTimeout: time.Minute,
		MaxIdleConnsPerHost:   64,
		IdleConnTimeout:       time.Minute,
		DisableCompression:    true,
	}}
	c.ctx, c.origin, c.key = ctx, ids.NewOrigin(config.Node), rand.Text()
	c.keyHash, c.left, c.unlisted = hashOfKey(c.key), map[string]string{}, map[string]time.Time{}
	c.goroutines.Go(func() { c.repeatDeletions(ctx) })
	if config.Service == nil {
		c.setMembers(ctx, config.Listed)
	} else {
		c.goroutines.Go(func() { c.discover(ctx) })
	}
	return c
}

// Close stops the discovery and the probes.
func (c *Cluster) Close() {
	c.cancel()
	c.goroutines.Wait()
	c.transport.CloseIdleConnections()
}

// Node is this replica's name, or "" if it has none.
func (c *Cluster) Node() string { return c.config.Node }

// Origin is what this replica's ids say of it.
func (c *Cluster) Origin() ids.Origin { return c.origin }

// IsAlone reports whether no peers have been configured.
func (c *Cluster) IsAlone() bool { return c.config.Service == nil && len(c.config.Listed) == 0 }

// MarkStopping records that this replica is shutting down. Its peers learn that from their next probe.
func (c *Cluster) MarkStopping() { c.stopping.Store(true) }

// IsStopping reports whether MarkStopping has been called.
func (c *Cluster) IsStopping() bool { return c.stopping.Load() }

// Hosts are the host names that the peers use for this replica.
func (c *Cluster) Hosts() (names []string) {
	if own := c.config.Listed[c.config.Node]; own != nil {
		names = append(names, own.Hostname())
	}
	if c.config.Service != nil {
		names = append(names, c.config.Node+"."+strings.TrimSuffix(c.config.Service.Hostname(), "."))
	}
	return names
}

// setMembers adds and removes peers to match members. A peer whose address has changed is replaced.
func (c *Cluster) setMembers(ctx context.Context, members map[string]*url.URL) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, p := range c.peers {
		if now := members[name]; now == nil || *now != *p.url {
			p.stopProbing()
			delete(c.peers, name)
			if _, left := c.left[name]; !left && p.hasReceived.Load() {
				c.unlisted[name] = time.Now()
			}
			c.config.Log.Info("peer left", "peer", name)
		}
	}
	for name, address := range members {
		if name != c.config.Node && c.peers[name] == nil {
			probing, stopProbing := context.WithCancel(ctx)
			p := newPeer(c, name, address, stopProbing)
			c.peers[name] = p
			_, hadReceived := c.unlisted[name]
			p.hasReceived.Store(hadReceived)
			delete(c.unlisted, name)
			c.goroutines.Go(func() { p.keepProbing(probing) })
		}
	}
	c.knowsMembers.Store(true)
}

func (c *Cluster) peerNamed(name string) *Peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peers[name]
}

// allPeers leaves out those that have left.
func (c *Cluster) allPeers() []*Peer {
	c.mu.Lock()
	peers := slices.SortedFunc(maps.Values(c.peers), func(a, b *Peer) int { return strings.Compare(a.Name, b.Name) })
	c.mu.Unlock()
	return slices.DeleteFunc(peers, func(p *Peer) bool { return c.hasLeft(p.Name) })
}

// PeerStats is what the metrics show about a peer.
type PeerStats struct {
	Name string
	// Up is set if it answered the last probe.
	Up bool
	// Forwarded counts the requests that were forwarded to it, by their Route.Reason.
	Forwarded map[string]int64
	// FetchedBytes counts the operands that were copied from it.
	FetchedBytes int64
}

// Peers returns the current statistics of each peer.
func (c *Cluster) Peers() (stats []PeerStats) {
	for _, p := range c.allPeers() {
		p.mu.Lock()
		stats = append(stats, PeerStats{p.Name, p.load.State != "", maps.Clone(p.forwarded), p.fetchedBytes})
		p.mu.Unlock()
	}
	return stats
}
