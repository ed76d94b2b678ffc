package cpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// gonumBLAS implements library without OpenBLAS. It is just a gemm of one matrix: a group (a range of a batch) with a count of 1.
type gonumBLAS[T array.Float] func(member group, alpha T, a, b device.Matrix, beta T, c device.View)

// limits keeps the blocks of complexGemm in the cache.
func (gonumBLAS[T]) limits() callLimits {
	return callLimits{minProducts: 1024, maxSide: 256, maxDepth: 256}
}

func (gonumBLAS[T]) skipsZeros() bool { return !isComplex[T]() }

func (gemm gonumBLAS[T]) gemm(g group, alpha T, a, b device.Matrix, beta T, c device.View) {
	for member := g.first; member < g.first+g.count; member++ {
		gemm(group{first: member, count: 1}, alpha, a, b, beta, c)
	}
}

func (gemm gonumBLAS[T]) subtractGram(g group, a, c device.View) {
	gemm.gemm(g, -1, a.Matrix(), a.Matrix().H(), 1, c)
}

func (gonumBLAS[T]) solveLeft(group, device.Matrix, device.Part, device.View) bool { return false }

func (gonumBLAS[T]) solveRight(int) func(g group, factor, b device.View) { return nil }

// rowMajorGemm is gonum's Sgemm or Dgemm, which are blocked and run in parallel.
type rowMajorGemm[T float32 | float64] func(
	transA, transB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)

// realGemm asks for cᵀ = bᵀ·aᵀ, since gonum is row-major.
func realGemm[T float32 | float64](gemm rowMajorGemm[T]) gonumBLAS[T] {
	return func(member group, alpha T, a, b device.Matrix, beta T, c device.View) {
		_, k := a.Dims()
		gemm(blasTranspose(b), blasTranspose(a), c.Cols, c.Rows, k, alpha, stridedOf[T](b, member).data, b.View.Stride,
			stridedOf[T](a, member).data, a.View.Stride, beta, stridedOf[T](c.Matrix(), member).data, c.Stride)
	}
}

// complexGemm adds alpha times a dot product to each entry, as OpenBLAS and cuBLAS do. gonum's own complex gemm is slower,
// and for some transposes applies alpha to a factor, which gives another result if there is an Inf.
func complexGemm[T complex64 | complex128](dot func(n int, x []T, incX int, y []T, incY int) T) gonumBLAS[T] {
	return func(member group, alpha T, a, b device.Matrix, beta T, c device.View) {
		_, k := a.Dims()
		left, right, out := stridedOf[T](a, member), stridedOf[T](b.T(), member), stridedOf[T](c.Matrix(), member)
		if c.Cols > 1 || left.conjugate {
			left = rowMajor(left, c.Rows, k)
		}
		if c.Rows > 1 || right.conjugate {
			right = rowMajor(right, c.Cols, k)
		}
		for j := range c.Cols {
			for i := range c.Rows {
				sum := dot(k, left.data[i*left.rowStride:], left.colStride, right.data[j*right.rowStride:], right.colStride)
				accumulate(&out.data[j*c.Stride+i], alpha*sum, beta)
			}
		}
	}
}

// rowMajor gives the same matrix with contiguous rows and nothing left to conjugate, by copying it if need be.
func rowMajor[T array.Float](m strided[T], rows, cols int) strided[T] {
	if m.colStride == 1 && !m.conjugate {
		return m
	}
	data := make([]T, rows*cols)
	for j := range cols {
		for i := range rows {
			store(&data[i*cols+j], conjugateIf(m.conjugate, load(&m.data[i*m.rowStride+j*m.colStride])))
		}
	}
	return strided[T]{data: data, rowStride: cols, colStride: 1}
}
