package openblas

import "gonum.org/v1/gonum/blas"

// The bindings of LAPACK, each one call of Routines.LAPACK. potrf and getrf are not among them: package cpu has its own,
// which can be cancelled, and OpenBLAS's getrf gives wrong multipliers under a subnormal pivot.

// Trtri overwrites a triangle of the square matrix a with its inverse. If a diagonal entry is zero, info is its number,
// counted from 1, and a is unchanged.
func (r Routines[T]) Trtri(uplo blas.Uplo, diag blas.Diag, a Matrix[T]) (info int, err error) {
	a.Cols = a.Rows
	return r.LAPACK("trtri", byte(uplo), byte(diag), a.Rows, a)
}
