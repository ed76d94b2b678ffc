package worker_test

// These tests run a whole server over a device that compiles kernels and pins memory as a GPU does.

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/testing/servertest"
	"github.com/linalgd/linalgd/internal/worker"
)

// While compiling is on, every product but the self-test's waits for the compiler.
const compiling servertest.Switch = "compiling"

type card struct {
	device.Device
	switches string
}

func newCardBackend(switches string) worker.Backend {
	backend := servertest.FaultyBackend(switches)
	open := backend.Open
	backend.Open = func(ordinal int, shared []byte, report func(error)) (device.Device, error) {
		inner, err := open(ordinal, shared, report)
		return card{inner, switches}, err
	}
	return backend
}

// PinAhead prints its range, which the server logs.
func (card) PinAhead(offset, bytes int64) {
	fmt.Printf("pinning %d KiB at %d\n", bytes>>10, offset>>10)
}

func (c card) NewStream() (device.Stream, error) {
	inner, err := c.Device.NewStream()
	return &cardStream{Stream: inner, card: c}, err
}

func (c card) isCompiling() bool {
	_, err := os.Stat(filepath.Join(c.switches, string(compiling)))
	return err == nil
}

type cardStream struct {
	device.Stream
	card card
	ctx  context.Context
}

func (s *cardStream) Begin(ctx context.Context, priority device.Priority) {
	s.ctx = ctx
	s.Stream.Begin(ctx, priority)
}

func (s *cardStream) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	if c.Rows != worker.SelfTestOrder && s.card.isCompiling() {
		fmt.Println("compiling")
		finished := make(chan struct{})
		go func() {
			for s.card.isCompiling() {
				time.Sleep(time.Millisecond)
			}
			close(finished)
		}()
		// If the job has been cancelled, the inner stream sees that too.
		_ = device.AwaitCompile(s.ctx, finished)
	}
	s.Stream.Gemm(alpha, a, b, beta, c)
}

func printed(s *servertest.Server, line string) int { return len(s.Log.Lines("line", line)) }

// startCompiling starts a product on gpu0, and waits until it is waiting for the compiler.
func startCompiling(ctx context.Context, t *testing.T, s *servertest.Server) <-chan servertest.Reply {
	s.Set("gpu0", compiling, true)
	reply := make(chan servertest.Reply, 1)
	go func() { reply <- s.Do(ctx, http.MethodPost, "/v1/gemm?device=gpu0", `{"a": [[2]], "b": [[3]]}`) }()
	servertest.Eventually(t, "the job waits for the compiler", func() bool { return printed(s, "compiling") == 1 })
	return reply
}

// A job on gpu1 starts later and really hangs. By the time that the watchdog ends that one, the first is overdue too.
func TestJobIsNotTakenForHungWhileItCompiles(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0", "gpu1"}, Watchdog: 2 * time.Second})
	reply := startCompiling(t.Context(), t, s)
	if other := s.Post("potrf?device=gpu0", "[[4]]"); other.Status != http.StatusOK {
		t.Errorf("a job on another stream gave %s", other.Body)
	}
	s.Set("gpu1", servertest.Hold, true)
	hung := make(chan servertest.Reply, 1)
	go func() { hung <- s.Post("gemm?device=gpu1", `{"a": [[2]], "b": [[3]]}`) }()
	servertest.Eventually(t, "the other job is found to hang", func() bool { return s.Device("gpu1").State == api.Starting })
	s.Set("gpu1", servertest.Hold, false)
	<-hung

	s.Set("gpu0", compiling, false)
	if got := <-reply; got.Status != http.StatusOK || got.Job().Attempts != 1 || s.Device("gpu0").Restarts != 0 {
		t.Errorf("got %s, and %+v", got.Body, s.Device("gpu0"))
	}
}

func TestJobThatHangsAfterCompilingIsFound(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}, Watchdog: 2 * time.Second})
	reply := startCompiling(t.Context(), t, s)
	s.Set("gpu0", servertest.Hold, true)
	s.Set("gpu0", compiling, false)
	servertest.Eventually(t, "the job is found to hang", func() bool { return s.Device("gpu0").State == api.Starting })
	s.Set("gpu0", servertest.Hold, false)
	if got := <-reply; got.Job().Attempts != 2 || s.Metric(`linalgd_worker_faults_total{cause="hung",device="gpu0"}`) != 1 {
		t.Errorf("got %s, and %+v", got.Body, s.Device("gpu0"))
	}
}

func TestCancellationDoesNotWaitForTheCompiler(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}})
	ctx, hangUp := context.WithCancel(t.Context())
	reply := startCompiling(ctx, t, s)
	hangUp()
	<-reply
	servertest.Eventually(t, "the stream is free", func() bool { return s.Device("gpu0").BusyStreams == 0 })
	if d := s.Device("gpu0"); d.Restarts != 0 || d.State != api.Healthy {
		t.Errorf("got %+v", d)
	}
}

func TestOnlyGPUsPinAhead(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "gpu0", "gpu1"}, HostMemory: 16 << 20})
	const end, start = "pinning 1024 KiB at 15360", "pinning 7168 KiB at 0"
	servertest.Eventually(t, "both cards pin both ends", func() bool { return printed(s, end) >= 2 && printed(s, start) >= 2 })
	for _, line := range s.Log.Lines("msg", "worker output") {
		if line["device"] == "cpu0" || line["line"] != end && line["line"] != start {
			t.Errorf("got %v", line)
		}
	}
}
