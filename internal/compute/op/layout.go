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
	rows, cols := m.Dims()
	v := x.NewOf(m.View.DType, rows, cols)
	x.Assign(v, m)
	return v
}

// Converted is a new copy of a view in another dtype. Under Batched.Run, the view must be a whole allocation.
func (x *Exec) Converted(v device.View, dtype array.DType) device.View {
	converted := x.NewOf(dtype, v.Rows, v.Cols)
	x.Copy(x.allMembers(converted), x.allMembers(v))
	return converted
}

// allMembers lays the members of a view that has no gaps side by side, as one matrix.
func (x *Exec) allMembers(v device.View) device.View {
	v.Cols *= x.Count()
	return v
}

// Product is a·b in new memory, and in C order if BLAS allows. Of the product, its transpose and their conjugates, it computes
// one in which neither factor is conjugated without being transposed. The inner dimension may not be 0.
func (x *Exec) Product(a, b device.Matrix) device.Matrix {
	for _, trans := range []device.Trans{device.Transpose, device.NoTrans, device.ConjTrans, device.Conjugate} {
		left, right := a.Apply(trans), b.Apply(trans)
		if trans&device.Transpose != 0 {
			left, right = right, left
		}
		if left.Trans != device.Conjugate && right.Trans != device.Conjugate {
			rows, _ := left.Dims()
			_, cols := right.Dims()
			c := x.New(rows, cols)
			x.Gemm(1, left, right, 0, c)
			return c.Matrix().Apply(trans)
		}
	}
	panic("each factor rules out only one of the four forms")
}

// DownloadValues fetches a contiguous view, whose values are there after Sync. Under Batched.Run it has one member's after another.
func (x *Exec) DownloadValues(v device.View) array.Array {
	values := array.NewArray(array.NewSpec(v.DType, x.Count()*v.Rows*v.Cols))
	x.Download(values.Data, x.allMembers(v))
	return values
}

// UploadValues makes a vector of a dtype. Under Batched.Run, values has one member's after another.
func (x *Exec) UploadValues(dtype array.DType, values []float64) device.View {
	host := array.NewArray(array.NewSpec(dtype, len(values)))
	for i, v := range values {
		host.Set(i, complex(v, 0))
	}
	v := x.NewOf(dtype, len(values)/x.Count(), 1)
	x.Upload(x.allMembers(v), host.Data)
	return v
}

// DiagonalMatrix is a new square matrix with a vector on its diagonal.
func (x *Exec) DiagonalMatrix(vector device.View) device.View {
	square := x.New(vector.Rows, vector.Rows)
	x.Fill(square, device.Full, 0)
	x.Assign(square.Diagonal(), vector.Matrix().T())
	return square
}

// Norms is the Frobenius norm of v, or of each member under Batched.Run. The values are there after Sync.
func (x *Exec) Norms(v device.View) []float64 {
	norms := make([]float64, x.Count())
	x.NormF(v, device.Full, 1, norms)
	return norms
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
	packed := x.NewOf(v.DType, 1, diagonal.Cols)
	defer x.Release(packed)
	if x.Batch != nil {
		x.Assign(packed, diagonal.Matrix())
	} else {
		x.Copy(packed, diagonal)
	}
	return x.DownloadValues(packed)
}

// UploadIndices copies pivots or row numbers to a new int32 vector. Under Batched.Run, values has one member's after another.
func (x *Exec) UploadIndices(values []int) device.View {
	host := array.NewArray(array.NewSpec(array.Int32, len(values)))
	for i, indices := 0, array.Elements[int32](host.Data); i < len(values); i++ {
		indices[i] = int32(values[i])
	}
	v := x.NewOf(array.Int32, len(values)/x.Count(), 1)
	x.Upload(device.NewView(v.Buffer, array.Int32, len(values), 1), host.Data)
	return v
}
