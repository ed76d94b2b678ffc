package op

import (
	"cmp"
	"context"
	"sync"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Batched is the fast path for a batch of small matrices: a group of members runs with one call of each primitive.
//
// It handles only the members for which all goes well. One that may deserve an error or a warning is marked for retry,
// and Op.Run then runs it by itself. So a bad member gets the same answer as a single matrix would.
type Batched struct {
	// Applies, if set, narrows the shapes that take this path. See maxBatchedEntries for the usual limit.
	Applies func(Args) bool
	// Workspace is the most device memory that Run holds at once for each member, beyond the operands and the outputs.
	Workspace func(Args) int64
	// Run queues the work. It may not change an operand. A warning that it gives is for every member that is not retried.
	Run func(*Exec) error
}

// maxBatchedEntries bounds each matrix on the batched path. One block of a GPU does each pass over a member, so larger
// matrices are faster one at a time.
const maxBatchedEntries = device.MaxBatchedOrder * device.MaxBatchedOrder

// Batch is the part of an Exec that exists only under Batched.Run.
type Batch struct {
	device.Batched
	// Count is the number of members in the group.
	Count int

	retry     []bool
	residuals [][]float64
	afterSync []func()
}

// MarkForRetry has a member of the group run again by itself.
func (b *Batch) MarkForRetry(member int) { b.retry[member] = true }

// AfterSync runs work once the group's primitives have finished, and their results are in host memory.
func (b *Batch) AfterSync(work func()) { b.afterSync = append(b.afterSync, work) }

// Require marks each member that is not good for retry. It calls good after Sync.
func (b *Batch) Require(good func(member int) bool) {
	b.AfterSync(func() {
		for i := range b.retry {
			if !good(i) {
				b.MarkForRetry(i)
			}
		}
	})
}

// Reduced is Reduce into a new slice, whose values are there after Sync.
func (b *Batch) Reduced(a device.Matrix, what device.Reduction) []float64 {
	values := make([]float64, b.Count)
	b.Reduce(a, what, values)
	return values
}

// RecordResiduals records a check's relative residual for each member. The values are read after Sync.
func (b *Batch) RecordResiduals(residuals []float64) { b.residuals = append(b.residuals, residuals) }

// batchStride is the distance between an operand's members, which is 0 if they are all the same one. even is false if
// the distance varies, as it does when an operand of batch shape (2, 1) is broadcast to (2, 3).
func (s *Step) batchStride(o boundOperand) (stride int, even bool) {
	axes := array.Spec{Shape: s.batch, Strides: o.Strides[:len(s.batch)]}.Coalesced()
	return axes.Strides[0], len(axes.Shape) == 1
}

// needsGather reports whether the batched primitives cannot read an operand where it lies.
func (s *Step) needsGather(o boundOperand) bool {
	stride, even := s.batchStride(o)
	return o.onDevice() && (!even || stride < 0 || !o.isMatrix || o.DType != s.Args.DType)
}

// memberEntries is the size of the largest matrix among one member's operands and outputs.
func (s *Step) memberEntries() (entries int) {
	for _, member := range s.memberOutputs {
		entries = max(entries, member.Len())
	}
	for _, member := range s.Args.Operands {
		entries = max(entries, member.Len())
	}
	return entries
}

func (s *Step) takesBatchedPath() bool {
	b := s.Op.Batched
	if b == nil || s.RequiresOzaki() {
		return false
	}
	if s.Members() < 2 || s.Members() != s.batchSize() || s.memberOutputs[s.Op.Outputs[0].Name].Len() == 0 {
		return false
	}
	return s.memberEntries() <= maxBatchedEntries && (b.Applies == nil || b.Applies(s.Args))
}

// groups gives the number of members in a group and the workspace of one group, or zeros if each member runs by itself.
// The workspace is about the size of the batch's own arrays, up to 256 MiB. A batch that needs more runs as several groups.
func (s *Step) groups() (size int, bytes int64) {
	if !s.takesBatchedPath() {
		return 0, 0
	}
	// The host keeps a few numbers for each member too, so none counts as less than minMemberBytes.
	const minBudget, maxBudget, minMemberBytes = 256 << 10, 256 << 20, 256
	var budget, shared int64
	each := s.Op.Batched.Workspace(s.Args)
	for _, o := range s.operands {
		member := s.Args.Operands[o.Name]
		budget += min(array.Bytes(o.DType, o.ownMembers, member.Len()), maxBudget)
		if s.needsGather(o) && o.ownMembers == 1 {
			shared += s.Args.Bytes(member.Len())
		} else if s.needsGather(o) {
			each += s.Args.Bytes(member.Len())
		}
	}
	for _, out := range s.Op.Outputs {
		if member := s.memberOutputs[out.Name]; s.Args.Wants(out.Name) {
			budget += min(array.Bytes(member.DType, s.Members(), member.Len()), maxBudget)
		} else if !out.OnHost {
			each += member.Bytes()
		}
	}
	budget = min(max(budget, minBudget), maxBudget)
	size = min(s.Members(), max(1, int(budget/max(each, minMemberBytes))))
	return size, shared + int64(size)*each
}

// Launches is how many times Op.Run or Batched.Run is called, if no member is retried. Op.Launches makes a call count for several.
func (s *Step) Launches() int {
	if size, _ := s.groups(); size > 0 {
		return (s.Members()-1)/size + 1
	}
	if s.Op.Launches != nil {
		return array.Spec{Shape: []int{s.Members(), max(1, s.Op.Launches(s.Args))}}.Len()
	}
	return s.Members()
}

// runGroups runs the members in groups of at most size, and those that are marked for retry by themselves, in order.
func (r *run) runGroups(ctx context.Context, size int) error {
	// A round is the members that run before their retries do: one group, or all the groups that a BatchSplitter makes of it.
	roundSize := size
	if _, splits := r.stream.(device.BatchSplitter); splits {
		roundSize = max(size, 1<<20)
	}
	for first, count := 0, r.Members(); first < count; first += roundSize {
		retry := make([]bool, min(roundSize, count-first))
		warnings, err := r.runRound(first, size, retry)
		for i := 0; err == nil && i < len(retry); i++ {
			if retry[i] {
				r.countFallback("batched", api.FallbackUnsuited, "")
				err = r.runAlone(ctx, first+i)
			} else if len(warnings) > 0 {
				r.warn(first+i, warnings...)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runRound runs len(retry) members, and marks those to retry. It returns the warnings of all the others.
func (r *run) runRound(first, groupSize int, retry []bool) (warnings []api.Warning, err error) {
	var mu sync.Mutex // guards warnings, err and r.Residual
	runRange := func(stream device.Stream, from, to int) {
		x := r.newExec(first + from)
		// Each group has a seed of its own, so that its result does not depend on which thread comes first.
		x.seed = new(r.seed + uint64(x.first))
		failure := r.runGroup(x, stream, retry[from:to])
		mu.Lock()
		defer mu.Unlock()
		warnings, err, r.Residual = x.warnings, cmp.Or(err, failure), larger(r.Residual, x.residual)
	}
	if splitter, ok := r.stream.(device.BatchSplitter); ok {
		splitter.SplitBatch(len(retry), groupSize, r.memberEntries(), runRange)
		// A cancellation may have left ranges out.
		return warnings, cmp.Or(err, r.stream.Sync())
	}
	runRange(r.stream, 0, len(retry))
	return warnings, err
}

// batchedStream is a stream whose Batchable primitives are those of a batch. Go prefers the shallower of two embedded methods.
type batchedStream struct {
	device.Batchable
	deeperStream
}

type deeperStream struct{ device.Stream }

// runGroup runs len(retry) members at once, starting with x's first.
func (r *run) runGroup(x *Exec, stream device.Stream, retry []bool) error {
	b := &Batch{Batched: stream.Batched(len(retry)), Count: len(retry), retry: retry}
	x.Batch, x.Stream = b, batchedStream{b.Batched, deeperStream{stream}}
	defer x.releaseAll()
	for _, o := range r.operands {
		if o.onDevice() {
			x.inputs[o.Name] = r.stageGroup(x, o)
		}
	}
	// A member that is not retried has succeeded.
	clear(x.HostOutput("info").Data)
	if err := cmp.Or(r.Op.Batched.Run(x), x.Sync()); err != nil {
		return err
	}
	for _, work := range b.afterSync {
		work()
	}
	worst := -1.0
	for _, residuals := range b.residuals {
		for i, residual := range residuals {
			if residual > worst && !b.retry[i] {
				worst = residual
			}
		}
	}
	if worst >= 0 {
		x.RecordResidual(worst / x.DType.Eps())
	}
	return nil
}

// stageGroup gives x its members of an operand, as a view of the first with a BatchStride.
func (r *run) stageGroup(x *Exec, o boundOperand) (m device.Matrix) {
	switch {
	case !r.needsGather(o):
		m, _ = device.MatrixOf(r.member(o.Name, x.first))
		m.View.BatchStride, _ = r.batchStride(o)
	case o.ownMembers == 1:
		m = r.gather(x, o, 1)
	default:
		m = r.gather(x, o, x.Batch.Count)
		m.View.BatchStride = m.View.Rows * m.View.Cols
	}
	return m
}
