package jobs

// A job with cancel_on_disconnect is abandoned if its caller goes away: it is cancelled, and its outputs are deleted even if it has
// succeeded. The caller counts as gone when the last request that is waiting for the job hangs up, or if no request comes in time.
// Once a reply has reported the job's end, the outputs are the caller's, and the job is never abandoned.

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/api"
)

// defaultFirstWait is how long such a job lasts after its submission if no request starts to wait for it.
const defaultFirstWait = 10 * time.Second

// callerState is whether a job's caller is still there. Job.mu guards it.
type callerState struct {
	// waiters is how many requests are waiting for the job now.
	waiters   int
	hasWaited bool
	// endReported is set once a reply has said that the job has ended.
	endReported, abandoned bool
	// timer calls abandon.
	timer *time.Timer
}

// watchCaller abandons the job unless a request starts to wait for it in time.
func (j *Job) watchCaller(firstWait time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.caller = &callerState{timer: time.AfterFunc(firstWait, j.abandon)}
}

// updateCaller calls change with Job.mu held, if the job has cancel_on_disconnect.
func (j *Job) updateCaller(change func(*callerState)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.caller != nil {
		change(j.caller)
	}
}

// Wait waits for the job on behalf of a request, for limit at most, and reports whether it has ended. The end of ctx means that the
// caller has hung up.
func (j *Job) Wait(ctx context.Context, limit time.Duration) (ended bool) {
	j.updateCaller(func(c *callerState) {
		c.waiters++
		if !c.hasWaited {
			c.hasWaited = true
			c.timer.Stop()
		}
	})
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ended = j.Await(limited)
	j.updateCaller(func(c *callerState) {
		c.waiters--
		j.noteReply(ctx)
	})
	if ctx.Err() != nil {
		j.abandon()
	}
	return ended
}

// Report returns the job's record for the reply to a request, whose context is ctx. It has the values that the plan fetches.
func (j *Job) Report(ctx context.Context) *api.Job {
	j.mu.Lock()
	j.noteReply(ctx)
	record, outputs := j.record, j.outputs
	j.mu.Unlock()
	report := j.withOutputs(record, outputs)
	j.addFetchedValues(report, outputs)
	return report
}

// noteReply sets endReported if the job has ended and the request is still connected. Job.mu must be held.
func (j *Job) noteReply(ctx context.Context) {
	if c := j.caller; c != nil && !j.ended.IsZero() && ctx.Err() == nil {
		c.endReported = true
		c.timer.Stop()
	}
}

// abandonUnlessReportedWithin abandons a job that has succeeded, unless a reply reports that within limit. A caller who leaves
// between two waits is never seen to hang up, so persisted outputs, which do not expire, would otherwise stay for ever.
func (j *Job) abandonUnlessReportedWithin(limit time.Duration) {
	j.updateCaller(func(c *callerState) {
		if c.hasWaited && !c.endReported && !c.abandoned && j.record.State == api.Succeeded {
			c.timer.Reset(limit)
		}
	})
}

// abandon cancels the job and deletes its outputs, unless a request is waiting for it or its end has been reported.
func (j *Job) abandon() {
	var unwanted []output
	j.updateCaller(func(c *callerState) {
		if c.endReported || c.abandoned || c.waiters > 0 {
			return
		}
		c.abandoned = true
		j.Cancel(nil)
		if j.record.State == api.Succeeded {
			j.record.State = api.Cancelled
			unwanted = j.outputs
		}
	})
	removeOutputs(unwanted)
}
