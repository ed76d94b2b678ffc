package openblas

import "gonum.org/v1/gonum/blas"

// The bindings of LAPACK, each one call of Routines.LAPACK. potrf and getrf are not among them: package cpu has its own,
// which can be cancelled, and OpenBLAS's getrf gives wrong multipliers under a subnormal pivot.

// Reals is a []float32 or a []float64, in the precision of the routine that it is given to.
type Reals any

func (r Routines[T]) newReals(length int) Reals {
	if r.dtype().IsSingle() {
		return make([]float32, length)
	}
	return make([]float64, length)
}

func job(wanted bool, letter byte) byte {
	if wanted {
		return letter
	}
	return 'N'
}

// Geqrf overwrites a with R and the Householder vectors of Q.
func (r Routines[T]) Geqrf(a Matrix[T], tau []T) error {
	_, err := r.LAPACK("geqrf", a.Rows, a.Cols, a, tau, Work)
	return err
}

// Orgqr overwrites the Householder vectors in the first len(tau) columns of a with the first a.Cols columns of Q.
func (r Routines[T]) Orgqr(a Matrix[T], tau []T) error {
	_, err := r.LAPACK("orgqr/ungqr", a.Rows, a.Cols, len(tau), a, tau, Work)
	return err
}

// Syevd finds the eigenvalues of the Hermitian matrix in a's lower triangle, and may leave the eigenvectors in a.
func (r Routines[T]) Syevd(a Matrix[T], w Reals, vectors bool) (info int, err error) {
	return r.LAPACK("syevd/heevd", job(vectors, 'V'), byte(blas.Lower), a.Rows, a, w, Work, ComplexOnly{RWork}, IWork)
}

// Syevx finds v.Cols eigenpairs of the same, starting with number first, from 0. w needs room for all eigenvalues.
func (r Routines[T]) Syevx(a Matrix[T], w Reals, v Matrix[T], first int) (info int, err error) {
	// Bounds on the values are not read, and a tolerance of 0 asks for the default.
	n, zero, found := a.Rows, r.newReals(1), 0
	return r.LAPACK("syevx/heevx", byte('V'), byte('I'), byte(blas.Lower), n, a, zero, zero, first+1, first+v.Cols, zero, &found, w, v,
		Work, ComplexOnly{r.newReals(7 * n)}, make([]int, 5*n), make([]int, n))
}

// Gesdd factors a, which is not wide, as u·diag(s)·vh. u has no columns, as many as a, or as many as it has rows.
func (r Routines[T]) Gesdd(a Matrix[T], s Reals, u, vh Matrix[T]) (info int, err error) {
	m, n, letter, reals := a.Rows, a.Cols, byte('S'), 0
	if u.Cols > n {
		letter = 'A'
	}
	if r.dtype().IsComplex() {
		if reals = 7 * n; u.Cols > 0 {
			reals = n * max(5*n+7, 2*m+2*n+1)
		}
	}
	return r.LAPACK("gesdd", job(u.Cols > 0, letter), m, n, a, s, u, vh, Work, ComplexOnly{r.newReals(reals)}, make([]int, 8*n))
}

// Geev finds the eigenvalues, and the right eigenvectors unless v is empty. For a real matrix, w has twice the length: the real
// parts, and then the imaginary parts.
func (r Routines[T]) Geev(a Matrix[T], w []T, v Matrix[T]) (info int, err error) {
	n, vectors := a.Rows, job(v.Cols > 0, 'V')
	if r.dtype().IsComplex() {
		return r.LAPACK("geev", byte('N'), vectors, n, a, w, Matrix[T]{}, v, Work, r.newReals(2*n))
	}
	return r.LAPACK("geev", byte('N'), vectors, n, a, w[:n], w[n:], Matrix[T]{}, v, Work)
}
