package array

import (
	"iter"
	"sort"
)

// Triangle names the half of a square matrix that is kept, the other being zero. "" means that the whole array is kept.
type Triangle string

// The triangles.
const (
	Lower Triangle = "lower"
	Upper Triangle = "upper"
)

// Packing is which of an array's elements are stored or sent: all of them, or one triangle with its lines end to end.
// A line is a row in C order, and a column in Fortran order.
type Packing struct {
	Spec
	Triangle Triangle `json:"triangle,omitempty"`
}

// IsPacked reports whether any elements are left out.
func (p Packing) IsPacked() bool { return p.Triangle != "" && p.Shape[0] > 1 }

// StartsAtDiagonal reports whether each line of a triangle starts at the diagonal. Otherwise it ends there.
func (p Packing) StartsAtDiagonal() bool { return (p.Triangle == Upper) != p.IsFortran() }

// PackedBytes is the size of the elements that are kept.
func (p Packing) PackedBytes() int64 {
	if !p.IsPacked() || p.Bytes() == MaxBytes {
		return p.Bytes()
	}
	return p.before(int64(p.Shape[0]))
}

// before is the packed size of the lines before this one.
func (p Packing) before(line int64) int64 {
	if p.StartsAtDiagonal() {
		return (line*int64(p.Shape[0]) - line*(line-1)/2) * int64(p.DType.Size())
	}
	return line * (line + 1) / 2 * int64(p.DType.Size())
}

// start is where the kept part of a line begins in the whole array.
func (p Packing) start(line int64) int64 {
	if p.StartsAtDiagonal() {
		return line * int64(p.Shape[0]+1) * int64(p.DType.Size())
	}
	return line * int64(p.Shape[0]) * int64(p.DType.Size())
}

// Ranges maps the packed bytes [from, to) to byte ranges of the whole array: one for each line that they touch.
func (p Packing) Ranges(from, to int64) iter.Seq2[int64, int64] {
	return func(yield func(start, end int64) bool) {
		if !p.IsPacked() {
			yield(from, to)
			return
		}
		line := int64(sort.Search(p.Shape[0], func(line int) bool { return p.before(int64(line)+1) > from }))
		for ; from < to; line++ {
			start, next := p.start(line)+from-p.before(line), min(to, p.before(line+1))
			if !yield(start, start+next-from) {
				return
			}
			from = next
		}
	}
}

// Unpacked yields the bytes [from, to) of the whole array, given its packed data. Each piece is a slice of data, or zeros.
func (p Packing) Unpacked(data []byte, from, to int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !p.IsPacked() {
			yield(data[from:to])
			return
		}
		lineBytes := int64(p.Shape[0]) * int64(p.DType.Size())
		for from < to {
			line := from / lineBytes
			kept := data[p.before(line):p.before(line+1)]
			var next []byte
			switch into := from - p.start(line); {
			case into < 0:
				next = zeros[:min(-into, int64(len(zeros)))]
			case into < int64(len(kept)):
				next = kept[into:]
			default:
				next = zeros[:min((line+1)*lineBytes-from, int64(len(zeros)))]
			}
			if next = next[:min(int64(len(next)), to-from)]; !yield(next) {
				return
			}
			from += int64(len(next))
		}
	}
}

// zeros is only ever read.
var zeros [32 << 10]byte
