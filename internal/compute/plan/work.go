package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
)

// Work prices the plan.
func (p *Plan) Work() api.Work {
	work := api.Work{
		Op: api.PlanOp, PeakBytes: p.peak(false), CachedPeakBytes: p.peak(true), MinTiledBytes: p.leastBytes(), Savings: p.savings(),
		Stored: map[string]int64{},
	}
	if len(p.steps) == 1 {
		work.Op = p.steps[0].Op.Name
	}
	if work.MinTiledBytes > 0 {
		work.MaxShares, work.PrefersTiles = p.steps[0].MostShares(), p.overlaps(work.PeakBytes)
	}
	heaviest, counted := -1.0, map[*value]bool{}
	for _, s := range p.steps {
		work.Flops, work.Launches = work.Flops+s.Flops(), int(saturate(int64(work.Launches), int64(s.Rounds())))
		work.Matrices = int(saturate(int64(work.Matrices), int64(s.Calls())))
		if s.Flops() > heaviest {
			heaviest, work.DType = s.Flops(), s.DType()
		}
		for _, operand := range s.Reads() {
			if v := s.in[operand]; v.id != "" {
				work.Stored[v.id] = v.Bytes()
			} else if v.madeBy < 0 && !counted[v] {
				work.ToDeviceBytes, counted[v] = saturate(work.ToDeviceBytes, v.Bytes()), true
			}
		}
	}
	for _, out := range p.Outputs {
		work.ToHostBytes = saturate(work.ToHostBytes, out.PackedBytes())
	}
	return work
}

// savings are those of the step that holds the most.
func (p *Plan) savings() []string {
	holds := func(s step) int64 { return s.DeviceBytes(func(string) bool { return false }) }
	largest := slices.MaxFunc(p.steps, func(a, b step) int { return cmp.Compare(holds(a), holds(b)) })
	if len(p.steps) > 1 && largest.LeastBytes() > 0 {
		return append([]string{"send each " + largest.Op.Name + " as a job of its own so that it is streamed"}, largest.Savings()...)
	}
	return largest.Savings()
}

func saturate(a, b int64) int64 { return min(a+min(b, array.MaxBytes), array.MaxBytes) }

// peak follows Execute through the steps, and gives the most device memory that the job holds at once. If it is keeping
// stored matrices on the device, those among its inputs are not counted.
func (p *Plan) peak(keeping bool) (most int64) {
	var live int64
	onDevice := map[*value]bool{}
	arrive := func(v *value) {
		if !onDevice[v] && (!keeping || v.id == "") {
			live, onDevice[v] = live+v.Bytes(), true
		}
	}
	leave := func(v *value) {
		if onDevice[v] {
			live, onDevice[v] = live-v.Bytes(), false
		}
	}
	for i, s := range p.steps {
		for _, operand := range s.Reads() {
			arrive(s.in[operand])
			most = max(most, live+copyBytes(s.in[operand].Packing))
		}
		if most = max(most, live+s.DeviceBytes(func(operand string) bool { return s.gives(i, operand, keeping) })); most >= array.MaxBytes {
			return array.MaxBytes
		}
		for operand, v := range s.in {
			if s.gives(i, operand, keeping) {
				leave(v)
			}
		}
		for j, v := range s.out {
			if !s.Outputs[j].OnHost {
				arrive(v)
			}
		}
		for _, v := range s.out {
			most = max(most, live+copyBytes(v.Packing))
		}
		for _, v := range s.touched() {
			if v.endsAt(i, keeping) {
				leave(v)
			}
		}
	}
	return most
}

// endsAt reports whether the value's device memory is of no use after step i.
func (v *value) endsAt(i int, keeping bool) bool { return v.last == i && (!keeping || !v.stored) }

// gives reports whether the step, which is number i, is the only one left to need an operand, and needs it only once.
func (s step) gives(i int, operand string, keeping bool) bool {
	for other, v := range s.in {
		if other != operand && v == s.in[operand] {
			return false
		}
	}
	return s.in[operand].endsAt(i, keeping)
}

func (s step) touched() []*value { return slices.AppendSeq(slices.Clone(s.out), maps.Values(s.in)) }
