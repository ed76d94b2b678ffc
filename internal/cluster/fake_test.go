package cluster

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// fakePeer is an HTTP server that answers the routes which replicas use among themselves.
type fakePeer struct {
	*httptest.Server
	peer *Peer
	ids  ids.Source

	// mu guards the fields that the handler writes. A test sets the others only while no request is in progress.
	mu       sync.Mutex
	load     api.Load
	matrices map[string][]byte
	damaged  string
	// heldKey is the idempotency key that it has a job for, and firstProposal its answer as a coordinator.
	heldKey, firstProposal string
	// requests has every request but the probes.
	requests []*http.Request
}

func ready(freeStreams int) api.Load {
	return api.Load{State: api.Ready, Kind: "gpu", FreeStreams: freeStreams}
}

// newCluster returns the replica "a", with the peers "b", "c" and so on, which have these loads. Each peer has been probed
// once. Nothing runs in the background, so a test decides when the next probe happens.
func newCluster(t *testing.T, loads ...api.Load) (*Cluster, []*fakePeer) {
	c := Join(Config{Node: "a", Timeout: time.Minute, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(c.Close)
	c.config.Listed = map[string]*url.URL{}
	var fakes []*fakePeer
	for i, load := range loads {
		origin := ids.NewOrigin(string(rune('b' + i)))
		load.Node, load.Boot = origin.Node, origin.Boot
		f := &fakePeer{load: load, ids: ids.NewSource("m_", "matrix", origin), matrices: map[string][]byte{}}
		f.Server = httptest.NewServer(f)
		t.Cleanup(f.Close)
		address := &url.URL{Scheme: "http", Host: f.Listener.Addr().String()}
		f.peer = newPeer(c, load.Node, address, func() {})
		c.config.Listed[load.Node], c.peers[load.Node] = address, f.peer
		f.peer.Probe(t.Context())
		fakes = append(fakes, f)
	}
	return c, fakes
}

// store gives the peer a new vector of this many bytes, and returns its id.
func (f *fakePeer) store(size int) string {
	id := f.ids.New()
	f.matrices[id] = make([]byte, size)
	return id
}

// crash makes the peer break every connection from now on.
func (f *fakePeer) crash() { f.setState("") }

func (f *fakePeer) setState(state string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.load.State = state
}

func (f *fakePeer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.load.State == "" {
		panic(http.ErrAbortHandler)
	}
	reply := json.NewEncoder(w)
	if r.URL.Path == LoadPath {
		_ = reply.Encode(f.load)
		return
	}
	f.requests = append(f.requests, r)
	if r.URL.Path == KeyPath {
		var query api.KeyQuery
		_ = json.NewDecoder(r.Body).Decode(&query)
		if f.firstProposal == "" {
			f.firstProposal = query.Node
		}
		_ = reply.Encode(api.KeyAnswer{Held: string(query.Key) == f.heldKey, Node: f.firstProposal})
		return
	}
	if r.URL.Path == MatricesPath {
		received := map[string]storage.Copy{}
		for id := range f.matrices {
			received[id] = storage.Copy{HandOvers: 1}
		}
		_ = reply.Encode(received)
		return
	}
	id, wantsData := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/v1/matrices/"), "/data")
	switch data, found := f.matrices[id]; {
	case id == f.damaged:
		w.WriteHeader(http.StatusInternalServerError)
		_ = reply.Encode(problem.New(problem.Damaged, "damaged on %s", f.load.Node))
	case !found:
		w.WriteHeader(http.StatusNotFound)
		_ = reply.Encode(problem.New(problem.NotFound, "not on %s", f.load.Node))
	case wantsData:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	default:
		_ = reply.Encode(api.Matrix{ID: id, State: api.Ready, DType: array.Float64, Shape: []int{len(data) / 8}, Order: "C"})
	}
}

// describeRoutes writes routes as "b:operands c:full".
func describeRoutes(routes []Route) string {
	var words []string
	for _, r := range routes {
		words = append(words, r.Name+":"+r.Reason)
	}
	return strings.Join(words, " ")
}

func codeOf(err error) problem.Code {
	if err == nil {
		return ""
	}
	return problem.From(err).Code
}
