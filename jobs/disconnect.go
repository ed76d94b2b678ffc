package jobs

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/api"
)

// defaultFirstWait is how soon a request must wait for a job that has cancel_on_disconnect.
const defaultFirstWait = 10 * time.Second

// attendance is whether the caller of a job with cancel_on_disconnect is still there. The job's lock guards it.
type attendance struct {
	waiters int
	waited  bool
	// settled is set once a caller has been told that the job has ended, or the job has been abandoned.
	settled, abandoned bool
	// timer abandons the job.
	timer *time.Timer
}

// attend has the job abandoned unless a request begins to wait for it in time.
func (j *Job) attend(firstWait time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.attendance = &attendance{timer: time.AfterFunc(firstWait, j.abandon)}
}

// Wait is Await for a request, which waits this long at most, and whose ctx ends if its caller hangs up.
func (j *Job) Wait(ctx context.Context, limit time.Duration) (ended bool) {
	j.withAttendance(func(a *attendance) {
		if a.waiters++; !a.waited {
			a.waited = true
			a.timer.Stop()
		}
	})
	patience, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ended = j.Await(patience)
	j.withAttendance(func(a *attendance) {
		a.waiters--
		j.settle(ctx)
	})
	if ctx.Err() != nil {
		j.abandon()
	}
	return ended
}

// Report is Record for a reply. Once a caller has been told that the job has ended, its outputs are the caller's to delete.
func (j *Job) Report(ctx context.Context) *api.Job {
	j.mu.Lock()
	j.settle(ctx)
	now, outputs := j.record, j.outputs
	j.mu.Unlock()
	return j.describe(now, outputs)
}

func (j *Job) settle(ctx context.Context) {
	if a := j.attendance; a != nil && !j.ended.IsZero() && ctx.Err() == nil {
		a.settled = true
		a.timer.Stop()
	}
}

// expectCaller covers a caller who went between two waits, which no hang-up shows: persisted outputs would stay for ever.
func (j *Job) expectCaller(within time.Duration) {
	j.withAttendance(func(a *attendance) {
		if a.waited && !a.settled && j.record.State == api.Succeeded {
			a.timer.Reset(within)
		}
	})
}

func (j *Job) withAttendance(change func(*attendance)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.attendance != nil {
		change(j.attendance)
	}
}

// abandon cancels the job, even one that has succeeded, unless a request is waiting for it or has been told of its end.
func (j *Job) abandon() {
	var unwanted []output
	j.withAttendance(func(a *attendance) {
		if a.settled || a.waiters > 0 {
			return
		}
		a.settled, a.abandoned = true, true
		if j.Cancel(); j.record.State == api.Succeeded {
			j.record.State, unwanted = api.Cancelled, j.outputs
		}
	})
	remove(unwanted)
}
