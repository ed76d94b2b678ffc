package cpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// gonumBLAS is the library that is always there. It is just a gemm.
type gonumBLAS[T array.Float] func(alpha T, a, b device.Matrix, beta T, c device.View)

// limits are small so that the blocks of complexGemm stay in the cache.
func (gonumBLAS[T]) limits() (side, depth int) { return 256, 256 }

func (gonumBLAS[T]) skipsZeros() bool { return true }

func (g gonumBLAS[T]) gemm(alpha T, a, b device.Matrix, beta T, c device.View) {
	g(alpha, a, b, beta, c)
}

func (g gonumBLAS[T]) subtractGram(a, c device.View) { g.gemm(-1, a.Matrix(), a.Matrix().H(), 1, c) }

func (gonumBLAS[T]) solveLeft(device.Matrix, device.Part, device.View) bool { return false }

func (gonumBLAS[T]) solveRight(int) func(factor, b device.View) { return nil }

// rowMajorGemm is gonum's Sgemm or Dgemm, which are blocked and run in parallel.
type rowMajorGemm[T float32 | float64] func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)

// realGemm asks for cᵀ = bᵀ·aᵀ, since gonum is row-major.
func realGemm[T float32 | float64](gemm rowMajorGemm[T]) gonumBLAS[T] {
	return func(alpha T, a, b device.Matrix, beta T, c device.View) {
		_, k := a.Dims()
		gemm(blasTranspose(b), blasTranspose(a), c.Cols, c.Rows, k, alpha, elements[T](b.View), b.View.Stride,
			elements[T](a.View), a.View.Stride, beta, elements[T](c), c.Stride)
	}
}

// complexGemm adds alpha times a dot product to each entry, as OpenBLAS and cuBLAS do. gonum's own complex gemm is slower,
// and for some transposes applies alpha to a factor, which gives another result if there is an Inf.
func complexGemm[T complex64 | complex128](dot func(n int, x []T, incX int, y []T, incY int) T) gonumBLAS[T] {
	return func(alpha T, a, b device.Matrix, beta T, c device.View) {
		_, k := a.Dims()
		left, right := read[T](a), read[T](b.T())
		if c.Cols > 1 || left.conjugate {
			left = left.byRows(c.Rows, k)
		}
		if c.Rows > 1 || right.conjugate {
			right = right.byRows(c.Cols, k)
		}
		for j := range c.Cols {
			out := column[T](c, j)
			for i := range out {
				product := alpha * dot(k, left.data[i*left.down:], left.across, right.data[j*right.down:], right.across)
				switch beta {
				case 0:
					out[i] = product
				case 1:
					out[i] += product
				default:
					out[i] = beta*out[i] + product
				}
			}
		}
	}
}

// byRows gives the same matrix with contiguous rows and nothing left to conjugate, by copying it if need be.
func (r reader[T]) byRows(rows, cols int) reader[T] {
	if r.across == 1 && !r.conjugate {
		return r
	}
	data := make([]T, rows*cols)
	for j := range cols {
		for i := range rows {
			data[i*cols+j] = array.Narrow[T](r.at(i, j))
		}
	}
	return reader[T]{data: data, down: cols, across: 1}
}
