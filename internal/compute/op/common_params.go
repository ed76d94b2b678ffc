package op

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// This file has the parameters that several operations take, each with the method that reads it.

// Trans is a parameter that chooses op(operand): the matrix, its transpose or its conjugate transpose.
func Trans(name, operand string) Param {
	return Choice(name, "n", "t", "c").WithDefault("n").
		WithDoc("op(" + operand + "): `n` leaves it as it is, `t` transposes it, and `c` conjugates and transposes it.")
}

// Trans is the value of a Trans parameter.
func (v Values) Trans(name string) device.Trans {
	switch v.Text(name) {
	case "t":
		return device.Transpose
	case "c":
		return device.ConjTrans
	default:
		return device.NoTrans
	}
}

// Uplo is the parameter that chooses a triangle.
func Uplo() Param {
	return Choice("uplo", "lower", "upper").WithDoc("`lower` or `upper`: the only triangle that is read.")
}

// Uplo is the triangle that the caller chose, or Full.
func (v Values) Uplo() device.Part {
	switch v.Text("uplo") {
	case "lower":
		return device.Lower
	case "upper":
		return device.Upper
	default:
		return device.Full
	}
}

// SubsetByIndex is the parameter that chooses a range of eigenvalues.
func SubsetByIndex() Param {
	p := Integers("subset_by_index", func(i int) bool { return i >= 0 })
	parse := p.Parse
	p.Want, p.Parse = "two indices from 0, with the lower first, such as 0,4", func(text string) (any, bool) {
		value, ok := parse(text)
		ends, _ := value.([]any)
		return value, ok && len(ends) == 2 && ends[0].(int) <= ends[1].(int)
	}
	return p.WithDoc("`LO,HI` gives only the eigenvalues with these indices, from 0 and both included. `0,4` is the five smallest.")
}

// Subset is the range that SubsetByIndex chooses among n eigenvalues. The operation has to refuse one that ends beyond them.
func (v Values) Subset(n int) (first, count int) {
	if ends := v.Integers("subset_by_index"); ends != nil && ends[1] < n {
		return ends[0], ends[1] - ends[0] + 1
	}
	return 0, n
}

// UnitDiagonal is the parameter that takes a triangle's diagonal as ones.
func UnitDiagonal() Param {
	return Bool("unit_diagonal").WithDoc("Takes the diagonal as ones, without reading it.")
}

// UnitDiagonal reports whether a triangle's diagonal is to be taken as ones.
func (v Values) UnitDiagonal() bool { return v.Bool("unit_diagonal") }

// Shift is the parameter that adds a multiple of the identity to the operand a.
func Shift() Param {
	p := Complex("shift").WithDefault(0i).WithDoc("Works on a + shift·I.")
	p.Want, p.Parse = "a finite number, such as 1e-6 or 1-2j", func(text string) (any, bool) {
		value, ok := parseComplex(text)
		return value, ok && array.IsFinite(value)
	}
	return p
}

// Shift is the value of the Shift parameter.
func (v Values) Shift() complex128 { return v.Complex("shift") }

// CheckCondition is the parameter that turns a solver's condition estimate on or off.
func CheckCondition() Param {
	return Bool("check_condition").WithDefault(true).
		WithDoc("Reports `rcond`, and warns `ill_conditioned` if it is under eps. " +
			"In a solver, that costs about five more solves with one right side.")
}

// ChecksCondition reports whether the matrix's condition is to be estimated.
func (v Values) ChecksCondition() bool { return v.Bool("check_condition") }

// ReportRCond is the parameter that asks for rcond itself. If it is false, a solver still warns ill_conditioned, but skips the
// full estimate when a cheap bound shows that the matrix is well conditioned.
func ReportRCond() Param {
	return Bool("report_rcond").WithDefault(true).WithDoc("With `false`, a solver still warns but omits `rcond`. In double precision " +
		"that usually takes one solve instead of five. A matrix right at the threshold is then missed about once in 100,000 times.")
}

// ReportsRCond reports whether the caller wants the estimate itself, and not only the warning.
func (v Values) ReportsRCond() bool {
	return v.ChecksCondition() && (v.Bool("report_rcond") || !v.Has("report_rcond"))
}

// Refine is the parameter that lets a solver factor in single precision.
func Refine() Param {
	return Bool("refine").WithDoc("Factors in single precision and refines `x` to a double-precision residual, or warns `not_refined`.")
}

// Refines reports whether a solver may factor in single precision.
func (v Values) Refines() bool { return v.Bool("refine") }

// OnError is the parameter that lets a batch go on past a matrix whose values are refused.
func OnError() Param {
	return Choice("on_error", "fail", "continue").WithDefault("fail").
		WithDoc("With `continue`, a matrix whose values are refused gives NaN, and does not fail the job.")
}

func (v Values) continuesOnError() bool { return v.Text("on_error") == "continue" }

// Verify is the parameter that turns the check of a result off.
func Verify() Param {
	return Bool("verify").WithDefault(true).WithDoc("Checks the result against the operands, and reports `residual`.")
}

// Verifies reports whether the result is to be checked against the operands.
func (v Values) Verifies() bool { return v.Bool("verify") }
