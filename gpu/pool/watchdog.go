package pool

// The watchdog ends a worker that has stopped sending heartbeats, or that has a job running far longer than it should.

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// heartbeatsPerTimeout is how many heartbeats a worker sends in the time of Config.Watchdog.
	heartbeatsPerTimeout = 10
	// A worker that has missed this many in a row gets no new jobs.
	missedUntilUnresponsive = 3
	// A job is allowed this many times its time at the device's measured speed. That leaves room for operations that are slower than
	// a product, and for other processes that come to share the card.
	measuredMargin = 20
	// Launches, copies and passes over memory have only a nominal time, from rates typical of any device, which needs a wider margin.
	nominalMargin = 100
)

// The causes of a worker's end, as linalgd_worker_faults_total labels them. The name of a CUDA error may also be the cause.
const (
	killed  = "killed"
	crashed = "crashed"
	silent  = "silent"
	hung    = "hung"
	// failedChecks is a worker that the pool ends for its wrong results.
	failedChecks = "failed_checks"
)

// workerExit is why a worker ended. If deviceAtFault is set, none of the jobs that it was running is suspected.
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

// watch ends a worker that falls silent or whose job hangs, until ctx ends. It counts ticks and not time, so that a
// pause of the whole machine is not taken for silence.
func (p *Pool) watch(ctx context.Context, d *device, heardFrom *atomic.Bool) {
	ticker := time.NewTicker(p.config.Watchdog / heartbeatsPerTimeout)
	defer ticker.Stop()
	for missed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		missed++
		if heardFrom.Swap(false) {
			missed = 0
		}
		p.mu.Lock()
		p.checkWorker(d, missed)
		p.mu.Unlock()
	}
}

// setTimeLimits sets the time limit of a task that has just started, and extends those of the others on its device.
//
// Jobs that share a device may each wait for all the rest, so a job's limit is a sum over all that are running. A shorter
// neighbour counts for as much as the job itself, because a series of short jobs can keep a stream busy for as long. The
// limit is the largest such sum so far. If every job that came and went added to it, steady traffic could hide a hang.
func (d *device) setTimeLimits(joined *taskState) {
	_, seconds := nominalSeconds(d, joined.Work)
	seconds += copySeconds(d, joined.stage.bytesOnFailure)
	measured := max(joined.expectedSeconds, measuredSeconds(d, joined.Work))
	if joined.replay != nil {
		measured = max(measured, joined.replay.seconds)
	}
	joined.timeLimitAlone = max(measuredMargin*measured, nominalMargin*(seconds+batchRetrySeconds(joined.Work)))
	joined.timeLimit = 0
	for t := range d.running() {
		var sum float64
		for other := range d.running() {
			sum += max(other.timeLimitAlone, t.timeLimitAlone)
		}
		t.timeLimit = max(t.timeLimit, sum)
	}
}

// restartTimeLimits starts the time of each running job afresh, because the worker is waiting for a kernel to compile. That
// holds up not only the job that needs the kernel, but also any that needs a matrix which the first is loading. There are only
// so many kernels, so a job that has hung is still found.
func (d *device) restartTimeLimits() {
	d.log.writeProgress = time.Now()
	for t := range d.running() {
		t.started = time.Now()
	}
}

// checkWrites ends a worker whose writes make no progress for this long, beyond the time for which a job may hold them up.
func (d *device) checkWrites(limit time.Duration) {
	allowed := limit.Seconds()
	for t := range d.running() {
		allowed = max(allowed, limit.Seconds()+t.timeLimit)
	}
	if d.log.writing.Len() > 0 && time.Since(d.log.writeProgress).Seconds() > allowed {
		d.terminateWorker(workerExit{cause: hung, Problem: problem.New(problem.DeviceError,
			"the worker of %s hung: a copy to host memory made no progress for %.3g s", d.Name, allowed)})
	}
}

// checkWorker acts on one tick of the watchdog. missed is how many heartbeats in a row have not come.
func (p *Pool) checkWorker(d *device, missed int) {
	d.sendDrops()
	p.resumeReplays()
	d.checkWrites(3 * p.config.Watchdog)
	for t := range d.running() {
		if allowed := 3*p.config.Watchdog.Seconds() + t.timeLimit; time.Since(t.started).Seconds() > allowed {
			d.terminateWorker(workerExit{cause: hung, Problem: problem.New(problem.DeviceError,
				"the worker of %s hung: work that should take %.2g s had not ended after %.3g s", d.Name, t.expectedSeconds, allowed)})
		}
	}
	switch {
	case missed >= heartbeatsPerTimeout:
		d.terminateWorker(workerExit{cause: silent, Problem: problem.New(problem.DeviceError,
			"the worker of %s sent no heartbeat for %v", d.Name, p.config.Watchdog)})
	case missed >= missedUntilUnresponsive && d.state == api.Healthy:
		d.state = api.Unresponsive
		p.dispatch()
	case missed == 0 && d.state == api.Unresponsive:
		d.state = api.Healthy
		p.dispatch()
	}
}
