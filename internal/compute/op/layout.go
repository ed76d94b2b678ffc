package op

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// This file has the small moves of data that kernels share. A device.Matrix is a column-major view with a pending
// transposition or conjugation, and many primitives take only a plain view.

// Assign sets dst = src.
func (x *Exec) Assign(dst device.View, src device.Matrix) { x.Geam(dst, 1, src, 0, device.Matrix{}) }

// Conjugate conjugates v in place.
func (x *Exec) Conjugate(v device.View) { x.Assign(v, v.Matrix().Apply(device.Conjugate)) }

// Duplicate is a new column-major copy of a matrix.
func (x *Exec) Duplicate(m device.Matrix) device.View {
	v := x.New(m.Dims())
	x.Assign(v, m)
	return v
}

// Identity is a new identity matrix.
func (x *Exec) Identity(n int) device.View {
	identity := x.New(n, n)
	x.Fill(identity, device.Full, 0)
	x.AddDiagonal(identity, 1, false)
	return identity
}

// ColumnMajor carries out m's Trans, and returns a plain view that may be overwritten. It consumes m, which must be a
// whole allocation: squares and vectors change in place, and any other shape moves to new memory. Under Batched.Run it
// always copies, since the operands must stay as they are.
func (x *Exec) ColumnMajor(m device.Matrix) device.View {
	if x.Batch != nil {
		return x.Duplicate(m)
	}
	v := m.View
	switch rows, cols := m.Dims(); {
	case !m.Transposed():
	case rows <= 1 || cols <= 1:
		v = device.NewView(v.Buffer, v.DType, rows, cols)
	case rows == cols:
		x.Transpose(v, device.Full)
	default:
		defer x.Release(v)
		return x.Duplicate(m)
	}
	if m.Conjugated() {
		x.Conjugate(v)
	}
	return v
}

// TransposeBytes is the workspace that ColumnMajor and Return may take for a moment, for a matrix of this shape.
func (a Args) TransposeBytes(rows, cols int) int64 {
	if rows <= 1 || cols <= 1 || rows == cols {
		return 0
	}
	return a.Bytes(rows, cols)
}

// DownloadDiagonal fetches v's diagonal, whose values are there after Sync. Under Batched.Run it has one member's after
// another. It takes a vector of workspace for a moment.
func (x *Exec) DownloadDiagonal(v device.View) array.Array {
	diagonal := v.Diagonal()
	packed := x.New(1, diagonal.Cols)
	defer x.Release(packed)
	if x.Batch != nil {
		x.Assign(packed, diagonal.Matrix())
	} else {
		x.Copy(packed, diagonal)
	}
	values := array.NewArray(array.NewSpec(x.DType, x.count()*packed.Cols))
	x.Download(values.Data, device.NewView(packed.Buffer, x.DType, values.Len(), 1))
	return values
}

// UploadIndices copies pivots or row numbers to a new int32 vector. Under Batched.Run, values has one member's after another.
func (x *Exec) UploadIndices(values []int) device.View {
	host := array.NewArray(array.NewSpec(array.Int32, len(values)))
	for i, indices := 0, array.Elements[int32](host.Data); i < len(values); i++ {
		indices[i] = int32(values[i])
	}
	v := x.NewOf(array.Int32, len(values)/x.count(), 1)
	x.Upload(device.NewView(v.Buffer, array.Int32, len(values), 1), host.Data)
	return v
}
