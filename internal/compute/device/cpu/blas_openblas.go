package cpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
)

// triangleOrder is the largest triangle that OpenBLAS solves whole. Its trsm is much slower than its gemm.
const triangleOrder = 128

// openBLAS is the library of a machine that has it.
type openBLAS[T array.Float] struct{ native openblas.Routines[T] }

func operand[T array.Float](v device.View) openblas.Operand[T] {
	return openblas.Operand[T]{Data: elements[T](v), Stride: v.Stride}
}

// limits keep a call under a second on one recent core. The depth is a multiple of the library's own blocks.
func (openBLAS[T]) limits() (side, depth int) { return 2048, 768 }

func (openBLAS[T]) skipsZeros() bool { return false }

func (o openBLAS[T]) gemm(alpha T, a, b device.Matrix, beta T, c device.View) {
	_, k := a.Dims()
	o.native.Gemm(blasTranspose(a), blasTranspose(b), c.Rows, c.Cols, k, alpha, operand[T](a.View), operand[T](b.View), beta, operand[T](c))
}

func (o openBLAS[T]) subtractGram(a, c device.View) {
	o.native.SubtractGram(a.Rows, a.Cols, operand[T](a), operand[T](c))
}

func (o openBLAS[T]) solveLeft(a device.Matrix, part device.Part, b device.View) bool {
	uplo, diag := blas.Lower, blas.Unit
	if a.PartOfView(part)&device.StrictUpper != 0 {
		uplo = blas.Upper
	}
	if part&device.Diagonal != 0 {
		diag = blas.NonUnit
	}
	if b.Rows > triangleOrder || diag == blas.NonUnit && !hasReciprocals[T](a.View) {
		return false
	}
	o.native.Trsm(blas.Left, uplo, blasTranspose(a), diag, b.Rows, b.Cols, operand[T](a.View), operand[T](b))
	return true
}

// hasReciprocals reports whether each entry on the diagonal is far enough from both ends of its type's range that its
// reciprocal has full precision.
func hasReciprocals[T array.Float](a device.View) bool {
	least := a.DType.SmallestNormal() / a.DType.Eps()
	for i := range a.Rows {
		if v := size(array.Widen(column[T](a, i)[i])); !(least <= v && v <= 1/least) {
			return false
		}
	}
	return true
}

// solveRight need not look at the diagonal: the square root of a finite number always has a reciprocal.
func (o openBLAS[T]) solveRight(order int) func(factor, b device.View) {
	if order > triangleOrder {
		return nil
	}
	return func(factor, b device.View) {
		o.native.Trsm(blas.Right, blas.Lower, blas.ConjTrans, blas.NonUnit, b.Rows, b.Cols, operand[T](factor), operand[T](b))
	}
}
