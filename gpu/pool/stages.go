package pool

// A factorization that no device can hold runs in stages, one after another. Each is an ordinary tiled task, which is placed, split
// and retried like any other. What a stage has finished is in host memory, so a worker's end costs only the share that it was running.

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
)

// stageOfJob places a task among the stages of its job. The zero value is a job that is one task.
type stageOfJob struct {
	// before and after are the parts of the job's work that the stages before and after it do.
	before, after float64
	// bytesOnFailure counts towards its time limit. See op.Stage.
	bytesOnFailure int64
	// jobBegan is when the first stage started, or zero if this is that stage.
	jobBegan time.Time
}

// planStages gives the work of each stage, and its place in the job. The stages must agree on how the matrices are cut, so all get the
// budget and the rates of one device, the largest.
func (s *scheduler) planStages(task Task) ([]plan.Work, []stageOfJob, error) {
	devices, err := candidates(s.devices, task.Device, task.Work)
	if err != nil {
		return nil, nil, err
	}
	d, work := slices.MaxFunc(devices, func(a, b *device) int { return cmp.Compare(a.MemoryBytes, b.MemoryBytes) }), task.Work
	work.PeakBytes, work.CachedPeakBytes = array.MaxBytes, array.MaxBytes
	work = d.withEmulation(work)
	budget := d.tileBudget(work)
	work.MinTiledBytes, work.MaxTiledBytes, work.EmulationBytes, work.ToHostBytes = budget, budget, nil, 0

	stages := work.Stages(budget, work.Emulation)
	works, places := make([]plan.Work, len(stages)), make([]stageOfJob, len(stages))
	var total float64
	for i, stage := range stages {
		// A tile takes about as long to set going as a small matrix does.
		work.Flops, work.ToDeviceBytes, work.Launches, work.Matrices = stage.Flops, stage.Bytes, stage.Tiles, stage.Tiles
		work.Shares = stage.Shares
		_, seconds := nominalSeconds(d, work)
		works[i], places[i] = work, stageOfJob{before: total, after: total + seconds, bytesOnFailure: stage.BytesOnFailure}
		total += seconds
	}
	for i, place := range places {
		places[i].before, places[i].after = place.before/total, 1-place.after/total
	}
	return works, places, nil
}

// runStages is Run for a job that has stages.
func (p *Pool) runStages(ctx context.Context, task Task) (total Outcome, err error) {
	p.mu.Lock()
	works, places, err := p.planStages(task)
	p.mu.Unlock()
	var began time.Time
	for i := 0; i < len(works) && err == nil; i++ {
		stage, earlier := task, total
		stage.Work, stage.Message.Plan.Stage, places[i].jobBegan = works[i], i, began
		stage.Started = func(outcome Outcome) {
			began = cmp.Or(began, time.Now())
			task.Started(earlier.then(outcome))
		}
		var outcome Outcome
		outcome, err = p.runTask(ctx, stage, places[i])
		total = earlier.then(outcome)
	}
	if err == nil {
		total.ToHostBytes = task.Work.ToHostBytes
		total.Steps[0].GFlops = gigaflops(task.Work.Flops, total.Timing.Compute)
	}
	return total, err
}

// then is the outcome of some stages and the one after them. Device is that of the latest stage to have started.
func (o Outcome) then(next Outcome) Outcome {
	next.Run, next.Attempts = o.Then(next.Run), max(o.Attempts, next.Attempts)
	if next.Device == "" {
		next.Device, next.Stream = o.Device, o.Stream
	}
	next.Devices = slices.Concat(o.Devices, next.Devices, []string{cmp.Or(o.Device, next.Device), next.Device})
	slices.Sort(next.Devices)
	if next.Devices = slices.Compact(next.Devices); len(next.Devices) == 1 {
		next.Devices = nil
	}
	return next
}
