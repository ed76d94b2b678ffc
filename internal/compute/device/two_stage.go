package device

import "github.com/linalgd/linalgd/internal/array"

// TwoStage is the parts that the two-stage Hermitian eigensolver is made of: dense to band, band to tridiagonal, and the tridiagonal
// problem. They compute in double precision, whatever is stored. Reflectors are those of Geqrf.
//
// The matrix must have a norm between 2⁻²⁰⁰ and 2⁴⁵⁰, or be zero. Entries under 2⁻⁴⁵⁰ may be dropped.
type TwoStage interface {
	// PrefersTwoStage reports whether that solver is known to beat Syevd here, at order n, with or without vectors.
	PrefersTwoStage(dtype array.DType, n int, vectors bool) bool

	// Geqr2 is Geqrf for a panel of Bandwidth columns, which need not be contiguous. It also sets v to the reflectors' vectors in
	// full, and y so that Q = I − y·vᴴ. tau has Bandwidth entries. A panel with fewer rows gets zeros for the reflectors that it lacks.
	//
	// What is left of a column below the diagonal counts as zero if it is under 2⁻⁵¹ times the norm of the part above. It is then only
	// rounding error. In a matrix with equal rows that would give nearly parallel reflectors, whose own errors add up.
	Geqr2(panel, tau, v, y View)
	// InnerProducts sets c = aᴴ·y, where y has Bandwidth columns. Unlike Gemm's, its error does not grow with the number of rows when
	// the terms of a sum are equal.
	InnerProducts(c, a, y View)
	// Hb2st reduces a Hermitian band to a real tridiagonal matrix Qᴴ·a·Q, by chasing bulges. It reads the real part of a's diagonal,
	// and Bandwidth subdiagonals. The float64 vectors d and e get the result's diagonal and subdiagonal.
	//
	// Q's reflectors are stored in a's strict upper triangle. Sweep s has one for each Bandwidth rows from row s + 1 on. Their vectors
	// lie end to end in column n − 1 − s, each with its tau in place of its leading 1. Q is the product of the sweeps, in order.
	Hb2st(a, d, e View)
	// UnmtrHb2st sets z = Q·z, for the Q that Hb2st has left in a. z is a transposed view, so that its rows are contiguous.
	UnmtrHb2st(a View, z Matrix)

	// Stebz sets w to the eigenvalues of a real tridiagonal matrix, by bisection. All three vectors are float64, and no entry of d
	// or e is over 1 in magnitude.
	Stebz(d, e, w View)
	// Laed4 finds the roots of secular equations.
	Laed4(equations Secular)
	// Laed3 forms eigenvectors from the roots. With m for the rows of equations.Poles, equation q sets the m rows of z that start at
	// q·m. z is a real transposed view, and rows and wanted are int32, with a column for each equation.
	//
	// Column c is the eigenvector of root j = wanted[c]. If j is not under the equation's size, that entry was deflated, and the
	// column is unit vector j. Entry i of either goes to row rows[i].
	Laed3(equations Secular, z Matrix, rows, wanted View)
	// Rot applies plane rotations to the rows of z, which is a real transposed view.
	Rot(z Matrix, rotations Rotations)
}

// Bandwidth is the number of subdiagonals between the two stages. It is a GPU's warp, which has a lane for each.
const Bandwidth = 32

// Secular is eigenproblems of the form diag(poles) + weights·weightsᵀ, one in each column. Their eigenvalues are the roots λ of
//
//	1 + Σ weights[i]² / (poles[i] − λ) = 0.
//
// The poles ascend strictly, and no weight is 0. Sizes is an int32 vector, and the other views are float64. All are contiguous.
type Secular struct {
	// Sizes is how many rows of each column are in use.
	Sizes          View
	Poles, Weights View
	// Root j is Origins[j] + Offsets[j], where the origin is the nearest pole. In that form its distance from each pole is accurate.
	Origins, Offsets View
}

// Rotations has a column for each of the equal groups into which it divides a matrix's rows. The rotations of a group are applied
// from the last to the first. With (i, j) from Pairs and (c, s) from Coefficients, each sets
//
//	row i, row j = c·row i − s·row j, s·row i + c·row j.
type Rotations struct {
	// Counts is an int32 vector. Pairs, in int32, and Coefficients, in float64, have two entries for each rotation.
	Counts, Pairs, Coefficients View
}

// TwoStageWorkspace bounds the bytes that any one of these primitives allocates, at order n.
func TwoStageWorkspace(dtype array.DType, n int) int64 {
	// These are for a real type. Hb2st and UnmtrHb2st keep blocks along the band, and InnerProducts has the sums of its thread blocks.
	blocks := array.Bytes(array.Uint8, 1280, n+32*Bandwidth)
	sums := min(array.Bytes(array.Uint8, 4, n+64, n), 16<<20+array.Bytes(array.Float64, Bandwidth, n))
	return beyondScratch(max(blocks, sums) * int64(dtype.Size()/dtype.Real().Size()))
}
