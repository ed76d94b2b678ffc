package op

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// Args is a call as an operation's functions see it: checked, and for a single matrix of the batch. Op.Prepare sees whole
// operands instead, and no Dims or DType.
type Args struct {
	// Operands describes one member of each operand that was given, with the dtype in which it was sent.
	Operands map[string]array.Spec
	// Dims has the length of each axis that the signature names. An optional axis that is absent has length 1.
	Dims map[string]int
	// DType is the dtype to compute in.
	DType array.DType
	Values
	// Scalars has the text of each number that the caller has named. See Named.
	Scalars map[string]string

	wanted []string
	// hasComplexScalar is set if a resident scalar has a complex dtype.
	hasComplexScalar bool
}

// Wants reports whether the caller has asked for an output.
func (a Args) Wants(output string) bool { return slices.Contains(a.wanted, output) }

// HasOperand reports whether an optional operand was given.
func (a Args) HasOperand(name string) bool {
	_, given := a.Operands[name]
	return given
}

// Bytes is the size of an array of the dtype to compute in.
func (a Args) Bytes(shape ...int) int64 { return array.Bytes(a.DType, shape...) }

// Describe names an operand with its shape and dtype, as in "a (64x64 float64)".
func (a Args) Describe(operand string) string { return describe(operand, a.Operands[operand]) }

func describe(operand string, spec array.Spec) string { return fmt.Sprintf("%s (%s)", operand, spec) }

// DTypeRule chooses the dtype that an operation computes in.
type DTypeRule struct {
	// Name is the rule in /v1/info.
	Name   string
	Choose func(Op, Args) array.DType
	// inDouble has the operation compute in double precision. Its outputs still have the dtype that Choose gives.
	inDouble bool
}

// InDouble is the same rule for an operation that computes in double precision, and rounds its outputs.
func (r DTypeRule) InDouble() DTypeRule {
	r.inDouble = true
	return r
}

// PromoteToFloat is the rule of linear algebra. The operands combine as in NumPy, except that bool and the integers
// count as float64. A Complex parameter with an imaginary part makes the dtype complex but not wider, and a DType
// parameter counts like an operand. OnHost operands, such as pivots, do not count.
func PromoteToFloat() DTypeRule {
	return DTypeRule{Name: "float", Choose: func(o Op, args Args) array.DType {
		dtype := array.Float32
		if args.hasComplexScalar {
			dtype = array.Complex64
		}
		for _, operand := range o.Operands {
			if args.HasOperand(operand.Name) && operand.Use != OnHost {
				dtype = array.Promote(dtype, args.Operands[operand.Name].DType)
			}
		}
		for _, value := range args.Values {
			if named, ok := value.(array.DType); ok {
				dtype = array.Promote(dtype, named)
			} else if scalar, ok := value.(complex128); ok && imag(scalar) != 0 {
				dtype = array.Promote(dtype, array.Complex64)
			}
		}
		return dtype
	}}
}

// parseParams parses the parameters that were given, and fills in the defaults of the others.
func (o Op) parseParams(given map[string]string) (args Args, err error) {
	args.Values = Values{}
	for _, params := range []Params{o.Params, everyStepParams} {
		for _, p := range params {
			if p.Default != nil {
				args.Values[p.Name] = p.Default
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		p, known := o.findStepParam(name)
		if !known && o.TakesName(name) && o.Named.Scalars {
			if args.Scalars == nil {
				args.Scalars = map[string]string{}
			}
			args.Scalars[name] = asLiteral(given[name])
			continue
		}
		if !known {
			return args, problem.New(problem.BadRequest, "%s is not a parameter of this step (parameters: %s)",
				problem.Quote(name), strings.Join(o.StepParams().Names(), ", "))
		}
		if args.Values[name], err = p.Value(given[name]); err != nil {
			return args, err
		}
	}
	for _, p := range o.Params {
		if p.Required && !args.Has(p.Name) {
			return args, problem.New(problem.BadRequest, "the parameter %s is missing: it must be %s", p.Name, p.Want)
		}
	}
	return args, nil
}

// asLiteral respells a number for an expression, if it is written as only a query or JSON would: "1e 3" for 1e+3, Infinity, or (1-2i).
func asLiteral(text string) string {
	text = strings.TrimSpace(text)
	if !strings.ContainsAny(text, " (NI") {
		return text
	}
	v, isNumber := parseComplex(text)
	if !isNumber {
		return text
	}
	part := func(x float64) string { return strings.ToLower(strconv.FormatFloat(x, 'e', -1, 64)) }
	if !strings.ContainsAny(text[len(text)-1:], "ijJ)") {
		return part(real(v))
	}
	return "complex(" + part(real(v)) + ", " + part(imag(v)) + ")"
}

// checkScalarsFit refuses a scalar such as alpha=1e300 when the operands are float32.
func (o Op) checkScalarsFit(args Args, given map[string]string) error {
	for _, p := range o.Params {
		if v, ok := args.Values[p.Name].(complex128); ok && (args.DType.Overflows(real(v)) || args.DType.Overflows(imag(v))) {
			return problem.New(problem.BadRequest, "%s = %s is too large for %s", p.Name, problem.Quote(given[p.Name]), args.DType).
				WithHint("Send the operands in double precision.")
		}
	}
	return nil
}
