//go:build cuda

package cuda

import (
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// scalar is the address of v as a dtype. cuBLAS reads it before the call returns.
func scalar(dtype array.DType, v complex128) unsafe.Pointer {
	// cuBLAS loads a complex128 with an instruction that needs 16-byte alignment, which a 16-byte object has.
	cell := array.Array{Spec: array.Spec{DType: dtype}, Data: make([]byte, 16)}
	cell.Set(0, v)
	return unsafe.Pointer(&cell.Data[0])
}

func operation(m device.Matrix) int32 {
	switch m.Trans {
	case device.Transpose:
		return lib.OpT
	case device.ConjTrans:
		return lib.OpC
	default:
		return lib.OpN
	}
}

func (s *stream) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	if s.stopped() || c.Empty() {
		return
	}
	_, k := a.Dims()
	typed := s.BLAS.Typed[c.DType]
	status := typed.Gemm(s.blas, operation(a), operation(b), c.Rows, c.Cols, k, scalar(c.DType, alpha),
		address(a.View), a.View.Stride, address(b.View), b.View.Stride, scalar(c.DType, beta), address(c), c.Stride)
	library(s, typed.Prefix+"gemm_64", status, "transa", operation(a), "transb", operation(b),
		"m", c.Rows, "n", c.Cols, "k", k, "lda", a.View.Stride, "ldb", b.View.Stride, "ldc", c.Stride)
}

func (s *stream) Trsm(a device.Matrix, part device.Part, b device.View) {
	if s.stopped() || b.Empty() {
		return
	}
	uplo, diag := lib.FillLower, lib.NonUnit
	if a.PartOfView(part)&device.StrictUpper != 0 {
		uplo = lib.FillUpper
	}
	if part&device.Diagonal == 0 {
		diag = lib.Unit
	}
	typed := s.BLAS.Typed[b.DType]
	args := []any{"uplo", uplo, "trans", operation(a), "diag", diag, "m", b.Rows, "n", b.Cols, "lda", a.View.Stride, "ldb", b.Stride}
	if b.Cols == 1 {
		status := typed.Trsv(s.blas, uplo, operation(a), diag, b.Rows, address(a.View), a.View.Stride, address(b), 1)
		library(s, typed.Prefix+"trsv_64", status, args...)
		return
	}
	status := typed.Trsm(s.blas, lib.SideLeft, uplo, operation(a), diag, b.Rows, b.Cols, scalar(b.DType, 1),
		address(a.View), a.View.Stride, address(b), b.Stride)
	library(s, typed.Prefix+"trsm_64", status, args...)
}
