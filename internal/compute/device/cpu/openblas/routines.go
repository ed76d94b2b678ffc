package openblas

import (
	"unsafe"

	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
)

// Routines are those of one element type, on column-major matrices that are not empty.
type Routines[T array.Float] struct {
	addresses
	callers chan struct{}
}

// For returns the routines of dtype, whose Go type must be T.
func For[T array.Float](l *Library, dtype array.DType) Routines[T] {
	return Routines[T]{l.routines[dtype], l.callers}
}

// Operand is a matrix's memory, from its first entry on, and the distance between its columns.
type Operand[T array.Float] struct {
	Data   []T
	Stride int
}

// first is the address of a matrix of this size. The library would not notice that it ends beyond Data; this panics.
func (o Operand[T]) first(rows, cols int) unsafe.Pointer {
	_ = o.Data[rows-1+(cols-1)*o.Stride]
	return unsafe.Pointer(&o.Data[0])
}

// firstUnder is first for a matrix that has this size once trans is applied.
func (o Operand[T]) firstUnder(trans blas.Transpose, rows, cols int) unsafe.Pointer {
	if trans != blas.NoTrans {
		rows, cols = cols, rows
	}
	return o.first(rows, cols)
}

// scalars holds what Fortran takes by reference. On a little-endian machine, an int serves a library of either width. A
// complex number with no imaginary part serves as a real one in the same way.
type scalars[T array.Float] struct {
	letters       [4]byte
	m, n, k       int
	lda, ldb, ldc int
	alpha, beta   T
}

func (r Routines[T]) enter() { r.callers <- struct{}{} }
func (r Routines[T]) leave() { <-r.callers }

// Gemm sets the m×n matrix c = alpha·op(a)·op(b) + beta·c, where op(a) has k columns.
func (r Routines[T]) Gemm(transA, transB blas.Transpose, m, n, k int, alpha T, a, b Operand[T], beta T, c Operand[T]) {
	s := &scalars[T]{[4]byte{byte(transA), byte(transB)}, m, n, k, a.Stride, b.Stride, c.Stride, alpha, beta}
	r.enter()
	defer r.leave()
	call(r.gemm, uintptr(unsafe.Pointer(&s.letters[0])), uintptr(unsafe.Pointer(&s.letters[1])),
		uintptr(unsafe.Pointer(&s.m)), uintptr(unsafe.Pointer(&s.n)), uintptr(unsafe.Pointer(&s.k)),
		uintptr(unsafe.Pointer(&s.alpha)), uintptr(a.firstUnder(transA, m, k)), uintptr(unsafe.Pointer(&s.lda)),
		uintptr(b.firstUnder(transB, k, n)), uintptr(unsafe.Pointer(&s.ldb)),
		uintptr(unsafe.Pointer(&s.beta)), uintptr(c.first(m, n)), uintptr(unsafe.Pointer(&s.ldc)))
}

// Trsm overwrites the m×n matrix b with op(a)⁻¹·b, or on the right side with b·op(a)⁻¹. It multiplies by the reciprocals
// of a's diagonal, which may overflow where a division would not.
func (r Routines[T]) Trsm(side blas.Side, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, m, n int, a, b Operand[T]) {
	s := &scalars[T]{letters: [4]byte{byte(side), byte(uplo), byte(trans), byte(diag)}, m: m, n: n, lda: a.Stride, ldb: b.Stride, alpha: 1}
	order := m
	if side == blas.Right {
		order = n
	}
	r.enter()
	defer r.leave()
	call(r.trsm, uintptr(unsafe.Pointer(&s.letters[0])), uintptr(unsafe.Pointer(&s.letters[1])),
		uintptr(unsafe.Pointer(&s.letters[2])), uintptr(unsafe.Pointer(&s.letters[3])),
		uintptr(unsafe.Pointer(&s.m)), uintptr(unsafe.Pointer(&s.n)), uintptr(unsafe.Pointer(&s.alpha)),
		uintptr(a.first(order, order)), uintptr(unsafe.Pointer(&s.lda)), uintptr(b.first(m, n)), uintptr(unsafe.Pointer(&s.ldb)))
}

// SubtractGram takes a·aᴴ from the lower triangle of the n×n matrix c, where a has k columns.
func (r Routines[T]) SubtractGram(n, k int, a, c Operand[T]) {
	s := &scalars[T]{letters: [4]byte{byte(blas.Lower), byte(blas.NoTrans)}, n: n, k: k, lda: a.Stride, ldc: c.Stride, alpha: -1, beta: 1}
	r.enter()
	defer r.leave()
	call(r.herk, uintptr(unsafe.Pointer(&s.letters[0])), uintptr(unsafe.Pointer(&s.letters[1])),
		uintptr(unsafe.Pointer(&s.n)), uintptr(unsafe.Pointer(&s.k)),
		uintptr(unsafe.Pointer(&s.alpha)), uintptr(a.first(n, k)), uintptr(unsafe.Pointer(&s.lda)),
		uintptr(unsafe.Pointer(&s.beta)), uintptr(c.first(n, n)), uintptr(unsafe.Pointer(&s.ldc)))
}
