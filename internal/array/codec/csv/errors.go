package csv

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

const (
	fillHint = "Fill every cell with a number, or with NaN."
	// totalsHint is for a row or column whose label says that it holds totals.
	totalsHint = "Delete it, or give it another name if it is part of the matrix."
)

func (l line) errorf(format string, args ...any) *problem.Problem {
	return problem.New(problem.BadFormat, "line %d: %s", l.number, fmt.Sprintf(format, args...)).OnLine(l.number)
}

// reading is one way to read part of a file, and the parameter that asks for it, as in {"a header", "header=true"}.
type reading struct{ as, parameter string }

// ambiguityError refuses a file that can be read two ways, and names the parameter for each.
func (t *Table) ambiguityError(l line, what string, a, b reading) error {
	first, second := t.qualifiedParam(a.parameter), t.qualifiedParam(b.parameter)
	return l.errorf("%s can be read two ways: as %s (%s), or as %s (%s)", what, a.as, first, b.as, second).
		WithHint("Add %s or %s to the query.", first, second)
}

// qualifiedParam turns header=true into a.header=true for the operand a.
func (t *Table) qualifiedParam(text string) string {
	return strings.TrimPrefix(t.options.Operand+"."+text, ".")
}

// cellError explains why the cell at a position in a line cannot be read as a number.
func (t *Table) cellError(l line, position int, cell string) *problem.Problem {
	what, hint := problem.Quote(cell), fillHint
	mayBeHeader := l.number == t.body[0].number && t.headerRow() == nil
	switch _, err := strconv.ParseFloat(cell, 64); {
	case cell == "" && mayBeHeader && position == t.emptyLeftCols:
		what = "empty: a missing value, or else the corner of a header (" + t.qualifiedParam("header=true") + ")"
	case cell == "":
		what = "empty"
	case missingValue.MatchString(cell):
		what += ", a missing value"
	case isNumber(cell):
		what, hint = fmt.Sprintf("%s, but the file's decimal mark is %q", what, t.decimal), "Use one decimal mark throughout."
	case errors.Is(err, strconv.ErrRange):
		what, hint = what+", which is too large for float64", "Scale the matrix, or write inf."
	default:
		what, hint = what+", which is not a number", "Save plain numbers, with no units, remarks or text below them."
	}
	if position == t.emptyLeftCols && t.Cols > 1 && cell != "" {
		hint += fmt.Sprintf(" If the first column has labels, add %s to the query.", t.qualifiedParam("index=true"))
	}
	if mayBeHeader {
		hint += " " + t.titleHint()
	}
	return l.errorf("cell %d is %s", position+1, what).WithHint("%s", hint)
}

func (t *Table) titleHint() string {
	return fmt.Sprintf("If line %d is a header, add %s to the query; if it is a title, start it with #.",
		t.body[0].number, t.qualifiedParam("header=true"))
}
