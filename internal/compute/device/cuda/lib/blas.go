package lib

import (
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/sharedlib"
	"github.com/linalgd/linalgd/internal/problem"
)

// Values of cuBLAS's enumerations.
const (
	OpN, OpT, OpC          int32 = 0, 1, 2
	FillLower, FillUpper   int32 = 0, 1
	NonUnit, Unit          int32 = 0, 1
	SideLeft, SideRight    int32 = 0, 1
	Int8, Int32, BFloat16  int32 = 3, 10, 14
	Compute32F, Compute32I int32 = 68, 72
	DefaultAlgorithm       int32 = -1
	// FullPrecisionMath is CUBLAS_DEFAULT_MATH, which has no TF32, with reduced-precision reductions disallowed.
	FullPrecisionMath int32 = 16
)

// BLAS is cuBLAS, through its 64-bit interface.
type BLAS struct {
	Create      func(*Handle) BLASStatus
	Destroy     func(Handle) BLASStatus
	SetStream   func(h, stream Handle) BLASStatus
	SetMathMode func(h Handle, mode int32) BLASStatus
	GemmEx      func(h Handle, transa, transb int32, m, n, k int, alpha unsafe.Pointer, a Pointer, aType int32, lda int,
		b Pointer, bType int32, ldb int, beta unsafe.Pointer, c Pointer, cType int32, ldc int, compute, algorithm int32) BLASStatus
	GemmStridedBatchedEx func(h Handle, transa, transb int32, m, n, k int, alpha unsafe.Pointer, a Pointer, aType int32, lda, strideA int,
		b Pointer, bType int32, ldb, strideB int, beta unsafe.Pointer, c Pointer, cType int32, ldc, strideC, count int,
		compute, algorithm int32) BLASStatus
	// Typed has the routines that come in one form for each dtype.
	Typed map[array.DType]*TypedBLAS

	property func(which int32, value *int32) BLASStatus
}

// TypedBLAS is the routines of one dtype. Scalars are passed by their address on the host.
type TypedBLAS struct {
	// Prefix starts each routine's name, as in cublasD.
	Prefix string
	Gemm   func(h Handle, transa, transb int32, m, n, k int, alpha unsafe.Pointer, a Pointer, lda int, b Pointer, ldb int,
		beta unsafe.Pointer, c Pointer, ldc int) BLASStatus
	GemmStridedBatched func(h Handle, transa, transb int32, m, n, k int, alpha unsafe.Pointer, a Pointer, lda, strideA int,
		b Pointer, ldb, strideB int, beta unsafe.Pointer, c Pointer, ldc, strideC, count int) BLASStatus
	// GemmBatched takes arrays, on the device, of each member's address.
	GemmBatched func(h Handle, transa, transb int32, m, n, k int, alpha unsafe.Pointer, a Pointer, lda int, b Pointer, ldb int,
		beta unsafe.Pointer, c Pointer, ldc, count int) BLASStatus
	Trsm func(h Handle, side, uplo, trans, diag int32, m, n int, alpha unsafe.Pointer, a Pointer, lda int, b Pointer, ldb int) BLASStatus
	Trsv func(h Handle, uplo, trans, diag int32, n int, a Pointer, lda int, x Pointer, incx int) BLASStatus
}

func openBLAS(path string) (*BLAS, error) {
	b := &BLAS{Typed: map[array.DType]*TypedBLAS{
		array.Float32: {Prefix: "cublasS"}, array.Float64: {Prefix: "cublasD"},
		array.Complex64: {Prefix: "cublasC"}, array.Complex128: {Prefix: "cublasZ"},
	}}
	symbols := map[string]any{
		"cublasCreate_v2": &b.Create, "cublasDestroy_v2": &b.Destroy, "cublasSetStream_v2": &b.SetStream,
		"cublasSetMathMode": &b.SetMathMode, "cublasGetProperty": &b.property, "cublasGemmEx_64": &b.GemmEx,
		"cublasGemmStridedBatchedEx_64": &b.GemmStridedBatchedEx,
	}
	for _, t := range b.Typed {
		symbols[t.Prefix+"gemm_v2_64"] = &t.Gemm
		symbols[t.Prefix+"gemmStridedBatched_64"] = &t.GemmStridedBatched
		symbols[t.Prefix+"gemmBatched_64"] = &t.GemmBatched
		symbols[t.Prefix+"trsm_v2_64"] = &t.Trsm
		symbols[t.Prefix+"trsv_v2_64"] = &t.Trsv
	}
	return b, sharedlib.Bind(path, symbols)
}

// Version is the library's version.
func (b *BLAS) Version() (string, *problem.Call) { return version("cublasGetProperty", b.property) }
