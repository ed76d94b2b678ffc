package op

import (
	"maps"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// Step is an operation bound to whole operands, which may be batches, and to the outputs that are wanted of it.
type Step struct {
	Op      Op
	Outputs []Output

	plan *Plan
	// whole has the operands as they were given, and member as the kernel sees them.
	whole, member Args
	// stacks has the length of the first axis of each operand that is a batch.
	stacks map[string]int
	count  int
}

// Output is one array that a step gives.
type Output struct {
	Name string
	// Its Triangle is set if it is known to be zero outside one.
	array.Packing
	// OnHost is set for pivots and findings, which are made in host memory.
	OnHost bool

	// index is the place in Op.Outputs, or -1 for a finding.
	index int
}

// Prepare checks a call that wants these outputs, and plans it.
func (o Op) Prepare(args Args, outputs []string) (*Step, error) {
	for _, name := range o.Operands[:o.Required] {
		if !args.Has(name) {
			return nil, problem.New(problem.BadRequest, "the operand %s is missing", name).In(name).
				WithHint("Send the operands (%s) by name, in a JSON object, an npz file or a form.", strings.Join(o.Operands[:o.Required], ", "))
		}
	}
	if o.Defaults != nil {
		params := maps.Clone(o.Defaults)
		maps.Copy(params, args.Params)
		args.Params = params
	}
	s := &Step{Op: o, whole: args, member: Args{map[string]array.Array{}, args.Params}, stacks: map[string]int{}, count: 1}
	if err := s.broadcast(); err != nil {
		return nil, err
	}
	var err error
	if s.plan, err = o.Plan(s.member); err == nil {
		err = s.choose(outputs)
	}
	if err == nil {
		return s, nil
	}
	p := problem.From(err)
	if p.Code == problem.ShapeMismatch && s.isBatch() {
		p.Detail = "in each member of the batch, " + p.Detail
	}
	return nil, p
}

// broadcast finds the size of the batch, and the shapes of one member.
func (s *Step) broadcast() error {
	var sizedBy string
	for _, name := range s.Op.Operands {
		a, given := s.whole.Operands[name]
		if !given {
			continue
		}
		spec := a.Spec
		if len(spec.Shape) > 3 {
			return s.whole.Mismatch(name, "has %d axes, but an operand is a vector, a matrix or a batch of matrices", len(spec.Shape)).
				WithHint("Reshape it so that one axis counts the matrices.")
		}
		if len(spec.Shape) == 3 || s.Op.Stacked != nil && s.Op.Stacked(s.whole, name) {
			length := spec.Shape[0]
			s.stacks[name], spec = length, array.NewSpec(spec.DType, spec.Shape[1:]...).WithOrder(spec.IsFortran())
			if length != 1 && sizedBy != "" && length != s.count {
				return s.whole.Mismatch(name, "is a batch of %d, but %s is one of %d", length, s.whole.Describe(sizedBy), s.count).
					WithHint("Only a matrix, a vector or a batch of one is repeated over a batch.")
			} else if length != 1 {
				s.count, sizedBy = length, name
			}
		}
		s.member.Operands[name] = array.Array{Spec: spec}
	}
	return nil
}

func (s *Step) choose(outputs []string) (err error) {
	for _, name := range outputs {
		out := Output{Name: name, index: slices.Index(s.Op.Outputs, name)}
		switch {
		case out.index >= 0:
			out.Spec = s.plan.Outputs[out.index]
		case slices.Contains(s.Op.Findings, name):
			if out.Spec, err = findingSpec(name, s.member, s.plan.DType); err != nil {
				return err
			}
		default:
			return problem.New(problem.BadRequest, "there is no output %s; the outputs are %s", problem.Quote(name), strings.Join(s.Op.Offers(), ", "))
		}
		out.OnHost = out.index < 0 || out.DType == array.Int32
		if out.index == 0 && !s.inSlots() {
			out.Triangle = s.plan.Triangle
		}
		if s.isBatch() {
			out.Shape = append([]int{s.count}, out.Shape...)
		}
		s.Outputs = append(s.Outputs, out)
	}
	return nil
}

func (s *Step) isBatch() bool { return len(s.stacks) > 0 }

func (s *Step) continues() bool { return strings.EqualFold(s.whole.Params[onError], "continue") }

// inSlots reports whether each member's results are copied to their place in the outputs, where they can be spoiled too.
func (s *Step) inSlots() bool { return s.isBatch() || s.continues() }

// interleaved reports whether the members of an operand alternate in memory, as those of a batch in Fortran order do.
func (s *Step) interleaved(operand string) bool {
	return s.stacks[operand] > 1 && s.whole.Operands[operand].IsFortran()
}

// DType is the type that the work is done in.
func (s *Step) DType() array.DType { return s.plan.DType }

// Reads names the operands that must be on the device.
func (s *Step) Reads() []string { return s.plan.Reads }

// Inspects names those whose values it reads on the host.
func (s *Step) Inspects() []string { return s.plan.Inspects }

// Calls is how many times the kernel runs. Empty members cost a request nothing, so a batch may have any number of
// them, and one speaks for all.
func (s *Step) Calls() int {
	for name := range s.stacks {
		if s.stacks[name] != 1 && s.whole.Operands[name].Len() > 0 {
			return s.count
		}
	}
	if slices.ContainsFunc(s.Outputs, func(out Output) bool { return out.Len() > 0 }) {
		return s.count
	}
	return min(s.count, 1)
}

// Flops counts the operations of the whole batch.
func (s *Step) Flops() float64 { return s.plan.Flops * float64(s.count) }

// DeviceBytes is the most device memory that the step holds beyond its operands, outputs included. given reports
// whether it may overwrite an operand.
func (s *Step) DeviceBytes(given func(operand string) bool) int64 {
	_, together := s.group()
	total := max(s.plan.Scratch, together)
	for _, name := range s.plan.Reads {
		a := s.whole.Operands[name]
		promoted := a.DType != s.plan.DType
		if promoted {
			total += array.Bytes(s.plan.DType, a.Shape...)
		}
		if s.interleaved(name) {
			total += array.Bytes(s.plan.DType, a.Shape...)
		}
		if slices.Contains(s.plan.Consumes, name) && (s.inSlots() || !promoted && !given(name)) {
			total += array.Bytes(s.plan.DType, s.member.Operands[name].Shape...)
		}
	}
	for _, out := range s.Outputs {
		if s.inSlots() && !out.OnHost {
			total += out.Bytes()
		}
	}
	return total
}

// Savings are the ways in which the step could be made to need less device memory.
func (s *Step) Savings() (ways []string) {
	if s.plan.Streamed != nil && slices.ContainsFunc(s.plan.Reads, s.interleaved) {
		ways = append(ways, "send the batch in C order so that it is streamed")
	}
	if s.whole.Refines() && !s.plan.DType.IsSingle() {
		ways = append(ways, "leave out "+refine)
	}
	if s.count > 1 {
		ways = append(ways, "split the batch")
	}
	// A lone matrix is overwritten where it lies, unless its result has to go to a slot.
	if s.count == 1 && len(s.plan.Consumes) > 0 {
		if s.isBatch() {
			ways = append(ways, "drop the batch axis")
		}
		if s.continues() {
			ways = append(ways, "leave out "+onError)
		}
	}
	if !s.plan.DType.IsSingle() {
		ways = append(ways, "use single precision")
	}
	return ways
}

// Vet refuses values that can be judged without a device. host gives an operand's, or nil if an earlier step makes it.
// A batch is left to Run, which finds its lowest bad member whatever is wrong with it.
func (s *Step) Vet(host func(operand string) []byte) error {
	if s.plan.Vet == nil || s.inSlots() {
		return nil
	}
	args := Args{map[string]array.Array{}, s.whole.Params}
	for _, name := range s.plan.Inspects {
		if args.Operands[name] = (array.Array{Spec: s.whole.Operands[name].Spec, Data: host(name)}); host(name) == nil {
			return nil
		}
	}
	return s.plan.Vet(args)
}
