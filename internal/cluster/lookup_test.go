package cluster

import (
	"bytes"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
)

func sourceOf(node string) ids.Source { return ids.NewSource("m_", "matrix", ids.NewOrigin(node)) }

func expectOwner(t *testing.T, c *Cluster, what, id, wantPeer string, wantCode problem.Code) {
	t.Helper()
	var got string
	p, err := c.Owner(t.Context(), id)
	if p != nil {
		got = p.Name
	}
	if got != wantPeer || codeOf(err) != wantCode {
		t.Errorf("%s: got %q and %v, want %q and %q", what, got, err, wantPeer, wantCode)
	}
}

func TestOwnerIsTheNameAtTheEndOfTheID(t *testing.T) {
	c, peers := newCluster(t, ready(1))
	expectOwner(t, c, "a peer's", peers[0].ids.New(), "b", "")
	expectOwner(t, c, "this replica's", ids.NewSource("m_", "matrix", c.origin).New(), "", "")
	expectOwner(t, c, "not an id", "m_x_b", "", "")
	if len(peers[0].requests) != 0 {
		t.Errorf("the peer was sent %d requests", len(peers[0].requests))
	}
	expectOwner(t, c, "no name", sourceOf("").New(), "", "")
	expectOwner(t, c, "not in --peers", sourceOf("z").New(), "", problem.NotFound)

	c.config.Service = &url.URL{Scheme: "http", Host: "peers.invalid"}
	expectOwner(t, c, "not in the service's records", sourceOf("z").New(), "", problem.Unavailable)
	if len(c.refresh) != 1 {
		t.Error("the records will not be looked up again soon")
	}
}

func TestPersistedMatrixIsSearchedForOnEveryPeer(t *testing.T) {
	c, peers := newCluster(t, ready(1), ready(1))
	b, other := peers[0], peers[1]
	atHome, moved, unnamed := b.ids.NewPersistent(), b.ids.NewPersistent(), sourceOf("").NewPersistent()
	b.matrices[atHome], other.matrices[moved], other.matrices[unnamed] = nil, nil, nil
	other.damaged = b.ids.NewPersistent()

	expectOwner(t, c, "on its issuer", atHome, "b", "")
	if len(other.requests) != 0 {
		t.Error("another peer was asked although the issuer had the matrix")
	}
	expectOwner(t, c, "moved", moved, "c", "")
	expectOwner(t, c, "from a server with no name", unnamed, "c", "")
	expectOwner(t, c, "moved and damaged", other.damaged, "c", "")

	other.crash()
	expectOwner(t, c, "deleted from its issuer", b.ids.NewPersistent(), "", problem.NotFound)
	expectOwner(t, c, "deleted from this replica", sourceOf("a").NewPersistent(), "", "")
	expectOwner(t, c, "perhaps on the peer that is down", unnamed, "", problem.Unavailable)
}

func TestIDFromBeforeARestartIsFoundWhateverTheLastProbeSaid(t *testing.T) {
	c, peers := newCluster(t, ready(1), ready(1))
	for _, issuer := range []string{"a", "b", "z"} {
		id := sourceOf(issuer).New()
		peers[1].matrices[id] = nil
		expectOwner(t, c, "handed over by "+issuer, id, "c", "")
	}
}

func TestPeerThatHasNeverAnsweredMayHoldAnIDFromBeforeARestart(t *testing.T) {
	c, _ := newCluster(t, api.Load{})
	earlier, deleted := sourceOf("a").New(), ids.NewSource("m_", "matrix", c.origin).New()
	expectOwner(t, c, "from before the restart", earlier, "", problem.Unavailable)
	expectOwner(t, c, "from after it", deleted, "", "")
	got := c.Renew(t.Context(), []string{earlier, deleted}, "", time.Minute)
	if !slices.Equal(got.Unavailable, []string{earlier}) || !slices.Equal(got.NotFound, []string{deleted}) {
		t.Errorf("renewing them gave %+v", got)
	}
}

func TestReceiverThatCrashesBetweenProbesMayHoldAnID(t *testing.T) {
	c, peers := newCluster(t, ready(1), ready(1))
	sender, receiver := peers[0], peers[1]
	probe := func(f *fakePeer, state string) {
		f.setState(state)
		f.peer.Probe(t.Context())
	}
	probe(sender, api.Stopping)
	probe(receiver, api.Ready)
	receiver.crash()
	probe(sender, api.Ready)
	id := sender.ids.NewPersistent()
	expectOwner(t, c, "before the receiver is back", id, "", problem.Unavailable)

	probe(receiver, api.Ready)
	receiver.crash()
	expectOwner(t, c, "once it has said that it holds none", id, "", problem.NotFound)
}

func TestFindTellsFoundFromFailedFromUnknown(t *testing.T) {
	c, peers := newCluster(t, ready(1), ready(1))
	held, deleted, unreachable := peers[0].store(24), peers[0].ids.New(), peers[1].store(8)
	peers[0].damaged = peers[0].ids.NewPersistent()
	peers[1].crash()
	found, failed := c.Find(t.Context(), []string{held, deleted, unreachable, peers[0].damaged, sourceOf("a").New()})
	if len(found) != 1 || found[held].Packing().PackedBytes() != 24 || len(failed) != 3 {
		t.Fatalf("found %v, failed %v", found, failed)
	}
	for id, want := range map[string]problem.Code{
		deleted: problem.NotFound, unreachable: problem.Unavailable, peers[0].damaged: problem.Damaged,
	} {
		if codeOf(failed[id]) != want {
			t.Errorf("got %v, want %s", failed[id], want)
		}
	}
}

func TestFetchCopiesRangesWithTheCallersToken(t *testing.T) {
	c, peers := newCluster(t, ready(1))
	b := peers[0]
	large, empty := b.store(2*minRangeBytes+8), b.store(0)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b.matrices[large])
	ctx := WithCaller(t.Context(), &Caller{Tenant: "lab", Authorization: "Bearer token"})
	found, _ := c.Find(ctx, []string{large, empty})
	into := make([]byte, len(b.matrices[large]))
	if err := Fetch(ctx, []Copy{{found[large], into}, {found[empty], nil}}); err != nil || !bytes.Equal(into, b.matrices[large]) {
		t.Fatalf("the copy differs, with the error %v", err)
	}
	const descriptions, downloads = 2, 3 + 1
	if got := c.Peers()[0].FetchedBytes; got != int64(len(into)) || len(b.requests) != descriptions+downloads {
		t.Errorf("%d bytes were counted in %d requests", got, len(b.requests))
	}
	for _, r := range b.requests {
		if r.Header.Get("Authorization") != "Bearer token" || r.Header.Get(TenantHeader) != "lab" || r.Header.Get(HopHeader) != "b" {
			t.Errorf("%s had the headers %v", r.URL, r.Header)
		}
	}

	b.matrices[large] = b.matrices[large][:2*minRangeBytes+4]
	if err := Fetch(ctx, []Copy{{found[large], into}}); codeOf(err) != problem.Unavailable {
		t.Errorf("a matrix of another length gave %v", err)
	}
}
