package pool

import (
	"cmp"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// The reasons for which a job runs again, as the metric has them.
const (
	retryWorkerEnded = "worker_ended"
	retryFailedCheck = "verification_failed"
	retryOutOfMemory = "out_of_memory"
)

// history is what has gone wrong with a ticket so far. One that runs again has its device to itself.
type history struct {
	attempts int
	// breaks counts the workers that ended under it, and soleBreaks those that had no other job.
	breaks, soleBreaks  int
	failedCheck, ranOut bool
	// home is the device to stay on, so that a job that breaks workers breaks no other's. shunned is one to leave.
	home, shunned *device
}

func (t *taskState) alone() bool { return t.attempts > 1 || t.attempts == 1 && t.device == nil }

// narrow keeps the candidates on which a ticket should run again.
func (t *taskState) narrow(candidates []*device) []*device {
	if slices.Contains(candidates, t.home) {
		return []*device{t.home}
	}
	if t.shunned != nil {
		if others := slices.DeleteFunc(slices.Clone(candidates), func(d *device) bool { return d == t.shunned || d.state != api.Healthy }); len(others) > 0 {
			return others
		}
	}
	return candidates
}

// requeue puts a ticket that has lost its lease at the head of the queue, behind the others that have.
func (p *Pool) requeue(t *taskState, reason string) {
	p.config.Metrics.JobRetried(t.device.Name, reason)
	if t.device = nil; t.Restarted != nil {
		t.Restarted()
	}
	place := slices.IndexFunc(p.waiting, func(other *taskState) bool { return other.attempts == 0 })
	if place < 0 {
		place = len(p.waiting)
	}
	p.waiting = slices.Insert(p.waiting, place, t)
}

// retryOrFail takes a ticket that has failed on a worker that goes on.
func (p *Pool) retryOrFail(t *taskState, why *problem.Problem) {
	d, reason := t.device, ""
	switch {
	case why.Code == problem.VerificationFailed && t.failedCheck:
		d.faults.attributeToJob()
		why.Hint = "It failed twice, the second time alone and elsewhere if it could. Run `linalgd doctor` on this node, and report it if that passes."
	case why.Code == problem.VerificationFailed:
		if t.failedCheck, t.home, t.shunned, reason = true, nil, d, retryFailedCheck; d.faults.add(time.Now()) {
			d.terminateWorker(workerExit{cause: failedChecks, deviceAtFault: true, Problem: problem.New(problem.DeviceError, "%s keeps failing checks", d.Name)})
		}
	// A worker is busy only when it has run out of memory.
	case why.Code == problem.Busy && !t.ranOut:
		// Priced out of the cache, the job works on one copy of each operand.
		t.ranOut, t.Work.CachedPeakBytes, reason = true, array.MaxBytes, retryOutOfMemory
	}
	if reason == "" || t.abandoned {
		p.fail(t, why)
		return
	}
	seen := t.attribute(why)
	p.config.Metrics.Fault(seen)
	seen.Job = ""
	seen.Log(p.config.Log.With("retried_job", t.Message.Job), "job runs again")
	p.requeue(t, reason)
}

// requeueOrFailRunning takes the tickets that a worker ended under. Nothing says which of them did it, so each runs again alone, and
// one that the next worker ends under too has. It reports whether there was such a one.
func (p *Pool) requeueOrFailRunning(d *device, end workerExit) (convicted bool) {
	tickets := slices.Collect(d.running())
	if !end.deviceAtFault && !slices.ContainsFunc(tickets, func(t *taskState) bool { return t.breaks > 0 }) {
		d.faults.add(time.Now())
	}
	for _, t := range tickets {
		if !end.deviceAtFault {
			if t.breaks, t.home, t.shunned = t.breaks+1, d, nil; len(tickets) == 1 {
				t.soleBreaks++
			}
		}
		switch {
		case t.abandoned:
			t.end(end.Problem)
		// Anyone can send a signal, so that is held against a job only if it has twice had the worker to itself.
		case !end.deviceAtFault && (t.soleBreaks >= 2 || t.breaks >= 2 && end.cause != killed):
			d.faults.attributeToJob()
			guilty := problem.From(end.Problem).WithHint("It would do so again, so do not resend it. This is a fault of the service or a library: please report it.")
			guilty.Detail, guilty.Retryable, convicted = "the job broke its worker twice, and was alone on it the second time: "+guilty.Detail, false, true
			if end.cause == killed {
				guilty.Hint = "Something outside linalgd sent the signal. If no person did, the node is out of memory: look for the OOM killer in its kernel log."
			}
			t.end(guilty)
		default:
			p.requeue(t, retryWorkerEnded)
		}
	}
	return convicted
}

// fail ends a running ticket. A fault is reported from here if the job's caller has left, so that none goes unseen.
func (p *Pool) fail(t *taskState, why *problem.Problem) {
	if t.abandoned && why.IsFault() {
		p.reportFault("cancelled job failed", t.attribute(why))
	}
	t.end(why)
}

func (t *taskState) attribute(why *problem.Problem) *problem.Problem {
	p := problem.From(why)
	p.Job, p.Op, p.Device, p.Stream = t.Message.Job, cmp.Or(p.Op, t.Work.Op), t.outcome.Device, new(t.outcome.Stream)
	return p
}

// A device is set aside at its fifth strike in five minutes, for twice as long at each further one.
const (
	quarantineThreshold = 5
	faultWindow         = 5 * time.Minute
)

// faultHistory is a device's recent faults: workers that ended, and results that failed their check.
type faultHistory []fault

type fault struct {
	at time.Time
	// explained is set if a job has been blamed. Since a bad device fails every job, it counts until one succeeds.
	explained bool
}

// add reports whether the device is to be set aside.
func (s *faultHistory) add(now time.Time) bool {
	*s = append(slices.DeleteFunc(*s, func(old fault) bool { return now.Sub(old.at) > faultWindow }), fault{at: now})
	return len(*s) >= quarantineThreshold
}

func (s *faultHistory) attributeToJob() {
	for i := len(*s) - 1; i >= 0; i-- {
		if !(*s)[i].explained {
			(*s)[i].explained = true
			return
		}
	}
}

func (s *faultHistory) clearAttributed() {
	*s = slices.DeleteFunc(*s, func(old fault) bool { return old.explained })
}

// quarantineTime is how long the device is set aside for, or 0.
func (s *faultHistory) quarantineTime(first time.Duration) time.Duration {
	if len(*s) < quarantineThreshold {
		return 0
	}
	return min(first<<min(len(*s)-quarantineThreshold, 16), longestPause)
}
