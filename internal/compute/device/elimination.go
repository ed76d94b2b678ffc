package device

import "github.com/linalgd/linalgd/internal/array"

// Elimination is what a blocked LU is made of. Its matrices are transposed views, so that the rows which it swaps are
// contiguous. Pivots are contiguous int32 vectors on the device: row i is swapped with row pivots[i], which is not above it.
type Elimination interface {
	// PanelWidth is how many columns a blocked LU of this size should factor at a time. It is 0 if Getrf is faster.
	PanelWidth(rows, cols int) int
	// Getf2 takes the next step in factoring a panel, which has no more columns than rows, with partial pivoting. It
	// factors the strip of at most StripWidth columns that starts at (first, first) and sets their pivots, swaps the
	// rows of the other columns, and finishes the strip's rows of U. What lies below those is left for Gemm.
	Getf2(panel Matrix, first int, pivots View)
	// Laswp makes the swaps in turn.
	Laswp(a Matrix, pivots View)
	// TrsmUnitLower overwrites b with l⁻¹·b, where l has ones on its diagonal and only what is below that is read.
	TrsmUnitLower(l, b Matrix)
}

// Getf2Width is the number of columns that Eliminate factors: as many as a GPU's thread can keep of one row.
func Getf2Width(dtype array.DType) int { return min(32, 256/dtype.Size()) }
