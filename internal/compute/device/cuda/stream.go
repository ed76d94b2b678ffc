//go:build cuda

package cuda

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// stream is a non-blocking CUDA stream with library handles of its own.
type stream struct {
	*Device
	tracks
	// queue and blas are those of the current track.
	queue                cu.Stream
	alone                bool
	blas, solver, params lib.Handle
	staging              staging
	// scratch is device memory that one primitive at a time has for its own use.
	scratch       buffer
	scratchBytes  int
	hostWorkspace []byte
	mail          mailbox

	ctx context.Context
	err error
	// inFlight names the calls since the last wait: any of them may be to blame for an error that surfaces late.
	inFlight []string
	// afterWait delivers results to the Go heap once their copies have landed.
	afterWait []func()
}

// NewStream implements device.Device.
func (d *Device) NewStream() (device.Stream, error) {
	s := &stream{Device: d}
	for _, step := range []func() *problem.Call{
		d.makeCurrent,
		s.makeTracks,
		func() *problem.Call { return s.staging.allocate(d.driver) },
		func() *problem.Call { return lib.Check("cusolverDnCreate", d.Solver.Create(&s.solver)) },
		func() *problem.Call { return lib.Check("cusolverDnCreateParams", d.Solver.CreateParams(&s.params)) },
	} {
		if failed := step(); failed != nil {
			return nil, explain(failed)
		}
	}
	return s, s.warm()
}

// warm has the libraries load their code and take their memory now, and not in the first job's time.
func (s *stream) warm() error {
	const n = 256
	var info int
	s.Begin(context.Background(), device.HighPriority)
	s.mail.memory = *s.Alloc(s.mailBytes()).(*buffer)
	for _, dtype := range array.FloatTypes() {
		buffer := s.Alloc(array.Bytes(dtype, n, 2*n))
		both := device.NewView(buffer, dtype, n, 2*n)
		a, b := both.Slice(0, 0, n, n), both.Slice(0, n, n, n)
		s.Fill(both, device.Full, 0)
		s.AddDiagonal(a, 1, false)
		s.Gemm(1, a.Matrix(), a.Matrix(), 0, b)
		s.Potrf(b, &info)
		s.Getrf(a, make([]int, n), &info)
		s.Trsm(a.Matrix(), device.Lower, b)
		s.Trsm(a.Matrix(), device.Upper, b.Slice(0, 0, n, 1))
		s.Free(buffer)
	}
	return s.Sync()
}

func (s *stream) handle() lib.Handle { return lib.Handle(unsafe.Pointer(s.queue.C())) }

func (s *stream) Close() error {
	s.Free(&s.scratch)
	s.Free(&s.mail.memory)
	s.wait()
	s.releaseHostWorkspace()
	return cmp.Or(s.err, explain(cmp.Or(
		lib.Check("cusolverDnDestroyParams", s.Solver.DestroyParams(s.params)),
		lib.Check("cusolverDnDestroy", s.Solver.Destroy(s.solver)),
		s.check("cuMemFreeHost", cu.MemFreeHost(unsafe.Pointer(&s.staging.memory[0]))),
		s.closeTracks(),
	)))
}

func (s *stream) Begin(ctx context.Context, priority device.Priority) {
	s.ctx, s.err = ctx, nil
	if s.alone = priority == device.Exclusive; s.alone {
		priority = device.NormalPriority
	}
	s.byTrack[device.MainQueue] = s.byPriority[priority]
	s.UseQueue(device.MainQueue)
	s.succeeded(lib.Check("cusolverDnSetStream", s.Solver.SetStream(s.solver, s.handle())))
}

// stopped reports whether work is to be skipped.
func (s *stream) stopped() bool {
	if s.err == nil {
		s.err = context.Cause(s.ctx)
	}
	return s.err != nil
}

func (s *stream) Sync() error {
	s.wait()
	s.rejoin()
	s.stopped()
	return s.err
}

// wait blocks until the stream is idle, and delivers the results that were pending.
func (s *stream) wait() {
	s.waitForTracks()
	if s.err == nil {
		for _, deliver := range s.afterWait {
			deliver()
		}
	}
	clear(s.afterWait)
	s.inFlight, s.afterWait, s.staging.used = s.inFlight[:0], s.afterWait[:0], 0
}

// record takes the outcome of a call that queued work, and reports whether it succeeded.
func (s *stream) record(call string, failed *problem.Call, args []any) bool {
	if failed == nil && s.alone {
		s.inFlight = s.inFlight[:0]
		failed = s.check(call, s.queue.Synchronize(), args...)
	}
	if failed == nil && !slices.Contains(s.inFlight, call) {
		s.inFlight = append(s.inFlight, call)
	}
	return s.succeeded(failed)
}

// succeeded takes the outcome of any call.
func (s *stream) succeeded(failed *problem.Call) bool {
	if failed != nil {
		// A library that meets an earlier fault says only "internal error". The driver knows which fault.
		s.fail(failed, s.check("cuStreamSynchronize", s.queue.Synchronize()))
	}
	return failed == nil
}

// fail keeps the first failure of the device, even over a cancellation. cause is the failure of waiting for the stream.
func (s *stream) fail(failed, cause *problem.Call) {
	if cause != nil {
		failed.Cause = cause.Status
		if len(s.inFlight) > 0 {
			args := lib.Args("after", strings.Join(s.inFlight, " "))
			maps.Copy(args, failed.Args)
			failed.Args = args
		}
	}
	if s.err == nil || problem.From(s.err).CUDA == nil {
		s.err = explain(failed)
	}
}

// library records the status of a cuBLAS or cuSOLVER call. args alternate names and values.
func library[S lib.Status](s *stream, call string, status S, args ...any) bool {
	return s.record(call, lib.Check(call, status, args...), args)
}

// driverCall records the error of a call made through cu.
func (s *stream) driverCall(call string, err error, args ...any) bool {
	return s.record(call, s.check(call, err, args...), args)
}
