//go:build cuda

package cuda

import (
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// scalar converts v to a dtype and returns its address. cuBLAS reads it before the call returns.
func scalar(dtype array.DType, v complex128) unsafe.Pointer {
	// cuBLAS loads a complex128 with an instruction that needs 16-byte alignment, which a 16-byte object has.
	cell := array.Array{Spec: array.Spec{DType: dtype}, Data: make([]byte, 16)}
	cell.Set(0, v)
	return unsafe.Pointer(&cell.Data[0])
}

// operation is the cublasOperation_t with which a matrix is read.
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
	libraryCall(s, typed.Prefix+"gemm_64", status, "transa", operation(a), "transb", operation(b),
		"m", c.Rows, "n", c.Cols, "k", k, "lda", a.View.Stride, "ldb", b.View.Stride, "ldc", c.Stride)
}

func (s *stream) Trsm(a device.Matrix, part device.Part, b device.View) {
	s.trsm(lib.SideLeft, a, part, b)
}

func (s *stream) TrsmRight(a device.Matrix, part device.Part, b device.View) {
	s.trsm(lib.SideRight, a, part, b)
}

func (s *stream) trsm(side int32, a device.Matrix, part device.Part, b device.View) {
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
	args := []any{
		"side", side, "uplo", uplo, "trans", operation(a), "diag", diag, "m", b.Rows, "n", b.Cols, "lda", a.View.Stride, "ldb", b.Stride,
	}
	if b.Cols == 1 && side == lib.SideLeft {
		status := typed.Trsv(s.blas, uplo, operation(a), diag, b.Rows, address(a.View), a.View.Stride, address(b), 1)
		libraryCall(s, typed.Prefix+"trsv_64", status, args...)
		return
	}
	status := typed.Trsm(s.blas, side, uplo, operation(a), diag, b.Rows, b.Cols, scalar(b.DType, 1),
		address(a.View), a.View.Stride, address(b), b.Stride)
	libraryCall(s, typed.Prefix+"trsm_64", status, args...)
}

// GemmBF16x3 has the tensor cores multiply the factors' bfloat16 parts, which keeps single precision's digits where TF32
// would lose half of them. blas.cu shows how the parts are laid out. A complex product is done as a real one of twice the size.
func (s *stream) GemmBF16x3(c, a, b device.View, workspace device.Buffer) {
	const terms, partBytes = 6, 2
	if !s.uses.bfloat16 {
		s.Gemm(-1, a.Matrix(), b.Matrix(), 1, c)
		return
	}
	reals := c.DType.Size() / array.Float32.Size()
	m, k := reals*c.Rows, reals*a.Cols
	// The tensor cores want columns that start on 16 bytes.
	lda, ldb, ldc := ceilDiv(m, 8)*8, ceilDiv(terms*k, 8)*8, reals*c.Stride
	left := workspace.(*buffer).address
	right := left + lib.Pointer(lda*terms*k*partBytes)
	s.launch("split_bf16x3", blockPerTile(a), a, uint64(left), uint64(lda), uint64(k*lda), flag(true))
	s.launch("split_bf16x3", blockPerTile(b), b, uint64(right), uint64(ldb), uint64(k), flag(false))
	if s.stopped() || c.Empty() {
		return
	}
	status := s.BLAS.GemmEx(s.blas, lib.OpN, lib.OpN, m, c.Cols, terms*k, scalar(array.Float32, -1),
		left, lib.BFloat16, lda, right, lib.BFloat16, ldb, scalar(array.Float32, 1),
		address(c), lib.DataType(array.Float32), ldc, lib.Compute32F, lib.DefaultAlgorithm)
	libraryCall(s, "cublasGemmEx_64", status, "m", m, "n", c.Cols, "k", terms*k, "lda", lda, "ldb", ldb, "ldc", ldc)
}

func (s *stream) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	// The kernel needs a first term that is not zero.
	if alpha == 0 {
		alpha, a, beta = beta, b, 0
	}
	if alpha == 0 {
		s.Fill(dst, device.Full, 0)
		return
	}
	s.launch("geam", blockPerTile(dst), dst, append(geamTerm(alpha, a), geamTerm(beta, b)...)...)
}

// geamTerm is GEAM_TERM in blas.cu.
func geamTerm(scalar complex128, m device.Matrix) []uint64 {
	if scalar == 0 {
		return make([]uint64, 5)
	}
	return []uint64{float(real(scalar)), float(imag(scalar)), pointer(m.View), uint64(m.View.Stride), uint64(m.Trans)}
}

func (s *stream) ColumnDots(dst, a, b device.View) {
	s.launch("column_dots", blockPerColumn(a), a, pointer(b), uint64(b.Stride), pointer(dst))
}
