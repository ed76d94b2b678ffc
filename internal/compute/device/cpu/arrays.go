package cpu

// The primitives of device.Arrays that set or move entries. A typed[T] works on a group: t.count members of a batch.
// A band is a device.Part as a range of rows in each column, and a square is a small buffer that stays in the cache.

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (b batch) Fill(dst device.View, part device.Part, value float64) {
	b.run(func(r routines) { r.fill(dst, part, value) }, dst)
}

func (t typed[T]) fill(dst device.View, part device.Part, value float64) {
	to, v := t.view(dst), array.Narrow[T](complex(value, 0))
	if part == device.Full && t.isDense(dst) && math.Float64bits(value) == 0 {
		all := to.data[:t.count*dst.Rows*dst.Cols]
		parallelFor(t.ctx, len(all), 1, func(start, end int) { clear(all[start:end]) })
		return
	}
	for _, band := range bandsOf(part) {
		parallelFor(t.ctx, dst.Cols, dst.Rows, func(left, right int) {
			data, batchStride, v := to.data, to.batchStride, v
			for j := left; j < right; j++ {
				top, bottom := band.clip(j, 0, dst.Rows)
				for m, column := 0, j*to.colStride; m < t.count; m, column = m+1, column+batchStride {
					for i := column + top; i < column+bottom; i++ {
						data[i] = v
					}
				}
			}
		})
	}
}

// isDense reports whether the group's matrices fill one stretch of memory.
func (g group) isDense(v device.View) bool {
	return v.Contiguous() && (g.count == 1 || v.BatchStride == v.Rows*v.Cols)
}

func (b batch) AddDiagonal(a device.View, shift complex128, makeReal bool) {
	b.run(func(r routines) { r.addDiagonal(a, shift, makeReal) }, a)
}

func (t typed[T]) addDiagonal(a device.View, shift complex128, makeReal bool) {
	matrices := t.view(a)
	for i := range min(a.Rows, a.Cols) {
		for m := range t.count {
			entry := &matrices.data[m*matrices.batchStride+i*(a.Stride+1)]
			v := load(entry) + shift
			if makeReal {
				v = complex(real(v), 0)
			}
			store(entry, v)
		}
	}
}

func (s *stream) Transpose(a device.View, part device.Part) {
	s.run(func(r routines) { r.transpose(a, part) }, a)
}

func (t typed[T]) transpose(a device.View, part device.Part) {
	t.forEachSquare(a, device.Upper, func(top, left, rows, cols int) {
		// A square that is not read stays zero.
		var fromAbove, fromBelow square[T]
		write := func(block device.View, buffer *square[T]) {
			data := t.view(block).data
			for j := range block.Cols {
				copy(data[j*block.Stride:][:block.Rows], buffer[j*squareSide:])
			}
		}
		above, below := a.Slice(top, left, rows, cols), a.Slice(left, top, cols, rows)
		if top == left {
			t.fill(above, device.Full&^part, 0)
			t.buffered(above.Matrix().T(), &fromAbove)
			write(above, &fromAbove)
			return
		}
		if part&device.StrictUpper != 0 {
			t.buffered(above.Matrix().T(), &fromAbove)
		}
		if part&device.StrictLower != 0 {
			t.buffered(below.Matrix().T(), &fromBelow)
		}
		write(below, &fromAbove)
		write(above, &fromBelow)
	})
}

func (s *stream) Symmetrize(a device.View) { s.run(func(r routines) { r.symmetrize(a) }, a) }

func (t typed[T]) symmetrize(a device.View) {
	data := t.view(a).data
	t.forEachSquare(a, device.Upper, func(top, left, rows, cols int) {
		var transposed square[T]
		t.buffered(a.Matrix().T().Slice(top, left, rows, cols), &transposed)
		for j := range cols {
			column := data[top+(left+j)*a.Stride:][:min(rows, left+j-top)]
			for i := range column {
				store(&column[i], cmplx.Conj(load(&transposed[j*squareSide+i])))
			}
		}
	})
}

func (s *stream) GatherRows(dst, src, rows device.View) {
	s.run(func(r routines) { r.gatherRows(dst, src, rows) }, dst)
}

func (t typed[T]) gatherRows(dst, src, rows device.View) {
	to, from, order := t.view(dst).data, t.view(src).data, array.Elements[int32](bytesOf(rows))[:dst.Rows]
	for j := range dst.Cols {
		to, from := to[j*dst.Stride:][:dst.Rows], from[j*src.Stride:][:src.Rows]
		for i, row := range order {
			to[i] = from[row]
		}
	}
}

func (s *stream) Trttp(a device.View, part device.Part, packed device.View, first int) {
	s.copyPacked(a, part, packed, first, func(column, packed []byte) int { return copy(packed, column) })
}

func (s *stream) Tpttr(a device.View, part device.Part, packed device.View, first int) {
	s.copyPacked(a, part, packed, first, func(column, packed []byte) int { return copy(column, packed) })
}

// copyPacked calls move with each piece of a column that packed holds, and with packed from that piece on.
func (s *stream) copyPacked(a device.View, part device.Part, packed device.View, first int, move func(column, packed []byte) int) {
	if s.failed() || packed.Empty() {
		return
	}
	layout := array.Packing{Spec: array.NewSpec(a.DType, a.Rows, a.Rows).WithOrder(true), Triangle: array.Upper}
	if part == device.Lower {
		layout.Triangle = array.Lower
	}
	size, rest := int64(a.DType.Size()), bytesOf(packed)
	for start, end := range layout.Ranges(int64(first)*size, int64(first+packed.Rows)*size) {
		// The ranges are those of a dense matrix, but the view may have a gap after each column.
		gaps := start / size / int64(a.Rows) * int64(a.Stride-a.Rows) * size
		rest = rest[move(bytesOf(a)[start+gaps:end+gaps], rest):]
	}
}
