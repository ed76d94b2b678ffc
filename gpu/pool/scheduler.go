package pool

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/plan"
)

// scheduler decides where and when tasks run. It sends no messages and reads no clock, so tests can drive it step by step.
type scheduler struct {
	devices []*device
	// waiting has the retries first, and then the other tasks by virtualStart. A task gets a device only when it starts.
	waiting []*taskState
	// virtualTime is the largest virtualStart of any task that has started.
	virtualTime float64
	// calibration corrects the estimates of time by how long earlier tasks took.
	calibration calibration
	// awaitedInputs has the unwritten values that waiting tasks need in host memory. Each pass sets it.
	awaitedInputs []*value
}

// enqueue implements start-time fair queueing. A task's virtual start is the virtual end of its tenant's previous task, or the
// current virtual time if that is later. So tenants that all have work waiting get equal time, whatever their jobs' sizes.
func (s *scheduler) enqueue(t *taskState) {
	t.shares = []*taskState{t}
	t.virtualStart = s.virtualTime
	startAfter := func(earlier *taskState) {
		if earlier.Tenant == t.Tenant {
			t.virtualStart = max(t.virtualStart, earlier.virtualEnd)
		}
	}
	for _, d := range s.devices {
		for earlier := range d.running() {
			startAfter(earlier)
		}
	}
	for _, earlier := range s.waiting {
		startAfter(earlier)
	}
	_, seconds := nominalSeconds(s.devices[0], t.Work)
	t.virtualEnd = t.virtualStart + seconds
	i := sort.Search(len(s.waiting), func(i int) bool { return s.waiting[i].attempts == 0 && s.waiting[i].virtualStart > t.virtualStart })
	s.waiting = slices.Insert(s.waiting, i, t)
}

// schedule goes through the queue in order, and finds the device on which each task should finish first. It starts those that
// can start there now, and returns them. The others are placed again later. A task that no device can run any more fails.
func (s *scheduler) schedule(now time.Time) (started []*taskState) {
	for _, d := range s.devices {
		d.queued, d.queuedSeconds, d.retryQueued, d.firstQueued = 0, 0, false, nil
	}
	s.awaitedInputs = nil
	s.waiting = slices.DeleteFunc(s.waiting, func(t *taskState) bool {
		// With every stream busy nothing can start, so the last forecast will do. New ones for a long queue would limit throughput.
		if t.forecast.device == nil || len(t.forecast.awaitedInputs) > 0 || slices.ContainsFunc(s.devices, (*device).hasFreeStream) {
			var err error
			if t.forecast, err = s.bestPlacement(t, now); err != nil {
				t.end(err)
				return true
			}
		}
		best := t.forecast
		if len(best.awaitedInputs) > 0 {
			// It does not count as queued on the device, where it could hold up the replay that it is waiting for.
			s.awaitedInputs = append(s.awaitedInputs, best.awaitedInputs...)
			return false
		}
		d := best.device
		if !best.startsNow {
			if d.queued == 0 && d.hasFreeStream() {
				d.firstQueued = t
			}
			d.queued++
			d.queuedSeconds += best.runSeconds
			d.retryQueued = d.retryQueued || t.isRetry()
			return false
		}
		t.started, t.expectedSeconds, t.forecast = now, best.runSeconds, placement{}
		d.start(t)
		s.virtualTime = max(s.virtualTime, t.virtualStart)
		started = append(started, t)
		return true
	})
	// Splitting comes last, when it is known which devices no other task wants.
	for _, t := range started {
		started = append(started, s.split(t)...)
	}
	return started
}

