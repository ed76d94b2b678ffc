package cluster

import (
	"context"
	"log/slog"
	"net"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
)

func TestPeerThatAnswersUnderAnotherNameIsDown(t *testing.T) {
	c, peers := newCluster(t, ready(1))
	for _, name := range []string{"stranger", "b"} {
		peers[0].load.Node = name
		peers[0].peer.Probe(t.Context())
		if up := c.Peers()[0].Up; up != (name == "b") {
			t.Errorf("when it answers as %s, up is %v", name, up)
		}
	}
}

// A host that is off fails a connection after a second or so, which is too soon for the probe to time out.
func TestUnreachableReplicaIsNotDialledForEachRequest(t *testing.T) {
	for cause, wantDials := range map[syscall.Errno]int32{syscall.EHOSTUNREACH: 1, syscall.ECONNREFUSED: 4} {
		var dials atomic.Int32
		c := Join(Config{Node: "a", Log: slog.New(slog.DiscardHandler)})
		c.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			return nil, &net.OpError{Op: "dial", Err: cause}
		}
		p := newPeer(c, "b", &url.URL{Scheme: "http", Host: "b"}, nil)
		p.Probe(t.Context())
		for range 3 {
			if _, err := p.describe(t.Context(), "m_x"); codeOf(err) != problem.Unavailable {
				t.Errorf("got %v", err)
			}
		}
		c.Close()
		if dials.Load() != wantDials {
			t.Errorf("after %v it was dialled %d times", cause, dials.Load())
		}
	}
}
