package pool

import (
	"fmt"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// shortestShare is the least work, in seconds, that is worth another device.
const shortestShare = 2e-3

// spread divides a streamed ticket that is about to start between its device and the idle ones of that model, which
// should all end together. It keeps the first share, and returns the tickets of the others, leased. From then on each is
// an ordinary ticket, which fails or runs again by itself.
func (s *scheduler) spread(t *taskState) []*taskState {
	if t.attempts > 1 || t.Work.MaxShares < 2 || t.device.budget(t.Work) == 0 {
		return nil
	}
	work := t.Work
	work.IsShare = true
	// The ticket has just been placed among these, so there is no error.
	candidates, _ := s.candidates(t.Device, work)
	helpers := slices.DeleteFunc(candidates, func(d *device) bool {
		// Work that fits gains too little to be worth a device's copies of stored matrices.
		evicts := d.holds(work) > d.MemoryBytes-d.cache.bytes
		return !d.idle() || d.info.Model != t.device.info.Model || !d.fitsNow(work) || evicts && !d.outgrownBy(work)
	})
	count := min(1+len(helpers), work.MaxShares, int(t.expectedSeconds/shortestShare))
	if count < 2 {
		return nil
	}

	work.Flops, work.ToHostBytes = work.Flops/float64(count), work.ToHostBytes/int64(count)
	t.Work, t.expectedSeconds, t.shares = work, t.expectedSeconds/float64(count), make([]*taskState, count)
	t.shares[0], t.Message.Plan.Share = t, op.Partition{Of: count}
	for i, d := range helpers[:count-1] {
		other := &taskState{
			Task: t.Task, queued: t.queued, started: t.started, expectedSeconds: t.expectedSeconds, turn: t.turn, nextTurn: t.nextTurn,
			shares: t.shares, failed: t.failed, done: make(chan struct{}),
		}
		t.shares[i+1], other.Message.Plan.Share.Index = other, i+1
		d.lease(other)
		d.setTimeLimits(other)
		other.outcome.Timing.Queue = t.outcome.Timing.Queue
	}
	return t.shares[1:]
}

func (d *device) idle() bool {
	return d.state == api.Healthy && d.queued == 0 && !slices.ContainsFunc(d.streams, func(t *taskState) bool { return t != nil })
}

// parts is every ticket of t's task.
func (t *taskState) parts() []*taskState {
	if t.shares == nil {
		return []*taskState{t}
	}
	return t.shares
}

// await waits until every ticket of t's task has ended, or for interrupt. It needs no lock, as a ticket that has ended
// is never spread.
func (t *taskState) await(interrupt <-chan struct{}) {
	ended := func(part *taskState) bool {
		select {
		case <-part.done:
			return true
		case <-interrupt:
			return false
		}
	}
	if ended(t) {
		for _, part := range t.shares {
			ended(part)
		}
	}
}

// whole is the outcome of t's task so far. Shares run side by side, so its timing is that of the one that ended last.
func (t *taskState) whole() Outcome {
	if t.shares == nil {
		return t.outcome
	}
	whole, complete := Outcome{Device: t.shares[0].outcome.Device, Stream: t.shares[0].outcome.Stream}, true
	for i, part := range t.shares {
		o := part.outcome
		if !slices.Contains(whole.Devices, o.Device) {
			whole.Devices = append(whole.Devices, o.Device)
		}
		if elapsed(o.Timing) > elapsed(whole.Timing) {
			whole.Timing = o.Timing
		}
		for _, w := range o.Warnings {
			w.Detail = fmt.Sprintf("share %d of %d: %s", i+1, len(t.shares), w.Detail)
			whole.Warnings = append(whole.Warnings, w)
		}
		whole.Attempts, whole.ToDeviceBytes = max(whole.Attempts, o.Attempts), whole.ToDeviceBytes+o.ToDeviceBytes
		complete = complete && len(o.Steps) == 1
	}
	if complete {
		whole.Steps = []api.Step{joinSteps(t.shares, whole.Timing.Compute)}
	}
	return whole
}

func elapsed(t api.Timing) api.Millis { return t.Queue + t.ToDevice + t.Compute + t.ToHost }

// joinSteps is the one step of a task whose shares have all ended well. It has a residual only if each of them has.
func joinSteps(shares []*taskState, compute api.Millis) api.Step {
	step := shares[0].outcome.Steps[0]
	if step.Compute, step.Tiles = compute, new(*step.Tiles); compute > 0 {
		step.GFlops = shares[0].Work.Flops * float64(len(shares)) / compute.Seconds() / 1e9
	}
	for _, part := range shares[1:] {
		other := part.outcome.Steps[0]
		step.Tiles.ToDeviceBytes += other.Tiles.ToDeviceBytes
		if other.Residual == nil || step.Residual != nil && *other.Residual > *step.Residual {
			step.Residual = other.Residual
		}
	}
	return step
}
