package cpu

import (
	"math"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

// gonum's LAPACK is float64 only. These routines halve their matrix until nearly all of the work is gemm, which it has
// in every type. They divide by pivots, since the reciprocal of a tiny one overflows.

// substitutionOrder is the largest triangle that is solved without splitting.
const substitutionOrder = 16

func (t typed[T]) trsm(a device.Matrix, part device.Part, b device.View) {
	n := b.Rows
	if n <= substitutionOrder {
		t.substitute(a, part, b)
		return
	}
	first, firstRows, second, secondRows := 0, n/2, n/2, n-n/2
	if part&device.Above != 0 {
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
			block[j][i] = matrix.Narrow[T](entries.at(i, j))
		}
	}
	for col := range b.Cols {
		x := column[T](b, col)
		for step := range n {
			j, from, to := step, step+1, n
			if part&device.Above != 0 {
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
	if n == 1 {
		col := column[T](a, 0)
		pivot := real(matrix.Widen(col[0]))
		if !(pivot > 0) {
			return 1
		}
		col[0] = matrix.Narrow[T](complex(math.Sqrt(pivot), 0))
		divideByFirst(col)
		return 0
	}
	half := n / 2
	if info := t.potrf(a.Slice(0, 0, m, half)); info != 0 {
		return info
	}
	// By stripes, so that little of the unused triangle is updated.
	for left := half; left < n; left += block {
		cols := min(block, n-left)
		below := a.Slice(left, 0, m-left, half).Matrix()
		t.multiply(-1, below, below.Slice(0, 0, cols, half).H(), 1, a.Slice(left, left, m-left, cols))
	}
	if info := t.potrf(a.Slice(half, half, m-half, n-half)); info != 0 {
		return half + info
	}
	return 0
}

func (t typed[T]) getrf(a device.View, pivots []int) int {
	m, n := a.Rows, a.Cols
	if m == 1 || n == 1 {
		return t.eliminate(column[T](a, 0), &pivots[0])
	}
	half, steps := min(m, n)/2, min(m, n)
	left, right := a.Slice(0, 0, m, half), a.Slice(0, half, m, n-half)
	top, trailing := right.Slice(0, 0, half, n-half), right.Slice(half, 0, m-half, n-half)
	multipliers := left.Slice(half, 0, m-half, half)

	info := t.getrf(left, pivots[:half])
	t.swapRows(right, pivots[:half])
	t.trsm(left.Slice(0, 0, half, half).Matrix(), device.Below, top)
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

// eliminate factors one column. Like LAPACK it takes the first entry with the largest |re| + |im|.
func (typed[T]) eliminate(col []T, pivot *int) int {
	*pivot = 0
	largest := 0.0
	for i, entry := range col {
		if v := size(matrix.Widen(entry)); v > largest {
			*pivot, largest = i, v
		}
	}
	if col[*pivot] == 0 {
		return 1
	}
	col[0], col[*pivot] = col[*pivot], col[0]
	divideByFirst(col)
	return 0
}

func divideByFirst[T matrix.Number](col []T) {
	for i := 1; i < len(col); i++ {
		col[i] /= col[0]
	}
}

func (typed[T]) swapRows(a device.View, pivots []int) {
	for j := range a.Cols {
		col := column[T](a, j)
		for i, p := range pivots {
			col[i], col[p] = col[p], col[i]
		}
	}
}
