package op

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// The parameters that this package reads itself.
const (
	checkCondition = "check_condition"
	reportRCond    = "report_rcond"
	onError        = "on_error"
	verify         = "verify"
	refine         = "refine"
)

// Param is a parameter of an operation. Values travel as the text of a query.
type Param struct {
	Name string
	// Want describes the valid values, to follow "must be".
	Want  string
	Valid func(text string) bool
}

// Check refuses a value that is not valid.
func (p Param) Check(text string) error {
	if p.Valid(text) {
		return nil
	}
	return problem.New(problem.BadRequest, "%s must be %s, not %s", p.Name, p.Want, problem.Quote(text))
}

// Params is a list of parameters.
type Params []Param

// Find returns the parameter with a name.
func (ps Params) Find(name string) (Param, bool) {
	for _, p := range ps {
		if p.Name == name {
			return p, true
		}
	}
	return Param{}, false
}

// Names lists the names, in order.
func (ps Params) Names() []string {
	names := make([]string, len(ps))
	for i, p := range ps {
		names[i] = p.Name
	}
	return names
}

// Choice is a parameter that is one of a few words, in any case.
func Choice(name string, words ...string) Param {
	return Param{name, "one of " + strings.Join(words, ", "), func(text string) bool {
		return slices.Contains(words, strings.ToLower(text))
	}}
}

// Trans is a parameter that chooses a matrix, its transpose or its conjugate transpose.
func Trans(name string) Param { return Choice(name, "n", "t", "c") }

// Uplo is the parameter that chooses a triangle.
func Uplo() Param { return Choice("uplo", "lower", "upper") }

// Flag is a parameter that is true or false.
func Flag(name string) Param {
	return Param{name, "true or false", func(text string) bool {
		_, err := strconv.ParseBool(text)
		return err == nil
	}}
}

// CheckCondition is the parameter that turns a solver's condition estimate off.
func CheckCondition() Param { return Flag(checkCondition) }

// ReportRCond is the parameter that keeps a solver's warning, but lets it stop as soon as it knows that there is none.
func ReportRCond() Param { return Flag(reportRCond) }

// Refine is the parameter that lets a solver factor in single precision.
func Refine() Param { return Flag(refine) }

// Verify is the parameter that turns the check of a result off.
func Verify() Param { return Flag(verify) }

// Scalar is a parameter that is a real or complex number.
func Scalar(name string) Param {
	return Param{name, "a number, such as 0.5 or 1-2j", func(text string) bool {
		_, err := parseScalar(text)
		return err == nil
	}}
}

// Shift is the parameter that adds a multiple of the identity.
func Shift() Param {
	return Param{"shift", "a finite number, such as 1e-6 or 1-2j", func(text string) bool {
		v, err := parseScalar(text)
		return err == nil && array.IsFinite(v)
	}}
}

func parseScalar(text string) (complex128, error) {
	if strings.ContainsAny(text, "_xX") {
		return 0, errors.New("not decimal")
	}
	// A plus sign that was not escaped in a query arrives as a space: "1+2j" and "1e+3" both need it back.
	text = strings.NewReplacer(" + ", "+", " - ", "-", " ", "+", "j", "i", "J", "i").Replace(strings.TrimSpace(text))
	return strconv.ParseComplex(text, 128)
}
