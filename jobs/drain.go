package jobs

import (
	"context"

	"github.com/linalgd/linalgd/internal/problem"
)

// enter admits a job unless the runner is draining. The job calls leave when it has ended.
func (r *Runner) enter(ctx context.Context, id string) (_ context.Context, leave func(), _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draining {
		return nil, nil, problem.Stopping()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	r.live[id] = cancel
	r.ended.Add(1)
	return ctx, func() {
		cancel(nil)
		r.mu.Lock()
		delete(r.live, id)
		r.mu.Unlock()
		r.ended.Done()
	}, nil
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
	for _, cancel := range r.live {
		cancel(problem.Stopping())
	}
	return len(r.live)
}
