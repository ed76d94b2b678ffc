package device

import "github.com/linalgd/linalgd/internal/array"

// Decompositions is QR, eigenvalues and the SVD, as a library computes them. Each view is contiguous, and a is overwritten. Real
// values, such as w of Syevd, have the real dtype of a's precision. info is positive if an iteration did not converge.
type Decompositions interface {
	// Geqrf leaves R on and above a's diagonal. Below it are the vectors v, whose leading 1 is left out, of
	//
	//	Q = H₁·H₂·…, where Hⱼ = I − tau[j]·vⱼ·vⱼᴴ.
	Geqrf(a, tau View)
	// Syevd sets w to the eigenvalues, ascending, of the Hermitian matrix that is in a's lower triangle. With vectors, it leaves
	// those in a's columns.
	Syevd(a, w View, vectors bool, info *int)
	// Syevdx finds v.Cols eigenpairs, starting with number first, from 0. w has room for all eigenvalues, and gets these at its start.
	Syevdx(a, w, v View, first int, info *int)
	// Gesvd factors a square matrix as u·diag(s)·vh, with s descending. It computes no vectors if u and vh are empty.
	Gesvd(a, s, u, vh View, info *int)
	// Geev sets the complex w to the eigenvalues, and the columns of v, unless it is empty, to the eigenvectors. Of a real
	// matrix, eigenvalues that are not real come in conjugate pairs, with the positive imaginary part first. Their two columns
	// are the real and the imaginary part of the first one's vector.
	Geev(a, w, v View, info *int)

	// FavorsProducts reports whether the device is so much faster at products than at these routines that it pays to do several
	// times their arithmetic in products. That is so on a GPU.
	FavorsProducts() bool
}

// BatchedDecompositions is the same for a batch of small matrices. Each leaves a as it is, and does not compute a matrix whose
// view is empty. A member whose iteration does not converge gets NaN in its values. work is a float64 vector of
// BatchedWorkLength entries.
type BatchedDecompositions interface {
	// QR factors a as q·r, with LAPACK's signs. q has as many columns as r has rows: min(m, n), or m.
	QR(q, r, a Matrix, work View)
	// Eigh finds the eigenvalues, ascending, and the eigenvectors of the Hermitian matrix that is in a's lower triangle.
	Eigh(w View, v, a Matrix, work View)
	// SVD factors a, which is not wide, as u·diag(s)·vh. u has n or m columns.
	SVD(u Matrix, s View, vh, a Matrix, work View)
}

// MaxBatchedDecompositionOrder bounds the shorter side of a matrix in BatchedDecompositions, since a GPU gives it one warp at most.
const MaxBatchedDecompositionOrder = 128

// BatchedWorkLength is the length of work for an m×n member, whose q, v or u has leftCols columns. It has room, in double precision, for
// six real vectors, for the larger of those two matrices, and for vh if hasRight is set. Each column has an odd length, so that the
// entries of a row lie in different banks of a GPU's shared memory.
func BatchedWorkLength(dtype array.DType, m, n, leftCols int, hasRight bool) int {
	entries := (m | 1) * max(n, leftCols)
	if hasRight {
		entries += (n | 1) * n
	}
	if dtype.IsComplex() {
		entries *= 2
	}
	return 6*min(m, n) + entries
}
