// Package cpu is the back end for machines without a GPU. Each primitive is finished when its call returns. Large
// products and the decompositions go to OpenBLAS or gonum, and everything else is plain Go.
//
// The files are named after the interfaces of package device. Each primitive is written once, for every floating type and
// for any number of matrices: dispatch.go shows how.
package cpu

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"gonum.org/v1/gonum"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
)

// Device is the machine's processors.
type Device struct {
	// OpenBLAS does the products, solves and decompositions. If it is nil, gonum does.
	OpenBLAS *openblas.Library
	// LAPACKCommand starts a program that calls ServeLAPACK on a Device like this one. Without it, a long call of LAPACK runs in
	// this process, and cannot be cancelled.
	LAPACKCommand []string
	// mappings is shared by the streams. If it is nil, each has its own.
	mappings *mappingPool
}

// New makes a Device whose streams can reuse the memory that each other has freed.
func New(library *openblas.Library) Device {
	return Device{OpenBLAS: library, mappings: &mappingPool{}}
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
	s := newStream(context.Background(), d.OpenBLAS, cmp.Or(d.mappings, &mappingPool{}))
	s.lapackCommand = d.LAPACKCommand
	return s, nil
}

func newStream(ctx context.Context, library *openblas.Library, mappings *mappingPool) *stream {
	s := &stream{ctx: ctx, openBLAS: library, mappings: mappings}
	s.batch = batch{s, 1}
	return s
}

// Trim implements device.Device.
func (d Device) Trim() error {
	debug.FreeOSMemory()
	if d.mappings == nil {
		return nil
	}
	return d.mappings.unmapAll()
}

type stream struct {
	// batch has a count of 1, and gives the stream the primitives of device.Batchable.
	batch
	ctx      context.Context
	err      error
	openBLAS *openblas.Library
	mappings *mappingPool
	// lapackCommand is Device.LAPACKCommand.
	lapackCommand []string
	// evaluators has the memory in which threads have evaluated expressions.
	evaluators sync.Pool
}

func (s *stream) Begin(ctx context.Context, _ device.Priority) { s.ctx, s.err = ctx, nil }

func (s *stream) Sync() error {
	if s.err == nil {
		s.err = context.Cause(s.ctx)
	}
	return s.err
}

func (s *stream) failed() bool { return s.Sync() != nil }

func (s *stream) Close() error { return s.mappings.unmapAll() }
