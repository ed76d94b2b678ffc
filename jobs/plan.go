package jobs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// Submit accepts a plan, as from POST /v1/jobs, and runs it in the background, where it outlasts ctx. load reads its steps and
// inputs. If an earlier job with the same idempotency key can still be found, Submit returns that one instead. An error is a
// *problem.Problem, already logged and counted.
func (r *Runner) Submit(ctx context.Context, owner *tenant.Tenant, key string, load func(*request.Plan) error) (*Job, error) {
	j, jobCtx, err := r.admit(context.WithoutCancel(ctx), owner)
	memory := r.config.Host.NewAccount(owner)
	var running bool
	defer func() {
		if !running {
			memory.Release()
			r.release(j)
		}
	}()

	plan := request.NewPlan(ctx, r.server, memory)
	if err == nil && len(key) > request.MaxValueBytes {
		err = problem.New(problem.BadRequest, "Idempotency-Key is longer than %d bytes", request.MaxValueBytes)
	}
	if err == nil {
		err = load(plan)
	}
	var earlier *Job
	if err == nil {
		earlier, err = r.publishUnlessRepeat(j, plan, key)
	}
	if err != nil {
		return nil, r.recordEnd(j, plan.Work, pool.Outcome{}, withStep(err, plan))
	} else if earlier != nil {
		return earlier, nil
	}

	running = true
	go func() {
		defer r.release(j)
		outcome, err := r.run(jobCtx, jobCtx, j, &plan.Job, memory)
		// The caller gets the error from the job's record.
		_ = r.recordEnd(j, plan.Work, outcome, withStep(err, plan))
		// With cancel_on_disconnect, persisted outputs are deleted if no reply ever tells the caller of them.
		if retention, _ := plan.Retention(); retention.Persist {
			j.abandonUnlessReportedWithin(r.config.JobTTL)
		}
		memory.Release()
		r.announceEnd(j, true)
	}()
	return j, nil
}

// publishUnlessRepeat completes the plan and publishes j, unless j repeats an earlier job, which it then returns.
func (r *Runner) publishUnlessRepeat(j *Job, plan *request.Plan, key string) (earlier *Job, err error) {
	if key != "" {
		j.key, j.fingerprint = key, plan.Fingerprint()
	}
	// Look for a repeat before Complete looks up the stored inputs, which may have been deleted since the first job.
	r.mu.Lock()
	earlier, err = r.findRepeat(j)
	r.mu.Unlock()
	if earlier != nil || err != nil {
		return earlier, err
	}
	if err := plan.Complete(r.config.JobTTL); err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	// Look again, since two requests with one key may have come at the same time.
	if earlier, err := r.findRepeat(j); earlier != nil || err != nil {
		return earlier, err
	}
	if plan.Definition.Stores {
		// Complete has checked these parameters. If the job fails, its record lasts as long as its outputs would have.
		retention, _ := plan.Retention()
		j.ttl, j.softTTL = retention.TTL, retention.SoftTTL || retention.Persist
	}
	r.publish(j, &plan.Job)
	if plan.CancelsOnDisconnect() {
		j.watchCaller(cmp.Or(r.config.FirstWait, defaultFirstWait))
	}
	return nil, nil
}

// findRepeat returns the earlier job that has j's idempotency key, or nil. Runner.mu must be held.
func (r *Runner) findRepeat(j *Job) (*Job, error) {
	earlier := r.recordsOf(j.owner).byKey[j.key]
	if earlier != nil && earlier.fingerprint != j.fingerprint {
		return nil, problem.New(problem.Conflict, "the Idempotency-Key %s is that of %s, which had another body or other parameters",
			problem.Quote(j.key), earlier.id).WithHint("Give each job a key of its own.")
	}
	return earlier, nil
}

// DeliversValues reports whether the job is a plan with store=false, whose outputs are kept only until Collect delivers them.
func (j *Job) DeliversValues() bool { return !j.storesOutputs && len(j.currentOutputs()) > 0 }

// Collect calls deliver with the outputs of a successful plan with store=false, and then deletes them unless deliver fails. It
// reports whether there were such outputs.
func (r *Runner) Collect(j *Job, deliver func([]array.Named) error) bool {
	if !j.DeliversValues() || j.Record().State != api.Succeeded {
		return false
	}
	memory := r.config.Host.NewAccount(j.owner)
	defer memory.Release()
	var values []array.Named
	outputs := j.currentOutputs()
	for _, out := range outputs {
		// After a restart it is on disk.
		if r.config.Store.AcquireResident(context.Background(), memory, out.Matrix) != nil || out.Load(context.Background()) != nil {
			return false
		}
		values = append(values, array.Named{Name: out.name, Array: array.Array{Spec: out.Spec, Data: out.Data}})
	}
	if err := deliver(values); err != nil {
		r.config.Log.Info("reply cut short", "job", j.id, "error", err)
		return true
	}
	removeOutputs(outputs)
	return true
}

// withStep starts an error's detail with the step that it is about, if any, as in "step 1, potrs: …".
func withStep(err error, plan *request.Plan) error {
	if err == nil {
		return nil
	}
	p := problem.From(err)
	p.InPlan = len(plan.Definition.Steps) != 1
	if !p.InPlan && p.Step == nil && plan.Work.Op != "" {
		p = p.InStep(0, plan.Work.Op)
	}
	switch {
	case p.Op != "":
		p.Detail = fmt.Sprintf("step %d, %s: %s", *p.Step, p.Op, p.Detail)
	case p.Step != nil:
		p.Detail = fmt.Sprintf("step %d: %s", *p.Step, p.Detail)
	}
	return p
}
