package op

// A parameter of ComplexType, such as alpha or shift, may be given as an array of one element that is stored or that an earlier step makes.
// That is a resident scalar. Its value is not known until the step runs, so the step is bound twice: with stand-ins to check and
// price it, and on the worker with the value, exactly as if the caller had written that.
//
// An operation's memory may depend on whether a scalar is 0, but on nothing else about its value.

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// residentCall is a call that has resident scalars.
type residentCall struct {
	// scalars names the resident scalars, and operands has the other arrays.
	scalars  []string
	operands map[string]array.Spec
	params   map[string]string
	outputs  []string
	// isComplex is set if any of scalars has a complex dtype. The step then computes in one, whatever the values.
	isComplex bool
	// cases has the step for each choice of 0 or 1 for the scalars that the operation accepts.
	cases []*Step
}

// TakesResident reports whether a name is that of a parameter which may be given as an array of one element.
func (o Op) TakesResident(name string) bool {
	p, _ := o.Params.Find(name)
	return p.Type == ComplexType
}

// bindResident is Bind for a call in which these of the operands are resident scalars.
func (o Op) bindResident(scalars []string, operands map[string]array.Spec, params map[string]string, outputs []string) (*Step, error) {
	c := &residentCall{scalars: scalars, operands: maps.Clone(operands), params: params, outputs: outputs}
	for _, name := range scalars {
		if _, given := params[name]; given {
			return nil, problem.New(problem.BadRequest, "%s is given twice, as an array and as a number", name).In(name)
		}
		if operands[name].Len() != 1 {
			return nil, problem.New(problem.ShapeMismatch, "%s must have one element", describe(name, operands[name])).In(name)
		}
		c.isComplex = c.isComplex || operands[name].DType.IsComplex()
		delete(c.operands, name)
	}
	for mask := range 1 << len(scalars) {
		s, err := c.bind(o, func(i int) complex128 { return complex(float64(mask>>i&1), 0) })
		if err == nil {
			c.cases = append(c.cases, s)
		} else if mask == 0 {
			// Any scalar may be 0, so this error is about something else.
			return nil, err
		}
	}
	// The last case has the fewest zeros, so it does the most work and reads every operand that any case does. It cannot run in
	// tiles, which leave the operands in host memory.
	s := *c.cases[len(c.cases)-1]
	s.resident, s.tiled, s.deviceOperands = c, nil, slices.Concat(s.deviceOperands, scalars)
	return &s, nil
}

// bind binds the call with value(i) for scalar number i.
func (c *residentCall) bind(o Op, value func(i int) complex128) (*Step, error) {
	params := map[string]string{}
	maps.Copy(params, c.params)
	for i, name := range c.scalars {
		if v := value(i); imag(v) == 0 {
			params[name] = strconv.FormatFloat(real(v), 'g', -1, 64)
		} else {
			params[name] = strconv.FormatComplex(v, 'g', -1, 128)
		}
	}
	return o.bind(c.operands, params, c.outputs, c.isComplex)
}

// deviceBytes is DeviceBytes for any values.
func (c *residentCall) deviceBytes(owns func(operand string) bool) (most int64) {
	for _, s := range c.cases {
		most = max(most, s.DeviceBytes(owns))
	}
	return most
}

// run is Run. It waits for the scalars, since the operation chooses its primitives by their values.
func (c *residentCall) run(ctx context.Context, env Environment, inputs map[string]Input, outputs map[string]array.Array) (Report, error) {
	stream, values := env.Stream, make([]array.Array, len(c.scalars))
	for i, name := range c.scalars {
		in := inputs[name]
		values[i] = array.NewArray(array.NewSpec(in.DType))
		element := device.NewView(in.Buffer, in.DType, 1, 1)
		element.Offset = in.Offset
		stream.Download(values[i].Data, element)
	}
	var s *Step
	err := stream.Sync()
	if err == nil {
		s, err = c.bind(c.cases[0].Op, func(i int) complex128 { return values[i].At(0) })
	}
	for name, in := range inputs {
		if in.Owned && (err != nil || slices.Contains(c.scalars, name)) {
			stream.Free(in.Buffer)
		}
	}
	if err != nil {
		return Report{}, err
	}
	return s.Run(ctx, env, inputs, outputs)
}
