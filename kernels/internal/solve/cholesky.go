package solve

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Cholesky overwrites one Hermitian matrix with its lower factor, zeros included, and waits for it. It returns LAPACK's info.
func Cholesky(x *op.Exec, a device.View) (info int, err error) {
	if x.DType.IsComplex() {
		x.AddDiagonal(a, 0, true)
	}
	x.Potrf(a, &info)
	x.Fill(a, device.StrictUpper, 0)
	diagonal := x.DownloadDiagonal(a)
	if err := x.Sync(); err != nil {
		return 0, err
	}
	return FirstBadPivot(diagonal, info)
}

// FirstBadPivot is the order of the first leading minor that is not positive definite, or 0, from a Cholesky factor's diagonal. The
// library's info alone is not enough: cuSOLVER can miss a bad pivot, and then reports a later one or none.
func FirstBadPivot(diagonal array.Array, info int) (int, error) {
	if err := validate.Info("potrf", info, diagonal.Len()); err != nil {
		return 0, err
	}
	for i := range diagonal.Len() {
		if pivot := diagonal.At(i); i+1 == info || !array.IsFinite(pivot) || real(pivot) <= 0 {
			return i + 1, nil
		}
	}
	return 0, nil
}

// NotPositiveDefinite is the error for an operand whose Cholesky factorization ended with this info.
func NotPositiveDefinite(x *op.Exec, operand string, info int) *problem.Problem {
	return problem.New(problem.NotPositiveDefinite, "the leading minor of order %d of %s is not positive definite",
		info, x.Args.Describe(operand)).In(operand).WithInfo(info)
}
