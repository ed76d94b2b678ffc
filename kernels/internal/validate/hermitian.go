package validate

import (
	"math"
	"strconv"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Hermitian refuses an operand that is not finite, or not Hermitian to within rounding. Entries (i, j) and (j, i) may
// differ by √eps·√(aᵢᵢ·aⱼⱼ), with shift added to the diagonal. In a positive definite matrix √(aᵢᵢ·aⱼⱼ)
// bounds both entries, so the test does not depend on how rows and columns are scaled.
func Hermitian(x *op.Exec, operand string, shift float64) error {
	a, tolerance := x.Input(operand), SymmetryTolerance(x.Args, operand)
	if x.Batch != nil {
		found := make([]float64, x.Batch.Count)
		x.Batch.FindAsymmetry(a.View, shift, tolerance, found)
		// A matrix that fails is run again by itself, which gives its error.
		x.Batch.Require(func(i int) bool { return found[i] == 0 })
		return nil
	}
	var at device.Position
	x.FindAsymmetry(a.View, shift, tolerance, &at)
	if err := x.Sync(); err != nil || !at.Found {
		return err
	}
	if _, err := Finite(x, operand, device.Full); err != nil {
		return err
	}
	i, j := at.Row, at.Col
	upper, lower := x.DownloadDiagonal(a.Slice(i, j, 1, 1).View), x.DownloadDiagonal(a.Slice(j, i, 1, 1).View)
	if err := x.Sync(); err != nil {
		return err
	}
	return NotHermitian(x.Args, operand, at, upper.At(0), lower.At(0))
}

// SymmetryTolerance is √eps for the operand as it was sent, since converting it to a wider dtype does not undo its rounding.
func SymmetryTolerance(args op.Args, operand string) float64 {
	return math.Sqrt(args.Operands[operand].DType.Eps())
}

// NotHermitian is the error for an entry that differs from its mirror image.
func NotHermitian(args op.Args, operand string, at device.Position, upper, lower complex128) error {
	i, j, name, property := at.Row, at.Col, args.Describe(operand), "symmetric"
	if args.Operands[operand].DType.IsComplex() {
		property = "Hermitian"
	}
	p := problem.New(problem.NotSymmetric, "%s is not %s: [%d,%d] is %s, but [%d,%d] is %s",
		name, property, i, j, format(upper, args.DType), j, i, format(lower, args.DType))
	if i == j {
		p = problem.New(problem.NotSymmetric, "%s is not Hermitian: [%d,%d] on the diagonal is %s, which is not real",
			name, i, i, format(upper, args.DType))
	}
	return p.In(operand).At(i, j).
		WithHint("Pass uplo=lower or uplo=upper to read one triangle alone, or use an operation for general matrices, such as gesv or eig.")
}

// format writes an entry with the digits of its dtype.
func format(v complex128, dtype array.DType) string {
	bits := 64
	if dtype.IsSingle() {
		bits = 32
	}
	if imag(v) == 0 {
		return strconv.FormatFloat(real(v), 'g', -1, bits)
	}
	return strconv.FormatComplex(v, 'g', -1, 2*bits)
}
