package cpu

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
	if n <= maxSubstitutionOrder {
		substitute(t.count, n, b.Cols, t.matrix(a), part, t.view(b))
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
	upper, divides := part&device.StrictUpper != 0, part&device.Diagonal != 0
	for m := range count {
		triangle, sides := a.data[m*a.next:], b.data[m*b.next:]
		for step := range n {
			// Row i depends on the rows from solved up to solved+step.
			i, solved := step, 0
			if upper {
				i, solved = n-1-step, n-step
			}
			row := i*a.down + solved*a.across
			j := 0
			// Four columns at a time share each entry of the triangle, and keep four sums in flight.
			for ; j+4 <= cols; j += 4 {
				x0, x1, x2, x3 := sides[j*b.across:][:n], sides[(j+1)*b.across:][:n], sides[(j+2)*b.across:][:n], sides[(j+3)*b.across:][:n]
				s0, s1, s2, s3 := x0[i], x1[i], x2[i], x3[i]
				for k, at := solved, row; k < solved+step; k, at = k+1, at+a.across {
					v := conjugated(triangle[at], a.conjugate)
					s0, s1, s2, s3 = s0-v*x0[k], s1-v*x1[k], s2-v*x2[k], s3-v*x3[k]
				}
				if divides {
					pivot := conjugated(triangle[i*(a.down+a.across)], a.conjugate)
					s0, s1, s2, s3 = s0/pivot, s1/pivot, s2/pivot, s3/pivot
				}
				x0[i], x1[i], x2[i], x3[i] = s0, s1, s2, s3
			}
			for ; j < cols; j++ {
				x := sides[j*b.across:][:n]
				sum := x[i]
				for k, at := solved, row; k < solved+step; k, at = k+1, at+a.across {
					sum -= conjugated(triangle[at], a.conjugate) * x[k]
				}
				if divides {
					sum /= conjugated(triangle[i*(a.down+a.across)], a.conjugate)
				}
				x[i] = sum
			}
		}
	}
}
