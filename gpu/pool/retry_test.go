package pool_test

import (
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

// shortWatchdog is a watchdog that tests can wait for, and that a busy machine does not set off.
const shortWatchdog = 2 * time.Second

func expectAttempts(t *testing.T, reply servertest.Reply, attempts int) {
	t.Helper()
	if expectAnswer(t, reply); reply.Job().Attempts != attempts {
		t.Errorf("want %d attempts: %s", attempts, reply.Body)
	}
}

func expectSeries(t *testing.T, s *servertest.Server, want map[string]float64) {
	t.Helper()
	for series, value := range want {
		if got := s.Metric("linalgd_" + series); got != value {
			t.Errorf("%s is %v, want %v", series, got, value)
		}
	}
}

func awaitState(t *testing.T, s *servertest.Server, state string) {
	t.Helper()
	servertest.Eventually(t, "the device is "+state, func() bool { return s.Device("cpu0").State == state })
}

func TestKilledWorkerCostsOnlyItsRestart(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	stored := s.Store("[[3]]")
	expectAnswer(t, s.Post("gemm?device=cpu0&format=json&b="+stored, "[[2]]"))
	s.Set("cpu0", servertest.Hold, true)
	s.Set("cpu1", servertest.Hold, true)
	first, second := launch(t.Context(), t, s, "cpu0", 1), launch(t.Context(), t, s, "cpu0", 2)
	queued, elsewhere := launch(t.Context(), t, s, "cpu0", 3), launch(t.Context(), t, s, "cpu1", 1)
	kill(t, s)

	servertest.Eventually(t, "one job runs again, alone", func() bool {
		d := s.Device("cpu0")
		return d.Restarts == 1 && d.State == api.Healthy && d.BusyStreams == 1 && d.Queued == 2
	})
	// Anyone may have sent this one too.
	kill(t, s)
	servertest.Eventually(t, "the worker is started again", func() bool { return s.Device("cpu0").Restarts == 2 })
	s.Set("cpu0", servertest.Hold, false)
	s.Set("cpu1", servertest.Hold, false)
	expectAttempts(t, <-first, 3)
	expectAttempts(t, <-second, 2)
	expectAttempts(t, <-queued, 1)
	expectAttempts(t, <-elsewhere, 1)
	expectAnswer(t, s.Post("gemm?device=cpu0&format=json&b="+stored, "[[2]]"))
	expectSeries(t, s, map[string]float64{
		`worker_restarts_total{device="cpu0"}`: 2, `worker_restarts_total{device="cpu1"}`: 0,
		`worker_faults_total{cause="killed",device="cpu0"}`: 2, `job_retries_total{device="cpu0",reason="worker_ended"}`: 3,
		`kernel_errors_total{call="none",code="device_error",device="cpu0",library="worker",op="none",status="none"}`: 2,
	})
}

func TestOnlyTheJobThatCrashesAWorkerFails(t *testing.T) {
	for order, c := range map[int]struct{ cause, detail string }{
		servertest.StickyOrder: {"TEST", "Potrf failed on demand"},
		servertest.CrashOrder:  {"crashed", "SIGSEGV"},
		servertest.HangOrder:   {"hung", "hung"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			s := servertest.Start(t, servertest.Options{Streams: 4, Watchdog: shortWatchdog})
			var reply servertest.Reply
			s.UnderLoad(t, 8, func() { reply = s.Post("potrf", servertest.Identity(order, 4)) })
			p := reply.Problem()
			if p.Code != problem.DeviceError || p.Retryable || p.Op != "potrf" || !strings.Contains(p.Detail, c.detail) ||
				!reply.LoggedOnce(s.Log) {
				t.Fatalf("got %s", reply.Body)
			}
			labels := `call="none",code="device_error",device="cpu0",library="worker",op="potrf",status="none"`
			if order == servertest.StickyOrder {
				labels = `call="Potrf",code="device_error",device="cpu0",library="test",op="potrf",status="INJECTED"`
			}
			expectSeries(t, s, map[string]float64{
				"kernel_errors_total{" + labels + "}": 1, fmt.Sprintf(`worker_faults_total{cause=%q,device="cpu0"}`, c.cause): 2,
				`jobs_total{device="cpu0",op="potrf",outcome="failed"}`: 1, `worker_restarts_total{device="cpu0"}`: 2,
			})
			if job := s.Get("/v1/jobs/" + p.Job); job.Status == http.StatusOK && job.Job().Attempts != 2 {
				t.Errorf("got %s", job.Body)
			}
		})
	}
}

func TestJobThatCrashesAWorkerStaysOnOneDevice(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	p := s.Post("potrf", servertest.Identity(servertest.StickyOrder, 4)).Problem()
	if p.Device != "cpu0" || p.CUDA == nil || s.Device("cpu1").LastError != "" {
		t.Errorf("got %+v and %+v", p, s.Device("cpu1"))
	}
}

// Every tenant reads last_error, so it must not repeat the detail of one job's failure.
func TestLastErrorLeavesTheFailedJobsDetailToTheLog(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Post("potrf", servertest.Identity(servertest.StickyOrder, 4))
	awaitState(t, s, api.Healthy)
	if got := s.Device("cpu0").LastError; got != "Potrf returned INJECTED, caused by TEST" {
		t.Errorf("after a failed call, last_error is %q", got)
	}
	if ended := s.Log.Lines("msg", "worker ended"); !strings.Contains(fmt.Sprint(ended), "Potrf failed on demand") {
		t.Errorf("the log has %v", ended)
	}

	s = servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Corrupt, true)
	servertest.Eventually(t, "the worker is replaced for its wrong results", func() bool {
		s.Post("gemm", product)
		return s.Device("cpu0").Restarts > 0
	})
	awaitState(t, s, api.Healthy)
	if got := s.Device("cpu0").LastError; got != "cpu0 keeps failing checks" {
		t.Errorf("after failed checks, last_error is %q", got)
	}
}

