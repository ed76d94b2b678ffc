package cpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// library is what products and factorizations ask of a BLAS. No call can be cancelled, so none is larger than limits allows.
type library[T array.Float] interface {
	// limits are the most rows or columns of one call's result, and the most terms in each of its sums.
	limits() (side, depth int)
	// skipsZeros reports whether a real gemm may leave out a term with a zero factor, and so lose a NaN.
	skipsZeros() bool
	gemm(alpha T, a, b device.Matrix, beta T, c device.View)
	// subtractGram takes a·aᴴ from the lower triangle of c, and leaves the rest undefined.
	subtractGram(a, c device.View)
	// solveLeft does a Trsm, unless it reports that the triangle is better split.
	solveLeft(a device.Matrix, part device.Part, b device.View) (done bool)
	// solveRight returns what sets b = b·L⁻ᴴ, for a Cholesky factor L of this order, or nil if that is better split.
	solveRight(order int) func(factor, b device.View)
}

func blasTranspose(m device.Matrix) blas.Transpose {
	switch m.Trans {
	case device.Transpose:
		return blas.Trans
	case device.ConjTrans:
		return blas.ConjTrans
	default:
		return blas.NoTrans
	}
}
