package cpu

// The Cholesky factorization. gonum's is for float64 only, and OpenBLAS's cannot be cancelled. This one halves the matrix
// until nearly all of the work is gemm, which both libraries have in every type.
//
// Each function works on count matrices of a batch at once. offsetBy(p, n) is the pointer p + n, with no bounds check.

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// maxPlainPotrfOrder is the largest matrix that is factored without splitting. Calls of the BLAS would cost more than they save.
const maxPlainPotrfOrder = 24

func (s *stream) Potrf(a device.View, info *int) {
	*info = 0
	s.runBLAS(func(r routines) { *info = r.potrf(a) }, a)
}

func (t typed[T]) potrf(a device.View) (info int) {
	t.factorCholesky(a)
	return firstBadPivot(t.view(a).data, a.Cols, a.Stride)
}

// firstBadPivot is LAPACK's info: the number, from 1, of the first of n entries on the diagonal that is not positive, or else 0.
func firstBadPivot[T array.Float](factor []T, n, stride int) int {
	for j := range n {
		if !(real(load(&factor[j*(stride+1)])) > 0) {
			return j + 1
		}
	}
	return 0
}

// factorCholesky factors the first a.Cols columns of a Hermitian matrix of order a.Rows. A pivot that is not positive stays
// on the diagonal, and the columns after it are undefined.
func (t typed[T]) factorCholesky(a device.View) {
	m, n := a.Rows, a.Cols
	// A failure ends the work only if no other member needs it.
	goesOn := func(cols int) bool {
		return t.ctx.Err() == nil && (t.count > 1 || firstBadPivot(t.view(a).data, cols, a.Stride) == 0)
	}
	switch solveRight := t.library.solveRight(n); {
	case n == 1 || m <= maxPlainPotrfOrder:
		plainPotrf(t.count, m, n, t.view(a))
	case solveRight != nil && m > n+maxSubstitutionOrder:
		top := a.Slice(0, 0, n, n)
		t.factorCholesky(top)
		if goesOn(n) {
			solveRight(t.group, top, a.Slice(n, 0, m-n, n))
		}
	default:
		half := n / 2
		t.factorCholesky(a.Slice(0, 0, m, half))
		if goesOn(half) {
			trailing := a.Slice(half, half, m-half, n-half)
			t.updateTrailing(a.Slice(half, 0, m-half, half), trailing)
			t.factorCholesky(trailing)
		}
	}
}

// updateTrailing subtracts the first c.Cols columns of l·lᴴ from the lower part of c. It goes by stripes, so that little of the
// unused triangle is updated.
func (t typed[T]) updateTrailing(l, c device.View) {
	limits := t.library.limits()
	for left := 0; left < c.Cols; left += limits.maxSide {
		cols := min(limits.maxSide, c.Cols-left)
		top, below := l.Slice(left, 0, cols, l.Cols), c.Rows-left-cols
		for inner := 0; inner < l.Cols && t.ctx.Err() == nil; inner += limits.maxDepth {
			t.library.subtractGram(t.group, top.Slice(0, inner, cols, min(limits.maxDepth, l.Cols-inner)), c.Slice(left, left, cols, cols))
		}
		t.multiply(-1, l.Slice(left+cols, 0, below, l.Cols).Matrix(), top.Matrix().H(), 1, c.Slice(left+cols, left, below, cols))
	}
}

func plainPotrf[T array.Float](count, rows, cols int, a strided[T]) {
	for m := range count {
		data := a.data[m*a.batchStride:]
		for j := range cols {
			column := data[j*a.colStride:][j:rows]
			subtractProduct(column, &data[j], a.colStride, &data[j], a.colStride, j, true)
			pivot := real(load(&column[0]))
			if !(pivot > 0) {
				break
			}
			store(&column[0], complex(math.Sqrt(pivot), 0))
			divideByFirst(column)
		}
	}
}

// subtractProduct subtracts from y the product of a matrix and a vector, each given by its first entry. The matrix has depth
// columns, which are stride apart. The vector's entries are step apart, and may be conjugated.
func subtractProduct[T array.Float](y []T, matrix *T, stride int, x *T, step, depth int, conjugate bool) {
	i := 0
	// Four rows at a time share each entry of x, and keep four sums in flight.
	for ; i+4 <= len(y); i += 4 {
		sums := (*[4]T)(y[i : i+4])
		s0, s1, s2, s3 := sums[0], sums[1], sums[2], sums[3]
		for k := range depth {
			rows, v := offsetBy(matrix, i+k*stride), conjugated(*offsetBy(x, k*step), conjugate)
			s0, s1, s2, s3 = s0-v**rows, s1-v**offsetBy(rows, 1), s2-v**offsetBy(rows, 2), s3-v**offsetBy(rows, 3)
		}
		sums[0], sums[1], sums[2], sums[3] = s0, s1, s2, s3
	}
	for ; i < len(y); i++ {
		sum := y[i]
		for k := range depth {
			sum -= conjugated(*offsetBy(x, k*step), conjugate) * *offsetBy(matrix, i+k*stride)
		}
		y[i] = sum
	}
}

// divideByFirst divides the other entries by the first. It uses no reciprocal, which would overflow for a tiny pivot.
func divideByFirst[T array.Float](column []T) {
	first, rest := column[0], column[1:]
	for i := range rest {
		rest[i] /= first
	}
}
