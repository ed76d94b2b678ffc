// Package client computes on a linalgd server. It takes and gives gonum's matrices, or plain slices of any dtype and shape.
//
//	c, err := client.New(client.Config{}) // $LINALGD_URL and $LINALGD_TOKEN
//	defer c.Close()
//	x, err := c.Solve(ctx, a, b)
//
// [Client.Call] runs any operation and downloads its outputs. [Client.Put] and [Client.Store] leave arrays on the server, each behind
// a [Handle]. Cancelling a call's context cancels its job, and deletes what the call had stored. A server that is busy or restarting
// is waited for. A Client and its handles may be used by many goroutines at once.
package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/all"
)

// Config is a client's settings. The zero value of each field gives its default.
type Config struct {
	// URL is the server's: by default $LINALGD_URL, and then http://localhost:8080. Token is by default $LINALGD_TOKEN.
	URL, Token string
	// Device is where jobs may run, such as "gpu1". By default the server chooses.
	Device string
	// Connections is how many a large array travels over, 12 by default.
	Connections int
	// Patience is how long a request is repeated while the server is busy or restarting, 3 minutes by default. If it is negative,
	// nothing is repeated.
	Patience time.Duration
	// TTL is how long a handle's matrix stays after this process has died, an hour by default.
	TTL time.Duration
	// Warn receives the server's warnings, such as ill_conditioned. By default they go to slog.Warn.
	Warn func(api.Warning)
	// TLS is for a server whose certificate the system does not trust.
	TLS *tls.Config
}

// Client is a pool of connections to one server, or to one cluster.
type Client struct {
	config Config
	http   *http.Client
	// reached is set once a connection has been made. Until then, a refused one means a wrong URL and not a restart.
	reached *atomic.Bool
	leases  *leaseRenewer
	// ops only tell how best to send a call. The server checks it, and may have operations that are not here.
	ops    op.Set
	tenant string
}

// New makes a client. Nothing is sent until it is used.
func New(config Config) (*Client, error) {
	address := cmp.Or(config.URL, os.Getenv("LINALGD_URL"), "http://localhost:8080")
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isHTTP || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("the server's URL must be like http://gpu-node:8080, with no user or query")
	}
	config.URL = strings.TrimRight(u.String(), "/")
	config.Token = strings.TrimSpace(cmp.Or(config.Token, os.Getenv("LINALGD_TOKEN")))
	if strings.ContainsFunc(config.Token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("the token must be one line of ASCII")
	}
	if config.Connections < 0 || config.TTL < 0 {
		return nil, fmt.Errorf("a Config cannot have negative Connections (%d) or TTL (%v)", config.Connections, config.TTL)
	}
	config.Connections = cmp.Or(config.Connections, 12)
	config.Patience = cmp.Or(config.Patience, 3*time.Minute)
	config.TTL = cmp.Or(config.TTL, time.Hour)
	if config.Warn == nil {
		config.Warn = func(w api.Warning) { slog.Warn("linalgd: "+w.Detail, "code", w.Code) }
	}
	c := &Client{config: config, reached: new(atomic.Bool), ops: all.Ops()}
	c.http, c.leases = newHTTPClient(config, c.reached), newLeaseRenewer(c)
	return c, nil
}

// Close frees every handle, and closes the idle connections. A matrix that it cannot free expires after Config.TTL.
func (c *Client) Close() error {
	defer c.http.CloseIdleConnections()
	return c.leases.close()
}

// URL is the server's address.
func (c *Client) URL() string { return c.config.URL }

// Tenant returns a view of c in which an admin lists, describes, cancels and deletes what belongs to another tenant. With "*", the
// lists have every tenant's. The server refuses anything else. The view shares c's connections, and need not be closed.
func (c *Client) Tenant(name string) *Client {
	view := *c
	view.tenant = name
	return &view
}

func (c *Client) warn(warnings []api.Warning) {
	for _, w := range warnings {
		c.config.Warn(w)
	}
}