func TestJobsThatCrashWorkersDoNotQuarantineTheDevice(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	for range 6 {
		s.Post("potrf", servertest.Identity(servertest.StickyOrder, 4))
		expectAttempts(t, s.Post("gemm", product), 1)
	}
	if lines := s.Log.Lines("msg", "device set aside"); len(lines) > 0 {
		t.Errorf("got %v", lines)
	}
}

func TestSilentWorkerIsUnreadyAndThenReplaced(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Watchdog: 2 * shortWatchdog})
	pid := s.Device("cpu0").PID
	servertest.Freeze(t, pid)
	awaitState(t, s, api.Unresponsive)
	if s.Get("/readyz").Status != http.StatusServiceUnavailable {
		t.Error("the server says that it is ready")
	}
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	expectAttempts(t, s.Post("gemm", product), 1)

	servertest.Freeze(t, pid)
	expectAttempts(t, s.Post("gemm", product), 2)
	expectSeries(t, s, map[string]float64{`worker_faults_total{cause="silent",device="cpu0"}`: 1,
		`worker_restarts_total{device="cpu0"}`: 1})
}

func TestFaultOfAnIdleDeviceIsNoticed(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Watchdog: shortWatchdog})
	s.Set("cpu0", servertest.BreakIdle, true)
	servertest.Eventually(t, "the worker is replaced", func() bool { return s.Device("cpu0").Restarts == 1 })
	expectAttempts(t, s.Post("gemm", product), 1)
}

func TestFailedCheckIsRetriedElsewhere(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	s.Set("cpu0", servertest.CorruptOnce, true)
	reply := s.Post("gemm?device=cpu0", product)
	if expectAttempts(t, reply, 2); *reply.Job().Stream != 1 {
		t.Errorf("it ran on the same stream: %s", reply.Body)
	}
	s.Set("cpu0", servertest.Corrupt, true)
	reply = s.Post("gemm", product)
	if expectAttempts(t, reply, 2); reply.Job().Device != "cpu1" {
		t.Errorf("it ran on the same device: %s", reply.Body)
	}
	reply = s.Post("gemm?device=cpu0&store=true", product)
	if p := reply.Problem(); p.Code != problem.VerificationFailed || p.Status != http.StatusInternalServerError ||
		!reply.LoggedOnce(s.Log) {
		t.Errorf("got %s", reply.Body)
	}
	expectSeries(t, s, map[string]float64{
		`kernel_errors_total{call="none",code="verification_failed",device="cpu0",library="worker",op="gemm",status="none"}`: 4,
		`job_retries_total{device="cpu0",reason="verification_failed"}`:                                                      3,
		"stored_matrices": 0,
	})
}

func TestDeviceThatKeepsFailingIsQuarantinedUntilItRecovers(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	s.Set("cpu0", servertest.Sick, true)
	for range 5 {
		if p := s.Post("gemm?device=cpu0", product).Problem(); p.Code != problem.VerificationFailed && p.Code != problem.NoDevice {
			t.Fatalf("got %+v", p)
		}
	}
	awaitState(t, s, api.Down)
	if d := s.Device("cpu0"); len(s.Log.Lines("msg", "device set aside")) != 1 || !strings.Contains(d.LastError, "self-test") ||
		s.Get("/readyz").Status != http.StatusOK {
		t.Errorf("got %+v", d)
	}
	expectAttempts(t, s.Post("gemm", product), 1)
	s.Set("cpu0", servertest.Sick, false)
	awaitState(t, s, api.Healthy)
	expectAttempts(t, s.Post("gemm?device=cpu0", product), 1)
}

func TestOnlyDeviceIsWaitedForWhileQuarantined(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	for restarts := range 6 {
		servertest.Eventually(t, "the worker is back", func() bool {
			d := s.Device("cpu0")
			return d.Restarts == restarts && d.State == api.Healthy
		})
		kill(t, s)
	}
	awaitState(t, s, api.Quarantined)
	if s.Get("/readyz").Status != http.StatusServiceUnavailable {
		t.Error("the server says that it is ready")
	}
	expectAttempts(t, s.Post("gemm", product), 1)
	if lines := s.Log.Lines("msg", "device set aside"); len(lines) != 2 || lines[0]["retest_in"] != "1s" || lines[1]["retest_in"] != "2s" {
		t.Errorf("got %v", lines)
	}
}

func TestLackOfDeviceMemoryEvictsAndRetries(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	other, own := s.Store("[[4]]"), s.Store("[[3]]")
	s.Post("potrf?a="+other, "")
	s.Set("cpu0", servertest.NoMemoryOnce, true)
	expectAttempts(t, s.Post("gemm?format=json&b="+own, "[[2]]"), 2)
	if d := s.Device("cpu0"); d.MemoryCached != 0 || d.Evictions != 2 || d.Restarts != 0 {
		t.Errorf("got %+v", d)
	}
	s.Set("cpu0", servertest.NoMemory, true)
	if reply := s.Post("gemm", product); reply.Problem().Code != problem.Busy || reply.Header.Get("Retry-After") == "" {
		t.Errorf("got %s", reply.Body)
	}
}

func TestMixedJobsOnAllStreams(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Streams: 4, DeviceMemory: 96 << 10})
	s.NewMix(1, 3, 8, 17).Run(t, 1500)
	if s.Device("cpu0").Evictions == 0 {
		t.Error("the cache was never full")
	}
}
