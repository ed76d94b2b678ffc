//go:build cuda

package cuda

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

func (s *stream) ScaleToSingle(dst, src, sizes device.View) {
	s.launch("demote", grid{src.Cols, 1}, src, uint64(address(dst)), uint64(dst.Stride), uint64(address(sizes)))
}

func (s *stream) AddCorrection(x, by, sizes device.View) {
	s.launch("correct", grid{x.Cols, 1}, x, uint64(address(by)), uint64(by.Stride), uint64(address(sizes)))
}

// GemmBF16x3 has the tensor cores multiply the factors' bfloat16 parts, which keeps single precision's digits
// where TF32 would lose half of them.
func (s *stream) GemmBF16x3(c, a, b device.View, room device.Buffer) {
	const terms, partBytes = 6, 2
	if !s.uses.bfloat16 {
		s.Gemm(-1, a.Matrix(), b.Matrix(), 1, c)
		return
	}
	reals := c.DType.Size() / array.Float32.Size()
	m, k := reals*c.Rows, reals*a.Cols
	lda, ldb, ldc := (m+7)/8*8, (terms*k+7)/8*8, reals*c.Stride
	left := room.(*buffer).address
	right := left + lib.Pointer(lda*terms*k*partBytes)
	s.launch("split", tiles(a), a, uint64(left), uint64(lda), uint64(k*lda), 1)
	s.launch("split", tiles(b), b, uint64(right), uint64(ldb), uint64(k), 0)
	if s.stopped() || c.Empty() {
		return
	}
	status := s.BLAS.GemmEx(s.blas, lib.OpN, lib.OpN, m, c.Cols, terms*k, scalar(array.Float32, -1), left, lib.BFloat16, lda,
		right, lib.BFloat16, ldb, scalar(array.Float32, 1), address(c), lib.DataType(array.Float32), ldc, lib.Compute32F, lib.DefaultAlgorithm)
	library(s, "cublasGemmEx_64", status, "m", m, "n", c.Cols, "k", terms*k, "lda", lda, "ldb", ldb, "ldc", ldc)
}
