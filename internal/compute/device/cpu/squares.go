package cpu

// Reading a large matrix along its rows would miss the cache at every entry, above all when its stride is a power of two.
// So whatever transposes one works on a small square at a time, by way of a buffer.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

const (
	squareSide = 32
	// maxUnbufferedEntries is the largest matrix that stays in the cache however it is read.
	maxUnbufferedEntries = 64 * 64
)

// square is the buffer, by columns.
type square[T array.Float] [squareSide * squareSide]T

// buffered copies a block of t's first matrix to the buffer, and returns the copy.
func (t typed[T]) buffered(block device.Matrix, buffer *square[T]) strided[T] {
	src := t.matrix(block)
	copied := strided[T]{data: buffer[:], rowStride: 1, colStride: squareSide, conjugate: src.conjugate}
	rows, cols := block.Dims()
	if !block.Transposed() {
		for j := range cols {
			copy(buffer[j*squareSide:], src.data[j*src.colStride:][:rows])
		}
		return copied
	}
	row := func(i int) []T { return src.data[i*src.rowStride:][:cols] }
	i := 0
	// Four rows at a time, so that their cache misses overlap.
	for ; i+4 <= rows; i += 4 {
		a, b, c, d := row(i), row(i+1), row(i+2), row(i+3)
		for j := range a {
			to := buffer[j*squareSide+i:][:4]
			to[0], to[1], to[2], to[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < rows; i++ {
		for j, entry := range row(i) {
			buffer[j*squareSide+i] = entry
		}
	}
	return copied
}

// forEachSquare cuts v into squares and visits those that meet a part, which is Full or Upper, on several threads.
func (t typed[T]) forEachSquare(v device.View, part device.Part, visit func(top, left, rows, cols int)) {
	down, across := (v.Rows+squareSide-1)/squareSide, (v.Cols+squareSide-1)/squareSide
	parallelFor(t.ctx, down*across, squareSide*squareSide, func(from, to int) {
		for number := from; number < to; number++ {
			top, left := number%down*squareSide, number/down*squareSide
			if part&device.PartOf(top, left) != 0 {
				visit(top, left, min(squareSide, v.Rows-top), min(squareSide, v.Cols-left))
			}
		}
	})
}
