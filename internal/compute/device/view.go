package device

import "github.com/linalgd/linalgd/internal/array"

// View is a column-major matrix in a buffer, as BLAS takes one. Offset and Stride count elements.
type View struct {
	Buffer     Buffer
	DType      array.DType
	Offset     int
	Rows, Cols int
	// Stride is the distance between columns: BLAS's leading dimension, which must be at least 1.
	Stride int
	// BatchStride is the distance between the members of a batch, or 0 if they share the view. Only Batched reads it.
	BatchStride int
}

// NewView lays a contiguous matrix over a buffer.
func NewView(buffer Buffer, dtype array.DType, rows, cols int) View {
	return View{Buffer: buffer, DType: dtype, Rows: rows, Cols: cols, Stride: max(1, rows)}
}

// Empty reports whether the view has no entries.
func (v View) Empty() bool { return v.Rows == 0 || v.Cols == 0 }

// Contiguous reports whether there is no gap between the columns.
func (v View) Contiguous() bool { return v.Cols <= 1 || v.Stride == v.Rows }

// Slice is the rows×cols block whose first entry is (row, col).
func (v View) Slice(row, col, rows, cols int) View {
	v.Offset += row + col*v.Stride
	v.Rows, v.Cols = rows, cols
	return v
}

// Diagonal is the main diagonal, as one row.
func (v View) Diagonal() View {
	v.Rows, v.Cols, v.Stride = 1, min(v.Rows, v.Cols), v.Stride+1
	return v
}

// Matrix is the view with no Trans.
func (v View) Matrix() Matrix { return Matrix{View: v} }

// Trans is a transposition, a conjugation, both or neither. Two of them compose by exclusive or.
type Trans uint8

// The values of Trans.
const (
	NoTrans   Trans = 0
	Transpose Trans = 1
	Conjugate Trans = 2
	ConjTrans       = Transpose | Conjugate
)

// Matrix is a view that is read transposed, conjugated or neither. An array in C order is a transposed view, so no data has to move.
type Matrix struct {
	View  View
	Trans Trans
}

// MatrixOf takes the BLAS view of an array of at most two axes. A vector is one column. ok is false if neither its rows
// nor its columns are contiguous, so that it has to be copied first.
func MatrixOf(a array.Array) (m Matrix, ok bool) {
	rows, cols := a.Dims()
	down, across := a.Index(1, 0), a.Index(0, 1)
	switch {
	case rows == 0 || cols == 0 || cols == 1 && (down == 1 || rows == 1):
		m = NewView(a.Buffer, a.DType, rows, cols).Matrix()
	case rows == 1 && across == 1:
		m = NewView(a.Buffer, a.DType, cols, 1).Matrix().T()
	case down == 1 && across >= rows:
		m = View{Buffer: a.Buffer, DType: a.DType, Rows: rows, Cols: cols, Stride: across}.Matrix()
	case across == 1 && down >= cols:
		m = View{Buffer: a.Buffer, DType: a.DType, Rows: cols, Cols: rows, Stride: down}.Matrix().T()
	default:
		return m, false
	}
	m.View.Offset = a.Offset
	return m, true
}

// Apply composes another Trans. Real matrices never carry Conjugate.
func (m Matrix) Apply(t Trans) Matrix {
	m.Trans ^= t
	if !m.View.DType.IsComplex() {
		m.Trans &^= Conjugate
	}
	return m
}

// T is the transpose.
func (m Matrix) T() Matrix { return m.Apply(Transpose) }

// H is the conjugate transpose.
func (m Matrix) H() Matrix { return m.Apply(ConjTrans) }

// Transposed reports whether the matrix's rows are the view's columns.
func (m Matrix) Transposed() bool { return m.Trans&Transpose != 0 }

// Conjugated reports whether the matrix's entries are the conjugates of the view's.
func (m Matrix) Conjugated() bool { return m.Trans&Conjugate != 0 }

// Dims gives the matrix's rows and columns.
func (m Matrix) Dims() (rows, cols int) {
	if m.Transposed() {
		return m.View.Cols, m.View.Rows
	}
	return m.View.Rows, m.View.Cols
}

// Slice is the rows×cols block of the matrix whose first entry is (row, col).
func (m Matrix) Slice(row, col, rows, cols int) Matrix {
	if m.Transposed() {
		row, col, rows, cols = col, row, cols, rows
	}
	m.View = m.View.Slice(row, col, rows, cols)
	return m
}

// PartOfView maps a part of the matrix to the part of the view that holds it, and back.
func (m Matrix) PartOfView(p Part) Part {
	if m.Transposed() {
		return p.T()
	}
	return p
}

// Part is a set of the three regions of a matrix: below the diagonal, on it and above it. It generalizes LAPACK's uplo.
type Part uint8

// The regions, and their usual unions.
const (
	StrictLower Part = 1
	Diagonal    Part = 2
	StrictUpper Part = 4
	Lower            = StrictLower | Diagonal
	Upper            = StrictUpper | Diagonal
	Full             = StrictLower | Diagonal | StrictUpper
)

// T is where the part lies in the transpose.
func (p Part) T() Part { return p&Diagonal | (p&StrictLower)<<2 | (p&StrictUpper)>>2 }

// PartOf is the region that holds an entry.
func PartOf(row, col int) Part {
	switch {
	case row > col:
		return StrictLower
	case row < col:
		return StrictUpper
	default:
		return Diagonal
	}
}
