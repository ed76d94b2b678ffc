package op

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// Step is an operation bound to the shapes of its operands, its parameters, and the outputs that are wanted of it.
//
// The operands' leading axes broadcast to one batch shape. Each index of that shape is a member of the batch, for which
// the operation runs once. Members are numbered in C order. Without leading axes there is one member.
type Step struct {
	Op      Op
	Args    Args
	Outputs []BoundOutput
	// Arrays is set for an operation on whole arrays, which has no batch.
	Arrays *ArrayStep

	flops float64
	// workspace is what Op.Workspace gives.
	workspace                    int64
	deviceOperands, hostOperands []string
	largeEvaluations             []device.Evaluation

	operands []boundOperand
	batch    []int
	// members is the part of the batch that has to run, laid over the members' numbers. See planMembers.
	members array.Spec
	// memberOutputs has one member of each output, wanted or not.
	memberOutputs map[string]array.Spec
	tiled         *Tiled
	// resident is set if any parameter is an array. See resident.go.
	resident *residentCall
}

// boundOperand is an operand that was given, broadcast to the batch shape followed by its core axes.
type boundOperand struct {
	Operand
	array.Spec
	// ownMembers is how many members it has before broadcasting.
	ownMembers int
	// isMatrix is set if BLAS can read a member where it lies. It cannot in some views, or in a batch in Fortran order.
	isMatrix bool
}

func (o boundOperand) onDevice() bool { return o.Use == ReadOnly || o.Use == Overwritten }

// BoundOutput is an output that is wanted, with the shape of the whole batch.
type BoundOutput struct {
	Output
	Spec array.Spec
	// ZeroOutside is set if the output is known to be zero outside a triangle.
	ZeroOutside array.Triangle
}

// Bind checks a call against the declaration. It needs no device, and sees no values.
func (o Op) Bind(operands map[string]array.Spec, params map[string]string, outputs []string) (*Step, error) {
	if o.cache != nil {
		return o.cache.bind(&o, operands, params, outputs)
	}
	return o.bindNew(operands, params, outputs)
}

func (o Op) bindNew(operands map[string]array.Spec, params map[string]string, outputs []string) (*Step, error) {
	var resident []string
	for _, p := range o.Params {
		if _, given := operands[p.Name]; given && o.TakesResident(p.Name) {
			resident = append(resident, p.Name)
		}
	}
	if resident != nil {
		return o.bindResident(resident, operands, params, outputs)
	}
	return o.bind(operands, params, outputs, false)
}

func (o Op) bind(operands map[string]array.Spec, params map[string]string, outputs []string, hasComplexScalar bool) (*Step, error) {
	args, err := o.parseParams(params)
	if err = cmp.Or(err, o.checkOperandNames(operands, args.Scalars), o.checkOutputNames(outputs)); err != nil {
		return nil, err
	}
	args.Operands, args.wanted, args.hasComplexScalar = operands, outputs, hasComplexScalar
	s := &Step{Op: o, Args: args}
	if o.Prepare != nil {
		if s.Arrays, err = o.Prepare(args); err != nil {
			return nil, err
		}
	}
	if s.Arrays != nil {
		err = s.bindArrays()
	} else {
		err = s.bindMatrices(params)
	}
	s.deviceOperands = s.operandsThat(boundOperand.onDevice)
	s.hostOperands = s.operandsThat(func(o boundOperand) bool { return o.Use == OnHost })
	return s, err
}

// bindMatrices is the rest of Bind, for an operation with a signature.
func (s *Step) bindMatrices(params map[string]string) (err error) {
	o, values, operands := s.Op, s.Args.Values, s.Args.Operands
	s.Args.Operands, s.memberOutputs = map[string]array.Spec{}, map[string]array.Spec{}
	m := &matcher{
		Signature: o.signatureFor(values), opName: o.Name, values: values, lengths: map[string]int{}, source: map[string]func() string{},
	}
	if err := s.bindOperands(m, operands); err != nil {
		return err
	}
	combined := o.DType.Choose(o, s.Args)
	if s.Args.DType = combined; o.DType.inDouble {
		s.Args.DType = array.Promote(combined, array.Float64)
	}
	if err = o.checkScalarsFit(s.Args, params); err == nil && o.Validate != nil {
		err = o.Validate(s.Args)
	}
	if err = cmp.Or(err, s.bindOutputs(m, combined)); err != nil {
		return err
	}
	for i := 0; o.Use != nil && i < len(s.operands); i++ {
		s.operands[i].Use = o.Use(s.Args, s.operands[i].Name)
	}
	if o.Tiled != nil {
		s.tiled = o.Tiled(s.Args)
	}
	if err := s.planMembers(); err != nil {
		return err
	}
	s.flops, s.workspace = Flops(s.Args.DType, o.Flops(s.Args))*float64(s.Members()), o.Workspace(s.Args)+s.requiredEmulationBytes()
	return nil
}

func (o Op) checkOutputNames(wanted []string) error {
	for _, name := range wanted {
		if !slices.Contains(o.OutputNames(), name) {
			return problem.New(problem.BadRequest, "there is no output %s; the outputs are %s",
				problem.Quote(name), strings.Join(o.OutputNames(), ", "))
		}
	}
	return nil
}

