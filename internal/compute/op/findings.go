package op

import (
	"math"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// FactorFindings are the findings of an operation that factors its operand a.
func FactorFindings() []string { return []string{"info", "logdet", "sign", "det"} }

// SolverFindings are those of one that goes on to solve with it.
func SolverFindings() []string { return append(FactorFindings(), "rcond") }

// findingSpec describes a finding for one member of a batch, or refuses one that these arguments do not give.
func findingSpec(name string, args Args, dtype array.DType) (array.Spec, error) {
	rows, cols := args.Operands["a"].Dims()
	switch {
	case name == "info":
		dtype = array.Int32
	case rows != cols:
		return array.Spec{}, args.Mismatch("a", "is not square, so it has no %s", name)
	case name == "rcond" && !args.ReportsRCond():
		return array.Spec{}, problem.New(problem.BadRequest, "rcond is asked for, but %s=false or %s=false skips it", checkCondition, reportRCond).
			WithHint("Pass %s=true, which is not the default of trsm.", checkCondition)
	case name != "rcond" && args.Refines():
		return array.Spec{}, problem.New(problem.BadRequest, "%s is asked for, but with %s=true the factors are not exact enough to give it", name, refine)
	case name == "logdet" || name == "rcond":
		dtype = array.Float64
	}
	return array.NewSpec(dtype), nil
}

func finding(name string, f api.ScalarOutputs) complex128 {
	switch name {
	case "info":
		return complex(float64(*f.Info), 0)
	case "logdet":
		return complex(float64(*f.LogDet), 0)
	case "sign":
		return f.Sign.Value
	case "det":
		return f.Det
	default:
		return complex(float64(*f.RCond), 0)
	}
}

// failedFinding is NaN, but for info: LAPACK's where the failure has one, and otherwise -1.
func failedFinding(name string, why *problem.Problem) complex128 {
	switch {
	case name != "info":
		return complex(math.NaN(), 0)
	case why.Info != nil:
		return complex(float64(*why.Info), 0)
	default:
		return -1
	}
}
