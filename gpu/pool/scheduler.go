package pool

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/linalgd/linalgd/api"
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
// can start there now, and returns them. The others are placed afresh next time. A task that no device can run any more fails.
func (s *scheduler) schedule(now time.Time) (started []*taskState) {
	for _, d := range s.devices {
		d.queued, d.queuedSeconds, d.retryQueued = 0, 0, false
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(t *taskState) bool {
		candidates, err := s.candidates(t.Device, t.Work)
		if err != nil {
			t.end(err)
			return true
		}
		best := placement{finishSeconds: math.Inf(1)}
		for _, d := range t.preferredDevices(candidates) {
			runSeconds := s.calibration.estimateSeconds(d, t.Work) + copySeconds(d, d.uncachedBytes(t.Work)+d.recopiedBytes(t.Work))
			if p := d.placement(t, runSeconds, now); p.betterThan(best) {
				best = p
			}
		}
		d := best.device
		if !best.startsNow {
			d.queued++
			d.queuedSeconds += best.runSeconds
			d.retryQueued = d.retryQueued || t.isRetry()
			return false
		}
		t.started, t.expectedSeconds = now, best.runSeconds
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

// start gives a task a free stream, its memory and its time limit. t.started and t.expectedSeconds must be set.
func (d *device) start(t *taskState) {
	stream := slices.Index(d.streams, nil)
	if t.avoidDevice == d {
		// It failed a check here, so it at least changes stream. Every stream is free, since a retry runs alone.
		stream = (t.outcome.Stream + 1) % len(d.streams)
	}
	d.streams[stream] = t
	t.device = d
	t.attempts++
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

func (d *device) placement(t *taskState, runSeconds float64, now time.Time) placement {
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
	if d.state == api.Healthy && slices.Contains(d.streams, nil) && mayOvertake && !exclusive && d.fitsNow(t.Work) {
		return placement{d, runSeconds, runSeconds + slowdown, true}
	}
	wait := totalRemaining + d.queuedSeconds
	if d.state != api.Healthy {
		const workerStartSeconds = 2
		wait += workerStartSeconds
	}
	return placement{d, runSeconds, runSeconds + wait, false}
}
