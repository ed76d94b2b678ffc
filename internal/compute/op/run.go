package op

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// Value is where an array's elements are: in host memory, on the device, or both.
type Value struct {
	Host   []byte
	Buffer device.Buffer
}

// Operand is a value that a step reads. If Given, its buffer is the step's to overwrite and to free.
type Operand struct {
	Value
	Given bool
	// Notes is set for a stored matrix.
	Notes *Notes
}

// Report is what a step learnt. A batch has only its most iterations: other findings are outputs, with one value a member.
type Report struct {
	Findings api.ScalarOutputs
	Warnings []api.Warning
	Residual *api.Float
	Trace    Trace
}

// run is one pass of a step over its batch.
type run struct {
	*Step
	memory
	// columns has each operand that the device reads, in the plan's dtype, with one member after another.
	columns   map[string]device.View
	inspected map[string]array.Array
	notes     map[string]*Notes
	outputs   []Value
	audit     audit
	Report
}

// Run runs the step and waits for it. outputs go with s.Outputs: it fills the Host of those that are made there, and
// sets the Buffer of the others, which the caller must free even after a failure. seed is that of the checks.
func (s *Step) Run(ctx context.Context, stream device.Stream, operands map[string]Operand, outputs []Value, seed uint64) (Report, error) {
	r := &run{
		Step: s, memory: memory{Stream: stream, DType: s.plan.DType}, outputs: outputs, audit: audit{seed: seed},
		columns: map[string]device.View{}, inspected: map[string]array.Array{}, notes: map[string]*Notes{},
	}
	defer r.releaseAll()
	if err := r.gather(operands); err != nil {
		return r.Report, err
	}
	for i, out := range s.Outputs {
		if s.inSlots() && !out.OnHost {
			outputs[i].Buffer = r.Alloc(out.Bytes())
		}
	}
	if err := r.members(ctx); err != nil {
		return r.Report, err
	}
	r.countWarnings()
	return r.Report, r.Sync()
}

