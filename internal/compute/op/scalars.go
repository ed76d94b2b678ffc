package op

import (
	"math"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// scalarOutput is an output that is one number for each matrix, and is given only on request. For a single matrix,
// Run sets it in Exec.Scalars, which the job's record shows too.
type scalarOutput struct {
	value func(api.ScalarOutputs) complex128
	// available refuses a request for the output if these arguments do not give it.
	available func(name string, args Args) error
}

// DeterminantOutputs are the scalar outputs of an operation that factors its operand a.
func DeterminantOutputs() []Output {
	return []Output{
		scalar("info", "LAPACK's `info`: 0, or the place of the first bad pivot, from 1.", array.Int32, needsExactFactors,
			func(s api.ScalarOutputs) complex128 { return complex(float64(*s.Info), 0) }),
		scalar("logdet", "The logarithm of the determinant's magnitude.", array.Float64, needsExactFactors,
			func(s api.ScalarOutputs) complex128 { return complex(float64(*s.LogDet), 0) }),
		scalar("sign", "The determinant's sign, as `numpy.linalg.slogdet` gives it.", 0, needsExactFactors,
			func(s api.ScalarOutputs) complex128 { return s.Sign.Value }),
		scalar("det", "The determinant.", 0, needsExactFactors,
			func(s api.ScalarOutputs) complex128 { return s.Det }),
	}
}

// RCondOutput is the scalar output of an operation that takes CheckCondition.
func RCondOutput() Output {
	return scalar("rcond", "The reciprocal of the condition number, in the 1-norm.", array.Float64, needsConditionCheck,
		func(s api.ScalarOutputs) complex128 { return complex(float64(*s.RCond), 0) })
}

func scalar(name, doc string, dtype array.DType, available func(string, Args) error, value func(api.ScalarOutputs) complex128) Output {
	return Output{Name: name, Doc: doc, DType: dtype, OnHost: true, OnRequest: true, scalar: &scalarOutput{value, available}}
}

func needsExactFactors(name string, args Args) error {
	if rows, cols := args.Operands["a"].Dims(); rows != cols && name != "info" {
		return problem.New(problem.ShapeMismatch, "%s is not square, so it has no %s", args.Describe("a"), name).In("a")
	}
	if args.Refines() && name != "info" {
		return problem.New(problem.BadRequest, "%s is asked for, but with refine=true the factors are not exact enough to give it", name)
	}
	return nil
}

func needsConditionCheck(name string, args Args) error {
	if args.ReportsRCond() {
		return nil
	}
	return problem.New(problem.BadRequest, "%s is asked for, but these parameters do not compute it", name).
		WithHint("Pass check_condition=true, and leave out report_rcond.")
}

// failedScalar is a scalar output of a matrix that was refused. It is NaN, except that info is LAPACK's, or else -1.
func failedScalar(name string, why *problem.Problem) complex128 {
	switch {
	case name != "info":
		return complex(math.NaN(), 0)
	case why.Info != nil:
		return complex(float64(*why.Info), 0)
	default:
		return -1
	}
}
