// Package plan is a job's steps and the values that pass between them. The server compiles a plan to check and price
// it, and the worker compiles it again to run it. A call of one operation is a plan of one step.
package plan

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// MaxSteps bounds the steps of a plan, and its inputs and outputs too.
const MaxSteps = 1024

// Definition is a plan as its caller wrote it.
type Definition struct {
	Steps   []Step   `json:"steps"`
	Outputs []string `json:"outputs"`
	// Stores is set if the outputs become stored matrices.
	Stores bool `json:"stores,omitempty"`
	// Budget is not the caller's but the pool's. If set, the plan is streamed through this much device memory.
	Budget int64 `json:"budget,omitempty"`
	// Share is the pool's too: the part of a streamed plan's output that this device makes.
	Share op.Partition `json:"share,omitzero"`
}

// Step is one operation. In and Out give the name of the value that goes with each operand and output.
type Step struct {
	Op     string            `json:"op"`
	In     map[string]string `json:"in"`
	Out    map[string]string `json:"out"`
	Params map[string]string `json:"params,omitempty"`
}

// Single is the outline of one call, whose inputs have the names of its operands.
func Single(operation string, inputs map[string]Input, params map[string]string, outputs []string) Definition {
	step := Step{Op: operation, In: map[string]string{}, Out: map[string]string{}, Params: params}
	for name := range inputs {
		step.In[name] = name
	}
	outline := Definition{Steps: []Step{step}}
	for _, name := range outputs {
		// gemm has both an operand and an output called c.
		step.Out[name] = "new " + name
		outline.Outputs = append(outline.Outputs, step.Out[name])
	}
	return outline
}

// CheckName refuses what cannot be the name of a value.
func CheckName(name string) error {
	const longest = 64
	if name == "" || len(name) > longest || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return problem.New(problem.BadRequest, "%s cannot be a name: one is printable text of 1 to %d bytes", problem.Quote(name), longest)
	}
	return nil
}

// Input is an array that a plan starts from. ID is set if it is a stored matrix, and Triangle if Data has only that.
type Input struct {
	array.Array
	ID       string
	Triangle array.Triangle
}

// Packing is how the input lies in host memory.
func (in Input) Packing() array.Packing { return array.Packing{Spec: in.Spec, Triangle: in.Triangle} }

// Plan is an outline that has been checked.
type Plan struct {
	// Outputs describes Outline.Outputs, one for one. A stored one that is triangular is packed.
	Outputs []array.Packing

	steps  []step
	values map[string]*value
	budget int64
	share  op.Partition
}

type step struct {
	*op.Step
	in map[string]*value
	// out goes with Outputs.
	out []*value
}

type value struct {
	name string
	// Packing is how it lies in host memory.
	array.Packing
	// madeBy is the step that makes it, or -1 for an input. last is the last step that touches it.
	madeBy, last int
	// output is its place in Outline.Outputs, or -1.
	output int
	// id is that of a stored input. A value that is stored may stay on the device after the job.
	id          string
	stored      bool
	zeroOutside array.Triangle
}

// Compile checks an outline against the shapes and types of its inputs.
func Compile(ops op.Set, outline Definition, inputs map[string]Input) (*Plan, error) {
	if len(outline.Steps) == 0 {
		return nil, problem.New(problem.BadRequest, "the plan has no steps")
	}
	p := &Plan{values: map[string]*value{}, budget: outline.Budget, share: outline.Share}
	for name, in := range inputs {
		p.values[name] = &value{name: name, Packing: in.Packing(), madeBy: -1, last: -1, output: -1, id: in.ID, stored: in.ID != ""}
	}
	for i, written := range outline.Steps {
		operation, err := ops.Find(written.Op)
		if err != nil {
			return nil, problem.New(problem.BadRequest, "%v", err).InStep(i, "")
		}
		if err := p.add(operation, written); err != nil {
			return nil, problem.From(err).InStep(i, operation.Name)
		}
	}

	for i, name := range outline.Outputs {
		switch v := p.values[name]; {
		case v == nil || v.madeBy < 0:
			return nil, problem.New(problem.BadRequest, "outputs names %s, which no step makes", problem.Quote(name))
		case v.output >= 0:
			return nil, problem.New(problem.BadRequest, "outputs names %s twice", problem.Quote(name))
		default:
			if v.output, v.stored = i, outline.Stores; v.stored {
				v.Triangle = v.zeroOutside
			}
			p.Outputs = append(p.Outputs, v.Packing)
		}
	}
	if least := p.leastBytes(); p.budget > 0 && (least == 0 || least > p.budget) {
		return nil, problem.New(problem.TooLarge, "the job cannot be streamed through %s of device memory", array.FormatBytes(p.budget))
	}
	return p, p.checkHeap()
}

