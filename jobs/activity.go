package jobs

import (
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

const shownSeconds, shownErrors = 60, 20

// activity is what a tenant's jobs have come to lately. The runner's lock guards it.
type activity struct {
	// seconds is a ring by Unix time, with a place for the one that is under way.
	seconds [shownSeconds + 1]struct {
		unix int64
		api.Second
	}
	// errors has the newest first.
	errors []api.Failure
}

func (a *activity) second(unix int64) *api.Second {
	s := &a.seconds[unix%int64(len(a.seconds))]
	if s.unix != unix {
		s.unix, s.Second = unix, api.Second{}
	}
	return &s.Second
}

func (a *activity) note(now time.Time, job *api.Job, flops float64) {
	switch s := a.second(now.Unix()); job.State {
	case api.Succeeded:
		s.Succeeded, s.Flops = s.Succeeded+1, s.Flops+flops
	case api.Failed:
		s.Failed++
		a.errors = slices.Insert(a.errors[:min(len(a.errors), shownErrors-1)], 0, api.Failure{At: now.UTC().Truncate(time.Millisecond), Problem: job.Error})
	}
}

// Activity is a tenant's last minute, and its latest errors.
func (r *Runner) Activity(owner *tenant.Tenant) api.Activity {
	r.mu.Lock()
	defer r.mu.Unlock()
	a, now := &r.ledger(owner).activity, time.Now().Unix()
	shown := api.Activity{Errors: append([]api.Failure{}, a.errors...)}
	for unix := now - shownSeconds; unix < now; unix++ {
		shown.Seconds = append(shown.Seconds, *a.second(unix))
	}
	return shown
}
