package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/expr"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/kernels/all"
)

// templateFuncs are the functions that the templates may call.
func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"indent": indent, "quote": strconv.Quote, "code": codeList, "schema": schema, "sharedParams": sharedParams,
		"scalarOutputs": scalarOutputs, "callParams": request.Params, "isShared": isShared,
		"functionNames": functionNames, "functionsNamed": functionsNamed, "expressionLimits": expressionLimits,
		// commonParams are those that every call takes. openapi.yaml describes them by hand, under components.
		"commonParams": func(o op.Op) op.Params { return request.Params(o)[len(o.Params):] },
	}
}

// indent indents every line of a text but the first.
func indent(spaces int, text string) string {
	return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", spaces))
}

// quotedList gives ["a", "b"], which is a list in both YAML and Python.
func quotedList(names []string) string { return `["` + strings.Join(names, `", "`) + `"]` }

// codeList gives "`a`, `b`".
func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

// schema is the OpenAPI schema of a parameter. A JSON body may write a complex number or a list in more ways than a query can.
func schema(p op.Param, inBody bool) string {
	ref := func(name string) string { return fmt.Sprintf(`{$ref: "#/components/schemas/%s"}`, name) }
	switch {
	case p.Type == op.ComplexType && inBody:
		return ref("OperandOrScalar")
	case p.Type == op.ComplexType:
		return ref("ScalarText")
	case p.Type == op.ListType && inBody:
		return ref("List")
	case p.Type == op.ListType:
		return "{type: string}"
	case p.Choices != nil:
		return fmt.Sprintf("{type: string, enum: %s}", quotedList(p.Choices))
	default:
		return fmt.Sprintf("{type: %s}", p.Type)
	}
}

// isShared reports whether the manual describes a parameter once for all operations: at least three declare it, and all in the same
// words. A name with several meanings, such as shape, is described under each operation.
func isShared(p op.Param) bool {
	count := 0
	for _, o := range all.Ops() {
		if other, found := o.StepParams().Find(p.Name); found {
			if other.Doc != p.Doc {
				return false
			}
			count++
		}
	}
	return count >= 3
}

// sharedParams lists once each parameter that several operations share, so that the manual need not repeat it.
func sharedParams(ops op.Set) (shared op.Params) {
	for _, o := range ops {
		for _, p := range o.StepParams() {
			if _, listed := shared.Find(p.Name); !listed && isShared(p) {
				shared = append(shared, p)
			}
		}
	}
	slices.SortFunc(shared, func(a, b op.Param) int { return strings.Compare(a.Name, b.Name) })
	return shared
}

// scalarOutputs lists each output that is one number for each matrix, once.
func scalarOutputs(ops op.Set) (outputs []op.Output) {
	for _, o := range ops {
		for _, out := range o.Outputs {
			if out.IsScalar() && !slices.ContainsFunc(outputs, func(other op.Output) bool { return other.Name == out.Name }) {
				outputs = append(outputs, out)
			}
		}
	}
	return outputs
}

// functionNames lists the functions of expressions. It leaves out the conversions, which the template describes together.
func functionNames() (names []string) {
	for _, f := range expr.Functions() {
		if _, isConversion := array.ParseDType(f.Name); !isConversion {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return names
}

// functionsNamed looks up the functions on which the manual has a note.
func functionsNamed(names ...string) (functions []*expr.Function, err error) {
	for _, name := range names {
		i := slices.IndexFunc(expr.Functions(), func(f *expr.Function) bool { return f.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("expressions have no function %s", name)
		}
		functions = append(functions, expr.Functions()[i])
	}
	return functions, nil
}

func expressionLimits() string {
	return fmt.Sprintf("%s of text, %d operators and functions, %d levels of nesting and %d arrays",
		array.FormatBytes(expr.MaxTextBytes), expr.MaxCalls, expr.MaxDepth, expr.MaxOperands)
}
