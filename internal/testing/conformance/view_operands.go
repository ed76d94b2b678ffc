package conformance

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file gives linear algebra its operands as views into larger arrays, as a plan does.

// viewLayout is a way to lay an operand within a larger array.
type viewLayout struct {
	// step is the distance between elements along the fastest axis, and gap the elements that are skipped after each axis.
	step, gap         int
	fortran, reversed bool
}

// embed returns a vector of NaN with a's elements laid in it, and the parameters of the view that finds them.
func (l viewLayout) embed(a array.Array) (array.Array, map[string]string) {
	view := array.Spec{DType: a.DType, Shape: a.Shape, Strides: make([]int, len(a.Shape)), Offset: l.gap}
	stride := l.step
	for i := range a.Shape {
		axis := len(a.Shape) - 1 - i
		if l.fortran {
			axis = i
		}
		view.Strides[axis], stride = stride, stride*a.Shape[axis]+l.gap
	}
	if l.reversed && len(a.Shape) > 0 {
		view.Offset, view.Strides[0] = view.Offset+(a.Shape[0]-1)*view.Strides[0], -view.Strides[0]
	}
	base := optest.NewArray(array.NewSpec(a.DType, stride+l.gap), func(int) complex128 { return complex(math.NaN(), 0) })
	entries := optest.Entries(a)
	for i, position := range slices.Collect(view.Positions(0)) {
		base.Set(view.Offset+position, entries[i])
	}
	list := func(values []int) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ",") }
	return base, map[string]string{"shape": list(view.Shape), "strides": list(view.Strides), "offset": fmt.Sprint(view.Offset)}
}

// asPlanOfViews is the call as a plan that first takes each operand as a view.
func (l viewLayout) asPlanOfViews(s sample, call reference.Call) (plan.Definition, map[string]plan.Input) {
	inputs, views := map[string]plan.Input{}, []plan.Step{}
	for name, a := range call.Operands {
		inputs[name] = plan.Input{Array: a}
	}
	definition := plan.Single(s.operation.Name, inputs, call.Params, s.operation.DefaultOutputs())
	for name, a := range call.Operands {
		base, params := l.embed(a)
		inputs[name], definition.Steps[0].In[name] = plan.Input{Array: base, ID: name}, "view of "+name
		views = append(views, plan.Step{
			Op: "view", In: map[string]string{"a": name}, Out: map[string]string{"result": "view of " + name}, Params: params,
		})
	}
	definition.Steps = append(views, definition.Steps...)
	return definition, inputs
}

// stackOf is a batch of three different calls, or only the first if some operand cannot take a batch axis.
func stackOf(s sample, dtype array.DType) reference.Call {
	stack := s.call(dtype, 0)
	if len(batchableOperands(s.operation, stack)) < len(stack.Operands) {
		return stack
	}
	for name, a := range stack.Operands {
		data := slices.Concat(a.Data, s.call(dtype, 1).Operands[name].Data, s.call(dtype, 2).Operands[name].Data)
		stack.Operands[name] = array.Array{Spec: array.NewSpec(a.DType, append([]int{3}, a.Shape...)...), Data: data}
	}
	return stack
}

func testViewsAsOperands(t *testing.T, b Backend) {
	r := b.open(t)
	layouts := []viewLayout{
		{step: 1}, {step: 1, fortran: true}, {step: 1, gap: 3}, {step: 1, gap: 3, fortran: true}, {step: 2}, {step: 1, reversed: true},
	}
	decompositions := slices.DeleteFunc(reference.Decompositions(), func(v reference.Variant) bool { return v.Params["outputs"] != "" })
	for i, s := range slices.Concat(variantSamples(5, decompositions...), variantSamples(1), vectorProductSamples(4)) {
		dtype := b.dtypeFor(s.operation.Name, array.FloatTypes()[i%4])
		for _, call := range []reference.Call{s.call(dtype, 0), stackOf(s, dtype)} {
			r.Stored = false
			want, err := r.Run(t.Context(), s.operation.Name, call)
			if err != nil {
				t.Fatalf("%s %v: %v", s.operation.Name, call.Params, err)
			}
			for j, layout := range layouts {
				r.Stored = (i+j)%3 == 0
				definition, inputs := layout.asPlanOfViews(s, call)
				got, err := r.Execute(t.Context(), definition, inputs)
				if err != nil || !slices.EqualFunc(got.Outputs, want.Outputs, func(g, w array.Array) bool { return isClose(g, w, dtype) }) {
					t.Errorf("%s %v, %s, with views of %+v: another result, or %v", s.operation.Name, call.Params, dtype, layout, err)
				}
			}
		}
	}
}
