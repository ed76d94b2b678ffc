package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
)

// replica answers probes, and leaves renewals to a function.
func replica(t *testing.T, name string, renew http.HandlerFunc) *url.URL {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == LoadPath {
			_ = json.NewEncoder(w).Encode(api.Load{Node: name, State: api.Ready})
		} else {
			renew(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
}

func TestRenewalDoesNotWaitForAStuckReplica(t *testing.T) {
	source := func(node string) ids.Source { return ids.NewSource("m_", "matrix", node) }
	healthy, deleted, stuck := source("b").New(), source("b").New(), source("c").New()
	moved, deletedFile, stuckFile := source("c").NewPersistent(), source("b").NewPersistent(), source("c").NewPersistent()
	stranger, own := source("d").New(), source("a").New()
	var requests atomic.Int32
	f := Join(Config{Node: "a", Log: slog.New(slog.DiscardHandler), Timeout: 2 * time.Second, Listed: map[string]*url.URL{
		"b": replica(t, "b", func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			_ = json.NewEncoder(w).Encode(api.NotRenewed{NotFound: []string{deleted, deletedFile, stuckFile}})
		}),
		"c": replica(t, "c", func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}),
	}})
	defer f.Close()
	got := f.Renew(t.Context(), []string{healthy, deleted, stuck, moved, deletedFile, stuckFile, stranger, own, "m_x"}, time.Hour)
	if !slices.Equal(got.NotFound, []string{deleted, deletedFile, stranger, own, "m_x"}) ||
		!slices.Equal(got.Unavailable, []string{stuck, stuckFile}) || requests.Load() != 1 {
		t.Errorf("got %+v after %d requests", got, requests.Load())
	}
}

// A host that is off fails a connection after a second or so, which is too soon for the probe to count it as silent.
func TestUnreachableReplicaIsNotDialledForEachRequest(t *testing.T) {
	for cause, wantDials := range map[syscall.Errno]int32{syscall.EHOSTUNREACH: 1, syscall.ECONNREFUSED: 4} {
		var dials atomic.Int32
		f := Join(Config{Node: "a", Log: slog.New(slog.DiscardHandler)})
		f.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			return nil, &net.OpError{Op: "dial", Err: cause}
		}
		p := newPeer(f, "b", &url.URL{Scheme: "http", Host: "b"}, nil)
		p.probe(t.Context())
		for range 3 {
			if _, err := p.describe(t.Context(), "m_x"); !errors.As(err, new(*problem.Problem)) || problem.From(err).Code != problem.Unavailable {
				t.Errorf("got %v", err)
			}
		}
		if f.Close(); dials.Load() != wantDials {
			t.Errorf("after %v it was dialled %d times", cause, dials.Load())
		}
	}
}
