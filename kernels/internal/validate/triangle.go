package validate

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// This file validates the operands that a solve divides by: a triangular matrix, and packed LU factors.

// Triangle validates a triangular operand, and returns the part to read: the triangle that the parameter uplo names, or
// else the one that is not zero. With the parameter unit_diagonal, the part leaves out the diagonal.
func Triangle(x *op.Exec, operand string) (device.Part, error) {
	part := x.Args.Uplo()
	if x.Args.UnitDiagonal() {
		part &^= device.Diagonal
	}
	return x.ValidateOnce(operand, op.Validation{Name: "triangle", Part: part}, func() (_ device.Part, err error) {
		if part&bothSides == bothSides {
			part, err = findTriangle(x, operand, part)
		} else {
			_, err = Finite(x, operand, part)
		}
		if err == nil && part&device.Diagonal != 0 {
			err = nonZeroDiagonal(x, operand)
		}
		return part, err
	})
}

const bothSides = device.StrictLower | device.StrictUpper

// findTriangle refuses NaN and Inf in a part that has both sides of the diagonal, and drops the side that is zero.
func findTriangle(x *op.Exec, operand string, part device.Part) (device.Part, error) {
	if x.Batch != nil {
		return findCommonTriangle(x, operand, part)
	}
	scan, err := Finite(x, operand, part)
	if err != nil {
		return 0, err
	}
	return NonZeroTriangle(x.Args, operand, part, scan)
}

// NonZeroTriangle drops from a part the side of the diagonal in which a scan has found only zeros.
func NonZeroTriangle(args op.Args, operand string, part device.Part, scan device.ScanResult) (device.Part, error) {
	switch {
	case scan.NonZero&bothSides == bothSides:
		return 0, problem.New(problem.BadRequest, "%s is not triangular: it has entries on both sides of the diagonal",
			args.Describe(operand)).In(operand).WithHint("Pass uplo=lower or uplo=upper to say which triangle to read.")
	case scan.NonZero&device.StrictUpper != 0:
		return part &^ device.StrictLower, nil
	default:
		return part &^ device.StrictUpper, nil
	}
}

// findCommonTriangle takes the triangle that suits more members of a batch, and has the others run again by themselves.
func findCommonTriangle(x *op.Exec, operand string, part device.Part) (device.Part, error) {
	a := x.Input(operand)
	above, below := x.Batch.Reduced(a, device.Reduction(device.StrictUpper)), x.Batch.Reduced(a, device.Reduction(device.StrictLower))
	if err := x.Sync(); err != nil {
		return 0, err
	}
	dropped, maxDropped := device.StrictUpper, above
	if countZeros(below) > countZeros(above) {
		dropped, maxDropped = device.StrictLower, below
	}
	x.Batch.Require(func(i int) bool { return maxDropped[i] == 0 })
	_, err := Finite(x, operand, part&^dropped)
	return part &^ dropped, err
}

func countZeros(values []float64) (count int) {
	for _, v := range values {
		if v == 0 {
			count++
		}
	}
	return count
}

// LU refuses packed LU factors that are not finite, or have a zero pivot.
func LU(x *op.Exec, operand string) error {
	_, err := x.ValidateOnce(operand, op.Validation{Name: "lu", Part: device.Full}, func() (device.Part, error) {
		if _, err := Finite(x, operand, device.Full); err != nil {
			return 0, err
		}
		return device.Full, nonZeroDiagonal(x, operand)
	})
	return err
}

func nonZeroDiagonal(x *op.Exec, operand string) error {
	if x.Batch != nil {
		smallest := x.Batch.Reduced(x.Input(operand), device.MinAbsDiagonal)
		x.Batch.Require(func(i int) bool { return smallest[i] > 0 })
		return nil
	}
	diagonal := x.DownloadDiagonal(x.Input(operand).View)
	if err := x.Sync(); err != nil {
		return err
	}
	return RefuseZero(x.Args, operand, diagonal)
}

// RefuseZero refuses a triangular operand that has a zero on its diagonal.
func RefuseZero(args op.Args, operand string, diagonal array.Array) error {
	info := FirstZero(diagonal)
	if info == 0 {
		return nil
	}
	return problem.New(problem.Singular, "%s has a zero on its diagonal, at [%d,%d]", args.Describe(operand), info-1, info-1).
		In(operand).At(info-1, info-1).WithInfo(info).WithHint("The matrix has no inverse, and a system with it no unique solution.")
}

// FirstZero is the place of a diagonal's first zero, from 1 like LAPACK's info, or 0 if it has none.
func FirstZero(diagonal array.Array) int {
	for i := range diagonal.Len() {
		if diagonal.At(i) == 0 {
			return i + 1
		}
	}
	return 0
}
