package ozaki

// This file has the updates that factorizations are made of. A matrix that is written may be a transposed view. Once that transposition
// has been moved to the other side of the equation, no operand may be conjugated without being transposed.

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// Subtract sets c = c − a·b. If part is a triangle, the entries of c outside it become undefined.
func (blas *BLAS) Subtract(c device.Matrix, part device.Part, a, b device.Matrix) {
	if c.Transposed() {
		a, b, part = b.T(), a.T(), part.T()
	}
	_, k := a.Dims()
	shape := Shape{M: c.View.Rows, N: c.View.Cols, K: k, Part: part}
	if k == 0 || blas.Try(shape, -1, a, b, 1, c.View, device.View{}) {
		return
	}
	// A triangle is taken in strips, which waste little beyond the diagonal.
	width := shape.N
	if part != device.Full {
		width = min(1024, span.RoundUp(span.Pieces(width, 8), 16))
	}
	for cols := range span.Of(0, shape.N).Split(width) {
		rows := shape.wantedRows(span.Of(0, shape.M), cols)
		blas.x.Gemm(-1, span.Rows(a, rows), span.Columns(b, cols), 1, span.Block(c.View.Matrix(), rows, cols).View)
	}
}

// Solve overwrites b with t⁻¹·b, for the triangle in one part of t. It halves the triangle for as long as the product between the
// halves gains from emulation. For a lower one,
//
//	x₁ = T₁₁⁻¹·b₁
//	x₂ = T₂₂⁻¹·(b₂ − T₂₁·x₁).
func (blas *BLAS) Solve(t device.Matrix, part device.Part, b device.Matrix) {
	n, cols := b.Dims()
	first, second := span.Of(0, span.Half(n)), span.Of(span.Half(n), n)
	if part&device.StrictUpper != 0 {
		first, second = second, first
	}
	update := Shape{M: second.Len(), N: cols, K: first.Len(), Part: device.Full}
	if b.Transposed() {
		update.M, update.N = update.N, update.M
	}
	switch {
	case blas.SecondsSaved(update) > 0:
		blas.Solve(span.Block(t, first, first), part, span.Rows(b, first))
		blas.Subtract(span.Rows(b, second), device.Full, span.Block(t, second, first), span.Rows(b, first))
		blas.Solve(span.Block(t, second, second), part, span.Rows(b, second))
	case b.Transposed():
		blas.x.TrsmRight(t.T(), part.T(), b.View)
	default:
		blas.x.Trsm(t, part, b.View)
	}
}
