package client

import (
	"io"
	"iter"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
)

// largeBytes is the size from which several connections save more time than their extra requests cost.
const largeBytes = 4 << 20

// layout is where an array lies in this process's memory. If it has a Triangle, only that half travels, and the memory of the other
// half may hold anything.
type layout struct {
	array.Packing
	data []byte
	// gap is the bytes between one line of a matrix and the next. A line is a row in C order, and a column in Fortran order.
	gap int64
	// symmetric is set if the other half mirrors the triangle. Otherwise it counts as zero.
	symmetric bool
	// file, if set, is an npy file that ends with the elements. It takes the place of data.
	file *File
}

func (a Array) layout() layout { return layout{Packing: array.Packing{Spec: a.spec()}, data: a.Data} }

func (l layout) isLarge() bool { return l.Bytes() >= largeBytes }

func (l layout) lineBytes() int64 {
	if l.IsFortran() {
		return array.Bytes(l.DType, l.Shape[0])
	}
	return array.Bytes(l.DType, l.Shape[1])
}

// runs yields the memory that holds the bytes [from, to) of what travels.
func (l layout) runs(from, to int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start, end := range l.Ranges(from, to) {
			for start < end {
				at, length := start, min(end-start, chunkBytes)
				if l.gap > 0 {
					line := start / l.lineBytes()
					at, length = start+line*l.gap, min(length, (line+1)*l.lineBytes()-start)
				}
				if !yield(l.data[at : at+length]) {
					return
				}
				start += length
			}
		}
	}
}

func (l layout) body(from, to int64) (b body) {
	if l.file != nil {
		header := l.file.Size - l.Bytes()
		for start, end := range l.Ranges(from, to) {
			b = append(b, piece{file: &File{io.NewSectionReader(l.file.Data, header+start, end-start), end - start}})
		}
		return b
	}
	for run := range l.runs(from, to) {
		b = append(b, piece{data: run})
	}
	return b
}

// npy is the whole array as a file.
func (l layout) npy() body {
	if l.file != nil {
		return body{{file: l.file}}
	}
	l = l.whole()
	return append(body{{data: codec.NPYHeader(l.Spec)}}, l.body(0, l.Bytes())...)
}

// transposed describes the same memory in the other order. A vector's transpose is one row.
func (l layout) transposed() layout {
	rows, cols := l.Dims()
	l.Spec = array.NewSpec(l.DType, cols, rows).WithOrder(!l.IsFortran())
	l.Triangle = map[array.Triangle]array.Triangle{array.Lower: array.Upper, array.Upper: array.Lower}[l.Triangle]
	return l
}

// half is the layout for a reader who needs only one triangle.
func (l layout) half(uplo array.Triangle) layout {
	switch {
	case l.symmetric && l.Triangle != uplo:
		l = l.transposed()
	case l.Triangle == "" && len(l.Shape) == 2 && l.Shape[0] == l.Shape[1] && l.DType.IsFloat():
		l.Triangle = uplo
	}
	l.symmetric = false
	return l
}

// compact copies a matrix whose lines are too short to be sent one by one, such as a column of a larger matrix.
func (l layout) compact() layout {
	const minLineBytes = 512
	if l.gap > 0 && l.lineBytes() < minLineBytes {
		return l.copy()
	}
	return l
}

// whole gives a layout with no Triangle, which takes a copy if this one has one.
func (l layout) whole() layout {
	if l.Triangle == "" {
		return l
	}
	full := l.copy()
	if l.symmetric {
		// In memory, gonum's symmetric matrices are upper triangles of float64. Going by blocks keeps the columns in the cache.
		const block = 64
		values, n := array.Elements[float64](full.data), l.Shape[0]
		for first := 0; first < n; first += block {
			for i := first + 1; i < n; i++ {
				for j := first; j < min(first+block, i); j++ {
					values[i*n+j] = values[j*n+i]
				}
			}
		}
	}
	full.Triangle, full.symmetric = "", false
	return full
}

// copy moves what travels to new memory, which has no gaps and is otherwise zero.
func (l layout) copy() layout {
	dense := l
	dense.data, dense.gap = make([]byte, l.Bytes()), 0
	for start, end := range l.Ranges(0, l.PackedBytes()) {
		into := dense.data[start:end]
		for run := range (layout{Packing: array.Packing{Spec: l.Spec}, data: l.data, gap: l.gap}).runs(start, end) {
			into = into[copy(into, run):]
		}
	}
	return dense
}

// span is the bytes [from, to) of what travels.
type span struct{ from, to int64 }

// split cuts what travels into parts of one size, the same number for each connection.
func (l layout) split(connections int) (parts []span) {
	const minBytes, maxBytes, alignment = 1 << 20, 16 << 20, 4 << 10
	total, round := l.PackedBytes(), int64(connections)*maxBytes
	count := max(1, min(total/minBytes, int64(connections)*((total+round-1)/round)))
	size := (total/count/alignment + 1) * alignment
	for from := int64(0); from < total; from += size {
		parts = append(parts, span{from, min(from+size, total)})
	}
	return parts
}
