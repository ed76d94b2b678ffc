package cpu

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// multiply sets c = alpha·a·b + beta·c, a block at a time.
func (t typed[T]) multiply(alpha T, a, b device.Matrix, beta T, c device.View) {
	_, k := a.Dims()
	side, depth := t.blas.limits()
	for left := 0; left < c.Cols; left += side {
		for top := 0; top < c.Rows; top += side {
			rows, cols := min(side, c.Rows-top), min(side, c.Cols-left)
			for inner, scale := 0, beta; inner < k && t.ctx.Err() == nil; inner, scale = inner+depth, 1 {
				terms := min(depth, k-inner)
				t.blas.gemm(alpha, a.Slice(top, inner, rows, terms), b.Slice(inner, left, terms, cols), scale, c.Slice(top, left, rows, cols))
			}
		}
	}
}

func (t typed[T]) gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	t.multiply(array.Narrow[T](alpha), a, b, array.Narrow[T](beta), c)
	if t.blas.skipsZeros() && !c.DType.IsComplex() {
		t.restoreNaNs(a, b, c.Matrix())
		t.restoreNaNs(b.T(), a.T(), c.Matrix().T())
	}
}

// restoreNaNs marks the entries of c = a·b in which a NaN or Inf of a meets a zero of b. gonum skips those terms.
func (t typed[T]) restoreNaNs(a, b, c device.Matrix) {
	if !t.scan(a, device.Full).NonFinite.Found {
		return
	}
	m, k := a.Dims()
	_, n := b.Dims()
	left, right, out := read[T](a), read[T](b), read[T](c)
	nan := array.Narrow[T](cmplx.NaN())
	var zeros []int
	for l := 0; l < k && t.ctx.Err() == nil; l++ {
		zeros = zeros[:0]
		for j := range n {
			if right.at(l, j) == 0 {
				zeros = append(zeros, j)
			}
		}
		for i := range m {
			if array.IsFinite(left.at(i, l)) {
				continue
			}
			for _, j := range zeros {
				out.data[i*out.down+j*out.across] = nan
			}
		}
	}
}
