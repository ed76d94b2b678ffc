package cluster

import (
	"strconv"
	"testing"
)

// keyCoordinatedBy finds a key that hashes to a peer, or with nil to this replica.
func keyCoordinatedBy(t *testing.T, c *Cluster, p *Peer) string {
	for i := 0; ; i++ {
		if key := strconv.Itoa(i); c.coordinator(t.Context(), key, c.allPeers()) == p {
			return key
		}
	}
}

func TestRepeatedJobGoesToTheReplicaThatHasItsKey(t *testing.T) {
	c, peers := newCluster(t, ready(1), ready(1))
	peers[1].heldKey = "key"
	job := Job{RemoteIDs: []string{peers[0].store(8)}}
	if got := describeRoutes(c.PlaceKeyed(t.Context(), "key", job, ready(1))); got != "c:idempotency_key" {
		t.Errorf("got %q", got)
	}
	peers[1].crash()
	if got := describeRoutes(c.PlaceKeyed(t.Context(), "key", job, ready(1))); got != "b:operands" {
		t.Errorf("once that replica is down, got %q", got)
	}
}

func TestSimultaneousCopiesFollowTheFirstProposal(t *testing.T) {
	for first, want := range map[string]string{"": "b:operands", "a": "", "b": "b:operands", "c": "c:idempotency_key"} {
		c, peers := newCluster(t, ready(1), ready(1))
		job := Job{RemoteIDs: []string{peers[0].store(8)}}

		peers[1].firstProposal = first
		if got := describeRoutes(c.PlaceKeyed(t.Context(), keyCoordinatedBy(t, c, peers[1].peer), job, ready(1))); got != want {
			t.Errorf("a peer coordinates, and %q came first: got %q, want %q", first, got, want)
		}
		if peers[0].firstProposal != "" {
			t.Error("a peer that is not the coordinator was sent a proposal")
		}

		key := keyCoordinatedBy(t, c, nil)
		if first != "" {
			c.Claim(t.Context(), key, first)
		}
		if got := describeRoutes(c.PlaceKeyed(t.Context(), key, job, ready(1))); got != want {
			t.Errorf("this replica coordinates, and %q came first: got %q, want %q", first, got, want)
		}
	}
}

func TestKeyedJobsTakeOnlyTheStreamsKnownToBeFree(t *testing.T) {
	c, _ := newCluster(t, ready(1))
	key := keyCoordinatedBy(t, c, nil)
	if got := describeRoutes(c.PlaceKeyed(t.Context(), key, Job{}, ready(0))); got != "b:full" {
		t.Errorf("the first job got %q", got)
	}
	if got := describeRoutes(c.PlaceKeyed(t.Context(), "another", Job{}, ready(0))); got != "" {
		t.Errorf("the second job got %q", got)
	}
}

func TestClaimLastsWhileItsReplicaCanRunJobs(t *testing.T) {
	c, peers := newCluster(t, ready(1), ready(1))
	expect := func(tenant, proposed, want string) {
		t.Helper()
		if got := c.Claim(WithCaller(t.Context(), &Caller{Tenant: tenant}), "key", proposed); got != want {
			t.Errorf("%s proposed %s and got %s, want %s", tenant, proposed, got, want)
		}
	}
	expect("lab", "b", "b")
	expect("lab", "c", "b")
	expect("other", "c", "c")
	peers[0].crash()
	peers[0].peer.Probe(t.Context())
	expect("lab", "a", "a")
	expect("lab", "c", "a")
	c.MarkStopping()
	expect("lab", "c", "c")
}

func TestOnlyTheKeysOfAReplicaThatLeavesChangeCoordinator(t *testing.T) {
	c, _ := newCluster(t, ready(1), ready(1), ready(1))
	peers := c.allPeers()
	counts := map[*Peer]int{}
	for i := range 1000 {
		key := strconv.Itoa(i)
		before, after := c.coordinator(t.Context(), key, peers), c.coordinator(t.Context(), key, peers[1:])
		if before != peers[0] && after != before {
			t.Fatalf("the key %s moved", key)
		}
		counts[before]++
	}
	for _, p := range append(peers, nil) {
		if counts[p] < 200 {
			t.Errorf("one of four replicas coordinates only %d of 1000 keys", counts[p])
		}
	}
}
