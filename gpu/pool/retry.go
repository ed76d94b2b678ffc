package pool

// A task is retried if its worker exits, if its result fails a check, or if the device runs out of memory. A retry goes to the
// front of the queue and has its device to itself. If it fails in the same way again, the task fails.

import (
	"cmp"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// The reasons for a retry, as the metric's label has them.
const (
	retryWorkerEnded = "worker_ended"
	retryFailedCheck = "verification_failed"
	retryOutOfMemory = "out_of_memory"
	// retryInputOverwritten is a job that has to repeat its plan for a check, but has overwritten a donated input.
	retryInputOverwritten = "input_overwritten"
)

// retryState is what has gone wrong with a task so far.
type retryState struct {
	// attempts is how many times it has started.
	attempts int
	// workerExits counts the workers that exited while running it, and workerExitsAlone those that were running nothing else.
	workerExits, workerExitsAlone int
	failedCheck, ranOutOfMemory   bool
	// stayOnDevice is where its worker exited. It is retried there, so that a task which crashes workers disturbs only one device.
	stayOnDevice *device
	// avoidDevice is where it failed a check.
	avoidDevice *device
}

// isRetry reports whether the task is running, or waiting to run, for a second or later time.
func (t *taskState) isRetry() bool { return t.attempts > 1 || t.attempts == 1 && t.device == nil }

// preferredDevices narrows the candidates by stayOnDevice and avoidDevice, unless that would leave none.
func (t *taskState) preferredDevices(candidates []*device) []*device {
	if slices.Contains(candidates, t.stayOnDevice) {
		return []*device{t.stayOnDevice}
	}
	if t.avoidDevice != nil {
		others := slices.DeleteFunc(slices.Clone(candidates), func(d *device) bool { return d == t.avoidDevice || d.state != api.Healthy })
		if len(others) > 0 {
			return others
		}
	}
	return candidates
}

// requeue puts a task that has left its stream at the front of the queue, behind any other retries.
func (p *Pool) requeue(t *taskState, reason string) {
	p.config.Metrics.JobRetried(t.device.Name, reason)
	t.device = nil
	for output := range t.Message.Outputs {
		t.OnBytesWritten(output, 0)
	}
	i := slices.IndexFunc(p.waiting, func(other *taskState) bool { return other.attempts == 0 })
	if i < 0 {
		i = len(p.waiting)
	}
	p.waiting = slices.Insert(p.waiting, i, t)
}

// retryOrFail handles a task that has failed on a worker that is still running.
func (p *Pool) retryOrFail(t *taskState, why *problem.Problem) {
	d := t.device
	var reason string
	switch {
	case why.Code == problem.VerificationFailed && t.failedCheck:
		d.faults.attributeToJob()
		why.Hint = "The job failed its check twice, the second time with a device to itself. " +
			"Run `linalgd doctor` on this node. If that passes, please report the job."
	case why.Code == problem.VerificationFailed:
		reason = retryFailedCheck
		t.failedCheck = true
		t.stayOnDevice, t.avoidDevice = nil, d
		if d.faults.add(time.Now()) {
			failing := problem.New(problem.DeviceError, "%s keeps failing checks", d.Name)
			d.terminateWorker(workerExit{Problem: failing, cause: failedChecks, deviceAtFault: true})
		}
	// A worker reports busy only when an allocation has failed.
	case why.Code == problem.Busy && !t.ranOutOfMemory:
		reason = retryOutOfMemory
		t.ranOutOfMemory = true
		// No device has this much, so it runs without the cache of stored matrices, and holds one copy of each operand.
		t.Work.CachedPeakBytes = array.MaxBytes
	}

	if reason == "" || t.cancelled {
		if t.cancelled && why.IsFault() {
			// Run has returned, so nobody else would report it.
			p.reportFault("cancelled job failed", t.annotate(why))
		}
		t.end(why)
		return
	}
	logged := t.annotate(why)
	p.config.Metrics.Fault(logged)
	// The log's field "job" is kept for the one line about how a job ended.
	logged.Job = ""
	logged.Log(p.config.Log.With("retried_job", t.Message.Job), "job runs again")
	p.requeue(t, reason)
}

// requeueOrFailRunning handles the tasks that a worker was running when it exited. Nothing shows which of them caused that, so
// each is retried alone. One whose worker exits a second time is taken to be the cause, and fails. It reports whether any did.
func (p *Pool) requeueOrFailRunning(d *device, exit workerExit) (causeFound bool) {
	tasks := slices.Collect(d.running())
	// The exit of a retry's worker is not a new fault of the device.
	if !exit.deviceAtFault && !slices.ContainsFunc(tasks, func(t *taskState) bool { return t.workerExits > 0 }) {
		d.faults.add(time.Now())
	}
	for _, t := range tasks {
		d.chargeTenant(t)
		if t.replay != nil {
			t.replay.exit = &exit
			t.end(exit.Problem)
			continue
		}
		var isCause bool
		if !exit.deviceAtFault {
			t.stayOnDevice, t.avoidDevice = d, nil
			t.workerExits++
			if len(tasks) == 1 {
				t.workerExitsAlone++
			}
			// Anyone can send a signal, so a task is the cause of one only if it was alone on the worker both times.
			isCause = t.workerExitsAlone >= 2 || t.workerExits >= 2 && exit.cause != killed
		}
		switch {
		case t.cancelled:
			t.end(exit.Problem)
		case isCause:
			causeFound = true
			d.faults.attributeToJob()
			t.end(crashedWorkerError(exit))
		default:
			p.requeue(t, retryWorkerEnded)
		}
	}
	return causeFound
}

func crashedWorkerError(exit workerExit) *problem.Problem {
	p := problem.From(exit.Problem)
	p.Detail = "the job broke its worker twice, and was alone on it the second time: " + p.Detail
	p.Retryable = false
	if exit.cause == killed {
		return p.WithHint("Something outside linalgd sent the signal. " +
			"If no person did, the node is out of memory: look for the OOM killer in its kernel log.")
	}
	return p.WithHint("It would do so again, so do not resend it. This is a fault of the service or a library: please report it.")
}

// annotate returns a copy of the error with the task's job, operation, device and stream.
func (t *taskState) annotate(err error) *problem.Problem {
	p := problem.From(err)
	p.Job, p.Op = t.Message.Job, cmp.Or(p.Op, t.Work.Op)
	p.Device, p.Stream = t.outcome.Device, new(t.outcome.Stream)
	return p
}
