package pool_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// startHolding starts a server with one job in flight, which ignores cancellation until Hold is turned off.
func startHolding(ctx context.Context, t *testing.T) (*servertest.Server, <-chan servertest.Reply) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Hold, true)
	reply := launch(ctx, t, s, "cpu0", 1)
	servertest.Eventually(t, "the job is in flight", func() bool { return s.Holding("cpu0") })
	return s, reply
}

func TestShutdownWaitsForWorkInFlight(t *testing.T) {
	s, reply := startHolding(t.Context(), t)
	go s.Parts.Pool.Close()
	awaitState(t, s, api.Starting)
	if s.Released("cpu0") {
		t.Error("the device was released with work in flight")
	}
	s.Set("cpu0", servertest.Hold, false)
	if p := (<-reply).Problem(); p.Code != problem.Draining || !s.Released("cpu0") {
		t.Errorf("the job gave %+v, and the device was released: %v", p, s.Released("cpu0"))
	}
}

func TestSignalledWorkerStopsCleanlyAndItsJobRunsAgain(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		s, reply := startHolding(t.Context(), t)
		if err := syscall.Kill(s.Device("cpu0").PID, signal); err != nil {
			t.Fatal(err)
		}
		awaitState(t, s, api.Starting)
		s.Set("cpu0", servertest.Hold, false)
		if expectAttempts(t, <-reply, 2); !s.Released("cpu0") {
			t.Errorf("%v did not release the device", signal)
		}
		expectSeries(t, s, map[string]float64{`worker_faults_total{cause="killed",device="cpu0"}`: 1})
	}
}

func TestWorkerThatDoesNotStopIsKilledAndHoldsMemoryUntilThen(t *testing.T) {
	t.Parallel()
	ctx, hangUp := context.WithCancel(t.Context())
	s, _ := startHolding(ctx, t)
	hangUp()
	// Stopped, it cannot even end itself.
	pid := s.Device("cpu0").PID
	servertest.Freeze(t, pid)
	asked := time.Now()
	go s.Parts.Pool.Close()
	servertest.Eventually(t, "the job's memory is free", func() bool { return s.Parts.Host.Used() == 0 })
	if waited, alive := time.Since(asked), syscall.Kill(pid, 0) == nil; waited < protocol.StopGrace || alive {
		t.Errorf("the memory was freed after %v, and the worker is alive: %v", waited, alive)
	}
}

func TestStickyErrorWaitsForNoOtherJob(t *testing.T) {
	s, held := startHolding(t.Context(), t)
	crashing := make(chan servertest.Reply, 1)
	began := time.Now()
	go func() { crashing <- s.Post("potrf", servertest.Identity(servertest.StickyOrder, 4)) }()
	servertest.Eventually(t, "the worker has ended", func() bool { return len(s.Log.Lines("msg", "worker ended")) > 0 })
	if waited := time.Since(began); waited >= protocol.StopGrace {
		t.Errorf("the worker ended after %v", waited)
	}
	s.Set("cpu0", servertest.Hold, false)
	expectAnswer(t, <-held)
	<-crashing
}
