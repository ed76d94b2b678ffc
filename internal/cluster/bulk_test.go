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
			_ = json.NewEncoder(w).Encode(api.SkippedIDs{NotFound: []string{deleted, stuck, deletedFile, stuckFile, stranger, own}})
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

func TestDeletionWaitsForAReplicaThatIsAway(t *testing.T) {
	var isBack atomic.Bool
	deleted := make(chan string, 2)
	c := Join(Config{Node: "a", Log: slog.New(slog.DiscardHandler), Listed: map[string]*url.URL{
		"b": replica(t, "b", func(w http.ResponseWriter, r *http.Request) {
			var deletion api.Deletion
			_ = json.NewDecoder(r.Body).Decode(&deletion)
			reply := api.SkippedIDs{Unavailable: deletion.IDs}
			if isBack.Load() {
				reply.Unavailable = nil
				for _, id := range deletion.IDs {
					deleted <- r.Header.Get("Authorization") + " " + id
				}
			}
			_ = json.NewEncoder(w).Encode(reply)
		}),
	}})
	defer c.Close()
	ctx := WithCaller(t.Context(), &Caller{Tenant: "vision", Authorization: "secret"})
	first, second := sourceOf("b").New(), sourceOf("b").New()
	c.DeleteEventually(ctx, []string{first})
	c.DeleteEventually(ctx, []string{second})
	isBack.Store(true)
	if got := []string{<-deleted, <-deleted}; !slices.Contains(got, "secret "+first) || !slices.Contains(got, "secret "+second) {
		t.Errorf("the replica was asked to delete %v", got)
	}
}
