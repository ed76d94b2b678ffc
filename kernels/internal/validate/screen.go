// Package validate looks at operands and results on the device, and puts what it finds into words.
package validate

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Finite refuses NaN and Inf in part of an operand, and returns what else the scan saw.
func Finite(x *op.Exec, operand string, part device.Part) (device.ScanResult, error) {
	var survey device.ScanResult
	x.Scan(x.Input(operand), part, &survey)
	if err := x.Sync(); err != nil {
		return survey, err
	}
	at := survey.NonFinite
	if !at.Found {
		return survey, nil
	}
	return survey, problem.New(problem.NonFinite, "%s has NaN or Inf at row %d, column %d", x.Args.Describe(operand), at.Row, at.Col).
		In(operand).At(at.Row, at.Col).WithHint("Only gemm and add accept values that are not finite.")
}

// Shift refuses a shift that overflows when it is added to the diagonal of a finite operand.
func Shift(x *op.Exec, operand string, shift complex128) error {
	// A smaller one is lost in rounding the largest number.
	if cmplx.Abs(shift) < x.DType.Max()*x.DType.Eps()/8 {
		return nil
	}
	diagonal := x.Diagonal(x.Input(operand).View)
	if err := x.Sync(); err != nil {
		return err
	}
	for i := range diagonal.Len() {
		if !array.IsFinite(x.DType.Round(diagonal.At(i) + shift)) {
			return problem.New(problem.NonFinite, "adding shift to %s overflows %s at row %d, column %d", x.Args.Describe(operand), x.DType, i, i).
				In(operand).At(i, i).WithHint("Scale the matrix and the shift down.")
		}
	}
	return nil
}

// Triangle screens a triangular operand and returns the part to read: the one that uplo names, or else the one that is
// not zero. With unitDiagonal the diagonal is no part of it.
func Triangle(x *op.Exec, operand string, unitDiagonal bool) (device.Part, error) {
	part := x.Args.Uplo()
	if unitDiagonal {
		part &^= device.Diagonal
	}
	return x.Screen(operand, op.Screening{Name: "triangle", Part: part}, func() (device.Part, error) { return triangle(x, operand, part) })
}

func triangle(x *op.Exec, operand string, part device.Part) (device.Part, error) {
	survey, err := Finite(x, operand, part)
	if err != nil {
		return 0, err
	}
	const bothSides = device.StrictLower | device.StrictUpper
	switch {
	case part&bothSides != bothSides:
	case survey.NonZero&bothSides == bothSides:
		return 0, problem.New(problem.BadRequest, "%s is not triangular: it has entries on both sides of the diagonal", x.Args.Describe(operand)).
			In(operand).WithHint("Pass uplo=lower or uplo=upper to say which triangle to read.")
	case survey.NonZero&device.StrictUpper != 0:
		part &^= device.StrictLower
	default:
		part &^= device.StrictUpper
	}
	if part&device.Diagonal == 0 {
		return part, nil
	}
	return part, regular(x, operand)
}

// LU refuses packed factors that are not finite, or have a zero pivot.
func LU(x *op.Exec, operand string) error {
	_, err := x.Screen(operand, op.Screening{Name: "lu", Part: device.Full}, func() (device.Part, error) {
		if _, err := Finite(x, operand, device.Full); err != nil {
			return 0, err
		}
		return device.Full, regular(x, operand)
	})
	return err
}

// regular refuses a triangular factor with a zero on its diagonal.
func regular(x *op.Exec, operand string) error {
	diagonal := x.Diagonal(x.Input(operand).View)
	if err := x.Sync(); err != nil {
		return err
	}
	info := FirstZero(diagonal)
	if info == 0 {
		return nil
	}
	return problem.New(problem.Singular, "%s has a zero on its diagonal, at [%d,%d]", x.Args.Describe(operand), info-1, info-1).
		In(operand).At(info-1, info-1).WithInfo(info).WithHint("The system has no unique solution.")
}

// FirstZero is the position of a diagonal's first zero, from 1 like LAPACK's info, or 0 if it has none.
func FirstZero(diagonal array.Array) int {
	for i := range diagonal.Len() {
		if diagonal.At(i) == 0 {
			return i + 1
		}
	}
	return 0
}

// Overflow warns if a result that came from finite operands is not finite. It returns the largest finite magnitude.
func Overflow(x *op.Exec, name string, result device.Matrix) (float64, error) {
	var survey device.ScanResult
	x.Scan(result, device.Full, &survey)
	if err := x.Sync(); err != nil {
		return 0, err
	}
	if at := survey.NonFinite; at.Found {
		x.Warn(api.WarnOverflow, "%s overflowed %s: it has NaN or Inf, first at row %d, column %d", name, x.DType, at.Row, at.Col)
	}
	return survey.MaxAbs, nil
}

// Info refuses an info that no factorization in this many steps can give. A negative one blames an argument.
func Info(routine string, info, steps int) error {
	if info >= 0 && info <= steps {
		return nil
	}
	return problem.New(problem.DeviceError, "the library's %s returned info = %d for a factorization in %d steps", routine, info, steps).
		WithInfo(info).WithHint("This is a fault of the service or the library, not of the matrix. Please report it.")
}
