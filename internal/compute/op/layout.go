package op

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// ColumnMajor carries out m's Trans and returns a plain view of the same matrix. It consumes m, which must be a whole
// allocation: squares and vectors change in place, and any other shape moves to new memory.
func (x *Exec) ColumnMajor(m device.Matrix) device.View {
	v := m.View
	if m.Transposed() {
		rows, cols := m.Dims()
		switch {
		case rows <= 1 || cols <= 1:
			v = device.NewView(v.Buffer, v.DType, rows, cols)
		case rows == cols:
			x.Transpose(v, device.Full)
		default:
			moved := x.New(rows, cols)
			x.Geam(moved, 1, m, 0, device.Matrix{})
			x.Release(v)
			return moved
		}
	}
	if m.Conjugated() {
		x.Conjugate(v)
	}
	return v
}

// LayoutBytes is the scratch memory that ColumnMajor and Return may take for a moment, for a matrix of this shape.
func LayoutBytes(dtype array.DType, rows, cols int) int64 {
	if rows <= 1 || cols <= 1 || rows == cols {
		return 0
	}
	return array.Bytes(dtype, rows, cols)
}

// Conjugate conjugates v in place.
func (x *Exec) Conjugate(v device.View) {
	x.Geam(v, 1, v.Matrix().Apply(device.Conjugate), 0, device.Matrix{})
}

// Diagonal fetches v's diagonal, whose values are there after Sync. It takes a vector of scratch memory for a moment.
func (x *Exec) Diagonal(v device.View) array.Array {
	diagonal := v.Diagonal()
	packed := x.New(1, diagonal.Cols)
	x.Copy(packed, diagonal)
	values := array.NewArray(array.NewSpec(x.DType, diagonal.Cols))
	x.Download(values.Data, packed)
	x.Release(packed)
	return values
}
