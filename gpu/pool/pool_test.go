package pool_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m, servertest.FaultyBackend) }

const (
	product     = `{"a": [[2]], "b": [[3]]}`
	rightAnswer = `{"c":{"dtype":"float64","shape":[1,1],"data":[[6]]}}`
)

// launch starts a product in the background, and waits until the device has this many jobs, running or queued.
func launch(ctx context.Context, t *testing.T, s *servertest.Server, device string, jobs int) <-chan servertest.Reply {
	reply := make(chan servertest.Reply, 1)
	go func() { reply <- s.Do(ctx, http.MethodPost, "/v1/gemm?device="+device, product) }()
	servertest.Eventually(t, "the job reaches the pool", func() bool {
		d := s.Device(device)
		return d.BusyStreams+d.Queued == jobs
	})
	return reply
}

func expectAnswer(t *testing.T, reply servertest.Reply) {
	t.Helper()
	if reply.Outputs() != rightAnswer {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}
}

// kill kills the worker of cpu0.
func kill(t *testing.T, s *servertest.Server) {
	if err := syscall.Kill(s.Device("cpu0").PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}

func TestSmallJobRunsBesideAHeldOne(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Hold, true)
	held := launch(t.Context(), t, s, "cpu0", 1)
	if small := s.Post("potrf", "[[4]]"); small.Status != http.StatusOK || *small.Job().Stream != 1 {
		t.Errorf("got %s", small.Body)
	}
	second, third := launch(t.Context(), t, s, "cpu0", 2), launch(t.Context(), t, s, "cpu0", 3)
	if s.Metric(`linalgd_streams_busy{device="cpu0"}`) != 2 || s.Metric(`linalgd_queue_depth{device="cpu0"}`) != 1 ||
		s.Metric(`linalgd_device_memory_used_bytes{device="cpu0"}`) != 2*3*8 {
		t.Errorf("the metrics do not show %+v", s.Device("cpu0"))
	}
	s.Set("cpu0", servertest.Hold, false)
	for _, reply := range []<-chan servertest.Reply{held, second, third} {
		expectAnswer(t, <-reply)
	}
}

func TestJobsPreferAnIdleGPU(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "gpu0", "gpu1"}})
	s.Set("gpu0", servertest.Hold, true)
	held := launch(t.Context(), t, s, "gpu0", 1)
	for query, want := range map[string]string{"": "gpu1", "?device=gpu": "gpu1", "?device=cpu": "cpu0", "?device=gpu0": "gpu0"} {
		if got := s.Post("potrf"+query, "[[4]]").Job().Device; got != want {
			t.Errorf("%q ran on %q, want %s", query, got, want)
		}
	}
	s.Set("gpu0", servertest.Hold, false)
	expectAnswer(t, <-held)
}

func TestWorkerThatCannotStartIsDownUntilItCan(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.RefuseToStart, true)
	kill(t, s)
	servertest.Eventually(t, "the device is down", func() bool { return s.Device("cpu0").State == api.Down })
	reply := s.Post("gemm", product)
	if p := reply.Problem(); p.Code != problem.NoDevice || !strings.Contains(p.Detail, "on demand") ||
		reply.Header.Get("Retry-After") == "" {
		t.Errorf("got %s", reply.Body)
	}
	if s.Get("/readyz").Status != http.StatusServiceUnavailable || s.Get("/healthz").Status != http.StatusOK ||
		s.Metric(`linalgd_device_up{device="cpu0"}`) != 0 {
		t.Error("the probes do not show a device that is down")
	}

	s.Set("cpu0", servertest.RefuseToStart, false)
	servertest.Eventually(t, "the server is ready", func() bool { return s.Get("/readyz").Status == http.StatusOK })
	expectAnswer(t, s.Post("gemm", product))
}

