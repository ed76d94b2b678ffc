// Package cpu is the back end for machines without a GPU. It does each primitive at once, over OpenBLAS or gonum.
package cpu

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
	"github.com/linalgd/linalgd/internal/problem"
)

// Device is the machine's processors.
type Device struct {
	// OpenBLAS does the products and solves. If it is nil, gonum does.
	OpenBLAS *openblas.Library
}

// Info implements device.Device.
func (d Device) Info() device.Info {
	info := device.Info{Model: fmt.Sprintf("%s CPU, %d threads", runtime.GOARCH, runtime.GOMAXPROCS(0))}
	if d.OpenBLAS != nil {
		info.Libraries = map[string]string{"openblas": d.OpenBLAS.Version}
	} else {
		version, _ := gonum.Version()
		info.Libraries = map[string]string{"gonum": version}
	}
	return info
}

// NewStream implements device.Device.
func (d Device) NewStream() (device.Stream, error) {
	return &stream{ctx: context.Background(), openBLAS: d.OpenBLAS}, nil
}

// Trim implements device.Device.
func (Device) Trim() error {
	debug.FreeOSMemory()
	return nil
}

// mappedFrom is the size from which a buffer is mapped: Free returns it at once, where the collector would let the
// process grow to twice its budget.
const mappedFrom = 256 << 10

type buffer struct{ data []byte }

type stream struct {
	ctx      context.Context
	err      error
	openBLAS *openblas.Library
}

func (s *stream) Begin(ctx context.Context, _ device.Priority) { s.ctx, s.err = ctx, nil }

func (s *stream) Sync() error {
	if s.err == nil {
		s.err = context.Cause(s.ctx)
	}
	return s.err
}

func (s *stream) failed() bool { return s.Sync() != nil }

func (s *stream) Close() error { return nil }

func (s *stream) Alloc(bytes int64) device.Buffer {
	if s.failed() {
		return &buffer{}
	}
	if bytes < mappedFrom {
		return &buffer{make([]byte, bytes)}
	}
	data, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		s.err = problem.New(problem.Busy, "the CPU worker could not map %d bytes: %v", bytes, err).
			WithHint("Retry later. The operator may lower --device-memory.")
		return &buffer{}
	}
	preferHugePages(data)
	return &buffer{data}
}

func (s *stream) Free(b device.Buffer) {
	held := b.(*buffer)
	if len(held.data) >= mappedFrom {
		if err := unix.Munmap(held.data); err != nil && s.err == nil {
			s.err = fmt.Errorf("unmapping a buffer: %w", err)
		}
	}
	held.data = nil
}

// bytesOf is the memory from a view's first entry on.
func bytesOf(v device.View) []byte { return v.Buffer.(*buffer).data[v.Offset*v.DType.Size():] }
