package cluster

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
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
	healthy, deleted, stuck := sourceOf("b").New(), sourceOf("b").New(), sourceOf("c").New()
	moved, deletedFile, stuckFile := sourceOf("c").NewPersistent(), sourceOf("b").NewPersistent(), sourceOf("c").NewPersistent()
	stranger, own := sourceOf("d").New(), sourceOf("a").New()
	var requests atomic.Int32
	c := Join(Config{Node: "a", Log: slog.New(slog.DiscardHandler), Timeout: 2 * time.Second, Listed: map[string]*url.URL{
		"b": replica(t, "b", func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			_ = json.NewEncoder(w).Encode(api.SkippedIDs{NotFound: []string{deleted, deletedFile, stuckFile}})
		}),
		"c": replica(t, "c", func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}),
	}})
	defer c.Close()
	got := c.Renew(t.Context(), []string{healthy, deleted, stuck, moved, deletedFile, stuckFile, stranger, own, "m_x"}, "", time.Hour)
	if !slices.Equal(got.NotFound, []string{deleted, deletedFile, stranger, own, "m_x"}) ||
		!slices.Equal(got.Unavailable, []string{stuck, stuckFile}) || requests.Load() != 1 {
		t.Errorf("got %+v after %d requests", got, requests.Load())
	}
}
