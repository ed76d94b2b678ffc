package jobs

import (
	"context"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// Do runs a call of one operation, such as POST /v1/potrf, and cancels it if ctx ends. load fills in the call and completes it.
// deliver sends the outputs, whose memory is valid until it returns. An error is a *problem.Problem, already logged and counted.
func (r *Runner) Do(
	ctx context.Context, owner *tenant.Tenant, operation request.Operation,
	load func(*request.Call) error, deliver func(*api.Job, []array.Named),
) error {
	j, jobCtx, err := r.admit(ctx, owner)
	defer r.release(j)
	memory := r.config.Host.NewAccount(owner)
	defer memory.Release()

	call := request.New(jobCtx, r.server, memory, operation)
	if err == nil {
		err = load(call)
	}
	// A call that has been refused gets a record too.
	r.mu.Lock()
	r.publish(j, &call.Job)
	r.mu.Unlock()

	var outcome pool.Outcome
	if err == nil {
		outcome, err = r.run(jobCtx, ctx, j, &call.Job, memory)
	}
	if err != nil {
		p := problem.From(err).InStep(0, operation.Name)
		p.Detail = operation.Name + ": " + p.Detail
		if p.Code == problem.ShapeMismatch && len(call.Warnings) > 0 {
			p.Hint = "Its file may have been misread: " + call.Warnings[0].Detail + "."
		}
		err = p
	}
	err = r.recordEnd(j, call.Work, outcome, err)
	r.announceEnd(j, false)
	if err == nil {
		deliver(j.Record(), call.Outputs)
	}
	return err
}
