package pool

// A tiled task (a product, or a stage of a factorization, that streams through the device) is split into shares as it starts, if other
// devices of the same model are idle. Each share is a taskState of its own, which is checked, retried or failed like any other.

import (
	"fmt"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
)

// minShareSeconds is the least work that is worth another device.
const minShareSeconds = 2e-3

// split makes t, which has just been given a device, the first share of its task. It starts the others, and returns them. It
// returns nil if the task is not worth splitting.
func (s *scheduler) split(t *taskState) []*taskState {
	if t.isRetry() || t.Work.Shares == nil || t.device.tileBudget(t.Work) == 0 {
		return nil
	}
	work := t.Work
	work.IsShare = true
	// The task has just been placed among these, so there is no error.
	allowed, _ := candidates(s.devices, t.Device, work)
	others := slices.DeleteFunc(allowed, func(d *device) bool {
		idle := d.state == api.Healthy && d.queued == 0 && d.busyStreams() == 0
		// Work that fits on one device gains too little to be worth evicting another's cached copies.
		work := d.withEmulation(work)
		evicts := d.bytesWithoutCache(work) > d.MemoryBytes-d.cache.bytes
		return !idle || d.info.Model != t.device.info.Model || !d.fitsNow(work) || evicts && !d.mustTile(work)
	})
	count := work.Shares(max(1, min(1+len(others), int(t.expectedSeconds/minShareSeconds))))
	if count < 2 {
		return nil
	}

	work.Flops /= float64(count)
	work.ToHostBytes /= int64(count)
	t.Work = work
	t.runWork.IsShare, t.runWork.Flops, t.runWork.ToHostBytes = true, work.Flops, work.ToHostBytes
	t.expectedSeconds /= float64(count)
	t.Message.Plan.Share = op.Partition{Of: count}
	t.shares = make([]*taskState, count)
	t.shares[0] = t
	for i, d := range others[:count-1] {
		share := &taskState{
			Task: t.Task, queued: t.queued, started: t.started, virtualStart: t.virtualStart, virtualEnd: t.virtualEnd,
			expectedSeconds: t.expectedSeconds, shares: t.shares, stage: t.stage, wakeRun: t.wakeRun,
		}
		share.Message.Plan.Share.Index = i + 1
		t.shares[i+1] = share
		d.start(share)
	}
	return t.shares[1:]
}

// combinedOutcome is the outcome of t's whole task so far. Shares run side by side, so its timing is that of the slowest.
func (t *taskState) combinedOutcome() Outcome {
	if len(t.shares) == 1 {
		return t.outcome
	}
	combined := Outcome{Device: t.shares[0].outcome.Device, Stream: t.shares[0].outcome.Stream}
	allSucceeded := true
	for i, share := range t.shares {
		o := share.outcome
		if !slices.Contains(combined.Devices, o.Device) {
			combined.Devices = append(combined.Devices, o.Device)
		}
		if elapsed(o.Timing) > elapsed(combined.Timing) {
			combined.Timing = o.Timing
		}
		if t.Work.Stages != nil {
			combined.Warnings = plan.MergeWarnings(combined.Warnings, o.Warnings)
		} else {
			for _, w := range o.Warnings {
				w.Detail = fmt.Sprintf("share %d of %d: %s", i+1, len(t.shares), w.Detail)
				combined.Warnings = append(combined.Warnings, w)
			}
		}
		combined.Attempts = max(combined.Attempts, o.Attempts)
		combined.ToDeviceBytes += o.ToDeviceBytes
		combined.ToHostBytes += o.ToHostBytes
		allSucceeded = allSucceeded && len(o.Steps) == 1
	}
	if allSucceeded {
		combined.Steps = []api.Step{combineSteps(t.shares, combined.Timing.Compute)}
	}
	return combined
}

func elapsed(t api.Timing) api.Millis { return t.Queue + t.ToDevice + t.Compute + t.ToHost }

// combineSteps merges the one step of each share.
func combineSteps(shares []*taskState, compute api.Millis) api.Step {
	step := shares[0].outcome.Steps[0]
	for _, share := range shares[1:] {
		step = plan.MergeSteps(step, share.outcome.Steps[0])
	}
	step.Compute, step.GFlops = compute, gigaflops(shares[0].Work.Flops*float64(len(shares)), compute)
	return step
}

func gigaflops(flops float64, took api.Millis) float64 {
	if took <= 0 {
		return 0
	}
	return flops / took.Seconds() / 1e9
}
