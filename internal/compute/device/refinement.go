package device

import "github.com/linalgd/linalgd/internal/array"

// Refinement is what a solve in mixed precision needs. sizes is a contiguous float64 vector with an entry for each
// column. The size of a column is its largest magnitude, or NaN if it has one.
type Refinement interface {
	// ScaleToSingle sets sizes from the double-precision src, and the single-precision dst to src with each column over its
	// size, so that no column is out of range. A column of zeros stays one.
	ScaleToSingle(dst, src, sizes View)
	// AddCorrection adds each column of the single-precision by, times its size, to x. It then sets sizes from x.
	AddCorrection(x, by, sizes View)
	// GemmBF16x3 sets c = c − a·b in single precision, but may be a few roundings less exact than Gemm, and make
	// NaN of Inf. It has the use of room, which holds RoughBytes.
	GemmBF16x3(c, a, b View, room Buffer)
}

// MaxPanelWidth bounds Elimination.PanelWidth, so that a plan can set memory aside for any device.
const MaxPanelWidth = 512

// GemmBF16x3Workspace is the room for a rough product of m×k and k×n: both factors as real matrices, six times over in 16 bits,
// with their columns padded to 16 bytes.
func GemmBF16x3Workspace(dtype array.DType, m, n, k int) int64 {
	if dtype.IsComplex() {
		m, k = 2*m, 2*k
	}
	return 2 * (int64(m+8)*int64(6*k) + int64(6*k+8)*int64(n))
}
