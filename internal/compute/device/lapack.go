package device

import "github.com/linalgd/linalgd/internal/array"

// LAPACK is the factorizations, and the parts that a blocked LU is made of. Pivots count from 0: row i is swapped with
// row pivots[i], which is not above it.
type LAPACK interface {
	// Potrf overwrites the lower triangle with its Cholesky factor, and leaves the rest undefined. info is as the library
	// reports it, and may miss a failure.
	Potrf(a View, info *int)
	// Getrf overwrites a with its LU factors, with partial pivoting. a.Cols·a.Stride may not exceed MaxGetrfEntries, unless
	// a has one column.
	Getrf(a View, pivots []int, info *int)
	MaxGetrfEntries() int

	// PanelWidth is how many columns a blocked LU of this size should factor at a time. It is 0 if Getrf is faster.
	PanelWidth(rows, cols int) int
	// Getf2 takes the next step in factoring a panel, which has no more columns than rows. It factors up to Getf2Width
	// columns, starting at (first, first), and sets their pivots. It makes the same row swaps in the panel's other columns,
	// and finishes those rows of U. What lies below them is left for Gemm.
	//
	// Here and in Laswp the matrix is a transposed view, so that its rows are contiguous, and pivots is an int32 vector.
	Getf2(panel Matrix, first int, pivots View)
	// Laswp makes the row swaps, in order.
	Laswp(a Matrix, pivots View)
}

// MaxPanelWidth bounds PanelWidth on any device, so that memory can be set aside before the device is chosen.
const MaxPanelWidth = 512

// Getf2Width is the number of columns that Getf2 factors: as many entries of a row as a GPU thread can keep in registers.
func Getf2Width(dtype array.DType) int { return min(32, 256/dtype.Size()) }
