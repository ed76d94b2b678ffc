package cpu

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// squareSide is the side of the squares in which transposing passes run.
const squareSide = 32

// square holds a block of a matrix, by columns. Reading a matrix across its columns would miss the cache at every entry,
// the more so when its stride is a power of two; reading a square across never does.
type square[T array.Float] [squareSide][squareSide]T

// load copies a block that fits, transposing it if it is transposed. Conjugation is left to the caller.
func (s *square[T]) load(block device.Matrix) {
	v, data := block.View, elements[T](block.View)
	j := 0
	// Four columns at a time, so that their cache misses overlap.
	for ; block.Transposed() && j+4 <= v.Cols; j += 4 {
		a, b, c, d := fourColumns(data[j*v.Stride:], v.Stride, v.Rows)
		for i := range a {
			row := s[i][j : j+4]
			row[0], row[1], row[2], row[3] = a[i], b[i], c[i], d[i]
		}
	}
	for ; j < v.Cols; j++ {
		run := data[j*v.Stride:][:v.Rows]
		if !block.Transposed() {
			copy(s[j][:], run)
			continue
		}
		for i, entry := range run {
			s[i][j] = entry
		}
	}
}

func fourColumns[T array.Float](data []T, stride, rows int) (a, b, c, d []T) {
	return data[:rows], data[stride:][:rows], data[2*stride:][:rows], data[3*stride:][:rows]
}

func (s *square[T]) store(block device.View) {
	data := elements[T](block)
	for j := range block.Cols {
		copy(data[j*block.Stride:][:block.Rows], s[j][:])
	}
}

// bySquares cuts v into squares and visits those that meet a part, which is Whole or Upper, several at once.
func (t typed[T]) bySquares(v device.View, part device.Part, visit func(top, left, rows, cols int)) {
	down, across := (v.Rows+squareSide-1)/squareSide, (v.Cols+squareSide-1)/squareSide
	spread(t.ctx, down*across, squareSide*squareSide, func(from, to int) {
		for number := from; number < to; number++ {
			if top, left := number%down*squareSide, number/down*squareSide; part&device.PartOf(top, left) != 0 {
				visit(top, left, min(squareSide, v.Rows-top), min(squareSide, v.Cols-left))
			}
		}
	})
}