// checkHeap bounds the pivots and findings that pass between steps on the worker's heap, for which no memory is admitted.
func (p *Plan) checkHeap() error {
	const most = 256 << 20
	var total int64
	for _, s := range p.steps {
		for j, v := range s.out {
			if s.Outputs[j].OnHost && v.output < 0 {
				total = saturate(total, v.Bytes())
			}
		}
		for _, operand := range s.Inspects() {
			if v := s.in[operand]; v.madeBy >= 0 && v.DType != array.Int32 {
				total = saturate(total, v.Bytes())
			}
		}
	}
	if total <= most {
		return nil
	}
	return problem.New(problem.TooLarge, "the pivots and findings between the steps take %s, but the limit is %s",
		array.FormatBytes(total), array.FormatBytes(most)).WithHint("Name them in outputs, or use a shorter batch.")
}

func (p *Plan) add(operation op.Op, written Step) (err error) {
	if err := checkParams(operation, written.Params); err != nil {
		return err
	}
	s, index := step{in: map[string]*value{}}, len(p.steps)
	args := op.Args{Operands: map[string]array.Array{}, Params: written.Params}
	for _, operand := range slices.Sorted(maps.Keys(written.In)) {
		switch v := p.values[written.In[operand]]; {
		case !slices.Contains(operation.Operands, operand):
			return problem.New(problem.BadRequest, "%s is not an operand (operands: %s)", problem.Quote(operand), strings.Join(operation.Operands, ", "))
		case v == nil:
			return problem.New(problem.BadRequest, "%s is %s, which is neither an input nor made by an earlier step",
				operand, problem.Quote(written.In[operand])).In(operand)
		default:
			s.in[operand], args.Operands[operand], v.last = v, array.Array{Spec: v.Spec}, index
		}
	}
	if s.Step, err = operation.Prepare(args, slices.Sorted(maps.Keys(written.Out))); err != nil {
		return err
	}
	for _, operand := range s.Inspects() {
		if s.in[operand].IsPacked() {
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
		p.values[name] = &value{name: name, Packing: array.Packing{Spec: out.Spec}, zeroOutside: out.Triangle, madeBy: index, last: index, output: -1}
		s.out = append(s.out, p.values[name])
	}
	p.steps = append(p.steps, s)
	return nil
}

func checkParams(operation op.Op, given map[string]string) error {
	if len(given) == 0 {
		return nil
	}
	params := operation.StepParams()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		param, known := params.Find(name)
		if !known {
			return problem.New(problem.BadRequest, "%s is not a parameter of this step (parameters: %s)", problem.Quote(name), strings.Join(params.Names(), ", "))
		}
		if err := param.Check(given[name]); err != nil {
			return err
		}
	}
	return nil
}

// Validate refuses values of the inputs that can be judged without a device.
func (p *Plan) Validate(inputs map[string]Input) error {
	for i, s := range p.steps {
		if err := s.Vet(func(operand string) []byte { return inputs[s.in[operand].name].Data }); err != nil {
			return problem.From(err).InStep(i, s.Op.Name)
		}
	}
	return nil
}
