package device

import "github.com/linalgd/linalgd/internal/array"

// Ozaki is the primitives of a product on the integer tensor cores, by the Ozaki-II scheme. kernels/internal/ozaki has the algorithm.
//
// Both factors are given with the inner dimension down their columns, so the product is aᵀ·b. norms is a contiguous float64 vector
// with an entry for each column. An int8 or int32 view has one plane for each residue, BatchStride apart. An int8 view is padded with
// zeros, to a multiple of DepthMultiple rows and of ColumnMultiple columns.
type Ozaki interface {
	// ColumnNorms finds the 2-norm of each column. It is 0 only for a column of zeros.
	ColumnNorms(norms View, a Matrix)
	// Magnitudes sets dst[i,j] = min(127, ⌊scale·|a[i,j]|/norms[j]⌋), where |z| is the smaller of a complex number's parts. A column
	// of zeros gets 127, since its products are exact. One whose norm is under lowest, over highest or NaN gets 0.
	Magnitudes(dst View, a Matrix, norms View, scale, lowest, highest float64)
	// Residues divides each column by its Moduli.Unit, rounds the entries to integers, and writes their residues from −128 to 127.
	Residues(dst View, a Matrix, norms View, moduli Moduli)
	// GemmInt8 sets the int32 c = aᵀ·b in each plane.
	GemmInt8(c, a, b View, planes int)
	// MinInt32 finds the smallest entry of a view that is not empty, and has none below 0.
	MinInt32(a View, out *int)
	// Reconstruct sets c = alpha·p + beta·c, and does not read c if beta is 0. p is the integer matrix that has these residues, times the
	// Moduli.Unit of each row and column.
	//
	// For a sum in pieces, it also writes c's low parts to low, whose columns have room for a multiple of ColumnMultiple rows. For the first
	// piece, oldLow is empty. For the others, it is the same view as low, beta is 1, and the low parts are added too. For a whole sum,
	// both views are empty.
	Reconstruct(alpha complex128, residues, rowNorms, columnNorms View, moduli Moduli, beta complex128, c, oldLow, low View)
}

// The low part of a real sum is what rounding it to its dtype has lost. It is kept as an int16, in units of 2^−LowPartBits times the
// spacing of the floats near the sum. A whole float would leave less memory for the tiles, and so slow the product.
const LowPartBits = 15

// LowPartType has room for the low part of a real entry, or for the two of a complex one.
func LowPartType(dtype array.DType) array.DType {
	if dtype.IsComplex() {
		return array.Int32
	}
	return array.Int16
}

// The tensor cores, and the kernels that feed them, work on whole tiles.
const DepthMultiple, ColumnMultiple = 128, 16

// MaxOzakiDepth bounds the inner dimension, so that a sum of products of residues is at most 2²⁸.
const MaxOzakiDepth = 1 << 14

// IsSmallPlane reports whether the result of an int8 product is too small, or too narrow, for one call to reach a large GPU's full rate.
func IsSmallPlane(rows, cols int) bool { return rows*cols < 4096*1024 || cols < 1024 }
