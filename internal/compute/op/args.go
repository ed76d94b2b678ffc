package op

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// Args is a call's operands and its parameters, each of which has passed Param.Check. An operand has Data only where
// Plan.Inspects says so.
type Args struct {
	Operands map[string]array.Array
	Params   map[string]string
}

// Has reports whether an operand was given.
func (a Args) Has(operand string) bool {
	_, ok := a.Operands[operand]
	return ok
}

// Scalar is the value of a Scalar or Shift parameter.
func (a Args) Scalar(name string, otherwise complex128) complex128 {
	if text, given := a.Params[name]; given {
		if v, err := parseScalar(text); err == nil {
			return v
		}
	}
	return otherwise
}

// Flag is the value of a Flag parameter.
func (a Args) Flag(name string, otherwise bool) bool {
	if v, err := strconv.ParseBool(a.Params[name]); err == nil {
		return v
	}
	return otherwise
}

// ChecksCondition reports whether a solver is to estimate its matrix's condition.
func (a Args) ChecksCondition() bool { return a.Flag(checkCondition, true) }

// ReportsRCond reports whether the caller wants the estimate itself.
func (a Args) ReportsRCond() bool { return a.ChecksCondition() && a.Flag(reportRCond, true) }

// Refines reports whether a solver may factor in single precision.
func (a Args) Refines() bool { return a.Flag(refine, false) }

// Verifies reports whether the result is to be checked against the operands.
func (a Args) Verifies() bool { return a.Flag(verify, true) }

// Verifying is the same call with its check on.
func (a Args) Verifying() Args {
	a.Params = maps.Clone(a.Params)
	delete(a.Params, verify)
	return a
}

// Trans is the value of a Trans parameter.
func (a Args) Trans(name string) device.Trans {
	switch strings.ToLower(a.Params[name]) {
	case "t":
		return device.Transpose
	case "c":
		return device.ConjTrans
	default:
		return device.NoTrans
	}
}

// Uplo is the triangle that the caller chose, or Whole.
func (a Args) Uplo() device.Part {
	switch strings.ToLower(a.Params["uplo"]) {
	case "lower":
		return device.Lower
	case "upper":
		return device.Upper
	default:
		return device.Full
	}
}

// DType is the type in which the named operands, scalars and names of types combine, skipping those not given. As in
// NumPy, a scalar can make the type complex but not wider. One that the type cannot hold is refused.
func (a Args) DType(names ...string) (array.DType, error) {
	dtype := array.Float32
	for _, name := range names {
		if a.Has(name) {
			dtype = array.Promote(dtype, a.Operands[name].DType)
		} else if named, found := array.ParseDType(strings.ToLower(a.Params[name])); found {
			dtype = array.Promote(dtype, named)
		} else if imag(a.Scalar(name, 0)) != 0 {
			dtype = array.Promote(dtype, array.Complex64)
		}
	}
	for _, name := range names {
		if v := a.Scalar(name, 0); dtype.Overflows(real(v)) || dtype.Overflows(imag(v)) {
			return 0, problem.New(problem.BadRequest, "%s = %s is too large for %s", name, problem.Quote(a.Params[name]), dtype).
				WithHint("Send the operands in double precision.")
		}
	}
	return dtype, nil
}

// Describe names an operand with its shape and type, as in "a (64x64 float64)".
func (a Args) Describe(operand string) string {
	return fmt.Sprintf("%s (%s)", operand, a.Operands[operand].Spec)
}

// Mismatch is a shape_mismatch whose detail goes on from the operand's description.
func (a Args) Mismatch(operand, format string, args ...any) *problem.Problem {
	return problem.New(problem.ShapeMismatch, "%s %s", a.Describe(operand), fmt.Sprintf(format, args...)).In(operand)
}

// Square returns the order of an operand that must be a square matrix.
func (a Args) Square(operand string) (int, error) {
	shape := a.Operands[operand].Shape
	if len(shape) != 2 || shape[0] != shape[1] {
		return 0, a.Mismatch(operand, "must be a square matrix")
	}
	return shape[0], nil
}

// Axes refuses an operand that is neither a matrix nor a vector.
func (a Args) Axes(operands ...string) error {
	for _, name := range operands {
		if a.Has(name) && len(a.Operands[name].Shape) == 0 {
			return a.Mismatch(name, "must be a matrix or a vector")
		}
	}
	return nil
}

// ShapeUnder is an operand's shape after a Trans. As in NumPy, a vector is its own transpose.
func (a Args) ShapeUnder(operand string, t device.Trans) []int {
	shape := a.Operands[operand].Shape
	if len(shape) == 2 && t&device.Transpose != 0 {
		return []int{shape[1], shape[0]}
	}
	return shape
}
