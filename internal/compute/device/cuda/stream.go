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

// stream implements device.Stream with non-blocking CUDA streams and library handles of its own.
type stream struct {
	*Device
	// queues has the CUDA streams, so that copies can overlap with arithmetic. queue and blas belong to the one in use.
	queues
	queue cu.Stream
	blas  lib.Handle
	// solver and params are cuSOLVER's handle and its cusolverDnParams_t.
	solver, params lib.Handle

	// staging is pinned memory, through which copies to and from the Go heap pass.
	staging staging
	// scratch is device memory that any one primitive may use while it runs.
	scratch buffer
	// partialResult is where the blocks of a reduction gather its result. It is zero between reductions.
	partialResult buffer
	// hostWorkspace is cuSOLVER's, off the Go heap.
	hostWorkspace []byte
	// These are for factoring panels: the memory through which blocks exchange messages, and the most blocks in one cluster.
	mailboxes     mailboxes
	clusterLimits map[array.DType]int

	// exclusive makes each call wait for its work, so that a fault names the call that raised it.
	exclusive bool
	// background sends downloads to memory that is not pinned through the staging memory, so that none gets pinned.
	background bool
	ctx        context.Context
	err        error
	// inFlight names the calls since the last wait: any of them may be to blame for an error that surfaces late.
	inFlight []string
	// afterWait delivers results to the Go heap once their copies are complete. afterMainQueue does so for the reductions' results.
	afterWait, afterMainQueue []func()
	// inUse has the generated kernels that have been launched since the last wait, and so may not be unloaded.
	inUse []*generatedKernel
	// short is set for a job of HighPriority. inLongWork is set while the stream counts in Device.longWork.
	short, inLongWork bool
}

// NewStream implements device.Device.
func (d *Device) NewStream() (device.Stream, error) {
	s := &stream{Device: d, clusterLimits: map[array.DType]int{}}
	for _, step := range []func() *problem.Call{
		d.makeCurrent,
		s.openQueues,
		func() *problem.Call { return s.staging.allocate(d.driver) },
		func() *problem.Call { return lib.Check("cusolverDnCreate", d.Solver.Create(&s.solver)) },
		func() *problem.Call { return lib.Check("cusolverDnCreateParams", d.Solver.CreateParams(&s.params)) },
	} {
		if failed := step(); failed != nil {
			return nil, explain(failed)
		}
	}
	return s, s.warmUp()
}

// warmUp takes the stream's own memory, and has the libraries load their code and take theirs, so that no job waits for that.
// It launches none of our kernels, so it never waits for the compiler.
func (s *stream) warmUp() error {
	const n = 256
	var info int
	s.Begin(context.Background(), device.HighPriority)
	s.scratch = *s.Alloc(device.ScratchBytes).(*buffer)
	s.partialResult = *s.Alloc(8 * (resultWords + 1)).(*buffer)
	s.zero(s.partialResult.address, 8*(resultWords+1))
	s.mailboxes.memory = *s.Alloc(int64(s.mailboxesBytes())).(*buffer)
	for _, dtype := range array.FloatTypes() {
		identity := array.NewArray(array.NewSpec(dtype, n, n))
		for i := range n {
			identity.Set(identity.Index(i, i), 1)
		}
		buffer := s.Alloc(array.Bytes(dtype, n, 2*n))
		both := device.NewView(buffer, dtype, n, 2*n)
		a, b := both.Slice(0, 0, n, n), both.Slice(0, n, n, n)
		s.Upload(a, identity.Data)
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
	s.Free(&s.partialResult)
	s.Free(&s.mailboxes.memory)
	s.wait()
	s.releaseHostWorkspace()
	return cmp.Or(s.err, explain(cmp.Or(
		lib.Check("cusolverDnDestroyParams", s.Solver.DestroyParams(s.params)),
		lib.Check("cusolverDnDestroy", s.Solver.Destroy(s.solver)),
		s.check("cuMemFreeHost", cu.MemFreeHost(unsafe.Pointer(&s.staging.memory[0]))),
		s.closeQueues(),
	)))
}

func (s *stream) Begin(ctx context.Context, priority device.Priority) {
	s.ctx, s.err = ctx, explain(s.compileLimiter.failure())
	s.exclusive, s.short, s.background = priority == device.Exclusive, priority == device.HighPriority, priority == device.Background
	if s.exclusive || s.background {
		priority = device.NormalPriority
	}
	s.byQueue[device.MainQueue] = s.byPriority[priority]
	s.UseQueue(device.MainQueue)
	s.succeeded(lib.Check("cusolverDnSetStream", s.Solver.SetStream(s.solver, s.handle())))
}

// stopped reports whether the job has failed or been cancelled, so that work is to be skipped.
func (s *stream) stopped() bool {
	if s.err == nil {
		s.err = context.Cause(s.ctx)
	}
	return s.err != nil
}

func (s *stream) Sync() error {
	s.wait()
	s.resetQueues()
	s.stopped()
	return s.err
}

// wait blocks until the stream is idle, and delivers the results that were pending.
func (s *stream) wait() {
	s.waitForQueues()
	s.noteIdle()
	s.deliver(&s.afterMainQueue)
	s.deliver(&s.afterWait)
	s.inFlight = s.inFlight[:0]
	s.staging.used = 0
}

// deliver empties a list of pending results, and delivers them unless the stream has failed.
func (s *stream) deliver(pending *[]func()) {
	if s.err == nil {
		for _, deliver := range *pending {
			deliver()
		}
	}
	clear(*pending)
	*pending = (*pending)[:0]
}

// record takes the outcome of a call that queued work, and reports whether it succeeded.
func (s *stream) record(call string, failed *problem.Call, args []any) bool {
	s.noteWork()
	if failed == nil && s.exclusive {
		s.inFlight = s.inFlight[:0]
		failed = s.check(call, s.queue.Synchronize(), args...)
	}
	if failed == nil && !slices.Contains(s.inFlight, call) {
		s.inFlight = append(s.inFlight, call)
	}
	return s.succeeded(failed)
}

// succeeded takes the outcome of any call, and fails the stream if the call failed.
func (s *stream) succeeded(failed *problem.Call) bool {
	if failed != nil {
		// A library that meets an earlier fault says only "internal error". The driver knows which fault.
		s.fail(failed, s.check("cuStreamSynchronize", s.queue.Synchronize()))
	}
	return failed == nil
}

// fail records the first failure of the device, which replaces a cancellation. cause is what waiting for the stream then
// returned. It is not nil if the fault lies in work that had been queued earlier.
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

// libraryCall records the status of a cuBLAS or cuSOLVER call. args alternate names and values.
func libraryCall[S lib.Status](s *stream, call string, status S, args ...any) bool {
	return s.record(call, lib.Check(call, status, args...), args)
}

// driverCall records the error of a call made through cu.
func (s *stream) driverCall(call string, err error, args ...any) {
	s.record(call, s.check(call, err, args...), args)
}
