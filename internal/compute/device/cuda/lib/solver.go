package lib

import (
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/sharedlib"
	"github.com/linalgd/linalgd/internal/problem"
)

// Solver is cuSOLVER's dense routines, through their 64-bit interface. A host workspace must be off the Go heap.
type Solver struct {
	Create        func(*Handle) SolverStatus
	Destroy       func(Handle) SolverStatus
	SetStream     func(h, stream Handle) SolverStatus
	CreateParams  func(*Handle) SolverStatus
	DestroyParams func(Handle) SolverStatus

	PotrfBufferSize func(h, params Handle, uplo int32, n int, dtype int32, a Pointer, lda int, compute int32,
		onDevice, onHost *int) SolverStatus
	Potrf func(h, params Handle, uplo int32, n int, dtype int32, a Pointer, lda int, compute int32,
		work Pointer, workBytes int, host unsafe.Pointer, hostBytes int, info Pointer) SolverStatus
	GetrfBufferSize func(h, params Handle, m, n int, dtype int32, a Pointer, lda int, compute int32,
		onDevice, onHost *int) SolverStatus
	Getrf func(h, params Handle, m, n int, dtype int32, a Pointer, lda int, pivots Pointer, compute int32,
		work Pointer, workBytes int, host unsafe.Pointer, hostBytes int, info Pointer) SolverStatus

	property func(which int32, value *int32) SolverStatus
}

func openSolver(path string) (*Solver, error) {
	s := &Solver{}
	return s, sharedlib.Bind(path, map[string]any{
		"cusolverDnCreate": &s.Create, "cusolverDnDestroy": &s.Destroy, "cusolverDnSetStream": &s.SetStream,
		"cusolverDnCreateParams": &s.CreateParams, "cusolverDnDestroyParams": &s.DestroyParams,
		"cusolverDnXpotrf_bufferSize": &s.PotrfBufferSize, "cusolverDnXpotrf": &s.Potrf,
		"cusolverDnXgetrf_bufferSize": &s.GetrfBufferSize, "cusolverDnXgetrf": &s.Getrf,
		"cusolverGetProperty": &s.property,
	})
}

// Version is the library's version.
func (s *Solver) Version() (string, *problem.Call) { return version("cusolverGetProperty", s.property) }

// DataType is the cudaDataType of a floating dtype.
func DataType(dtype array.DType) int32 {
	switch dtype {
	case array.Float32:
		return 0
	case array.Float64:
		return 1
	case array.Complex64:
		return 4
	default:
		return 5
	}
}
