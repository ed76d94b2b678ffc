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

// Submit accepts a plan, which goes on after ctx has ended. load gives it its steps and inputs. If key is that of a job
// that can still be found, that job is returned instead. An error is a *problem.Problem that has been logged and counted.
func (r *Runner) Submit(ctx context.Context, owner *tenant.Tenant, key string, load func(*request.Plan) error) (*Job, error) {
	j, life, err := r.enter(context.WithoutCancel(ctx), owner)
	memory, accepted := r.config.Host.NewAccount(owner), false
	defer func() {
		if !accepted {
			memory.Release()
			r.leave(j)
		}
	}()

	c := request.NewPlan(ctx, r.server, memory)
	if err == nil && len(key) > request.MaxValueBytes {
		err = problem.New(problem.BadRequest, "Idempotency-Key is longer than %d bytes", request.MaxValueBytes)
	}
	if err == nil {
		err = load(c)
	}
	var first *Job
	if err == nil {
		first, err = r.admit(j, c, key)
	}
	if err != nil {
		return nil, r.conclude(j, c.Work, pool.Outcome{}, inPlan(err, c))
	}
	if accepted = first == j; accepted {
		go func() {
			defer r.leave(j)
			outcome, err := r.run(life, j, &c.Job, memory)
			// The problem is in the job's record.
			_ = r.conclude(j, c.Work, outcome, inPlan(err, c))
			if keep, _ := c.Retention(); keep.Persist {
				j.expectCaller(r.config.JobTTL)
			}
			memory.Release()
			r.file(j, true)
		}()
	}
	return first, nil
}

// admit returns j, accepted, or the job that it repeats.
func (r *Runner) admit(j *Job, c *request.Plan, key string) (*Job, error) {
	if j.key = key; key != "" {
		j.fingerprint = c.Fingerprint()
	}
	// A repeat is known before its stored inputs are looked for, since they may have been deleted.
	r.mu.Lock()
	first, err := r.repeated(j)
	r.mu.Unlock()
	if first != nil || err != nil {
		return first, err
	}
	if err := c.Complete(r.config.JobTTL); err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if first, err := r.repeated(j); first != nil || err != nil {
		return first, err
	}
	// Complete has refused parameters that conflict. The record of a job that was to persist is kept as long as there is room.
	if keep, _ := c.Retention(); c.Definition.Stores {
		j.ttl, j.soft = keep.TTL, keep.SoftTTL || keep.Persist
	}
	if r.accept(j, &c.Job); c.CancelsOnDisconnect() {
		j.attend(cmp.Or(r.config.FirstWait, defaultFirstWait))
	}
	return j, nil
}

func (r *Runner) repeated(j *Job) (*Job, error) {
	first := r.ledger(j.owner).byKey[j.key]
	if first != nil && first.fingerprint != j.fingerprint {
		return nil, problem.New(problem.Conflict, "the Idempotency-Key %s is that of %s, which had another body or other parameters", problem.Quote(j.key), first.id).
			WithHint("Give each job a key of its own.")
	}
	return first, nil
}

// DeliversValues reports whether the job's outputs are kept only until Collect has delivered them.
func (j *Job) DeliversValues() bool { return !j.stores && len(j.currentOutputs()) > 0 }

// Collect gives deliver the values of a job that succeeded without storing them, and reports whether they were still
// there. Once they have been delivered they are not.
func (r *Runner) Collect(j *Job, deliver func([]array.Named) error) bool {
	if !j.DeliversValues() || j.Record().State != api.Succeeded {
		return false
	}
	holder := r.config.Host.NewAccount(j.owner)
	defer holder.Release()
	var values []array.Named
	outputs := j.currentOutputs()
	for _, out := range outputs {
		if _, err := r.config.Store.Use(holder, out.ID); err != nil {
			return false
		}
		values = append(values, array.Named{Name: out.name, Array: array.Array{Spec: out.Spec, Data: out.Data}})
	}
	if err := deliver(values); err != nil {
		r.config.Log.Info("reply cut short", "job", j.id, "error", err)
		return true
	}
	remove(outputs)
	return true
}

// inPlan says which step of a plan a problem is about, if it is about one.
func inPlan(err error, c *request.Plan) error {
	if err == nil {
		return nil
	}
	p := problem.From(err)
	if p.InPlan = len(c.Definition.Steps) != 1; !p.InPlan && p.Step == nil && c.Work.Op != "" {
		p = p.InStep(0, c.Work.Op)
	}
	switch {
	case p.Op != "":
		p.Detail = fmt.Sprintf("step %d, %s: %s", *p.Step, p.Op, p.Detail)
	case p.Step != nil:
		p.Detail = fmt.Sprintf("step %d: %s", *p.Step, p.Detail)
	}
	return p
}
