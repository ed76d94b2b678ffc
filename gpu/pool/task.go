package pool

import (
	"context"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// Task is a job that is ready to run.
type Task struct {
	// Message is what the worker is sent, and Work is what the job costs in arithmetic, copies and memory.
	Message protocol.Run
	Work    plan.Work
	// Device is "auto", a kind such as "gpu", or a name such as "gpu0".
	Device string
	// Tenant is who sent it. The queue gives tenants equal time.
	Tenant string
	// Memory is the job's host memory, which the caller holds until Run returns. The pool retains it if a worker may still use it.
	// If the job leaves an output unwritten, the pool takes the account's buffers, which must be only its inputs.
	Memory *storage.Account
	// MayStayOnDevice has the size of each stored output that may be left unwritten, by its place in Message.Outputs.
	MayStayOnDevice map[int]int64
	// Donation is the stored inputs that the job may overwrite.
	Donation plan.Donation

	// These callbacks are called with the pool locked. Before a retry, each output's bytes written go back to 0.
	Started        func(Outcome)
	OnBytesWritten func(output int, bytes int64)
}

// Outcome is where and how a task ran. Device is empty if it never left the queue.
type Outcome struct {
	Device   string
	Stream   int
	Attempts int
	// Devices is set if the task was split across several. Attempts is then the most that any share took.
	Devices []string
	// ToHostBytes is the size of the outputs that it wrote itself.
	ToHostBytes int64
	plan.Run
}

// taskState is a task from when it is queued until it ends. A task that is split across devices has one for each share.
type taskState struct {
	Task
	queued, started time.Time
	// virtualStart and virtualEnd order the queue fairly: a task's virtualStart is no earlier than its tenant's last virtualEnd.
	virtualStart, virtualEnd float64
	// device is nil while it waits, and forecast is then where it is expected to run.
	device   *device
	forecast placement
	// expectedSeconds is how long it should run.
	expectedSeconds float64
	progress        attemptProgress
	// The watchdog allows it timeLimitAlone seconds on an idle device, and timeLimit beside the tasks that share its device.
	timeLimitAlone, timeLimit float64
	// usesCache is set if its stored operands are in the device's cache, and reservedBytes is its memory outside the cache.
	usesCache     bool
	reservedBytes int64
	// runWork is Work as it applies to this attempt, which may take the donated inputs and leave outputs unwritten.
	runWork                  plan.Work
	donates, leavesUnwritten bool
	// replay is set if the task is no user's job, but a replay.
	replay *replay
	retryState
	stage stageOfJob
	// shares has every share of the task, this one included. A task that is not split is its own only share.
	shares []*taskState
	// cancelled is set if Run has returned while a worker is still running it. It then has a reference to Memory.
	cancelled bool

	outcome Outcome
	err     error
	ended   bool
	// wakeRun makes Run return.
	wakeRun func()
}

func (t *taskState) end(err error) {
	t.err, t.ended = err, true
	if err != nil || t.allSharesEnded() {
		t.wakeRun()
	}
	if t.cancelled {
		// Releasing a stored matrix may call Pool.Evict, so it cannot be done with the pool locked.
		go t.Memory.Release()
	}
}

func (t *taskState) allSharesEnded() bool {
	return !slices.ContainsFunc(t.shares, func(share *taskState) bool { return !share.ended })
}

// remainingSeconds is how much longer a running task should take. One that is overdue is not assumed to be about to end.
func (t *taskState) remainingSeconds(now time.Time) float64 {
	elapsed := now.Sub(t.started).Seconds()
	return max(t.expectedSeconds-elapsed, elapsed/4)
}

// Run queues a task and waits for it. When ctx ends, or one share of the task fails, it cancels the rest and returns
// without waiting for the workers.
func (p *Pool) Run(ctx context.Context, task Task) (Outcome, error) {
	if task.Work.Stages != nil {
		return p.runStages(ctx, task)
	}
	return p.runTask(ctx, task, stageOfJob{})
}

func (p *Pool) runTask(ctx context.Context, task Task, stage stageOfJob) (Outcome, error) {
	waiting, wake := context.WithCancel(ctx)
	defer wake()
	task.Message.Tenant = task.Tenant
	t := &taskState{Task: task, queued: time.Now(), stage: stage, wakeRun: wake}
	if err := p.prepare(ctx, &t.Task); err != nil {
		return Outcome{}, err
	}
	p.mu.Lock()
	p.enqueue(t)
	p.dispatch()
	p.mu.Unlock()

	p.poller.Poll(func() bool { return waiting.Err() != nil })
	<-waiting.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	outcome, err := p.result(ctx, t)
	p.cancelUnfinished(t)
	return outcome, err
}

// result is what Run returns. If shares have failed, it has the error, device and stream of the first, and reports the others.
func (p *Pool) result(ctx context.Context, t *taskState) (outcome Outcome, err error) {
	outcome = t.combinedOutcome()
	for _, share := range t.shares {
		switch {
		case share.err == nil:
		case err == nil:
			err = share.err
			outcome.Device, outcome.Stream = share.outcome.Device, share.outcome.Stream
		case problem.From(share.err).IsFault():
			p.reportFault("another share of the job failed", share.annotate(share.err))
		}
	}
	if err == nil && !t.allSharesEnded() {
		err = context.Cause(ctx)
	}
	return outcome, err
}

// cancelUnfinished cancels the shares of a task that have not ended.
func (p *Pool) cancelUnfinished(t *taskState) {
	queued := len(p.waiting)
	for _, share := range t.shares {
		if share.ended {
			continue
		}
		if i := slices.Index(p.waiting, share); i >= 0 {
			p.waiting = slices.Delete(p.waiting, i, i+1)
			share.end(context.Canceled)
		} else {
			share.cancelled = true
			share.Memory.Retain()
			share.device.process.Send(protocol.ToWorker{Cancel: share.Message.Job})
		}
	}
	if len(p.waiting) < queued {
		p.dispatch()
	}
}
