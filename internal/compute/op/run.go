package op

import (
	"cmp"
	"context"
	"math"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// Input is an operand that a step runs on.
type Input struct {
	array.Array
	// Owned is set if nothing else needs the operand's Buffer, which it fills. The step may then overwrite it, and must free it.
	Owned bool
	// Validated is set for a stored matrix.
	Validated *ValidationCache
	// Triangle is set if Data has only that triangle, packed. Only a step in tiles reads such an operand from the host.
	Triangle array.Triangle
}

// Environment is what a step runs with.
type Environment struct {
	Stream device.Stream
	// Seed is for the checks.
	Seed      uint64
	Emulation Emulation
	// The rest is for a step in tiles: its device memory, and this device's share of it. Stage and HostWorkspace are for a staged one.
	Budget        int64
	Partition     Partition
	Stage         int
	HostWorkspace []byte
}

// run is one execution of a step: the loop over the members of its batch.
type run struct {
	*Step
	Report
	stream    device.Stream
	seed      uint64
	emulation Emulation
	// inputs has each operand with its broadcast Spec, and outputs those that are wanted.
	inputs  map[string]Input
	outputs map[string]array.Array
	// owned has the buffers of the operands that are still the step's to free.
	owned []device.Buffer
}

func (s *Step) newRun(env Environment, inputs map[string]Input, outputs map[string]array.Array) *run {
	r := &run{
		Step: s, stream: env.Stream, seed: env.Seed, emulation: s.emulationFrom(env.Emulation),
		inputs: map[string]Input{}, outputs: outputs,
	}
	if s.Op.EmulationBytes != nil {
		r.Method = api.MethodNative
	}
	for _, o := range s.operands {
		in := inputs[o.Name]
		if in.Spec = o.Spec; o.ownMembers > 1 {
			in.Validated = nil
		}
		if r.inputs[o.Name] = in; in.Owned {
			r.owned = append(r.owned, in.Buffer)
		}
	}
	return r
}

// Run runs the step and waits for it, unless it is a small ArrayStep. outputs has an array for each of s.Outputs. Run fills the Data of
// those that are made OnHost, and sets the Buffer of the others, which the caller must free even after a failure.
func (s *Step) Run(ctx context.Context, env Environment, inputs map[string]Input, outputs map[string]array.Array) (Report, error) {
	stream := env.Stream
	if s.Arrays != nil {
		x := &ArrayExec{Stream: stream, Outputs: outputs, Seed: env.Seed}
		err := s.runArrays(ctx, x, inputs)
		return Report{Residual: x.Residual}, err
	}
	if s.resident != nil {
		return s.resident.run(ctx, env, inputs, outputs)
	}
	r := s.newRun(env, inputs, outputs)
	defer func() {
		for _, buffer := range r.owned {
			stream.Free(buffer)
		}
	}()
	for _, name := range s.HostOperands() {
		if err := r.downloadIfOnDevice(name); err != nil {
			return r.Report, err
		}
	}
	for _, out := range s.Outputs {
		if s.copiesResults() && !out.OnHost {
			outputs[out.Name] = array.Array{Spec: out.Spec, Buffer: stream.Alloc(out.Spec.Bytes())}
		}
	}
	if err := r.runMembers(ctx); err != nil {
		return r.Report, err
	}
	return r.finish()
}

// downloadIfOnDevice fetches an OnHost operand that an earlier step has left on the device.
// Of a view, that is all the memory between its first and last elements.
func (r *run) downloadIfOnDevice(operand string) error {
	in := r.inputs[operand]
	if in.Data != nil {
		return nil
	}
	first, length := in.Span()
	in.Data, in.Offset = make([]byte, array.Bytes(in.DType, length)), in.Offset-first
	r.inputs[operand] = in
	r.stream.Download(in.Data, device.NewView(in.Buffer, in.DType, length, 1).Slice(first, 0, length, 1))
	return r.stream.Sync()
}

// member is member i of an operand.
func (r *run) member(operand string, i int) array.Array {
	return r.inputs[operand].Member(len(r.batch), i)
}

func (r *run) runMembers(ctx context.Context) error {
	if size, _ := r.groups(); size > 0 {
		return r.runGroups(ctx, size)
	}
	for i := range r.members.Positions(0) {
		if err := r.runAlone(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) newExec(first int) *Exec {
	return &Exec{
		Stream: r.stream, Args: r.Args, DType: r.Args.DType, Emulation: r.emulation, run: r, seed: &r.seed, first: first,
		inputs: map[string]device.Matrix{}, results: map[string]device.View{},
	}
}

// runAlone runs the operation on member i by itself.
func (r *run) runAlone(ctx context.Context, i int) error {
	if ctx.Err() != nil {
		return cmp.Or(r.stream.Sync(), context.Cause(ctx))
	}
	x := r.newExec(i)
	defer x.releaseAll()
	for _, o := range r.operands {
		if o.onDevice() {
			x.inputs[o.Name] = r.stage(x, o)
		}
	}
	if err := r.Op.Run(x); err != nil {
		return r.handleFailure(x, err)
	}
	for _, out := range r.Outputs {
		switch result := x.results[out.Name]; {
		case out.scalar != nil:
			x.HostOutput(out.Name).Set(0, out.scalar.value(x.Scalars))
		case out.OnHost:
		case r.copiesResults():
			x.Copy(r.outputMember(out.Name, i, result.Rows, result.Cols), result)
		default:
			r.outputs[out.Name] = array.Array{Spec: out.Spec, Buffer: result.Buffer}
			remove(&x.buffers, result.Buffer)
		}
	}
	r.record(x)
	return nil
}

// stage gives x its member of an operand: where it lies if that will do, and otherwise as a copy in the dtype to compute in.
func (r *run) stage(x *Exec, o boundOperand) device.Matrix {
	m, _ := device.MatrixOf(r.member(o.Name, x.first))
	switch {
	case !o.isMatrix:
		return r.gather(x, o, 1)
	case r.needsCopy(o, r.inputs[o.Name].Owned):
		original := m.View
		m.View = x.New(original.Rows, original.Cols)
		x.Copy(m.View, original)
		if !r.copiesResults() && remove(&r.owned, original.Buffer) {
			x.Free(original.Buffer)
		}
	case o.Use == Overwritten:
		remove(&r.owned, m.View.Buffer)
		x.buffers = append(x.buffers, m.View.Buffer)
	}
	return m
}

// gather copies count members of an operand, from x's first, into new memory in C order and in the dtype to compute in.
func (r *run) gather(x *Exec, o boundOperand, count int) device.Matrix {
	member := array.NewSpec(x.DType, r.Args.Operands[o.Name].Shape...)
	copies := x.allocate(x.DType, 1, count*member.Len(), 1)
	x.CopyStrided(copies, r.inputs[o.Name].Array, x.first*member.Len())
	m, _ := device.MatrixOf(array.Array{Spec: member, Buffer: copies.Buffer})
	return m
}

// outputMember is the place of member i in an output on the device.
func (r *run) outputMember(name string, i, rows, cols int) device.View {
	v := device.NewView(r.outputs[name].Buffer, r.outputs[name].DType, rows, cols)
	v.Offset = i * rows * cols
	return v
}

// handleFailure returns the step's error for a member that failed. With on_error=continue, a member whose values were
// refused instead gets NaN in its outputs.
func (r *run) handleFailure(x *Exec, err error) error {
	why := problem.From(err)
	if !why.IsDataError() {
		return err
	}
	if !r.Args.continuesOnError() {
		if r.isBatch() {
			why.BatchIndex, why.Detail = &x.first, r.inMember(x.first, why.Detail)
		}
		return why
	}
	for _, out := range r.Outputs {
		switch {
		case out.scalar != nil:
			x.HostOutput(out.Name).Set(0, failedScalar(out.Name, why))
		case out.OnHost:
			member := x.HostOutput(out.Name)
			clear(member.Data)
			for i := 0; member.DType.IsFloat() && i < member.Len(); i++ {
				member.Set(i, complex(math.NaN(), 0))
			}
		default:
			rows, cols := r.memberOutputs[out.Name].Dims()
			x.Fill(r.outputMember(out.Name, x.first, cols, rows), device.Full, math.NaN())
		}
	}
	r.warnFailed(x.first, why)
	return nil
}