// members runs each group together and then its doubted members alone, or else every member alone.
func (r *run) members(ctx context.Context) error {
	size, _ := r.group()
	for first, calls := 0, r.Calls(); first < calls; first += max(1, size) {
		doubted, shared := []bool{true}, []api.Warning(nil)
		if size > 0 {
			var err error
			if doubted, shared, err = r.together(first, min(size, calls-first)); err != nil {
				return err
			}
		}
		for i, again := range doubted {
			if !again {
				r.warn(first+i, shared...)
			} else if err := r.alone(ctx, first+i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) alone(ctx context.Context, i int) error {
	if ctx.Err() != nil {
		return cmp.Or(r.Sync(), context.Cause(ctx))
	}
	if err := r.call(i); err != nil {
		return r.failed(i, err)
	}
	return nil
}

// inspect is member i of an operand that is read on the host.
func (r *run) inspect(operand string, i int) array.Array {
	if _, stacked := r.stacks[operand]; stacked {
		return r.inspected[operand].Member(1, r.place(operand, i))
	}
	return r.inspected[operand]
}

func (r *run) countWarnings() {
	for i, w := range r.Warnings {
		if w.Count > 1 {
			r.Warnings[i].Detail += fmt.Sprintf(" (%d members in all)", w.Count)
		}
	}
}

// gather puts each operand where the kernel wants it.
func (r *run) gather(operands map[string]Operand) error {
	for name, o := range operands {
		if o.Given {
			r.held = append(r.held, o.Buffer)
		}
		if o.Notes != nil && r.stacks[name] <= 1 {
			r.notes[name] = o.Notes
		}
	}
	for _, name := range r.plan.Inspects {
		a := array.Array{Spec: r.whole.Operands[name].Spec, Data: operands[name].Host}
		if a.Data == nil {
			a = array.NewArray(a.Spec)
			r.Download(a.Data, device.NewView(operands[name].Buffer, a.DType, a.Len(), 1))
			if err := r.Sync(); err != nil {
				return err
			}
		}
		r.inspected[name] = a
	}

	for _, name := range r.plan.Reads {
		v := r.stored(name, operands[name].Buffer, r.whole.Operands[name].DType)
		replace := func(by device.View) {
			if r.disown(v.Buffer) {
				r.Free(v.Buffer)
			}
			v = by
		}
		if v.DType != r.plan.DType {
			promoted := r.New(v.Rows, v.Cols)
			r.Copy(promoted, v)
			replace(promoted)
		}
		if r.interleaved(name) {
			apart := r.New(v.Cols, v.Rows)
			r.Geam(apart, 1, v.Matrix().T(), 0, device.Matrix{})
			replace(apart)
		}
		r.columns[name] = v
	}
	return nil
}

// stored is a whole operand as it lies in memory: a batch has a column for each member, or a row if it is interleaved.
func (r *run) stored(operand string, buffer device.Buffer, dtype array.DType) device.View {
	one := r.member.Operands[operand].Spec
	switch length, stacked := r.stacks[operand]; {
	case r.interleaved(operand):
		return device.NewView(buffer, dtype, length, one.Len())
	case stacked:
		return device.NewView(buffer, dtype, one.Len(), length)
	default:
		return laidOut(buffer, dtype, one, 0).View
	}
}

// laidOut is member i of arrays of one shape and order that follow each other in a buffer.
func laidOut(buffer device.Buffer, dtype array.DType, one array.Spec, i int) device.Matrix {
	rows, cols := one.Dims()
	m := device.NewView(buffer, dtype, cols, rows).Matrix().T()
	if one.IsFortran() || cols == 1 {
		m = device.NewView(buffer, dtype, rows, cols).Matrix()
	}
	m.View.Offset = i * one.Len()
	return m
}

// place is which of an operand's members goes with member i of the batch.
func (r *run) place(operand string, i int) int {
	if r.stacks[operand] > 1 {
		return i
	}
	return 0
}

// call runs the kernel on member i.
func (r *run) call(i int) error {
	x := r.begin(i)
	defer x.releaseAll()
	err := r.plan.Run(x)
	if r.Trace = r.audit.Trace; err != nil {
		return err
	}
	for j, out := range r.Outputs {
		switch {
		case out.index < 0:
			array.Array{Spec: out.Spec, Data: r.outputs[j].Host}.Set(i, finding(out.Name, x.Findings))
		case out.OnHost:
		case r.inSlots():
			result := x.results[out.index]
			slot := device.NewView(r.outputs[j].Buffer, out.DType, result.Rows, result.Cols)
			slot.Offset = i * result.Rows * result.Cols
			r.Copy(slot, result)
		default:
			r.outputs[j].Buffer = x.results[out.index].Buffer
			x.disown(r.outputs[j].Buffer)
		}
	}
	r.report(i, x)
	return nil
}

// report adds what the kernel learnt of member i.
func (r *run) report(i int, x *Exec) {
	if !x.unverified {
		r.Residual = larger(r.Residual, x.residual)
	}
	if most, these := r.Findings.Iterations, x.Findings.Iterations; !r.isBatch() {
		r.Findings = x.Findings
	} else if most == nil || these != nil && *these > *most {
		r.Findings.Iterations = these
	}
	r.warn(i, x.warnings...)
}

// begin gives the kernel member i of each operand, as a copy where it would overwrite what is not the step's to lose.
func (r *run) begin(i int) *Exec {
	n := len(r.Op.Outputs)
	x := &Exec{
		memory: memory{Stream: r.Stream, DType: r.plan.DType}, Args: r.member, inputs: make(map[string]device.Matrix, len(r.columns)),
		notes: r.notes, host: make([][]byte, n), results: make([]device.View, n), wanted: make([]bool, n), audit: &r.audit,
	}
	for _, name := range r.plan.Reads {
		m := laidOut(r.columns[name].Buffer, x.DType, r.member.Operands[name].Spec, r.place(name, i))
		switch {
		case !slices.Contains(r.plan.Consumes, name):
		case !r.inSlots() && r.disown(m.View.Buffer):
			x.held = append(x.held, m.View.Buffer)
		default:
			private := x.New(m.View.Rows, m.View.Cols)
			x.Copy(private, m.View)
			m.View = private
		}
		x.inputs[name] = m
	}
	if len(r.inspected) > 0 {
		x.Args.Operands = maps.Clone(r.member.Operands)
		for name := range r.inspected {
			x.Args.Operands[name] = r.inspect(name, i)
		}
	}

	for j, out := range r.Outputs {
		if out.index >= 0 {
			if x.wanted[out.index] = true; out.OnHost {
				x.host[out.index] = r.hostSlot(j, i)
			}
		}
	}
	for index, spec := range r.plan.Outputs {
		if spec.DType == array.Int32 && !x.wanted[index] {
			x.host[index] = make([]byte, spec.Bytes())
		}
	}
	return x
}

// hostSlot is the memory of member i of the output at place j.
func (r *run) hostSlot(j, i int) []byte {
	size := int(r.plan.Outputs[r.Outputs[j].index].Bytes())
	return r.outputs[j].Host[i*size:][:size]
}

// failed returns the error that member i's failure makes of the step, or spoils that member's outputs and returns nil.
func (r *run) failed(i int, err error) error {
	why := problem.From(err)
	if !why.IsDataError() {
		return err
	}
	if !r.continues() {
		if r.isBatch() {
			why.BatchIndex, why.Detail = &i, fmt.Sprintf("member %d: %s", i, why.Detail)
		}
		return why
	}
	for j, out := range r.Outputs {
		switch {
		case out.index < 0:
			array.Array{Spec: out.Spec, Data: r.outputs[j].Host}.Set(i, failedFinding(out.Name, why))
		case out.OnHost:
			clear(r.hostSlot(j, i))
		default:
			r.Fill(laidOut(r.outputs[j].Buffer, out.DType, r.plan.Outputs[out.index], i).View, device.Full, math.NaN())
		}
	}
	r.warn(i, api.Warning{Code: api.WarnMembersFailed, Detail: why.Detail + ", so its outputs are NaN"})
	return nil
}

// warn keeps the first warning of each kind in a batch, and counts the others.
func (r *run) warn(i int, warnings ...api.Warning) {
	if !r.isBatch() {
		r.Warnings = append(r.Warnings, warnings...)
		return
	}
	for _, w := range warnings {
		if first := slices.IndexFunc(r.Warnings, func(other api.Warning) bool { return other.Code == w.Code }); first >= 0 {
			r.Warnings[first].Count++
			continue
		}
		w.BatchIndex, w.Count, w.Detail = new(i), 1, fmt.Sprintf("member %d: %s", i, w.Detail)
		r.Warnings = append(r.Warnings, w)
	}
}
