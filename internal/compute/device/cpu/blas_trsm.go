package cpu

// The triangular solve. substitute reaches entries through after, which is pointer arithmetic without a bounds check.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// maxSubstitutionOrder is the largest triangle that is solved without splitting.
const maxSubstitutionOrder = 16

func (b batch) Trsm(a device.Matrix, part device.Part, x device.View) {
	b.runBLAS(func(r routines) { r.trsm(a, part, x) }, x, a.View)
}

// trsm halves the triangle until the library or plain substitution takes it, so that most of the work is gemm. For a lower one,
//
//	x₁ = A₁₁⁻¹·b₁
//	x₂ = A₂₂⁻¹·(b₂ − A₂₁·x₁).
func (t typed[T]) trsm(a device.Matrix, part device.Part, b device.View) {
	n := b.Rows
	if b.Empty() {
		return
	}
	if n <= maxSubstitutionOrder {
		substitute(t.count, n, b.Cols, t.matrix(a.Slice(0, 0, n, n)), part, t.view(b))
		return
	}
	// The library's trsm starts threads for a smaller matrix than its gemm does, so a small member must not reach it.
	if t.ctx.Err() != nil || maxEntries(a.View, b) >= minThreadedEntries && t.library.solveLeft(t.group, a, part, b) {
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

// substitute solves for one row after another. It divides by the diagonal, since the reciprocal of a tiny entry overflows.
func substitute[T array.Float](count, n, cols int, a strided[T], part device.Part, b strided[T]) {
	// An upper triangle is a lower one when it is read backwards from its last entry.
	startOfA, startOfB, down := 0, 0, 1
	if part&device.StrictUpper != 0 {
		startOfA, startOfB, down = (n-1)*(a.down+a.across), n-1, -1
		a.down, a.across = -a.down, -a.across
	}
	for m := range count {
		triangle, sides := &a.data[m*a.next+startOfA], &b.data[m*b.next+startOfB]
		for i := range n {
			row, j := after(triangle, i*a.down), 0
			// Four columns at a time share each entry of the triangle, and keep four sums in flight.
			for ; j+4 <= cols; j += 4 {
				x0 := after(sides, j*b.across)
				x1, x2, x3 := after(x0, b.across), after(x0, 2*b.across), after(x0, 3*b.across)
				s0, s1, s2, s3 := *after(x0, i*down), *after(x1, i*down), *after(x2, i*down), *after(x3, i*down)
				// inRow and k end at the diagonal and at row i.
				inRow, k := 0, 0
				for end, step := i*down, a.across; k != end; inRow, k = inRow+step, k+down {
					v := conjugated(*after(row, inRow), a.conjugate)
					s0, s1, s2, s3 = s0-v**after(x0, k), s1-v**after(x1, k), s2-v**after(x2, k), s3-v**after(x3, k)
				}
				if part&device.Diagonal != 0 {
					pivot := conjugated(*after(row, inRow), a.conjugate)
					s0, s1, s2, s3 = s0/pivot, s1/pivot, s2/pivot, s3/pivot
				}
				*after(x0, k), *after(x1, k), *after(x2, k), *after(x3, k) = s0, s1, s2, s3
			}
			for ; j < cols; j++ {
				x := after(sides, j*b.across)
				sum := *after(x, i*down)
				for k := range i {
					sum -= conjugated(*after(row, k*a.across), a.conjugate) * *after(x, k*down)
				}
				if part&device.Diagonal != 0 {
					sum /= conjugated(*after(row, i*a.across), a.conjugate)
				}
				*after(x, i*down) = sum
			}
		}
	}
}
