package pool

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// A worker sends this many heartbeats in the time of Config.Watchdog. It gets no jobs once it has missed a few.
	beats, fewBeats = 10, 3
	// A job is allowed this many times its measured time. That leaves room for operations that are slower than a product, and
	// for other processes that come to share the card.
	measuredMargin = 20
	// Launches, copies and passes over memory have only a nominal time, which needs a wider margin.
	nominalMargin = 100
)

// The causes of a worker's end, as the metric has them beside the driver's errors.
const (
	killed  = "killed"
	crashed = "crashed"
	silent  = "silent"
	hung    = "hung"
	// failedChecks is a worker that the pool ends for its wrong results.
	failedChecks = "failed_checks"
)

// workerExit is why a worker ended. If blameless, the jobs that it held had no part in it.
type workerExit struct {
	*problem.Problem
	cause         string
	deviceAtFault bool
}

// summary is what every tenant may read of it. A failed call's detail has its arguments, which describe one tenant's job.
func (e workerExit) summary() string {
	if e.CUDA == nil {
		return e.Detail
	}
	return e.CUDA.Call + " returned " + e.CUDA.StatusWithCause()
}

// terminateWorker ends a device's worker. It is called with the pool locked.
func (d *device) terminateWorker(why workerExit) {
	if d.terminationReason == nil {
		d.state, d.terminationReason = api.Starting, &why
		d.process.Terminate()
	}
}

// watch dismisses a worker that falls silent or whose job hangs, until ctx ends. It counts ticks and not time, so that a
// pause of the whole machine is not taken for silence.
func (p *Pool) watch(ctx context.Context, d *device, heard *atomic.Bool) {
	ticker := time.NewTicker(p.config.Watchdog / beats)
	defer ticker.Stop()
	for missed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if missed++; heard.Swap(false) {
			missed = 0
		}
		p.mu.Lock()
		p.inspect(d, missed)
		p.mu.Unlock()
	}
}

// setTimeLimits sets the time that a ticket which has just been leased may take, and extends that of the others on its device.
//
// Jobs that share a device may each wait for all the rest, so their allowances add up. A shorter neighbour counts for as much
// as the job itself, because one short job after another can keep a stream busy for as long. Taking the largest such sum, and
// not adding every job that comes and goes, keeps steady traffic from hiding a hang.
func (d *device) setTimeLimits(joined *taskState) {
	_, seconds := nominalSeconds(d, joined.Work)
	measured := max(joined.expectedSeconds, measuredSeconds(d, joined.Work))
	joined.timeLimitAlone, joined.timeLimit = max(measuredMargin*measured, nominalMargin*(seconds+batchRetrySeconds(joined.Work))), 0
	for t := range d.running() {
		var sum float64
		for other := range d.running() {
			sum += max(other.timeLimitAlone, t.timeLimitAlone)
		}
		t.timeLimit = max(t.timeLimit, sum)
	}
}

func (p *Pool) inspect(d *device, missed int) {
	for t := range d.running() {
		if allowed := 3*p.config.Watchdog.Seconds() + t.timeLimit; time.Since(t.started).Seconds() > allowed {
			d.terminateWorker(workerExit{cause: hung, Problem: problem.New(problem.DeviceError,
				"the worker of %s hung: work that should take %.2g s had not ended after %.3g s", d.Name, t.expectedSeconds, allowed)})
		}
	}
	switch {
	case missed >= beats:
		d.terminateWorker(workerExit{cause: silent, Problem: problem.New(problem.DeviceError, "the worker of %s sent no heartbeat for %v", d.Name, p.config.Watchdog)})
	case missed >= fewBeats && d.state == api.Healthy:
		d.state = api.Unresponsive
		p.dispatch()
	case missed == 0 && d.state == api.Unresponsive:
		d.state = api.Healthy
		p.dispatch()
	}
}
