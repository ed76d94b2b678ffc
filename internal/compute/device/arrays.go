package device

import "github.com/linalgd/linalgd/internal/array"

// Arrays is the primitives that fill, copy and search arrays.
type Arrays interface {
	BatchableArrays

	// Copy sets dst = src. src may have any dtype, and is converted to dst's.
	Copy(dst, src View)
	// CopyStrided fills the contiguous vector dst with the elements of src in C order, starting with element number first.
	// src may have any strides and any dtype, and is converted to dst's.
	CopyStrided(dst View, src array.Array, first int)
	// Transpose transposes a square view in place. It takes the entries outside part as zero, and does not read them.
	Transpose(a View, part Part)
	// Symmetrize sets the strict upper triangle of a square view to the conjugate transpose of the lower.
	Symmetrize(a View)
	// GatherRows sets row i of dst to row rows[i] of src. rows is a contiguous int32 vector.
	GatherRows(dst, src, rows View)
	// Trttp fills the contiguous vector packed from the Lower or Upper triangle of a square view. It numbers the triangle's
	// entries down each column in turn, and starts at number first. Tpttr copies the other way.
	Trttp(a View, part Part, packed View, first int)
	Tpttr(a View, part Part, packed View, first int)

	// ScaleToSingle sets scales[j] to the largest magnitude in column j of the double-precision src, or to NaN if the column
	// has one. It sets the single-precision dst to src with each column divided by its scale, so that none is out of range.
	// A column of zeros stays zero. scales is a contiguous float64 vector.
	ScaleToSingle(dst, src, scales View)
	// AddCorrection adds each column of the single-precision correction, times its scale, to x. It then sets scales from x.
	AddCorrection(x, correction, scales View)

	// Scan looks at each entry in part of a.
	Scan(a Matrix, part Part, out *ScanResult)
	// FindAsymmetry finds the first entry on or above the diagonal of a square view, by rows, that is not finite or fails
	//
	//	|a[i,j] − conj(a[j,i])| ≤ tolerance·max(|a[i,j]|, √|a[i,i] + shift|·√|a[j,j] + shift|).
	FindAsymmetry(a View, shift, tolerance float64, out *Position)
	// Norm1 finds the largest sum of magnitudes in a column. It is NaN if an entry is.
	Norm1(a View, out *float64)
}

// BatchableArrays is the part of Arrays that can also run on a whole batch of matrices in one call.
type BatchableArrays interface {
	// Fill sets the entries in part of dst to value.
	Fill(dst View, part Part, value float64)
	// AddDiagonal adds a scalar to the diagonal. With makeReal it also clears the diagonal's imaginary parts.
	AddDiagonal(a View, shift complex128, makeReal bool)
	// NormF finds scale times the Frobenius norm of each matrix. Lower or Upper stands for the Hermitian matrix that has that
	// triangle. The result is NaN or Inf only if an entry is, or if it is itself too large.
	NormF(a View, part Part, scale float64, out []float64)
}

// Position is where a search found an entry, if it found one.
type Position struct {
	Found    bool
	Row, Col int
}

// ScanResult is what Scan finds.
type ScanResult struct {
	// NonFinite is the first NaN or Inf, by rows.
	NonFinite Position
	// MaxAbs is the largest magnitude among the finite entries.
	MaxAbs float64
	// NonZero has the parts in which some entry is not 0.
	NonZero Part
}
