package jobs

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// enter starts a job, which must then leave. The error is that of a runner that is draining or full.
func (r *Runner) enter(ctx context.Context, owner *tenant.Tenant) (*Job, context.Context, error) {
	j := &Job{id: r.ids.New(), owner: owner, done: make(chan struct{})}
	j.record = api.Job{
		ID: j.id, State: api.Queued, CreatedAt: time.Now().UTC().Truncate(time.Millisecond), Node: r.config.Cluster.Node(),
		Steps: []api.Step{}, Warnings: []api.Warning{},
	}
	ctx, j.cancel = context.WithCancelCause(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draining {
		return j, ctx, problem.Stopping()
	}
	if limit := int64(r.config.MaxJobs); int64(r.counted) >= owner.Ceiling(limit, owner.Used(tenant.Jobs)+1) {
		return j, ctx, problem.New(problem.Busy, "%d jobs are queued or running, and the limit is %d (--max-jobs)%s",
			r.counted, limit, owner.ShareNote()).WithHint("Retry when some have ended.")
	}
	if err := owner.Take(tenant.Jobs, 1); err != nil {
		return j, ctx, err
	}
	r.live[j], j.counted, r.counted = true, true, r.counted+1
	r.ended.Add(1)
	return j, ctx, nil
}

func (r *Runner) leave(j *Job) {
	j.Cancel()
	for _, out := range j.currentOutputs() {
		out.ExpectDownload()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.discount(j); r.live[j] {
		delete(r.live, j)
		r.ended.Done()
	}
}

// discount gives back a job's place in its tenant's quota. That comes before anyone is told that the job has ended, or the
// next one that they sent might be refused.
func (r *Runner) discount(j *Job) {
	if j.counted {
		j.counted, r.counted = false, r.counted-1
		j.owner.Add(tenant.Jobs, -1)
	}
}

// MaxJobs is how many may be queued or running.
func (r *Runner) MaxJobs() int { return r.config.MaxJobs }

// Active is how many are being received, queued or running.
func (r *Runner) Active() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counted
}

// Draining reports whether new jobs are refused.
func (r *Runner) Draining() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.draining
}

// Drain refuses new jobs and waits for the others. When ctx ends it cancels those that are left, and returns how many.
func (r *Runner) Drain(ctx context.Context) (cancelled int) {
	r.mu.Lock()
	r.draining = true
	r.mu.Unlock()

	idle := make(chan struct{})
	go func() {
		r.ended.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for j := range r.live {
		j.cancel(problem.Stopping())
	}
	return len(r.live)
}
