// Package validate looks at operands and results on the device for NaN, asymmetry, zero pivots and the like, and turns
// what it finds into errors and warnings.
//
// In a batch these functions give no error or warning. A matrix that might deserve one is marked, and run again by itself.
package validate

import (
	"cmp"
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Finite refuses NaN and Inf in part of an operand. For a single matrix, it also returns what else the scan saw.
func Finite(x *op.Exec, operand string, part device.Part) (device.ScanResult, error) {
	scan, err := scanForNonFinite(x, x.Input(operand), part)
	return scan, cmp.Or(err, RefuseNonFinite(x.Args, operand, scan))
}

// RefuseNonFinite gives the error, if any, for what a scan of an operand has found.
func RefuseNonFinite(args op.Args, operand string, scan device.ScanResult) error {
	at := scan.NonFinite
	if !at.Found {
		return nil
	}
	return problem.New(problem.NonFinite, "%s has NaN or Inf at row %d, column %d", args.Describe(operand), at.Row, at.Col).
		In(operand).At(at.Row, at.Col).WithHint("Factorizations and solves need finite values.")
}

// WarnOverflow warns if a result that came from finite operands is not finite. It returns the largest finite magnitude.
func WarnOverflow(x *op.Exec, name string, result device.Matrix) (float64, error) {
	scan, err := scanForNonFinite(x, result, device.Full)
	if err == nil {
		WarnOfNonFinite(x, name, scan)
	}
	return scan.MaxAbs, err
}

// WarnOfNonFinite is WarnOverflow for a result that has been scanned.
func WarnOfNonFinite(x *op.Exec, name string, scan device.ScanResult) {
	if at := scan.NonFinite; at.Found {
		x.Warn(api.WarnOverflow, "%s overflowed %s: it has NaN or Inf, first at row %d, column %d", name, x.DType, at.Row, at.Col)
	}
}

// scanForNonFinite scans one matrix and waits for the result, or marks the members of a batch that are not finite.
func scanForNonFinite(x *op.Exec, a device.Matrix, part device.Part) (scan device.ScanResult, err error) {
	if x.Batch != nil {
		largest := x.Batch.Reduced(a, device.Reduction(part))
		x.Batch.Require(func(i int) bool { return largest[i] <= math.MaxFloat64 })
		return scan, nil
	}
	x.Scan(a, part, &scan)
	err = x.Sync()
	return scan, err
}

// Shift refuses the parameter shift if adding it to the diagonal of a finite operand overflows. It is for a single matrix.
func Shift(x *op.Exec, operand string) error {
	if !ShiftMayOverflow(x.Args) {
		return nil
	}
	diagonal := x.DownloadDiagonal(x.Input(operand).View)
	if err := x.Sync(); err != nil {
		return err
	}
	return ShiftOfDiagonal(x.Args, operand, diagonal)
}

// ShiftMayOverflow reports whether the shift is large enough not to be lost in rounding when it is added to the largest number.
func ShiftMayOverflow(args op.Args) bool {
	return cmplx.Abs(args.Shift()) >= args.DType.Max()*args.DType.Eps()/8
}

// ShiftOfDiagonal is Shift, given the operand's diagonal.
func ShiftOfDiagonal(args op.Args, operand string, diagonal array.Array) error {
	for i := range diagonal.Len() {
		if !array.IsFinite(args.DType.Round(diagonal.At(i) + args.Shift())) {
			return problem.New(problem.NonFinite, "adding shift to %s overflows %s at row %d, column %d",
				args.Describe(operand), args.DType, i, i).In(operand).At(i, i).WithHint("Scale the matrix and the shift down.")
		}
	}
	return nil
}

// Info refuses an info that no factorization in this many steps can give. LAPACK reports a bad argument as a negative one.
func Info(routine string, info, steps int) error {
	if info >= 0 && info <= steps {
		return nil
	}
	return problem.New(problem.DeviceError, "the library's %s returned info = %d for a factorization in %d steps", routine, info, steps).
		WithInfo(info).WithHint("This is a fault of the service or the library, not of the matrix. Please report it.")
}
