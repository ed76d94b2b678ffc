// Package plan is a job's steps, and the values that pass between them on the device. A call of one operation is a
// plan of one step.
//
// The server compiles a plan to check it and to find its cost. The worker compiles it again to execute it.
package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Plan is a Definition that has been checked against its inputs.
type Plan struct {
	// Outputs describes Definition.Outputs, one for one. A stored output that is triangular is packed.
	Outputs []array.Packing

	steps  []step
	values map[string]*value
	// outputs has the value of each of Outputs.
	outputs []*value
	// settings has what the pool has chosen for every step.
	settings op.Environment
	// staged is set if Definition.Staged is.
	staged *op.Staged
}

// step is a bound operation, with its operands and, in the order of Outputs, the value of each output.
type step struct {
	*op.Step
	in  []operand
	out []*value
	// isView is set if its output is a view of its operand's memory, so that there is nothing to run.
	isView bool
}

// operand is the value that a step takes under a name.
type operand struct {
	as string
	*value
}

// operand finds the value that the step takes under a name.
func (s step) operand(name string) *value {
	return s.in[slices.IndexFunc(s.in, func(o operand) bool { return o.as == name })].value
}

// value is an input of the plan, or an output of one of its steps.
type value struct {
	name string
	// number counts the plan's values from 0.
	number int
	// Packing is how it lies in host memory.
	array.Packing
	// base is the value whose memory it lies in. That is itself, unless it is a view. The fields below count only for a base.
	base *value
	// madeBy is the step that makes it, or -1 for an input. lastUse is the last step that reads or makes it, or a view of it.
	madeBy, lastUse int
	// output is its place in Definition.Outputs, or -1.
	output int
	// stored is set for a stored matrix, input or output, which may stay on the device after the job. Only an input has its id here.
	stored bool
	id     string
	// donated is set in place of stored for an input whose copy the plan takes from the cache.
	donated bool
	// madeOnHost is set for pivots and scalar outputs.
	madeOnHost  bool
	zeroOutside array.Triangle
}

// Compile checks a definition against the shapes and dtypes of its inputs.
func Compile(ops op.Set, definition Definition, inputs map[string]Input) (*Plan, error) {
	if len(definition.Steps) == 0 {
		return nil, problem.New(problem.BadRequest, "the plan has no steps")
	}
	p := &Plan{settings: op.Environment{
		Emulation: definition.Emulation, Budget: definition.Budget, Partition: definition.Share, Stage: definition.Stage,
	}}
	p.steps, p.values = make([]step, 0, len(definition.Steps)), make(map[string]*value, len(inputs)+len(definition.Steps))
	for name, in := range inputs {
		p.define(&value{
			name: name, Packing: in.Packing(), madeBy: -1, lastUse: -1, output: -1,
			id: in.ID, stored: in.ID != "" && !in.Donated, donated: in.Donated,
		})
	}
	isOutput := map[string]bool{}
	for _, name := range definition.Outputs {
		isOutput[name] = true
	}
	for i, written := range definition.Steps {
		operation, err := ops.Find(written.Op)
		if err != nil {
			return nil, problem.New(problem.BadRequest, "%v", err).InStep(i, "")
		}
		if definition.Staged {
			// An output that is not the plan's would have no host memory.
			written.Out = maps.Clone(written.Out)
			maps.DeleteFunc(written.Out, func(_, name string) bool { return !isOutput[name] })
		}
		if err := p.addStep(operation, written, isOutput); err != nil {
			return nil, problem.From(err).InStep(i, operation.Name)
		}
	}

	for i, name := range definition.Outputs {
		v := p.values[name]
		if v == nil || v.madeBy < 0 {
			return nil, problem.New(problem.BadRequest, "outputs names %s, which no step makes", problem.Quote(name))
		} else if v.output >= 0 {
			return nil, problem.New(problem.BadRequest, "outputs names %s twice", problem.Quote(name))
		}
		v.output, v.stored = i, definition.Stores
		if v.stored && !definition.Staged {
			v.Triangle = v.zeroOutside
		}
		p.Outputs, p.outputs = append(p.Outputs, v.Packing), append(p.outputs, v)
	}
	if definition.Staged {
		p.staged = p.steps[0].Staged()
	}
	if least, budget := p.minTiledBytes(), definition.Budget; budget > 0 && (least == 0 || least > budget) {
		return nil, problem.New(problem.TooLarge, "the job cannot be streamed through %s of device memory", array.FormatBytes(budget))
	}
	return p, p.checkHeapLimit()
}

func (p *Plan) define(v *value) {
	v.base, v.number = cmp.Or(v.base, v), len(p.values)
	p.values[v.name] = v
}

