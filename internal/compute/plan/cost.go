package plan

import (
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// This file prices a plan: its arithmetic, its copies and its peak device memory.
//
// There are two peaks. With caching, stored matrices stay on the device during and after the job, so that a later job
// need not copy them again. Without it, each value is freed, or overwritten, at its last use.

// Work prices the plan.
func (p *Plan) Work() Work {
	work := Work{
		Op: SeveralOps, PeakBytes: p.peakBytes(false), CachedPeakBytes: p.peakBytes(true), MinTiledBytes: p.minTiledBytes(),
		Savings: p.savings(), Stored: map[string]int64{},
	}
	if len(p.steps) == 1 {
		work.Op = p.steps[0].Op.Name
	}
	if p.staged != nil {
		work.Stages, work.MaxTiledBytes = p.steps[0].Stages, p.staged.MaxBytes
	} else if work.MinTiledBytes > 0 {
		work.Shares = func(available int) int { return min(available, p.steps[0].MaxPartitions()) }
		work.PrefersTiles = p.prefersTiles(work.PeakBytes)
	}
	maxFlops, counted := -1.0, map[*value]bool{}
	for _, s := range p.steps {
		flops := s.flops()
		work.Flops += flops
		work.RequiresOzaki = work.RequiresOzaki || s.RequiresOzaki()
		if s.MayEmulate() {
			work.EmulationBytes = p.emulationBytes
		}
		work.LargeEvaluations = append(work.LargeEvaluations, s.LargeEvaluations()...)
		work.Launches = int(saturatingAdd(int64(work.Launches), int64(s.Launches())))
		work.Matrices = int(saturatingAdd(int64(work.Matrices), int64(s.Members())))
		if flops > maxFlops {
			maxFlops, work.DType = flops, s.Args.DType
		}
		for _, operand := range s.deviceOperands() {
			if v := s.operand(operand).base; v.id != "" {
				work.Stored[v.id] = v.Bytes()
			} else if v.madeBy < 0 && !counted[v] {
				work.ToDeviceBytes, counted[v] = saturatingAdd(work.ToDeviceBytes, v.Bytes()), true
			}
		}
	}
	for _, out := range p.Outputs {
		work.ToHostBytes = saturatingAdd(work.ToHostBytes, out.PackedBytes())
	}
	return work
}

func (p *Plan) emulationBytes(rates device.Rates) (most int64) {
	for _, s := range p.steps {
		most = max(most, s.EmulationBytes(rates))
	}
	return most
}

// savings lists the ways to make the step that holds the most need less.
func (p *Plan) savings() []string {
	largest, most := p.steps[0], int64(0)
	for _, s := range p.steps {
		if holds := s.deviceBytes(func(string) bool { return false }); holds > most {
			largest, most = s, holds
		}
	}
	readsView := slices.ContainsFunc(largest.in, func(o operand) bool { return o.isView() })
	// A step that reads a strided view has no staged path, but would have one without it.
	canBeStaged := largest.Staged() != nil || readsView && largest.Op.Staged != nil && largest.Members() == 1
	if len(p.steps) > 1 && (largest.MinTiledBytes() > 0 || canBeStaged) {
		way := "send each " + largest.Op.Name + " as a job of its own"
		if readsView {
			way += ", with no view such as a slice or a transpose among its operands,"
		}
		return append([]string{way + " so that it is streamed"}, largest.Savings()...)
	}
	return largest.Savings()
}

func saturatingAdd(a, b int64) int64 { return min(a+min(b, array.MaxBytes), array.MaxBytes) }

// peakBytes follows the allocations that Execute will make, and gives the most device memory that the job holds at
// once. With caching it leaves out the stored inputs, which the pool counts as part of the device's cache.
func (p *Plan) peakBytes(caching bool) (peak int64) {
	var live int64
	onDevice := make([]bool, len(p.values))
	allocate := func(v *value) {
		if !onDevice[v.number] && (!caching || v.id == "") {
			live, onDevice[v.number] = live+v.Bytes(), true
		}
	}
	// A donated input is counted as part of the cache, so the memory that it leaves is the job's to use.
	for _, v := range p.values {
		if caching && v.donated {
			onDevice[v.number] = true
		}
	}
	free := func(v *value) {
		if onDevice[v.number] {
			live, onDevice[v.number] = live-v.Bytes(), false
		}
	}
	for i, s := range p.steps {
		for _, operand := range s.deviceOperands() {
			allocate(s.operand(operand).base)
			peak = max(peak, live+TransferBytes(s.operand(operand).base.Packing))
		}
		peak = max(peak, live+s.deviceBytes(func(operand string) bool { return s.owns(i, operand, caching) }))
		if peak >= array.MaxBytes {
			return array.MaxBytes
		}
		for _, o := range s.in {
			if s.owns(i, o.as, caching) {
				free(o.base)
			}
		}
		for _, v := range s.out {
			if !v.madeOnHost {
				allocate(v)
			}
		}
		for _, v := range s.out {
			peak = max(peak, live+TransferBytes(v.Packing))
		}
		for _, v := range s.values() {
			if v.isDeadAfter(i, caching) {
				free(v)
			}
		}
	}
	return peak
}

// isDeadAfter reports whether the value's device memory is of no use after step i.
func (v *value) isDeadAfter(i int, caching bool) bool {
	return v.lastUse == i && (!caching || !v.stored)
}

// owns reports whether the step, which is number i, may overwrite an operand: nothing needs its memory later, no other
// operand of the step lies in it, and the operand fills it.
func (s step) owns(i int, operand string, caching bool) bool {
	own := s.operand(operand)
	for _, other := range s.in {
		if other.as != operand && other.base == own.base {
			return false
		}
	}
	return !s.isView && own.base.isDeadAfter(i, caching) && own.fillsBase()
}

// values lists the step's outputs, and the bases of its operands.
func (s step) values() []*value {
	values := append(make([]*value, 0, len(s.out)+len(s.in)), s.out...)
	for _, v := range s.in {
		values = append(values, v.base)
	}
	return values
}
