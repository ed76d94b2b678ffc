package cpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

// gonumBLAS is the library that is always there. It is just gemm, the one routine that gonum blocks and runs in parallel.
type gonumBLAS[T matrix.Number] func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)

// limits are small because for complex types gonum does not block for the cache itself.
func (gonumBLAS[T]) limits() (side, depth int) { return 256, 256 }

func (gonumBLAS[T]) skipsZeros() bool { return true }

// gemm asks for cᵀ = bᵀ·aᵀ, since gonum is row-major.
func (rowMajorGemm gonumBLAS[T]) gemm(alpha T, a, b device.Matrix, beta T, c device.View) {
	_, k := a.Dims()
	rowMajorGemm(blasTranspose(b), blasTranspose(a), c.Cols, c.Rows, k, alpha, elements[T](b.View), b.View.Stride,
		elements[T](a.View), a.View.Stride, beta, elements[T](c), c.Stride)
}

func (g gonumBLAS[T]) subtractGram(a, c device.View) { g.gemm(-1, a.Matrix(), a.Matrix().H(), 1, c) }

func (gonumBLAS[T]) solveLeft(device.Matrix, device.Part, device.View) bool { return false }

func (gonumBLAS[T]) solveRight(int) func(factor, b device.View) { return nil }
