package cpu

// The LU factorization. gonum's is for float64 only, and OpenBLAS's cannot be cancelled. This one halves the matrix until
// nearly all of the work is gemm, which both libraries have in every type.
//
// Each function works on count matrices of a batch at once. offsetBy(p, n) is the pointer p + n, with no bounds check.

import (
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// maxPlainGetrfOrder is the largest matrix that is factored without splitting. Calls of the BLAS would cost more than they save.
const maxPlainGetrfOrder = 16

func (*stream) MaxGetrfEntries() int { return math.MaxInt }

func (s *stream) Getrf(a device.View, pivots []int, info *int) {
	*info = 0
	s.runBLAS(func(r routines) { *info = r.getrf(a, pivots) }, a)
}

func (t typed[T]) getrf(a device.View, pivots []int) (info int) {
	found := strided[int32]{data: make([]int32, min(a.Rows, a.Cols))}
	t.factorLU(a, found)
	for i, row := range found.data {
		pivots[i] = int(row)
	}
	return firstZeroPivot(t.view(a).data, len(found.data), a.Stride)
}

// firstZeroPivot is LAPACK's info: the number, from 1, of the first of n entries on the diagonal that is zero, or else 0.
func firstZeroPivot[T array.Float](lu []T, n, stride int) int {
	for j := range n {
		if lu[j*(stride+1)] == 0 {
			return j + 1
		}
	}
	return 0
}

// factorLU factors the left half of a, and then updates and factors the right half:
//
//	U₁₂ = L₁₁⁻¹·A₁₂
//	L₂₂·U₂₂ = A₂₂ − L₂₁·U₁₂.
func (t typed[T]) factorLU(a device.View, pivots strided[int32]) {
	m, n := a.Rows, a.Cols
	if m == 1 || n == 1 || m*n*n <= maxPlainGetrfOrder*maxPlainGetrfOrder*maxPlainGetrfOrder {
		plainGetrf(t.count, m, n, t.view(a), pivots)
		return
	}
	half, steps := min(m, n)/2, min(m, n)
	left, right := a.Slice(0, 0, m, half), a.Slice(0, half, m, n-half)
	top, trailing := right.Slice(0, 0, half, n-half), right.Slice(half, 0, m-half, n-half)
	multipliers := left.Slice(half, 0, m-half, half)
	laterPivots := pivots
	laterPivots.data = pivots.data[half:]

	t.factorLU(left, pivots)
	t.swapRows(right, pivots, half, false)
	t.trsm(left.Slice(0, 0, half, half).Matrix(), device.StrictLower, top)
	t.multiply(-1, multipliers.Matrix(), top.Matrix(), 1, trailing)
	t.factorLU(trailing, laterPivots)
	t.swapRows(multipliers, laterPivots, steps-half, false)
	for member := range t.count {
		for i := half; i < steps; i++ {
			pivots.data[member*pivots.batchStride+i] += int32(half)
		}
	}
}

// plainGetrf is Crout's method: step j finishes column j of L and then row j of U, each from the earlier ones.
func plainGetrf[T array.Float](count, rows, cols int, a strided[T], pivots strided[int32]) {
	stride := a.colStride
	for m := range count {
		corner := &a.data[m*a.batchStride]
		for j := range min(rows, cols) {
			column, row := a.data[m*a.batchStride+j*stride:][j:rows], offsetBy(corner, j)
			subtractProduct(column, row, stride, offsetBy(corner, j*stride), 1, j, false)
			below := firstLargest(column) // how far below the diagonal the pivot is
			pivots.data[m*pivots.batchStride+j] = int32(j + below)
			for k := range cols {
				one, other := offsetBy(row, k*stride), offsetBy(row, k*stride+below)
				*one, *other = *other, *one
			}
			if column[0] != 0 {
				divideByFirst(column)
			}
			for k := j + 1; k < cols; k++ {
				u := offsetBy(corner, k*stride)
				sum := *offsetBy(u, j)
				for i := range j {
					sum -= *offsetBy(row, i*stride) * *offsetBy(u, i)
				}
				*offsetBy(u, j) = sum
			}
		}
	}
}

// firstLargest is the index of the first entry with the largest |re| + |im|, which is LAPACK's pivot.
func firstLargest[T array.Float](column []T) (index int) {
	largest := 0.0
	for i := range column {
		v := load(&column[i])
		size := math.Abs(real(v))
		if isComplex[T]() {
			size += math.Abs(imag(v))
		}
		if size > largest {
			index, largest = i, size
		}
	}
	return index
}

// swapRows swaps row i with row pivots[i], for each i up to swaps, in order or backwards.
func (t typed[T]) swapRows(a device.View, pivots strided[int32], swaps int, backwards bool) {
	matrices := t.view(a)
	parallelFor(t.ctx, a.Cols, 2*swaps, func(left, right int) {
		for m := range t.count {
			rows := pivots.data[m*pivots.batchStride:][:swaps]
			for j := left; j < right; j++ {
				column := matrices.data[m*matrices.batchStride+j*a.Stride:][:a.Rows]
				if backwards {
					for i, row := range slices.Backward(rows) {
						column[i], column[row] = column[row], column[i]
					}
					continue
				}
				for i, row := range rows {
					column[i], column[row] = column[row], column[i]
				}
			}
		}
	})
}
