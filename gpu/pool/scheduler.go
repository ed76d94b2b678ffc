package pool

import (
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	backend "github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// scheduler decides where and when tickets run. It talks to no process and reads no clock.
type scheduler struct {
	devices []*device
	// waiting has the tickets that are to run again, and then the others by their turns. One is bound to a device only
	// when it starts.
	waiting []*taskState
	// turn is the latest that has started.
	turn        float64
	calibration calibration
}

type device struct {
	process.Device
	state string
	info  backend.Info
	// flopRates is what its first worker measured, by dtype.
	flopRates map[array.DType]float64
	process   *process.Process
	restarts  int
	lastError string
	faults    faultHistory
	// terminationReason is set if the pool has ended the worker.
	terminationReason *workerExit
	// streams holds the ticket that each stream is leased to, or nil.
	streams   []*taskState
	cache     cache
	evictions int

	// queued is how many waiting tickets should finish first here, and backlog their expected seconds.
	queued  int
	backlog float64
	// clearing is set if one of them must have it to itself.
	clearing bool
}

// taskState is a task's passage through the pool.
type taskState struct {
	Task
	queued, started time.Time
	device          *device
	// expectedSeconds is its likely seconds. The watchdog gives it allowedAlone on an idle device, and allowed beside the others.
	expectedSeconds, timeLimitAlone, timeLimit float64
	// Its turn lasts for its nominal seconds, and its tenant's next begins at nextTurn.
	turn, nextTurn float64
	history
	// keeps is set if it uses the device's cache. bytes is what it holds beside that, and evicted made room for it.
	keeps   bool
	bytes   int64
	evicted []string
	// abandoned is set once nobody waits for a ticket that is running.
	abandoned, ended bool
	// shares has every ticket of a task that is spread over devices, this one among them. failed, if set, hears of a bad end.
	shares []*taskState
	failed func()

	outcome Outcome
	err     error
	done    chan struct{}
}

func (t *taskState) end(err error) {
	t.err, t.ended = err, true
	if close(t.done); err != nil && t.failed != nil {
		t.failed()
	}
}

// remaining is the seconds that a running ticket should still take. One that is late is not about to end.
func (t *taskState) remaining(now time.Time) float64 {
	elapsed := now.Sub(t.started).Seconds()
	return max(t.expectedSeconds-elapsed, elapsed/4)
}

func (d *device) running() iter.Seq[*taskState] {
	return func(yield func(*taskState) bool) {
		for _, t := range d.streams {
			if t != nil && !yield(t) {
				return
			}
		}
	}
}

// enqueue is start-time fair queueing: a ticket's turn comes when its tenant's earlier ones have had their time, so
// tenants that all have work waiting get equal time, however many jobs each sends and however long they are.
func (s *scheduler) enqueue(t *taskState) {
	t.turn = s.turn
	follow := func(earlier *taskState) {
		if earlier.Tenant == t.Tenant {
			t.turn = max(t.turn, earlier.nextTurn)
		}
	}
	for _, d := range s.devices {
		for earlier := range d.running() {
			follow(earlier)
		}
	}
	for _, earlier := range s.waiting {
		follow(earlier)
	}
	_, seconds := nominalSeconds(s.devices[0], t.Work)
	t.nextTurn = t.turn + seconds
	place := sort.Search(len(s.waiting), func(i int) bool { return s.waiting[i].attempts == 0 && s.waiting[i].turn > t.turn })
	s.waiting = slices.Insert(s.waiting, place, t)
}

// schedule goes through the queue in order and gives each ticket the device on which it should finish first. It leases
// streams to those that can start there now and returns them; the others are placed afresh next time.
func (s *scheduler) schedule(now time.Time) (started []*taskState) {
	for _, d := range s.devices {
		d.queued, d.backlog, d.clearing = 0, 0, false
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(t *taskState) bool {
		candidates, err := s.candidates(t.Device, t.Work)
		if err != nil {
			t.end(err)
			return true
		}
		best := offer{finish: math.Inf(1)}
		for _, d := range t.narrow(candidates) {
			if o := d.offer(t, s.calibration.estimateSeconds(d, t.Work)+copySeconds(d, d.lacks(t.Work)+d.recopies(t.Work)), now); o.beats(best) {
				best = o
			}
		}
		d := best.device
		if !best.now {
			d.queued, d.backlog, d.clearing = d.queued+1, d.backlog+best.alone, d.clearing || t.alone()
			return false
		}
		d.lease(t)
		t.started, t.expectedSeconds, s.turn = now, best.alone, max(s.turn, t.turn)
		d.setTimeLimits(t)
		t.outcome.Timing.Queue = api.ToMillis(now.Sub(t.queued))
		started = append(started, t)
		return true
	})
	// Only now is it known which devices no other ticket wants.
	for _, t := range started {
		started = append(started, s.spread(t)...)
	}
	return started
}

// offer is a device's terms for some work, in seconds.
type offer struct {
	device        *device
	alone, finish float64
	now           bool
}

func (o offer) beats(other offer) bool {
	// Never wait for a busy device while one at least as fast could start the work.
	if o.now != other.now && other.device != nil {
		if o.now && o.alone <= other.alone || other.now && other.alone <= o.alone {
			return o.now
		}
	}
	return o.finish < other.finish
}

// offer prices a ticket that would take alone seconds on an idle device.
func (d *device) offer(asking *taskState, alone float64, now time.Time) offer {
	// Streams share the device, so each running job delays this one by its own remaining time, or by this one's if
	// that is less.
	var shared, longest, all float64
	barred := d.clearing
	for t := range d.running() {
		barred = barred || t.alone() || asking.alone()
		left := t.remaining(now)
		shared, longest, all = shared+min(left, alone), max(longest, left), all+left
	}
	// Work may pass a ticket that waits here for memory only if it should end before that one could start anyway.
	mayPass := d.queued == 0 || alone <= longest
	if d.state == api.Healthy && slices.Contains(d.streams, nil) && mayPass && !barred && d.fitsNow(asking.Work) {
		return offer{d, alone, alone + shared, true}
	}
	wait := all + d.backlog
	if d.state != api.Healthy {
		const typicalStart = 2.0
		wait += typicalStart
	}
	return offer{d, alone, alone + wait, false}
}