func (o Op) checkOperandNames(given map[string]array.Spec, scalars map[string]string) error {
	names := o.OperandNames()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch _, isScalar := scalars[name]; {
		case isScalar:
			return problem.New(problem.BadRequest, "%s is given twice, as an array and as a number", name).In(name)
		case slices.Contains(names, name) || o.TakesName(name):
		case o.Named != nil:
			return problem.New(problem.BadRequest, "%s cannot name an operand", problem.Quote(name)).
				WithHint("Use letters, digits and underscores, and not the name of a parameter.")
		default:
			return problem.New(problem.BadRequest, "%s is not an operand (operands: %s)", problem.Quote(name), strings.Join(names, ", "))
		}
	}
	for _, operand := range o.Operands {
		if _, ok := given[operand.Name]; !ok && !operand.Optional {
			return problem.New(problem.BadRequest, "the operand %s is missing", operand.Name).In(operand.Name).
				WithHint("Send the operands (%s) by name, in a JSON object, an npz file or a form.", strings.Join(names, ", "))
		}
	}
	return nil
}

// bindOperands matches the operands against the signature, and broadcasts them.
func (s *Step) bindOperands(m *matcher, given map[string]array.Spec) error {
	for i, operand := range s.Op.Operands {
		spec, ok := given[operand.Name]
		if !ok {
			continue
		}
		if spec.Len() == 0 {
			// In C order, every member of an empty array starts at its first byte.
			spec = spec.WithOrder(false)
		}
		spec, coreAxes, err := m.match(i, operand, spec)
		if err != nil {
			return err
		}
		batchAxes := len(spec.Shape) - coreAxes
		member := spec.Member(batchAxes, 0)
		_, isMatrix := device.MatrixOf(array.Array{Spec: member})
		if !isMatrix {
			member = member.WithOrder(false)
		}
		s.Args.Operands[operand.Name] = member
		s.operands = append(s.operands, boundOperand{operand, spec, array.Spec{Shape: spec.Shape[:batchAxes]}.Len(), isMatrix})
	}
	s.batch, s.Args.Dims = m.batch, m.lengths
	for i, o := range s.operands {
		s.operands[i].Spec = o.BroadcastTo(slices.Concat(s.batch, s.Args.Operands[o.Name].Shape))
	}
	return nil
}

func (s *Step) bindOutputs(m *matcher, combined array.DType) error {
	for i, out := range s.Op.Outputs {
		member := array.NewSpec(out.dtypeFor(combined))
		if !out.IsScalar() {
			member.Shape = m.outputShape(i)
		}
		s.memberOutputs[out.Name] = member
	}
	for _, name := range s.Args.wanted {
		i, member := slices.Index(s.Op.OutputNames(), name), s.memberOutputs[name]
		out := BoundOutput{Output: s.Op.Outputs[i], Spec: array.NewSpec(member.DType, slices.Concat(s.batch, member.Shape)...)}
		if err := checkAxes(name, out.Spec); err != nil {
			return err
		}
		if out.scalar != nil {
			if err := out.scalar.available(name, s.Args); err != nil {
				return err
			}
		}
		if out.Triangle != nil && !s.isBatch() && !s.Args.continuesOnError() {
			out.ZeroOutside = out.Triangle(s.Args)
		}
		s.Outputs = append(s.Outputs, out)
	}
	return nil
}

// planMembers chooses the members to run. That is all of them, unless the outputs are empty and only the operands are
// left to validate. An empty operand costs a request nothing and may claim 10¹⁵ members, so along an axis on which
// only empty operands vary, the first member then stands for all.
func (s *Step) planMembers() error {
	s.members = array.Spec{Shape: s.batch}.BroadcastTo(slices.Clone(s.batch))
	if slices.ContainsFunc(s.Outputs, func(out BoundOutput) bool { return out.Spec.Len() > 0 }) {
		return nil
	}
	for axis, length := range s.batch {
		if !slices.ContainsFunc(s.operands, func(o boundOperand) bool { return o.Strides[axis] != 0 }) {
			s.members.Shape[axis] = min(length, 1)
		}
	}
	// The memory of the outputs usually bounds the work. Here nothing does, and broadcasting multiplies the operands' counts.
	limit := 1 << 16
	for _, o := range s.operands {
		// A view may have more members than its memory has elements.
		_, length := o.Span()
		limit = max(limit, min(o.ownMembers, length))
	}
	// Once the size of the batch has saturated, no member but the first has a number.
	if s.Members() > limit || s.Members() > 1 && s.batchSize() == array.MaxBytes {
		return problem.New(problem.TooLarge, "a batch of shape %s has too many members for a step whose outputs are empty",
			formatTuple(s.batch))
	}
	return nil
}

func (s *Step) isBatch() bool { return len(s.batch) > 0 }

// Members is how many members run.
func (s *Step) Members() int { return s.members.Len() }

func (s *Step) batchSize() int { return array.Spec{Shape: s.batch}.Len() }

// Flops counts the floating-point operations of the whole batch.
func (s *Step) Flops() float64 { return s.flops }

// DeviceOperands names the operands that must be on the device.
func (s *Step) DeviceOperands() []string { return s.deviceOperands }

// HostOperands names the operands whose values are read on the host.
func (s *Step) HostOperands() []string { return s.hostOperands }

func (s *Step) operandsThat(holds func(boundOperand) bool) (names []string) {
	for _, o := range s.operands {
		if holds(o) {
			names = append(names, o.Name)
		}
	}
	return names
}

// ValidateValues refuses bad values that can be seen without a device. data gives an operand's host memory, or nil if
// an earlier step makes it. A batch is left to Run, which reports its lowest bad member whatever is wrong with it.
func (s *Step) ValidateValues(data func(operand string) []byte) error {
	for _, o := range s.operands {
		if o.ValidateValues != nil && data(o.Name) != nil && !s.isBatch() && !s.Args.continuesOnError() {
			if err := o.ValidateValues(array.Array{Spec: o.Spec, Data: data(o.Name)}); err != nil {
				return err
			}
		}
	}
	return nil
}
