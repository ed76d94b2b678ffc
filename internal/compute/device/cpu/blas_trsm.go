package cpu

// The triangular solve. Each function works on count matrices of a batch at once. offsetBy(p, n) is the pointer p + n, unchecked.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// maxSubstitutionOrder is the largest triangle that is solved without splitting.
const maxSubstitutionOrder = 16

func (b batch) Trsm(a device.Matrix, part device.Part, x device.View) {
	b.runBLAS(func(r routines) { r.trsm(a, part, x) }, x, a.View)
}

// TrsmRight solves aᵀ·xᵀ = bᵀ, or its conjugate if a is conjugated, on copies of a few rows of b at a time.
func (s *stream) TrsmRight(a device.Matrix, part device.Part, b device.View) {
	const height = 512
	trans := device.Transpose | a.Trans&device.Conjugate
	for top := 0; top < b.Rows; top += height {
		rows := b.Slice(top, 0, min(height, b.Rows-top), b.Cols).Matrix()
		s.onColumnMajorCopy(rows.Apply(trans), func(sides device.View) { s.Trsm(a.Apply(trans), part.T(), sides) })
	}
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
	startOfA, startOfB, sign := 0, 0, 1
	if part&device.StrictUpper != 0 {
		startOfA, startOfB, sign = (n-1)*(a.rowStride+a.colStride), n-1, -1
		a.rowStride, a.colStride = -a.rowStride, -a.colStride
	}
	for m := range count {
		triangle, sides := &a.data[m*a.batchStride+startOfA], &b.data[m*b.batchStride+startOfB]
		for i := range n {
			row, j := offsetBy(triangle, i*a.rowStride), 0
			// Four columns at a time share each entry of the triangle, and keep four sums in flight.
			for ; j+4 <= cols; j += 4 {
				x0 := offsetBy(sides, j*b.colStride)
				x1, x2, x3 := offsetBy(x0, b.colStride), offsetBy(x0, 2*b.colStride), offsetBy(x0, 3*b.colStride)
				s0, s1, s2, s3 := *offsetBy(x0, i*sign), *offsetBy(x1, i*sign), *offsetBy(x2, i*sign), *offsetBy(x3, i*sign)
				// inRow and k end at the diagonal and at row i.
				inRow, k := 0, 0
				for end, step := i*sign, a.colStride; k != end; inRow, k = inRow+step, k+sign {
					v := conjugated(*offsetBy(row, inRow), a.conjugate)
					s0, s1, s2, s3 = s0-v**offsetBy(x0, k), s1-v**offsetBy(x1, k), s2-v**offsetBy(x2, k), s3-v**offsetBy(x3, k)
				}
				if part&device.Diagonal != 0 {
					pivot := conjugated(*offsetBy(row, inRow), a.conjugate)
					s0, s1, s2, s3 = s0/pivot, s1/pivot, s2/pivot, s3/pivot
				}
				*offsetBy(x0, k), *offsetBy(x1, k), *offsetBy(x2, k), *offsetBy(x3, k) = s0, s1, s2, s3
			}
			for ; j < cols; j++ {
				x := offsetBy(sides, j*b.colStride)
				sum := *offsetBy(x, i*sign)
				for k := range i {
					sum -= conjugated(*offsetBy(row, k*a.colStride), a.conjugate) * *offsetBy(x, k*sign)
				}
				if part&device.Diagonal != 0 {
					sum /= conjugated(*offsetBy(row, i*a.colStride), a.conjugate)
				}
				*offsetBy(x, i*sign) = sum
			}
		}
	}
}