// bestPlacement finds where a task should finish first. It fails if no device can run it, or one of its inputs is lost.
func (s *scheduler) bestPlacement(t *taskState, now time.Time) (placement, error) {
	best, devices := placement{finishSeconds: math.Inf(1)}, s.devices
	if t.replay != nil {
		devices = slices.DeleteFunc(slices.Clone(devices), func(d *device) bool { return d.info.Model != t.replay.origin.info.Model })
	}
	allowed, err := candidates(devices, t.Device, t.Work)
	if err != nil {
		return best, err
	}
	unwritten, err := s.unwrittenInputs(t)
	if err != nil {
		return best, err
	}
	for _, d := range t.preferredDevices(allowed) {
		work := t.workOn(d)
		awaited := d.mustBeWritten(work, unwritten)
		runSeconds := s.calibration.estimateSeconds(d, work) + copySeconds(d, d.uncachedBytes(work)+d.recopiedBytes(work))
		if p := d.placement(t, work, runSeconds+writeSeconds(awaited), now); p.betterThan(best) {
			best = p
			best.awaitedInputs = awaited
		}
	}
	return best, nil
}

// start gives a task a free stream, its memory and its time limit. t.started and t.expectedSeconds must be set.
func (d *device) start(t *taskState) {
	stream := slices.Index(d.streams, nil)
	if t.avoidDevice == d {
		// It failed a check here, so it at least changes stream. Every stream is free, since a retry runs alone.
		stream = (t.outcome.Stream + 1) % len(d.streams)
	}
	t.runWork, t.donates = t.workOn(d), t.donatesOn(d)
	t.leavesUnwritten = t.leavesUnwrittenOn(d, t.runWork)
	d.streams[stream] = t
	t.device = d
	t.attempts++
	t.progress = attemptProgress{began: t.started, stepBegan: t.started}
	t.outcome = Outcome{Device: d.Name, Stream: stream, Attempts: t.attempts}
	t.outcome.Timing.Queue = api.ToMillis(t.started.Sub(t.queued))
	d.reserveMemory(t)
	d.setTimeLimits(t)
}

// placement is the forecast for a task on one device.
type placement struct {
	device *device
	// runSeconds is its time if the device were idle. finishSeconds adds the delay from other tasks.
	runSeconds, finishSeconds float64
	startsNow                 bool
	// awaitedInputs have to be written before it can start, whatever startsNow says.
	awaitedInputs []*value
}

func (p placement) betterThan(other placement) bool {
	// Never wait for a busy device while one that is at least as fast could start the task.
	if p.startsNow != other.startsNow && other.device != nil {
		if p.startsNow && p.runSeconds <= other.runSeconds || other.startsNow && other.runSeconds <= p.runSeconds {
			return p.startsNow
		}
	}
	return p.finishSeconds < other.finishSeconds
}

func (d *device) placement(t *taskState, work plan.Work, runSeconds float64, now time.Time) placement {
	var slowdown, longestRemaining, totalRemaining float64
	exclusive := d.retryQueued
	for other := range d.running() {
		exclusive = exclusive || other.isRetry() || t.isRetry()
		remaining := other.remainingSeconds(now)
		// Streams share the device, so each running task delays this one for as long as the two overlap.
		slowdown += min(remaining, runSeconds)
		longestRemaining = max(longestRemaining, remaining)
		totalRemaining += remaining
	}
	// A task may overtake one that is waiting here for memory only if it should end before that one could start anyway.
	mayOvertake := d.queued == 0 || runSeconds <= longestRemaining
	// One that has run out of memory needs the whole cache evicted, and unwritten results cannot be.
	fits := d.fitsNow(work) && (!t.ranOutOfMemory || d.cache.inUseBytes == 0)
	if d.state == api.Healthy && d.hasFreeStream() && mayOvertake && !exclusive && fits && t.canHaveInputs(d) {
		return placement{device: d, runSeconds: runSeconds, finishSeconds: runSeconds + slowdown, startsNow: true}
	}
	wait := totalRemaining + d.queuedSeconds
	if d.state != api.Healthy {
		const workerStartSeconds = 2
		wait += workerStartSeconds
	}
	return placement{device: d, runSeconds: runSeconds, finishSeconds: runSeconds + wait}
}
