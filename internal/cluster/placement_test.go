package cluster

import (
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
)

func TestJobGoesToTheReplicaWithMostOfItsBytes(t *testing.T) {
	const mib = 1 << 20
	stopping := api.Load{State: api.Stopping, Kind: "gpu"}
	c, peers := newCluster(t, ready(1), ready(0), stopping)
	onB, alsoOnB := peers[0].store(2*mib), peers[0].store(2*mib)
	onC, likeB := peers[1].store(3*mib), peers[1].store(2*mib)
	onStopping, deleted := peers[2].store(8*mib), peers[1].ids.New()
	for name, test := range map[string]struct {
		job  Job
		here api.Load
		want string
	}{
		"the larger operand, even on a full peer": {Job{RemoteIDs: []string{onB, onC}}, ready(1), "c:operands"},
		"operands on one peer add up":             {Job{RemoteIDs: []string{onB, alsoOnB, onC}}, ready(1), "b:operands"},
		"a tie between peers":                     {Job{RemoteIDs: []string{likeB, onB}}, ready(1), "b:operands"},
		"a tie with this replica":                 {Job{RemoteIDs: []string{onB}, HasLocal: true, LocalBytes: 2 * mib}, ready(1), ""},
		"the body counts as local": {
			Job{RemoteIDs: []string{onC}, HasLocal: true, LocalBytes: 2 * mib, BodyBytes: 2 * mib}, ready(1), "",
		},
		"a stopping peer runs nothing":   {Job{RemoteIDs: []string{onStopping, onB}}, ready(1), "b:operands"},
		"nor does a stopping replica":    {Job{RemoteIDs: []string{onC}, HasLocal: true, LocalBytes: 9 * mib}, stopping, "c:operands"},
		"a missing operand has no bytes": {Job{RemoteIDs: []string{deleted, onB}}, ready(1), "b:operands"},
	} {
		if got := describeRoutes(c.Place(t.Context(), test.job, test.here)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestSmallJobGoesToItsOnlyHolderWithoutAskingForSizes(t *testing.T) {
	c, peers := newCluster(t, ready(1), ready(1))
	job := Job{RemoteIDs: []string{peers[1].store(8), peers[1].store(8)}, BodyBytes: 100}
	if got := describeRoutes(c.Place(t.Context(), job, ready(1))); got != "c:operands" || len(peers[1].requests) != 0 {
		t.Errorf("got %q after %d requests", got, len(peers[1].requests))
	}
}

func TestFullReplicaOffersJobsToTheLeastLoadedPeers(t *testing.T) {
	otherKind := api.Load{State: api.Ready, Kind: "cpu", FreeStreams: 9}
	c, _ := newCluster(t, ready(1), ready(4), otherKind, ready(2), ready(3), api.Load{State: api.WithoutDevice, Kind: "gpu"})
	for name, test := range map[string]struct {
		job  Job
		here api.Load
		want string
	}{
		"a free stream here":  {Job{}, ready(1), ""},
		"no free stream here": {Job{}, ready(0), "c:full f:full e:full"},
		"a named device":      {Job{NamesDevice: true}, ready(0), ""},
		"a local operand":     {Job{HasLocal: true}, ready(0), ""},
		"no working GPU here": {Job{HasLocal: true}, api.Load{State: api.WithoutDevice, Kind: "gpu"},
			"c:not_ready f:not_ready e:not_ready"},
		"only its own kind": {Job{}, api.Load{State: api.Ready, Kind: "cpu"}, "d:full"},
	} {
		if got := describeRoutes(c.Place(t.Context(), test.job, test.here)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestPeerThatDeclinedIsSkippedForAMoment(t *testing.T) {
	c, peers := newCluster(t, ready(4))
	p := peers[0].peer
	p.MarkFull()
	// The time is set by hand, so that the test does not depend on how fast it runs.
	for since, want := range map[time.Duration]string{-time.Hour: "", time.Second: "b:full"} {
		p.fullAt = time.Now().Add(-since)
		if got := describeRoutes(c.Place(t.Context(), Job{}, ready(0))); got != want {
			t.Errorf("%v after it declined: got %q, want %q", since, got, want)
		}
		if got := describeRoutes(c.Fallbacks(ready(0))); got != "b:not_ready" {
			t.Errorf("a full peer is still a fallback, but got %q", got)
		}
	}
}
