package cpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
)

// maxOpenBLASTriangle is the largest triangle that OpenBLAS solves whole. Its trsm is much slower than its gemm.
const maxOpenBLASTriangle = 128

// openBLAS implements library with OpenBLAS. Each call works on a group: g.count consecutive matrices of a batch.
type openBLAS[T array.Float] struct{ openblas.Routines[T] }

// argument is the group's members of a view, as OpenBLAS takes them.
func (openBLAS[T]) argument(g group, v device.View) openblas.Matrix[T] {
	data := stridedOf[T](v.Matrix(), g).data
	return openblas.Matrix[T]{Data: data, Rows: v.Rows, Cols: v.Cols, Stride: v.Stride, BatchStride: v.BatchStride}
}

// limits keeps a call under a second on one recent core. The depth is a multiple of the library's own blocks.
func (openBLAS[T]) limits() callLimits {
	return callLimits{minProducts: 100, maxSide: 2048, maxDepth: 768}
}

func (openBLAS[T]) skipsZeros() bool { return false }

func (o openBLAS[T]) gemm(g group, alpha T, a, b device.Matrix, beta T, c device.View) {
	o.Gemm(g.count, blasTranspose(a), blasTranspose(b), alpha, o.argument(g, a.View), o.argument(g, b.View), beta, o.argument(g, c))
}

func (o openBLAS[T]) subtractGram(g group, a, c device.View) {
	o.SubtractGram(g.count, o.argument(g, a), o.argument(g, c))
}

func (o openBLAS[T]) solveLeft(g group, a device.Matrix, part device.Part, b device.View) bool {
	uplo, diag := blas.Lower, blas.Unit
	if a.PartOfView(part)&device.StrictUpper != 0 {
		uplo = blas.Upper
	}
	if part&device.Diagonal != 0 {
		diag = blas.NonUnit
	}
	if b.Rows > maxOpenBLASTriangle || diag == blas.NonUnit && !hasReciprocals[T](g, a.View) {
		return false
	}
	o.Trsm(g.count, blas.Left, uplo, blasTranspose(a), diag, o.argument(g, a.View), o.argument(g, b))
	return true
}

// hasReciprocals reports whether each entry on the diagonal is far enough from both ends of its type's range that its
// reciprocal, which OpenBLAS multiplies by, has full precision.
func hasReciprocals[T array.Float](g group, a device.View) bool {
	smallest, matrices := a.DType.SmallestNormal()/a.DType.Eps(), stridedOf[T](a.Matrix(), g)
	for m := range g.count {
		for i := range a.Rows {
			if size := abs1(load(&matrices.data[m*matrices.batchStride+i*(a.Stride+1)])); !(smallest <= size && size <= 1/smallest) {
				return false
			}
		}
	}
	return true
}

// solveRight need not look at the diagonal: the square root of a finite number always has a reciprocal.
func (o openBLAS[T]) solveRight(order int) func(g group, factor, b device.View) {
	if order > maxOpenBLASTriangle {
		return nil
	}
	return func(g group, factor, b device.View) {
		o.Trsm(g.count, blas.Right, blas.Lower, blas.ConjTrans, blas.NonUnit, o.argument(g, factor), o.argument(g, b))
	}
}
