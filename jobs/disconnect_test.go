package jobs_test

import (
	"context"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const cancelOnDisconnect = "jobs?cancel_on_disconnect=true&persist=true"

func files(dir string) int {
	found, _ := filepath.Glob(filepath.Join(dir, "matrices", "*", "*"))
	return len(found)
}

// stateOf looks at a job without the server counting that as a reply.
func stateOf(s *servertest.Server, id string) string {
	j, err := s.Parts.Runner.Find(s.Parts.Tenants.Named(tenant.Anonymous), id)
	if err != nil {
		return err.Error()
	}
	return j.Record().State
}

// waitThrough starts a request through one replica, and returns once the job's owner is waiting for this many.
func waitThrough(t *testing.T, via, owner *servertest.Server, id string, waiters int) (hangUp func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var request sync.WaitGroup
	request.Go(func() { via.Do(ctx, http.MethodGet, "/v1/jobs/"+id+"?wait=50", "") })
	caller := owner.Parts.Tenants.Named(tenant.Anonymous)
	j, _ := owner.Parts.Runner.Find(caller, id)
	servertest.Eventually(t, "the request waits", func() bool { return j.Waiters() == waiters })
	return func() {
		cancel()
		request.Wait()
		servertest.Eventually(t, "the request has ended", func() bool { return caller.Used(tenant.Requests) == int64(waiters-1) })
	}
}

func TestLastWaiterToHangUpCancels(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{DataDir: t.TempDir(), FirstWait: time.Hour}, servertest.Options{})
	s, relay := replicas[0], replicas[1]
	s.Set("cpu0", servertest.Hold, true)
	defer s.Set("cpu0", servertest.Hold, false)
	id := s.Post(cancelOnDisconnect+"&wait=0", squaring("[[2]]")).Job().ID
	first, second := waitThrough(t, relay, s, id, 1), waitThrough(t, s, s, id, 2)
	second()
	if state := s.Get("/v1/jobs/" + id + "?wait=0.05").Job().State; state == api.Cancelled {
		t.Fatal("the job was cancelled while a request was waiting for it")
	}
	first()
	servertest.Eventually(t, "it is cancelled", func() bool { return stateOf(s, id) == api.Cancelled })
}

func TestHangingUpOnThePOSTCancelsOnlyIfAsked(t *testing.T) {
	s := servertest.Start(t, servertest.Options{FirstWait: time.Hour})
	s.Set("cpu0", servertest.Hold, true)
	for i, query := range []string{"", "&cancel_on_disconnect=true"} {
		ctx, hangUp := context.WithCancel(t.Context())
		var request sync.WaitGroup
		request.Go(func() { s.Do(ctx, http.MethodPost, "/v1/jobs?wait=50"+query, squaring("[[2]]")) })
		servertest.Eventually(t, "it runs", func() bool { return s.Device("cpu0").BusyStreams == i+1 })
		hangUp()
		request.Wait()
	}
	servertest.Eventually(t, "one is cancelled", func() bool { return s.Metric(`linalgd_job_errors_total{code="cancelled"}`) == 1 })
	s.Set("cpu0", servertest.Hold, false)
	servertest.Eventually(t, "the other succeeds", func() bool {
		return s.Metric(`linalgd_jobs_total{device="cpu0",op="gemm",outcome="succeeded"}`) == 1
	})
}

func TestJobThatNobodyWaitsForLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	s := servertest.Start(t, servertest.Options{DataDir: dir, FirstWait: time.Second, JobTTL: time.Second})
	reported := s.Post(cancelOnDisconnect+"&wait=50", squaring("[[2]]")).Job()

	s.Set("cpu0", servertest.Hold, true)
	running := s.Post(cancelOnDisconnect, squaring("[[2]]")).Job().ID
	servertest.Eventually(t, "a running job is cancelled", func() bool { return stateOf(s, running) == api.Cancelled })

	// These two succeed, but no reply says so. The caller of the second goes between two waits.
	s.Post(cancelOnDisconnect, squaring("[[2]]"))
	s.Post(cancelOnDisconnect+"&wait=0", squaring("[[2]]"))
	s.Set("cpu0", servertest.Hold, false)
	servertest.Eventually(t, "their outputs are deleted", func() bool { return s.Parts.Runner.Active() == 0 && files(dir) == 1 })
	if got := s.Get("/v1/jobs/" + reported.ID).Job(); got.State != api.Succeeded ||
		s.Get("/v1/matrices/"+reported.Outputs["c"].ID).Status != 200 {
		t.Errorf("the job whose caller has its result is %+v", got)
	}
}
