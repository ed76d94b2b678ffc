package plan

import (
	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// leastBytes is the least device memory through which the plan can be streamed, or 0 if it cannot be. A value that is
// not an output has no host memory to be streamed to, which rules out those between steps.
func (p *Plan) leastBytes() int64 {
	if len(p.steps) != 1 || len(p.Outputs) != 1 {
		return 0
	}
	return p.steps[0].LeastBytes()
}

// overlaps reports whether a plan that can be streamed is better so, even on a device that can hold it. One that touches a
// stored matrix is not: that may be on the device already or be wanted there later, and a stored output is read as it lands.
func (p *Plan) overlaps(budget int64) bool {
	for _, v := range p.steps[0].touched() {
		if v.stored {
			return false
		}
	}
	return p.steps[0].Overlaps(budget)
}

// stream runs the one step of a plan through a budget of device memory. Nothing is reported as landed, since tiles reach
// the host before the result has passed its check.
func (e *execution) stream(s step, budget int64, share op.Partition) error {
	operands := make(map[string]op.Source, len(s.in))
	for operand, v := range s.in {
		operands[operand] = op.Source{Data: e.places[v].Host, Triangle: v.Triangle}
	}
	var report op.Report
	var traffic op.Traffic
	var whole api.Millis
	err := timed(&whole, func() (err error) {
		report, traffic, err = s.RunStreamed(e.Stream, budget, share, operands, e.Outputs[0].Data, e.Seed)
		return err
	})
	filling, draining := api.ToMillis(traffic.Filling), api.ToMillis(traffic.Draining)
	done := api.Step{Op: s.Op.Name, Compute: whole - filling - draining, Tiles: &traffic.Tiles}
	e.Timing.ToDevice += filling
	e.Timing.Compute += done.Compute
	e.Timing.ToHost += draining
	e.ToDeviceBytes += traffic.ToDeviceBytes
	if err = e.weigh(0, report.Trace, err); err == nil {
		e.record(0, s, done, report)
	}
	return err
}
