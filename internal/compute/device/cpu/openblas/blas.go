package openblas

import "gonum.org/v1/gonum/blas"

// The level 3 routines. Each works on count matrices in turn, none of them empty. Open has made sure that they exist.

func (r Routines[T]) blas(name string, count int, args ...any) {
	r.call(r.Library.address(r.fullName(name)), count, args...)
}

// Gemm sets c = alpha·op(a)·op(b) + beta·c.
func (r Routines[T]) Gemm(count int, transA, transB blas.Transpose, alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	m, k := a.dims(transA)
	if rows, n := b.dims(transB); rows != k || m != c.Rows || n != c.Cols {
		panic("gemm: the shapes do not match")
	}
	r.blas("gemm", count, byte(transA), byte(transB), c.Rows, c.Cols, k, alpha, a, b, beta, c)
}

func (m Matrix[T]) dims(trans blas.Transpose) (rows, cols int) {
	if trans == blas.NoTrans {
		return m.Rows, m.Cols
	}
	return m.Cols, m.Rows
}

// Trsm overwrites b with op(a)⁻¹·b, or on the right side with b·op(a)⁻¹. It multiplies by the reciprocals of a's
// diagonal, which may overflow where a division would not.
func (r Routines[T]) Trsm(count int, side blas.Side, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, a, b Matrix[T]) {
	a.Rows, a.Cols = b.Rows, b.Rows
	if side == blas.Right {
		a.Rows, a.Cols = b.Cols, b.Cols
	}
	r.blas("trsm", count, byte(side), byte(uplo), byte(trans), byte(diag), b.Rows, b.Cols, T(1), a, b)
}

// SubtractGram subtracts a·aᴴ from the lower triangle of c.
func (r Routines[T]) SubtractGram(count int, a, c Matrix[T]) {
	c.Rows, c.Cols = a.Rows, a.Rows
	// herk takes real scalars, and so reads only the real parts of these.
	r.blas("syrk/herk", count, byte(blas.Lower), byte(blas.NoTrans), a.Rows, a.Cols, T(-1), a, T(1), c)
}