func TestFaultThatIsNotStickyFailsOneJob(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Fail, true)
	reply := s.Post("gemm", product)
	if p := reply.Problem(); p.Status != http.StatusInternalServerError || p.CUDA == nil || p.CUDA.Call != "Gemm" || p.Stream == nil ||
		!reply.LoggedOnce(s.Log) {
		t.Errorf("got %s", reply.Body)
	}
	s.Set("cpu0", servertest.Fail, false)
	expectAnswer(t, s.Post("gemm", product))
	expectSeries(t, s, map[string]float64{
		`kernel_errors_total{call="Gemm",code="device_error",device="cpu0",library="test",op="gemm",status="INJECTED"}`: 1,
		`jobs_total{device="cpu0",op="gemm",outcome="failed"}`:                                                          1,
		`worker_restarts_total{device="cpu0"}`:                                                                          0,
	})
}

func TestPanicFailsOneJob(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Panic, true)
	if p := s.Post("gemm", product).Problem(); p.Code != problem.Internal {
		t.Errorf("got %+v", p)
	}
	s.Set("cpu0", servertest.Panic, false)
	expectAnswer(t, s.Post("gemm", product))
	if s.Device("cpu0").Restarts != 0 {
		t.Error("the worker was restarted")
	}
}

func TestHangUpCancelsButMemoryWaitsForTheWorker(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Streams: 1})
	s.Set("cpu0", servertest.Hold, true)
	ctx, hangUp := context.WithCancel(t.Context())
	launch(ctx, t, s, "cpu0", 1)
	oneJob := s.Parts.Host.Used()
	launch(ctx, t, s, "cpu0", 2)
	hangUp()
	for _, device := range []string{"cpu0", "none"} {
		servertest.Eventually(t, "the job is cancelled", func() bool {
			return s.Metric(fmt.Sprintf(`linalgd_jobs_total{device=%q,op="gemm",outcome="cancelled"}`, device)) == 1
		})
	}
	servertest.Eventually(t, "only the running job holds memory", func() bool { return s.Parts.Host.Used() == oneJob })

	// Nobody waits for the job any more, but its fault must still be seen.
	s.Set("cpu0", servertest.Fail, true)
	s.Set("cpu0", servertest.Hold, false)
	servertest.Eventually(t, "the fault is reported", func() bool { return len(s.Log.Lines("msg", "cancelled job failed")) == 1 })
}

func TestTimeoutCoversRunningAndQueuedJobs(t *testing.T) {
	// The held job outlasts the stall limit, which is for transfers alone.
	s := servertest.Start(t, servertest.Options{Streams: 1, StallTimeout: 300 * time.Millisecond})
	s.Set("cpu0", servertest.Hold, true)
	held := launch(t.Context(), t, s, "cpu0", 1)
	if p := s.Post("gemm?timeout=0.5", product).Problem(); p.Status != http.StatusGatewayTimeout || p.Device != "" ||
		s.Device("cpu0").Queued != 0 {
		t.Errorf("a queued job gave %+v", p)
	}
	s.Set("cpu0", servertest.Hold, false)
	expectAnswer(t, <-held)

	s.Set("cpu0", servertest.Hold, true)
	if p := s.Post("gemm?timeout=0.05", product).Problem(); p.Code != problem.Timeout || p.Device != "cpu0" {
		t.Errorf("a running job gave %+v", p)
	}
	s.Set("cpu0", servertest.Hold, false)
	expectAnswer(t, s.Post("gemm?timeout=1e30", product))
}

func TestDrainFinishesJobsAndRefusesNewOnes(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	s.Set("cpu0", servertest.Hold, true)
	s.Set("cpu1", servertest.Hold, true)
	inTime, tooLate := launch(t.Context(), t, s, "cpu0", 1), launch(t.Context(), t, s, "cpu1", 1)
	ctx, timeUp := context.WithCancel(t.Context())
	defer timeUp()
	go s.Parts.Runner.Drain(ctx)
	servertest.Eventually(t, "readiness says so", func() bool { return s.Get("/readyz").Problem().Code == problem.Draining })
	if p := s.Post("gemm", product).Problem(); p.Code != problem.Draining {
		t.Errorf("a new job gave %+v", p)
	}
	s.Set("cpu0", servertest.Hold, false)
	expectAnswer(t, <-inTime)
	timeUp()
	if p := (<-tooLate).Problem(); p.Code != problem.Draining {
		t.Errorf("a job that outlasted the drain gave %+v", p)
	}
	s.Set("cpu1", servertest.Hold, false)
}