func (p *Plan) addStep(operation op.Op, written Step, isOutput map[string]bool) (err error) {
	s, index, operands := step{in: make([]operand, 0, len(written.In))}, len(p.steps), map[string]array.Spec{}
	for as, name := range written.In {
		s.in = append(s.in, operand{as, p.values[name]})
	}
	slices.SortFunc(s.in, func(a, b operand) int { return cmp.Compare(a.as, b.as) })
	for _, o := range s.in {
		if o.value == nil {
			return problem.New(problem.BadRequest, "the operand %s is %s, which is neither an input nor made by an earlier step",
				problem.Quote(o.as), problem.Quote(written.In[o.as])).In(o.as)
		}
		operands[o.as], o.base.lastUse = o.Spec, index
	}
	if s.Step, err = operation.Bind(operands, written.Params, slices.Sorted(maps.Keys(written.Out))); err != nil {
		return err
	}
	for _, operand := range s.HostOperands() {
		if s.operand(operand).IsPacked() {
			return problem.New(problem.BadRequest, "%s cannot be a triangle", operand).In(operand)
		}
	}
	for _, out := range s.Outputs {
		name := written.Out[out.Name]
		if err := CheckName(name); err != nil {
			return err
		}
		if p.values[name] != nil {
			return problem.New(problem.BadRequest, "the name %s is taken: a name is assigned once", problem.Quote(name))
		}
		v := &value{
			name: name, Packing: array.Packing{Spec: out.Spec}, madeBy: index, lastUse: index, output: -1,
			madeOnHost: out.OnHost, zeroOutside: out.ZeroOutside,
		}
		if s.Arrays != nil && s.Arrays.View != nil && !isOutput[name] {
			if s.Arrays.View.Len() == array.MaxBytes {
				return problem.New(problem.TooLarge, "a view may have up to 2⁵⁶ elements, but this is %s", out.Spec)
			}
			s.isView, v.Spec, v.base = true, simplest(*s.Arrays.View), s.operand(s.Arrays.ViewOf).base
		} else {
			s.out = append(s.out, v)
		}
		p.define(v)
	}
	p.steps = append(p.steps, s)
	return nil
}

// checkHeapLimit bounds the values that pass between steps on the worker's Go heap, such as pivots, since admission does
// not count that memory.
func (p *Plan) checkHeapLimit() error {
	const limit = 256 << 20
	var total int64
	for _, s := range p.steps {
		for _, v := range s.out {
			if v.madeOnHost && v.output < 0 {
				total = saturatingAdd(total, v.Bytes())
			}
		}
		for _, operand := range s.HostOperands() {
			if v := s.operand(operand); v.madeBy >= 0 && !v.madeOnHost {
				_, length := v.Span()
				total = saturatingAdd(total, array.Bytes(v.DType, length))
			}
		}
	}
	if total <= limit {
		return nil
	}
	return problem.New(problem.TooLarge, "the pivots and scalar outputs between the steps take %s, but the limit is %s",
		array.FormatBytes(total), array.FormatBytes(limit)).WithHint("Name them in outputs, or use a shorter batch.")
}

// IsMadeOnHost reports whether one of Outputs is made in host memory, as pivots are.
func (p *Plan) IsMadeOnHost(output int) bool { return p.outputs[output].madeOnHost }

// MayStayOnDevice reports whether one of Outputs can be left unwritten, and is worth it. The small result of much linear algebra, such
// as a solution, is not: it is usually wanted next, and takes far less time to copy than to compute.
func (p *Plan) MayStayOnDevice(output int) bool {
	const smallBytes, manyFlops = 1 << 20, 1e7
	v := p.outputs[output]
	s := p.steps[v.madeBy]
	return v.Bytes() > 0 && !v.madeOnHost && (s.Arrays != nil || v.Bytes() > smallBytes || s.Flops() < manyFlops)
}

// HostInputs names the inputs whose host memory is read by Validate or by a step, as that of pivots is.
func (p *Plan) HostInputs() (names []string) {
	for _, s := range p.steps {
		for _, operand := range s.HostOperands() {
			if v := s.operand(operand); v.madeBy < 0 {
				names = append(names, v.name)
			}
		}
	}
	return names
}

// Validate refuses bad values in the inputs that can be seen without a device, such as a pivot that is out of range.
func (p *Plan) Validate(inputs map[string]Input) error {
	for i, s := range p.steps {
		if err := s.ValidateValues(func(operand string) []byte { return inputs[s.operand(operand).name].Data }); err != nil {
			return problem.From(err).InStep(i, s.Op.Name)
		}
	}
	return nil
}
