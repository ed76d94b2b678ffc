package worker_test

import (
	"log/slog"
	"os"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/testing/servertest"
	"github.com/linalgd/linalgd/internal/worker"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// noisyDevice says when it is released.
type noisyDevice struct{ cpu.Device }

func (noisyDevice) Close() error {
	_, err := os.Stderr.WriteString("released\n")
	return err
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "worker" {
		backend := worker.CPU(worker.WithoutOpenBLAS, os.Getenv)
		backend.Open = func(int, []byte, func(error)) (device.Device, error) {
			if os.Args[2] == "stuck" {
				select {}
			}
			return noisyDevice{}, nil
		}
		os.Exit(worker.Main(backend))
	}
	servertest.Main(m, newCardBackend)
}

func start(t *testing.T, kind string) (*process.Process, *servertest.Log) {
	host, err := storage.NewArena(1<<20, 0)
	if err != nil {
		t.Fatal(err)
	}
	log := &servertest.Log{}
	p, err := process.Start(t.Context(), []string{os.Args[0], "worker", kind}, host.File(), slog.New(slog.NewJSONHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	p.Send(protocol.ToWorker{Start: &protocol.Start{Streams: 2, HostBytes: host.Size(), Heartbeat: protocol.StopGrace, Measure: true}})
	return p, log
}

func TestWorkerMeasuresEachDTypeAndReleasesItsDevice(t *testing.T) {
	p, log := start(t, "healthy")
	message, err := p.Expect(func(m protocol.FromWorker) bool { return m.Ready != nil })
	if err != nil {
		t.Fatal(err)
	}
	for _, dtype := range array.FloatTypes() {
		if rate := message.Ready.Rates.Flops[dtype]; rate < 1e5 || rate > 1e13 {
			t.Errorf("gonum does %g operations a second in %s", rate, dtype)
		}
	}
	if ending := p.Stop(); ending != `exit status 0, after printing "released"` {
		t.Errorf("%s\n%s", ending, log)
	}
}

// A server that dies closes the socket, and is not there to kill the worker later.
func TestStuckWorkerEndsItselfWhenTheServerHasGone(t *testing.T) {
	p, _ := start(t, "stuck")
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	// This comes last, and only ends the goroutines that watch the process.
	defer p.Stop()
	var status syscall.WaitStatus
	servertest.Eventually(t, "the worker has ended", func() bool {
		pid, _ := syscall.Wait4(p.PID(), &status, syscall.WNOHANG, nil)
		return pid > 0
	})
	if status.Signal() != syscall.SIGKILL {
		t.Errorf("its wait status is %#x", status)
	}
}
