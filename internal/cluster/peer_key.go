package cluster

// Most requests between replicas carry a caller's token. Those under /peer/ are on no caller's behalf, so the sender proves who it is.
// Each replica makes a random key as it starts, and shows the key's hash at LoadPath. A receiver reads that hash from the address that
// it has for the sender, so there is no secret to configure.

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// PeerPrefix starts the routes that only a replica may call.
const PeerPrefix = "/peer/"

// keyHeader has the sender's name, a space, and its key.
const keyHeader = "Linalgd-Peer"

func hashOfKey(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

// KeyHash is what this replica shows of its key.
func (c *Cluster) KeyHash() string { return c.keyHash }

// Authenticate returns the peer that sent a request.
func (c *Cluster) Authenticate(ctx context.Context, header http.Header) (*Peer, error) {
	name, key, _ := strings.Cut(header.Get(keyHeader), " ")
	p := c.peerNamed(name)
	if p == nil {
		c.refreshSoon()
		return nil, problem.New(problem.Forbidden, "only a replica may ask this, and %s has no peer %s", c.config.Node, problem.Quote(name))
	}
	// The peer may have restarted since its last probe.
	if p.lastLoad().KeyHash != hashOfKey(key) {
		p.Probe(ctx)
	}
	if p.lastLoad().KeyHash != hashOfKey(key) {
		return nil, problem.New(problem.Forbidden, "%s cannot confirm that the request is from %s, at the address that it has for it",
			c.config.Node, name)
	}
	return p, nil
}
