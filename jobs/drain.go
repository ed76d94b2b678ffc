package jobs

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
)

// enter starts a job, which must then leave. The error is that of a runner that is draining.
func (r *Runner) enter(ctx context.Context) (*Job, context.Context, error) {
	j := &Job{id: r.ids.New(), done: make(chan struct{})}
	j.record = record.Job{
		ID: j.id, State: record.Queued, CreatedAt: time.Now().UTC().Truncate(time.Millisecond), Steps: []record.Step{}, Warnings: []record.Warning{},
	}
	ctx, j.cancel = context.WithCancelCause(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draining {
		return j, ctx, problem.Stopping()
	}
	r.live[j] = true
	r.ended.Add(1)
	return j, ctx, nil
}

func (r *Runner) leave(j *Job) {
	j.Cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live[j] {
		delete(r.live, j)
		r.ended.Done()
	}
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
