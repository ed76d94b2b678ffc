package lib

import (
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/sharedlib"
	"github.com/linalgd/linalgd/internal/problem"
)

// RangeByIndex is CUSOLVER_EIG_RANGE_I.
const RangeByIndex int32 = 1002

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
	GeqrfBufferSize func(h, params Handle, m, n int, dtype int32, a Pointer, lda int, tauType int32, tau Pointer, compute int32,
		onDevice, onHost *int) SolverStatus
	Geqrf func(h, params Handle, m, n int, dtype int32, a Pointer, lda int, tauType int32, tau Pointer, compute int32,
		work Pointer, workBytes int, host unsafe.Pointer, hostBytes int, info Pointer) SolverStatus
	SyevdBufferSize func(h, params Handle, job, uplo int32, n int, dtype int32, a Pointer, lda int, wType int32, w Pointer, compute int32,
		onDevice, onHost *int) SolverStatus
	Syevd func(h, params Handle, job, uplo int32, n int, dtype int32, a Pointer, lda int, wType int32, w Pointer, compute int32,
		work Pointer, workBytes int, host unsafe.Pointer, hostBytes int, info Pointer) SolverStatus
	SyevdxBufferSize func(h, params Handle, job, choice, uplo int32, n int, dtype int32, a Pointer, lda int, vl, vu unsafe.Pointer,
		il, iu int, found *int, wType int32, w Pointer, compute int32, onDevice, onHost *int) SolverStatus
	Syevdx func(h, params Handle, job, choice, uplo int32, n int, dtype int32, a Pointer, lda int, vl, vu unsafe.Pointer,
		il, iu int, found *int, wType int32, w Pointer, compute int32,
		work Pointer, workBytes int, host unsafe.Pointer, hostBytes int, info Pointer) SolverStatus
	GesvdBufferSize func(h, params Handle, jobU, jobVH int8, m, n int, dtype int32, a Pointer, lda int, sType int32, s Pointer,
		uType int32, u Pointer, ldu int, vhType int32, vh Pointer, ldvh int, compute int32, onDevice, onHost *int) SolverStatus
	Gesvd func(h, params Handle, jobU, jobVH int8, m, n int, dtype int32, a Pointer, lda int, sType int32, s Pointer,
		uType int32, u Pointer, ldu int, vhType int32, vh Pointer, ldvh int, compute int32,
		work Pointer, workBytes int, host unsafe.Pointer, hostBytes int, info Pointer) SolverStatus
	// These two are nil before cuSOLVER 11.7.1.
	GeevBufferSize func(h, params Handle, jobVL, jobVR int32, n int, dtype int32, a Pointer, lda int, wType int32, w Pointer,
		vlType int32, vl Pointer, ldvl int, vrType int32, vr Pointer, ldvr int, compute int32, onDevice, onHost *int) SolverStatus
	Geev func(h, params Handle, jobVL, jobVR int32, n int, dtype int32, a Pointer, lda int, wType int32, w Pointer,
		vlType int32, vl Pointer, ldvl int, vrType int32, vr Pointer, ldvr int, compute int32,
		work Pointer, workBytes int, host unsafe.Pointer, hostBytes int, info Pointer) SolverStatus

	property func(which int32, value *int32) SolverStatus
}

func openSolver(path string) (*Solver, error) {
	s := &Solver{}
	if sharedlib.Bind(path, map[string]any{"cusolverDnXgeev_bufferSize": &s.GeevBufferSize, "cusolverDnXgeev": &s.Geev}) != nil {
		s.GeevBufferSize, s.Geev = nil, nil
	}
	return s, sharedlib.Bind(path, map[string]any{
		"cusolverDnCreate": &s.Create, "cusolverDnDestroy": &s.Destroy, "cusolverDnSetStream": &s.SetStream,
		"cusolverDnCreateParams": &s.CreateParams, "cusolverDnDestroyParams": &s.DestroyParams,
		"cusolverDnXpotrf_bufferSize": &s.PotrfBufferSize, "cusolverDnXpotrf": &s.Potrf,
		"cusolverDnXgetrf_bufferSize": &s.GetrfBufferSize, "cusolverDnXgetrf": &s.Getrf,
		"cusolverDnXgeqrf_bufferSize": &s.GeqrfBufferSize, "cusolverDnXgeqrf": &s.Geqrf,
		"cusolverDnXsyevd_bufferSize": &s.SyevdBufferSize, "cusolverDnXsyevd": &s.Syevd,
		"cusolverDnXsyevdx_bufferSize": &s.SyevdxBufferSize, "cusolverDnXsyevdx": &s.Syevdx,
		"cusolverDnXgesvd_bufferSize": &s.GesvdBufferSize, "cusolverDnXgesvd": &s.Gesvd,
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
