package pool

import (
	"cmp"
	"math"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// ampleBudget holds tiles whose products already take far longer than their copies.
const ampleBudget = 8 << 30

// fewestBytes is the memory of the smallest device that can take some work.
func fewestBytes(work api.Work) int64 {
	return min(work.PeakBytes, cmp.Or(work.MinTiledBytes, work.PeakBytes))
}

func (d *device) tooSmallFor(work api.Work) error {
	p := problem.New(problem.TooLarge, "the job needs %s of device memory, but --device-memory is %s on %s",
		array.FormatBytes(fewestBytes(work)), array.FormatBytes(d.MemoryBytes), d.Name)
	p.NeededBytes = fewestBytes(work)
	hint := "Send a smaller job, or raise --device-memory."
	if len(work.Savings) > 0 {
		hint += " To need less, " + strings.Join(work.Savings, ", or ") + "."
	}
	return p.WithHint("%s", hint)
}

// budget is the memory through which work is streamed, or 0 if it is not. An eighth is left for small jobs to pass.
func (d *device) budget(work api.Work) int64 {
	switch {
	case d.outgrownBy(work):
		return max(work.MinTiledBytes, min(d.MemoryBytes-d.MemoryBytes/8, ampleBudget))
	// A CPU makes its own copies, so nothing can hide them.
	case work.IsShare || work.PrefersTiles && d.Kind == process.GPU:
		return max(work.MinTiledBytes, min(work.PeakBytes, ampleBudget))
	default:
		return 0
	}
}

// outgrownBy reports whether work can run here only if it is streamed.
func (d *device) outgrownBy(work api.Work) bool {
	return work.PeakBytes > d.MemoryBytes && work.MinTiledBytes > 0
}

// holds is the memory that work takes if it leaves nothing on the device.
func (d *device) holds(work api.Work) int64 { return cmp.Or(d.budget(work), work.PeakBytes) }

// recopies estimates the bytes that streaming adds: six square tiles fill the budget, and each element that is copied
// takes part in as many operations as a tile has rows.
func (d *device) recopies(work api.Work) int64 {
	if !d.outgrownBy(work) {
		return 0
	}
	budget, size := float64(d.budget(work)), float64(work.DType.Size())
	return int64(min(size*work.Flops/math.Sqrt(budget/6/size), array.MaxBytes))
}
