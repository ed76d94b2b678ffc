package op

import (
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Together is a way to run many members of a batch with one call of each primitive. It handles only what goes well. A
// member that may deserve an error or a warning is doubted, and then runs alone, so that those are worded in one place.
type Together struct {
	// Scratch is the most device memory that Run holds at once for each member, beyond the operands and the slots.
	Scratch int64
	// Run queues the work. It may not change an operand. A warning that it gives is of every member that is not doubted.
	Run func(*Exec) error
}

// Batch is the part of an Exec that runs Together. The Exec's inputs, its New and its Common primitives then stand for
// all the members.
type Batch struct {
	device.Batched
	Count int
	// Findings has a place for each member if any finding is an output, and is nil otherwise.
	Findings []api.ScalarOutputs

	run       *run
	first     int
	doubted   []bool
	residuals []float64
	afterWait []func()
}

// Doubt has a member run again alone.
func (b *Batch) Doubt(member int) { b.doubted[member] = true }

// Later has work done once the stream has been waited for.
func (b *Batch) Later(work func()) { b.afterWait = append(b.afterWait, work) }

// Require doubts each member that is not good, once the stream has been waited for.
func (b *Batch) Require(good func(member int) bool) {
	b.Later(func() {
		for i := range b.doubted {
			if !good(i) {
				b.Doubt(i)
			}
		}
	})
}

// Measured is a measure of each member of a. Its values are there once the stream has been waited for.
func (b *Batch) Measured(a device.Matrix, what device.Reduction) []float64 {
	values := make([]float64, b.Count)
	b.Reduce(a, what, values)
	return values
}

// Checked records the residual of each member's check, once the stream has been waited for.
func (b *Batch) Checked(residual func(member int) float64) {
	b.Later(func() {
		if b.residuals == nil {
			b.residuals = make([]float64, b.Count)
		}
		for i := range b.residuals {
			b.residuals[i] = max(b.residuals[i], residual(i))
		}
	})
}

// Inspect is one member of an operand that is read on the host.
func (b *Batch) Inspect(operand string, member int) array.Array {
	return b.run.inspect(operand, b.first+member)
}

// Slot is where the members' results for an output go, as rows×cols matrices in C order.
func (x *Exec) Slot(output, rows, cols int) device.Matrix {
	j := x.Batch.run.placeOf(output)
	if j < 0 {
		return x.New(cols, rows).Matrix().T()
	}
	slots := device.NewView(x.Batch.run.outputs[j].Buffer, x.DType, cols, rows)
	slots.BatchStride = rows * cols
	return slots.Member(x.Batch.first).Matrix().T()
}

// HostSlots is the memory of the members' results for an output that is made on the host, or nil if it is not wanted.
func (b *Batch) HostSlots(output int) []byte {
	j, size := b.run.placeOf(output), int(b.run.plan.Outputs[output].Bytes())
	if j < 0 {
		return nil
	}
	return b.run.outputs[j].Host[b.first*size:][:b.Count*size]
}

// placeOf is where one of the operation's outputs is among the step's, or -1.
func (s *Step) placeOf(output int) int {
	return slices.IndexFunc(s.Outputs, func(out Output) bool { return out.index == output })
}

// groupBytes bounds the scratch memory of the members that run together, so that a batch never needs much more than
// twice its own size. A batch that would takes several groups.
func (s *Step) groupBytes() int64 {
	const least, most = 256 << 10, 256 << 20
	var own int64
	for _, a := range s.whole.Operands {
		own += min(a.Bytes(), most)
	}
	for _, out := range s.Outputs {
		own += min(out.Bytes(), most)
	}
	return min(max(own, least), most)
}

// group gives the number of members that run together and their scratch memory, or zeros if each runs alone.
func (s *Step) group() (members int, scratch int64) {
	if s.plan.Together == nil || s.Calls() < 2 {
		return 0, 0
	}
	// A member is not worth less than this, since the host keeps a few numbers for each.
	const least = 256
	each := s.plan.Together.Scratch
	if s.placeOf(0) < 0 {
		each += s.plan.Outputs[0].Bytes()
	}
	members = min(s.count, max(1, int(s.groupBytes()/max(each, least))))
	return members, int64(members) * each
}

// Rounds is how many times the kernel runs if no member is doubted.
func (s *Step) Rounds() int {
	if size, _ := s.group(); size > 0 {
		return (s.count-1)/size + 1
	}
	return s.Calls()
}

// forAll is a stream whose Common primitives work on all members.
type forAll struct {
	device.Batchable
	others
}

// others lies one level deeper, so that its Common primitives give way.
type others struct{ device.Stream }

// together runs count members. It reports which of them have to run again alone, and the warnings of all the others.
func (r *run) together(first, count int) (doubted []bool, warnings []api.Warning, err error) {
	b := &Batch{Batched: r.Batched(count), Count: count, run: r, first: first, doubted: make([]bool, count)}
	x := &Exec{
		memory: memory{Stream: forAll{b.Batched, others{r.Stream}}, DType: r.plan.DType, members: count},
		Args:   r.member, Batch: b, inputs: map[string]device.Matrix{}, audit: &r.audit,
	}
	defer x.releaseAll()
	for _, name := range r.plan.Reads {
		one := r.member.Operands[name].Spec
		m := laidOut(r.columns[name].Buffer, x.DType, one, 0)
		m.View.BatchStride = r.place(name, 1) * one.Len()
		x.inputs[name] = m.Member(first)
	}
	if slices.ContainsFunc(r.Outputs, func(out Output) bool { return out.index < 0 }) {
		b.Findings = slices.Repeat([]api.ScalarOutputs{{Info: new(0)}}, count)
	}
	if err = r.plan.Together.Run(x); err == nil {
		err = x.Sync()
	}
	if err != nil {
		return nil, nil, err
	}
	for _, work := range b.afterWait {
		work()
	}
	r.accept(b)
	return b.doubted, x.warnings, nil
}

// accept takes the findings and the residuals of the members that are not in doubt.
func (r *run) accept(b *Batch) {
	worst := -1.0
	for i, residual := range b.residuals {
		if !b.doubted[i] {
			worst = max(worst, residual)
		}
	}
	if worst >= 0 {
		r.Residual = larger(r.Residual, new(api.Float(worst)))
	}
	for j, out := range r.Outputs {
		for i := 0; out.index < 0 && i < b.Count; i++ {
			if !b.doubted[i] {
				array.Array{Spec: out.Spec, Data: r.outputs[j].Host}.Set(b.first+i, finding(out.Name, b.Findings[i]))
			}
		}
	}
}

// Duplicate is a column-major copy of a matrix.
func (x *Exec) Duplicate(m device.Matrix) device.View {
	v := x.New(m.Dims())
	x.Geam(v, 1, m, 0, device.Matrix{})
	return v
}

// FitTogether reports whether matrices with these sides are small enough to run together, and none is empty. One block
// of a GPU does a member's passes, so larger ones are faster one at a time.
func FitTogether(rows, cols int) bool {
	return rows > 0 && cols > 0 && rows <= device.MaxBatchedOrder*device.MaxBatchedOrder/cols
}
