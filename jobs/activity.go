package jobs

import (
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

const activitySeconds, activityErrors = 60, 20

// activity is what the status page shows of a tenant's jobs: counts for each second of the last minute, and the latest errors.
// Runner.mu guards it.
type activity struct {
	// seconds is a ring buffer indexed by Unix time. The extra entry is for the current second, which is not shown yet.
	seconds [activitySeconds + 1]struct {
		unix int64
		api.Second
	}
	// errors has the newest first.
	errors []api.Failure
}

// second returns the counts of one second, after clearing its entry if that still has an older second's.
func (a *activity) second(unix int64) *api.Second {
	s := &a.seconds[unix%int64(len(a.seconds))]
	if s.unix != unix {
		s.unix, s.Second = unix, api.Second{}
	}
	return &s.Second
}

// add counts a job that has just ended.
func (a *activity) add(now time.Time, job *api.Job, flops float64) {
	switch s := a.second(now.Unix()); job.State {
	case api.Succeeded:
		s.Succeeded++
		s.Flops += flops
	case api.Failed:
		s.Failed++
		failure := api.Failure{At: now.UTC().Truncate(time.Millisecond), Problem: job.Error}
		a.errors = slices.Insert(a.errors[:min(len(a.errors), activityErrors-1)], 0, failure)
	}
}

// Activity returns a tenant's counts for the last minute, and its latest errors.
func (r *Runner) Activity(owner *tenant.Tenant) api.Activity {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := &r.recordsOf(owner).activity
	shown := api.Activity{Errors: append([]api.Failure{}, a.errors...)}
	now := time.Now().Unix()
	for unix := now - activitySeconds; unix < now; unix++ {
		shown.Seconds = append(shown.Seconds, *a.second(unix))
	}
	return shown
}
