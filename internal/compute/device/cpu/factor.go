package cpu

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// gonum's LAPACK is float64 only, and OpenBLAS's cannot be cancelled. These routines halve their matrix until nearly all of
// the work is gemm, which both have in every type. They divide by pivots, since the reciprocal of a tiny one overflows.

// substitutionOrder is the largest triangle that is solved without splitting.
const substitutionOrder = 16

// plainOrder is the largest matrix that is factored without splitting, since calls of the BLAS would cost more than its arithmetic.
const plainOrder = 24

func (t typed[T]) trsm(a device.Matrix, part device.Part, b device.View) {
	n := b.Rows
	if n <= substitutionOrder {
		t.substitute(a, part, b)
		return
	}
	if t.ctx.Err() != nil || t.blas.solveLeft(a, part, b) {
		return
	}
	first, firstRows, second, secondRows := 0, n/2, n/2, n-n/2
	if part&device.StrictUpper != 0 {
		first, firstRows, second, secondRows = second, secondRows, first, firstRows
	}
	solved, rest := b.Slice(first, 0, firstRows, b.Cols), b.Slice(second, 0, secondRows, b.Cols)
	t.trsm(a.Slice(first, first, firstRows, firstRows), part, solved)
	t.multiply(-1, a.Slice(second, first, secondRows, firstRows), solved.Matrix(), 1, rest)
	t.trsm(a.Slice(second, second, secondRows, secondRows), part, rest)
}

func (typed[T]) substitute(a device.Matrix, part device.Part, b device.View) {
	n, entries := b.Rows, read[T](a)
	var block [substitutionOrder][substitutionOrder]T
	for j := range n {
		for i := range n {
			block[j][i] = array.Narrow[T](entries.at(i, j))
		}
	}
	for col := range b.Cols {
		x := column[T](b, col)
		for step := range n {
			j, from, to := step, step+1, n
			if part&device.StrictUpper != 0 {
				j, from, to = n-1-step, 0, n-1-step
			}
			if part&device.Diagonal != 0 {
				x[j] /= block[j][j]
			}
			for i := from; i < to; i++ {
				x[i] -= x[j] * block[j][i]
			}
		}
	}
}

// potrf factors the first a.Cols columns of a Hermitian matrix of order a.Rows.
func (t typed[T]) potrf(a device.View) int {
	m, n := a.Rows, a.Cols
	if n == 1 || m <= plainOrder {
		return t.plainPotrf(a)
	}
	if solve := t.blas.solveRight(n); solve != nil && m > n+substitutionOrder {
		top := a.Slice(0, 0, n, n)
		info := t.potrf(top)
		if info == 0 && t.ctx.Err() == nil {
			solve(top, a.Slice(n, 0, m-n, n))
		}
		return info
	}
	half := n / 2
	if info := t.potrf(a.Slice(0, 0, m, half)); info != 0 {
		return info
	}
	t.updateTrailing(a.Slice(half, 0, m-half, half), a.Slice(half, half, m-half, n-half))
	if info := t.potrf(a.Slice(half, half, m-half, n-half)); info != 0 {
		return half + info
	}
	return 0
}

func (typed[T]) plainPotrf(a device.View) int {
	data := elements[T](a)
	for j := range a.Cols {
		col := data[j*a.Stride:][j:a.Rows]
		pivot := real(array.Widen(col[0]))
		if !(pivot > 0) {
			return j + 1
		}
		col[0] = array.Narrow[T](complex(math.Sqrt(pivot), 0))
		divideByFirst(col)
		for k := j + 1; k < a.Cols; k++ {
			subtractMultiple(data[k*a.Stride+k:], col[k-j:], array.Narrow[T](cmplx.Conj(array.Widen(col[k-j]))))
		}
	}
	return 0
}

// updateTrailing takes from the lower part of c the same columns of l·lᴴ. It goes by stripes, so that little of the unused
// triangle is updated.
func (t typed[T]) updateTrailing(l, c device.View) {
	side, depth := t.blas.limits()
	for left := 0; left < c.Cols; left += side {
		cols := min(side, c.Cols-left)
		beside, rest := l.Slice(left, 0, cols, l.Cols), c.Rows-left-cols
		for inner := 0; inner < l.Cols && t.ctx.Err() == nil; inner += depth {
			t.blas.subtractGram(beside.Slice(0, inner, cols, min(depth, l.Cols-inner)), c.Slice(left, left, cols, cols))
		}
		t.multiply(-1, l.Slice(left+cols, 0, rest, l.Cols).Matrix(), beside.Matrix().H(), 1, c.Slice(left+cols, left, rest, cols))
	}
}

func (t typed[T]) getrf(a device.View, pivots []int) int {
	m, n := a.Rows, a.Cols
	if m == 1 || n == 1 || max(m, n) <= plainOrder {
		return t.plainGetrf(a, pivots)
	}
	half, steps := min(m, n)/2, min(m, n)
	left, right := a.Slice(0, 0, m, half), a.Slice(0, half, m, n-half)
	top, trailing := right.Slice(0, 0, half, n-half), right.Slice(half, 0, m-half, n-half)
	multipliers := left.Slice(half, 0, m-half, half)

	info := t.getrf(left, pivots[:half])
	t.swapRows(right, pivots[:half])
	t.trsm(left.Slice(0, 0, half, half).Matrix(), device.StrictLower, top)
	t.multiply(-1, multipliers.Matrix(), top.Matrix(), 1, trailing)
	if later := t.getrf(trailing, pivots[half:steps]); info == 0 && later != 0 {
		info = half + later
	}
	t.swapRows(multipliers, pivots[half:steps])
	for i := half; i < steps; i++ {
		pivots[i] += half
	}
	return info
}

func (typed[T]) plainGetrf(a device.View, pivots []int) (info int) {
	data := elements[T](a)
	for j := range min(a.Rows, a.Cols) {
		col := data[j*a.Stride:][j:a.Rows]
		pivots[j] = j + firstLargest(col)
		for k := range a.Cols {
			other := data[k*a.Stride:]
			other[j], other[pivots[j]] = other[pivots[j]], other[j]
		}
		if col[0] != 0 {
			divideByFirst(col)
		} else if info == 0 {
			info = j + 1
		}
		for k := j + 1; k < a.Cols; k++ {
			other := data[k*a.Stride+j:]
			subtractMultiple(other[1:], col[1:], other[0])
		}
	}
	return info
}

// subtractMultiple takes by·run from the start of dst.
func subtractMultiple[T array.Float](dst, run []T, by T) {
	dst = dst[:len(run)]
	for i, v := range run {
		dst[i] -= v * by
	}
}

// firstLargest is the place of the first entry with the largest |re| + |im|, which is LAPACK's pivot.
func firstLargest[T array.Float](col []T) (place int) {
	var room [squareSide]complex128
	largest := 0.0
	for top := 0; top < len(col); top += len(room) {
		for i, entry := range widen(room[:], col[top:min(top+len(room), len(col))], false) {
			if v := size(entry); v > largest {
				place, largest = top+i, v
			}
		}
	}
	return place
}

func divideByFirst[T array.Float](col []T) {
	first, rest := col[0], col[1:]
	for i := range rest {
		rest[i] /= first
	}
}

func (t typed[T]) swapRows(a device.View, pivots []int) {
	spread(t.ctx, a.Cols, 2*len(pivots), func(left, right int) {
		for j := left; j < right; j++ {
			col := column[T](a, j)
			for i, p := range pivots {
				col[i], col[p] = col[p], col[i]
			}
		}
	})
}
