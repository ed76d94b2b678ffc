package cpu

// The primitives of device.BLAS that need no library: Geam, which is dst = alpha·a + beta·b, and ColumnDots.
// A typed[T] works on t.count matrices of a batch at once. A square is a small buffer through which a transpose is read.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (b batch) Geam(dst device.View, alpha complex128, x device.Matrix, beta complex128, y device.Matrix) {
	b.run(func(r routines) { r.geam(dst, alpha, x, beta, y) }, dst)
}

// assign sets dst = src.
func (t typed[T]) assign(dst, src device.Matrix) {
	t.geam(dst.View, 1, src.Apply(dst.Trans), 0, device.Matrix{})
}

func (t typed[T]) geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	if alpha == 0 {
		alpha, a, beta = beta, b, 0
	}
	if alpha == 0 {
		t.fill(dst, device.Full, 0)
		return
	}
	if beta == 0 {
		b = a // which gives the code below a valid matrix, though it is not read
	}
	switch transposes := a.Transposed() || b.Transposed(); {
	case !transposes && t.isDense(dst) && t.isDense(a.View) && t.isDense(b.View):
		// All the entries are taken as one long column.
		parallelFor(t.ctx, t.count*dst.Rows*dst.Cols, 1, func(start, end int) {
			rest := func(m device.Matrix) strided[T] { return t.matrix(m.Slice(start, 0, 0, 0)) }
			addBlocks(1, end-start, 1, rest(dst.Matrix()), alpha, rest(a), beta, rest(b))
		})
	case !transposes || dst.Rows*dst.Cols <= maxUnbufferedEntries:
		parallelFor(t.ctx, dst.Cols, dst.Rows, func(left, right int) {
			rest := func(m device.Matrix) strided[T] { return t.matrix(m.Slice(0, left, 0, 0)) }
			addBlocks(t.count, dst.Rows, right-left, rest(dst.Matrix()), alpha, rest(a), beta, rest(b))
		})
	default:
		for m := range t.count {
			t := t.member(m)
			t.forEachSquare(dst, device.Full, func(top, left, rows, cols int) {
				var buffer square[T]
				first, second := t.buffered(a.Slice(top, left, rows, cols), &buffer), strided[T]{}
				if beta != 0 {
					var buffer square[T]
					second = t.buffered(b.Slice(top, left, rows, cols), &buffer)
				}
				addBlocks(1, rows, cols, t.view(dst.Slice(top, left, rows, cols)), alpha, first, beta, second)
			})
		}
	}
}

// addBlocks sets dst = alpha·a + beta·b for count matrices. It does not read b if beta is 0.
func addBlocks[T array.Float](count, rows, cols int, dst strided[T], alpha complex128, a strided[T], beta complex128, b strided[T]) {
	if dst.colStride == rows && a.colStride == rows*a.rowStride && b.colStride == rows*b.rowStride {
		rows, cols = rows*cols, 1 // since each column follows on from the last
	}
	if alpha == 1 && beta == 0 && !a.conjugate {
		copyBlocks(count, rows, cols, dst, a)
		return
	}
	for m := range count {
		for j := range cols {
			column := dst.data[m*dst.batchStride+j*dst.colStride:][:rows]
			inA, inB := m*a.batchStride+j*a.colStride, m*b.batchStride+j*b.colStride
			for i := range column {
				sum := scaled(alpha, conjugateIf(isComplex[T]() && a.conjugate, load(&a.data[inA+i*a.rowStride])))
				if beta != 0 {
					sum += scaled(beta, conjugateIf(isComplex[T]() && b.conjugate, load(&b.data[inB+i*b.rowStride])))
				}
				store(&column[i], sum)
			}
		}
	}
}

func copyBlocks[T array.Float](count, rows, cols int, dst, src strided[T]) {
	const minCopyLength = 8 // from which the built-in copy is faster than a loop
	if src.rowStride == 1 && rows >= minCopyLength {
		for m := range count {
			for j := range cols {
				copy(dst.data[m*dst.batchStride+j*dst.colStride:][:rows], src.data[m*src.batchStride+j*src.colStride:][:rows])
			}
		}
		return
	}
	for j := range cols {
		if count > rows && rows < minCopyLength {
			// Columns this short are not worth a loop of their own.
			for i := range rows {
				copyEvery(count, dst.data[j*dst.colStride+i:], dst.batchStride, src.data[j*src.colStride+i*src.rowStride:], src.batchStride)
			}
			continue
		}
		for m := range count {
			copyEvery(rows, dst.data[m*dst.batchStride+j*dst.colStride:], 1, src.data[m*src.batchStride+j*src.colStride:], src.rowStride)
		}
	}
}

// copyEvery copies n entries that are the given distances apart. Inlined, its loop would run short of registers.
//
//go:noinline
func copyEvery[T array.Float](n int, dst []T, dstStep int, src []T, srcStep int) {
	for to, from := 0, 0; n > 0; n, to, from = n-1, to+dstStep, from+srcStep {
		dst[to] = src[from]
	}
}

func (b batch) ColumnDots(dst, x, y device.View) {
	b.run(func(r routines) { r.columnDots(dst, x, y) }, dst, x)
}

func (t typed[T]) columnDots(dst, a, b device.View) {
	out, left, right := t.view(dst), t.view(a), t.view(b)
	for m := range t.count {
		for j := range a.Cols {
			var sum complex128
			for i := range a.Rows {
				sum += load(&left.data[m*left.batchStride+j*left.colStride+i]) * load(&right.data[m*right.batchStride+j*right.colStride+i])
			}
			store(&out.data[m*out.batchStride+j], sum)
		}
	}
}
