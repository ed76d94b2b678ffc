package cpu

import (
	"math/cmplx"

	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

type gemmFunc[T matrix.Number] func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)

// block bounds each dimension of one call to gonum, which cannot be cancelled, and for complex types does not block for
// the cache itself.
const block = 256

func blasTranspose(m device.Matrix) blas.Transpose {
	switch m.Trans {
	case device.Transpose:
		return blas.Trans
	case device.Adjoint:
		return blas.ConjTrans
	default:
		return blas.NoTrans
	}
}

// multiply sets c = alpha·a·b + beta·c, a block at a time. gonum is row-major, so it is asked for cᵀ = bᵀ·aᵀ.
func (t typed[T]) multiply(alpha T, a, b device.Matrix, beta T, c device.View) {
	_, k := a.Dims()
	for left := 0; left < c.Cols; left += block {
		for top := 0; top < c.Rows; top += block {
			rows, cols := min(block, c.Rows-top), min(block, c.Cols-left)
			for inner, scale := 0, beta; inner < k && t.ctx.Err() == nil; inner, scale = inner+block, 1 {
				depth := min(block, k-inner)
				aPart, bPart := a.Slice(top, inner, rows, depth).View, b.Slice(inner, left, depth, cols).View
				t.rowMajorGemm(blasTranspose(b), blasTranspose(a), cols, rows, depth, alpha, elements[T](bPart), bPart.Stride,
					elements[T](aPart), aPart.Stride, scale, elements[T](c.Slice(top, left, rows, cols)), c.Stride)
			}
		}
	}
}

func (t typed[T]) gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	t.multiply(matrix.Narrow[T](alpha), a, b, matrix.Narrow[T](beta), c)
	t.restoreNaNs(a, b, c.Matrix())
	t.restoreNaNs(b.T(), a.T(), c.Matrix().T())
}

// restoreNaNs marks the entries of c = a·b in which a NaN or Inf of a meets a zero of b. gonum skips those terms.
func (t typed[T]) restoreNaNs(a, b, c device.Matrix) {
	if !t.scan(a, device.Whole).NonFinite.Found {
		return
	}
	m, k := a.Dims()
	_, n := b.Dims()
	left, right, out := read[T](a), read[T](b), read[T](c)
	nan := matrix.Narrow[T](cmplx.NaN())
	var zeros []int
	for l := 0; l < k && t.ctx.Err() == nil; l++ {
		zeros = zeros[:0]
		for j := range n {
			if right.at(l, j) == 0 {
				zeros = append(zeros, j)
			}
		}
		for i := range m {
			if matrix.IsFinite(left.at(i, l)) {
				continue
			}
			for _, j := range zeros {
				out.data[i*out.down+j*out.across] = nan
			}
		}
	}
}
