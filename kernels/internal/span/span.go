// Package span is ranges of rows or columns, for blocked algorithms.
package span

import (
	"iter"

	"github.com/linalgd/linalgd/internal/compute/device"
)

// Span is the indices from Start up to, but not including, End.
type Span struct{ Start, End int }

// Of makes a Span, which is empty if end is not beyond start.
func Of(start, end int) Span { return Span{start, max(start, end)} }

// Len is the number of indices.
func (s Span) Len() int { return s.End - s.Start }

// Within counts the span from the start of another.
func (s Span) Within(other Span) Span { return Span{s.Start - other.Start, s.End - other.Start} }

// Split yields the span in pieces of this length, of which the last may be short.
func (s Span) Split(length int) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for start := s.Start; start < s.End; start += length {
			if !yield(Span{start, min(start+length, s.End)}) {
				return
			}
		}
	}
}

// Block is these rows and columns of a matrix.
func Block(m device.Matrix, rows, cols Span) device.Matrix {
	return m.Slice(rows.Start, cols.Start, rows.Len(), cols.Len())
}

// Rows is these rows of a matrix.
func Rows(m device.Matrix, rows Span) device.Matrix {
	_, cols := m.Dims()
	return Block(m, rows, Of(0, cols))
}

// Columns is these columns of a matrix.
func Columns(m device.Matrix, cols Span) device.Matrix { return Rows(m.T(), cols).T() }

// Entries is these rows of a plain view, such as a vector.
func Entries(v device.View, rows Span) device.View { return Rows(v.Matrix(), rows).View }

// Pieces is how many pieces of a length it takes to cover a total.
func Pieces(total, length int) int { return (total + length - 1) / length }

// RoundUp is the first multiple of unit that is at least length.
func RoundUp(length, unit int) int { return Pieces(length, unit) * unit }

// Half is where a recursive algorithm splits a length. A long one is split at a multiple of the tiles that BLAS works in.
func Half(length int) int {
	if length < 1024 {
		return length / 2
	}
	return RoundUp(length/2, 128)
}
