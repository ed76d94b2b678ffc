package cpu

// The matrix product. A tiny one is plain loops, and any other goes to the library, which is OpenBLAS or gonum.
//
// Each function works on count matrices of a batch at once.

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (b batch) Gemm(alpha complex128, x, y device.Matrix, beta complex128, c device.View) {
	b.runBLAS(func(r routines) { r.gemm(alpha, x, y, beta, c) }, c, x.View, y.View)
}

func (s *stream) GemmBF16x3(c, a, b device.View, _ device.Buffer) {
	s.Gemm(-1, a.Matrix(), b.Matrix(), 1, c)
}

func (t typed[T]) gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	t.multiply(array.Narrow[T](alpha), a, b, array.Narrow[T](beta), c)
	if t.library.skipsZeros() && !t.isTinyProduct(a, c) {
		for m := range t.count {
			t := t.member(m)
			t.restoreNaNs(a, b, c.Matrix())
			t.restoreNaNs(b.T(), a.T(), c.Matrix().T())
		}
	}
}

// isTinyProduct reports whether plain loops give c = a·b sooner than a call of the library.
func (t typed[T]) isTinyProduct(a device.Matrix, c device.View) bool {
	_, k := a.Dims()
	return c.Rows*c.Cols*k < t.library.limits().minProducts
}

// multiply sets c = alpha·a·b + beta·c. It gives the library a block at a time, and stops between blocks if ctx has ended.
func (t typed[T]) multiply(alpha T, a, b device.Matrix, beta T, c device.View) {
	_, k := a.Dims()
	if c.Empty() {
		return
	}
	if t.isTinyProduct(a, c) {
		plainGemm(t.count, c.Rows, c.Cols, k, alpha, t.matrix(a), t.matrix(b), beta, t.view(c))
		return
	}
	limits := t.library.limits()
	for left := 0; left < c.Cols; left += limits.maxSide {
		for top := 0; top < c.Rows; top += limits.maxSide {
			rows, cols := min(limits.maxSide, c.Rows-top), min(limits.maxSide, c.Cols-left)
			block, scale := c.Slice(top, left, rows, cols), beta
			for inner := 0; inner < k && t.ctx.Err() == nil; inner += limits.maxDepth {
				depth := min(limits.maxDepth, k-inner)
				t.library.gemm(t.group, alpha, a.Slice(top, inner, rows, depth), b.Slice(inner, left, depth, cols), scale, block)
				scale = 1
			}
		}
	}
}

func plainGemm[T array.Float](count, rows, cols, depth int, alpha T, a, b strided[T], beta T, c strided[T]) {
	for m := range count {
		for j := range cols {
			column := c.data[m*c.batchStride+j*c.colStride:][:rows]
			for i := range column {
				var sum T
				inA, inB := m*a.batchStride+i*a.rowStride, m*b.batchStride+j*b.colStride
				for range depth {
					sum += conjugated(a.data[inA], a.conjugate) * conjugated(b.data[inB], b.conjugate)
					inA, inB = inA+a.colStride, inB+b.rowStride
				}
				accumulate(&column[i], alpha*sum, beta)
			}
		}
	}
}

// accumulate sets entry = product + beta·entry. As in BLAS, an entry is not read if beta is 0, nor multiplied if beta is 1.
func accumulate[T array.Float](entry *T, product, beta T) {
	switch beta {
	case 0:
		*entry = product
	case 1:
		*entry += product
	default:
		*entry = beta**entry + product
	}
}

// restoreNaNs sets to NaN the entries of c = a·b in which a NaN or Inf of a meets a zero of b. gonum skips those terms.
func (t typed[T]) restoreNaNs(a, b, c device.Matrix) {
	if !t.scan(a, device.Full).NonFinite.Found {
		return
	}
	m, k := a.Dims()
	_, n := b.Dims()
	left, right, out := t.matrix(a), t.matrix(b), t.matrix(c)
	var zeros []int
	for l := 0; l < k && t.ctx.Err() == nil; l++ {
		zeros = zeros[:0]
		for j := range n {
			if right.data[l*right.rowStride+j*right.colStride] == 0 {
				zeros = append(zeros, j)
			}
		}
		for i := range m {
			if array.IsFinite(load(&left.data[i*left.rowStride+l*left.colStride])) {
				continue
			}
			for _, j := range zeros {
				store(&out.data[i*out.rowStride+j*out.colStride], cmplx.NaN())
			}
		}
	}
}
