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

// workspace is the memory of one cuSOLVER call.
type workspace struct {
	deviceBytes, hostBytes int
	device, pivots, info   lib.Pointer
	host                   unsafe.Pointer
}

func (s *stream) Potrf(a device.View, info *int) {
	dtype := lib.DataType(a.DType)
	s.factorize("cusolverDnXpotrf", a, nil, info, []any{"dtype", a.DType, "uplo", "lower", "n", a.Rows, "lda", a.Stride},
		func(w *workspace) lib.SolverStatus {
			return s.Solver.PotrfBufferSize(s.solver, s.params, lib.FillLower, a.Rows, dtype, address(a), a.Stride, dtype, &w.deviceBytes, &w.hostBytes)
		},
		func(w *workspace) lib.SolverStatus {
			return s.Solver.Potrf(s.solver, s.params, lib.FillLower, a.Rows, dtype, address(a), a.Stride, dtype,
				w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
}

// MaxGetrfEntries keeps clear of cusolverDnXgetrf's overflow: before CUDA 13.4 Update 1 it holds column·lda in 32 bits.
func (*stream) MaxGetrfEntries() int { return math.MaxInt32 }

func (s *stream) Getrf(a device.View, pivots []int, info *int) {
	dtype := lib.DataType(a.DType)
	s.factorize("cusolverDnXgetrf", a, pivots, info, []any{"dtype", a.DType, "m", a.Rows, "n", a.Cols, "lda", a.Stride},
		func(w *workspace) lib.SolverStatus {
			return s.Solver.GetrfBufferSize(s.solver, s.params, a.Rows, a.Cols, dtype, address(a), a.Stride, dtype, &w.deviceBytes, &w.hostBytes)
		},
		func(w *workspace) lib.SolverStatus {
			return s.Solver.Getrf(s.solver, s.params, a.Rows, a.Cols, dtype, address(a), a.Stride, w.pivots, dtype,
				w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
}

// factorize sizes the workspace of a cuSOLVER call, makes the call and fetches its pivots and info.
func (s *stream) factorize(call string, a device.View, pivots []int, info *int, args []any, size, run func(*workspace) lib.SolverStatus) {
	*info = 0
	var w workspace
	if s.stopped() || a.Empty() || !s.succeeded(lib.Check(call+"_bufferSize", size(&w), args...)) {
		return
	}
	// The results, which are the 64-bit pivots and the 32-bit info, lie before the workspace.
	const alignment = 256
	results := make([]byte, 8*len(pivots)+4)
	workAt := (len(results) + alignment - 1) / alignment * alignment
	onDevice := s.borrow(workAt + w.deviceBytes)
	w.pivots = address(onDevice)
	w.info, w.device = w.pivots+lib.Pointer(8*len(pivots)), w.pivots+lib.Pointer(workAt)
	w.host = s.growHostWorkspace(w.hostBytes)
	if s.stopped() || !library(s, call, run(&w), args...) {
		return
	}
	s.Download(results, onDevice)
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
