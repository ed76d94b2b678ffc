//go:build cuda

package cuda

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// solverMemory is the memory of one cuSOLVER call.
type solverMemory struct {
	deviceBytes, hostBytes int
	// device and host are the two workspaces. pivots and info are results, on the device.
	device, pivots, info lib.Pointer
	host                 unsafe.Pointer
}

func (s *stream) Potrf(a device.View, info *int) {
	dtype := lib.DataType(a.DType)
	s.callSolver("cusolverDnXpotrf", a, nil, info, []any{"dtype", a.DType, "uplo", "lower", "n", a.Rows, "lda", a.Stride},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.PotrfBufferSize(s.solver, s.params, lib.FillLower, a.Rows, dtype, address(a), a.Stride, dtype,
				&w.deviceBytes, &w.hostBytes)
		},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.Potrf(s.solver, s.params, lib.FillLower, a.Rows, dtype, address(a), a.Stride, dtype,
				w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
}

// MaxGetrfEntries keeps clear of cusolverDnXgetrf's overflow: before CUDA 13.4 Update 1 it holds column·lda in 32 bits.
func (*stream) MaxGetrfEntries() int { return math.MaxInt32 }

func (s *stream) Getrf(a device.View, pivots []int, info *int) {
	dtype := lib.DataType(a.DType)
	s.callSolver("cusolverDnXgetrf", a, pivots, info, []any{"dtype", a.DType, "m", a.Rows, "n", a.Cols, "lda", a.Stride},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.GetrfBufferSize(s.solver, s.params, a.Rows, a.Cols, dtype, address(a), a.Stride, dtype,
				&w.deviceBytes, &w.hostBytes)
		},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.Getrf(s.solver, s.params, a.Rows, a.Cols, dtype, address(a), a.Stride, w.pivots, dtype,
				w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
}

// callSolver asks size how much workspace a cuSOLVER call needs, makes the call with run, and fetches its pivots and info.
// It allocates whatever the library asks for, even if that is more than the server set aside by device.GetrfWorkspace.
func (s *stream) callSolver(call string, a device.View, pivots []int, info *int, args []any,
	size, run func(*solverMemory) lib.SolverStatus,
) {
	*info = 0
	var w solverMemory
	if s.stopped() || a.Empty() || !s.succeeded(lib.Check(call+"_bufferSize", size(&w), args...)) {
		return
	}
	// The results, which are the 64-bit pivots and the 32-bit info, lie before the library's workspace.
	const alignment = 256
	results := make([]byte, 8*len(pivots)+4)
	resultBytes := ceilDiv(len(results), alignment) * alignment
	w.host = s.growHostWorkspace(w.hostBytes)
	s.withScratch(resultBytes+w.deviceBytes, func(scratch device.View) {
		w.pivots = address(scratch)
		w.info = w.pivots + lib.Pointer(8*len(pivots))
		w.device = w.pivots + lib.Pointer(resultBytes)
		if !s.stopped() && libraryCall(s, call, run(&w), args...) {
			s.Download(results, scratch)
		}
	})
	s.afterWait = append(s.afterWait, func() {
		for i := range pivots {
			pivots[i] = int(binary.LittleEndian.Uint64(results[8*i:])) - 1
		}
		*info = int(int32(binary.LittleEndian.Uint32(results[8*len(pivots):])))
	})
}

// growHostWorkspace returns memory off the Go heap, since cuSOLVER may use it after its call has returned.
func (s *stream) growHostWorkspace(bytes int) unsafe.Pointer {
	if bytes > len(s.hostWorkspace) {
		s.wait()
		s.releaseHostWorkspace()
		var err error
		s.hostWorkspace, err = unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err != nil && s.err == nil {
			s.err = fmt.Errorf("mapping %d bytes of host workspace for cuSOLVER: %w", bytes, err)
		}
		// Geev gets a new mapping on every call, so huge pages save it many page faults. It works without them too.
		_ = unix.Madvise(s.hostWorkspace, unix.MADV_HUGEPAGE)
	}
	return unsafe.Pointer(unsafe.SliceData(s.hostWorkspace))
}

func (s *stream) releaseHostWorkspace() {
	if s.hostWorkspace == nil {
		return
	}
	if err := unix.Munmap(s.hostWorkspace); err != nil && s.err == nil {
		s.err = fmt.Errorf("unmapping cuSOLVER's host workspace: %w", err)
	}
	s.hostWorkspace = nil
}
