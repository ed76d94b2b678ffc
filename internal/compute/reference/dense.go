package reference

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/internal/array"
)

// Dense is a row-major complex128 matrix, which holds every dtype exactly.
type Dense struct {
	Rows, Cols int
	Data       []complex128
}

// Build makes a matrix from a function of the position.
func Build(rows, cols int, entry func(i, j int) complex128) Dense {
	d := Dense{rows, cols, make([]complex128, rows*cols)}
	for at := range d.Data {
		d.Data[at] = entry(at/cols, at%cols)
	}
	return d
}

// FromArray reads an array. A vector is a column.
func FromArray(a array.Array) Dense {
	rows, cols := a.Dims()
	return Build(rows, cols, func(i, j int) complex128 { return a.At(a.Index(i, j)) })
}

// Identity is the identity matrix times a scalar.
func Identity(n int, scalar complex128) Dense {
	d := Dense{n, n, make([]complex128, n*n)}
	for i := range n {
		d.Data[i*(n+1)] = scalar
	}
	return d
}

// At is one entry.
func (d Dense) At(i, j int) complex128 { return d.Data[i*d.Cols+j] }

// Array rounds the matrix to a dtype.
func (d Dense) Array(dtype array.DType, fortran bool) array.Array {
	a := array.NewArray(array.Spec{DType: dtype, Shape: []int{d.Rows, d.Cols}}.WithOrder(fortran))
	for at, v := range d.Data {
		a.Set(a.Index(at/d.Cols, at%d.Cols), v)
	}
	return a
}

func (d Dense) apply(f func(i, j int, v complex128) complex128) Dense {
	return Build(d.Rows, d.Cols, func(i, j int) complex128 { return f(i, j, d.At(i, j)) })
}

// trans is the matrix itself for "n", its transpose for "t", and its conjugate transpose for "c".
func (d Dense) trans(trans string) Dense {
	switch trans {
	case "t":
		return Build(d.Cols, d.Rows, func(i, j int) complex128 { return d.At(j, i) })
	case "c":
		return Build(d.Cols, d.Rows, func(i, j int) complex128 { return cmplx.Conj(d.At(j, i)) })
	default:
		return d
	}
}

// triangle keeps the "lower" or "upper" triangle and sets the rest to filler. Any other uplo keeps everything.
func (d Dense) triangle(uplo string, filler complex128) Dense {
	return d.apply(func(i, j int, v complex128) complex128 {
		if uplo == "lower" && j > i || uplo == "upper" && j < i {
			return filler
		}
		return v
	})
}

func (d Dense) withDiagonal(value complex128) Dense {
	return d.apply(func(i, j int, v complex128) complex128 {
		if i == j {
			return value
		}
		return v
	})
}

func (d Dense) abs() Dense {
	return d.apply(func(_, _ int, v complex128) complex128 { return complex(cmplx.Abs(v), 0) })
}

// combine is alpha·a + beta·b.
func combine(alpha complex128, a Dense, beta complex128, b Dense) Dense {
	return a.apply(func(i, j int, v complex128) complex128 { return alpha*v + beta*b.At(i, j) })
}

// swapRows applies row swaps in order.
func (d Dense) swapRows(pivots []int) Dense {
	d.Data = slices.Clone(d.Data)
	for i, p := range pivots {
		for j := range d.Cols {
			d.Data[i*d.Cols+j], d.Data[p*d.Cols+j] = d.At(p, j), d.At(i, j)
		}
	}
	return d
}

func (d Dense) norm1() (norm float64) {
	for j := range d.Cols {
		var sum float64
		for i := range d.Rows {
			sum += cmplx.Abs(d.At(i, j))
		}
		norm = math.Max(norm, sum)
	}
	return norm
}

func (d Dense) isComplex() bool {
	return slices.ContainsFunc(d.Data, func(v complex128) bool { return imag(v) != 0 })
}

// toReal gives a real matrix for gonum, whose LAPACK has no complex routines. With blocks = 2 it is [[Re, -Im], [Im, Re]],
// a form that products and inverses preserve. With blocks = 1 it is Re alone.
func (d Dense) toReal(blocks int) *mat.Dense {
	e := mat.NewDense(blocks*d.Rows, blocks*d.Cols, nil)
	for at, v := range d.Data {
		i, j := at/d.Cols, at%d.Cols
		e.Set(i, j, real(v))
		if blocks == 2 {
			e.Set(i+d.Rows, j+d.Cols, real(v))
			e.Set(i+d.Rows, j, imag(v))
			e.Set(i, j+d.Cols, -imag(v))
		}
	}
	return e
}

// fromReal undoes toReal. It reads only the first column of blocks.
func fromReal(e *mat.Dense, rows, cols int) Dense {
	embeddedRows, _ := e.Dims()
	return Build(rows, cols, func(i, j int) complex128 {
		if embeddedRows == rows {
			return complex(e.At(i, j), 0)
		}
		return complex(e.At(i, j), e.At(i+rows, j))
	})
}

// realBlocks is the argument of toReal that suits these matrices: 2 if any is complex, and otherwise 1.
func realBlocks(matrices ...Dense) int {
	if slices.ContainsFunc(matrices, Dense.isComplex) {
		return 2
	}
	return 1
}

// Mul is the product a·b.
func Mul(a, b Dense) Dense {
	if len(a.Data) == 0 || len(b.Data) == 0 {
		return Dense{a.Rows, b.Cols, make([]complex128, a.Rows*b.Cols)}
	}
	blocks := realBlocks(a, b)
	// The first block column of b's real form, [Re; Im], gives that of the product's.
	var product mat.Dense
	product.Mul(a.toReal(blocks), b.toReal(blocks).Slice(0, blocks*b.Rows, 0, b.Cols))
	return fromReal(&product, a.Rows, b.Cols)
}

// determinantAndCondition gives log|det|, the determinant's sign (0 for a complex matrix) and the condition in the 1-norm.
func (d Dense) determinantAndCondition() (logdet, sign, condition float64) {
	blocks := realBlocks(d)
	e := d.toReal(blocks)
	logdet, sign = mat.LogDet(e)
	var inverse mat.Dense
	if err := inverse.Inverse(e); err != nil {
		return logdet, 0, math.Inf(1)
	}
	// The determinant of the real form of a complex matrix is |det|².
	return logdet / float64(blocks), sign * float64(2-blocks), d.norm1() * fromReal(&inverse, d.Rows, d.Cols).norm1()
}
