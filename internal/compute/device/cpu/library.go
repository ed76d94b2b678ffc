package cpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// library is what products and factorizations ask of a BLAS: OpenBLAS, or else gonum. Each call works on a group of a batch's matrices.
type library[T array.Float] interface {
	limits() callLimits
	// skipsZeros reports whether gemm may leave out a term with a zero factor, and so lose a NaN.
	skipsZeros() bool
	gemm(g group, alpha T, a, b device.Matrix, beta T, c device.View)
	// subtractGram subtracts a·aᴴ from the lower triangle of c, and leaves the rest undefined.
	subtractGram(g group, a, c device.View)
	// solveLeft does a Trsm. It returns false, having done nothing, if the caller should halve the triangle instead.
	solveLeft(g group, a device.Matrix, part device.Part, b device.View) (done bool)
	// solveRight returns a function that sets b = b·L⁻ᴴ for a Cholesky factor L of this order, or nil to have L halved.
	solveRight(order int) func(g group, factor, b device.View)
}

// callLimits are the sizes of product that a library is given.
type callLimits struct {
	// minProducts is the m·n·k under which the call would cost more than plain loops.
	minProducts int
	// maxSide bounds m and n, and maxDepth bounds k, since a call cannot be cancelled.
	maxSide, maxDepth int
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
