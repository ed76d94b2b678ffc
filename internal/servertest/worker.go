package servertest

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/device/devicetest"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker"
)

const workerArgument = "test-worker"

// Switch changes how a rigged worker behaves. It is a file, since the worker is another process.
type Switch string

// The switches. The first four act when a job reaches its Gemm.
const (
	// Hold blocks the job and, like a kernel in flight, ignores cancellation.
	Hold Switch = "hold"
	// Fail fails the job with a library's status.
	Fail Switch = "fail"
	// Break makes that failure sticky.
	Break Switch = "break"
	Panic Switch = "panic"
	// RefuseToStart fails the worker's start.
	RefuseToStart Switch = "refuse"
)

// Main is a TestMain that lets the test binary be the worker too. backend receives the folder of the device's switches.
func Main(m *testing.M, backend func(switches string) worker.Backend) {
	if len(os.Args) == 3 && os.Args[1] == workerArgument {
		os.Exit(worker.Main(backend(os.Args[2])))
	}
	m.Run()
}

// Rigged is the deferred test device, with switches.
func Rigged(switches string) worker.Backend {
	on := func(s Switch) bool {
		_, err := os.Stat(filepath.Join(switches, string(s)))
		return err == nil
	}
	var broken atomic.Bool
	fault := func(primitive string) error {
		if primitive == "Gemm" {
			for on(Hold) {
				time.Sleep(time.Millisecond)
			}
			if on(Panic) {
				panic("on demand")
			}
			if on(Break) {
				broken.Store(true)
			}
		}
		if broken.Load() || primitive == "Gemm" && on(Fail) {
			return devicetest.Failure(primitive)
		}
		return nil
	}
	backend := worker.CPU()
	backend.Open = func(int, []byte, func(error)) (device.Device, error) {
		if on(RefuseToStart) {
			return nil, problem.New(problem.NoDevice, "refusing to start on demand")
		}
		return devicetest.Device{Fault: fault}, nil
	}
	return backend
}

// Set turns a switch of one device on or off.
func (s *Server) Set(deviceName string, which Switch, on bool) {
	path := filepath.Join(s.switches[deviceName], string(which))
	var err error
	if on {
		err = os.WriteFile(path, nil, 0o600)
	} else {
		err = os.Remove(path)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}
