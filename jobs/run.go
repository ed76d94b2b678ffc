package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// This file has the stages of every job, whether it is a call (one operation) or a plan (several). In order, they are
// publish, run, recordEnd and announceEnd.

// publish lets a job and its stored outputs be found by their ids. Runner.mu must be held.
func (r *Runner) publish(j *Job, req *request.Job) {
	j.storesOutputs, j.fetch = req.Definition.Stores, req.Definition.Fetch
	j.liveOutputs = len(req.StoredOutputs)
	j.inputWarnings = req.Warnings
	for _, step := range req.Definition.Steps {
		if !slices.Contains(j.record.Ops, step.Op) {
			j.record.Ops = append(j.record.Ops, step.Op)
		}
	}
	for i, m := range req.StoredOutputs {
		j.outputs = append(j.outputs, output{req.Outputs[i].Name, m})
		m.OnFree(func() { r.outputFreed(j) })
		m.Publish()
	}
	r.recordsOf(j.owner).add(j, time.Now())
}

// run has the pool run the job, within its timeout, and then makes its stored outputs ready. caller ends if whoever asked
// for the job no longer wants it.
func (r *Runner) run(ctx, caller context.Context, j *Job, req *request.Job, memory *storage.Account) (pool.Outcome, error) {
	if limit, given := req.Timeout(); given {
		timeout := problem.New(problem.Timeout, "the job did not end within its timeout of %v", limit).
			WithHint("The timeout counts time in the queue too.")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, timeout)
		defer cancel()
	}
	outcome, err := r.config.Pool.Run(ctx, pool.Task{
		Message: r.workerMessage(j.id, req), Work: req.Work, Device: req.Device(), Tenant: j.owner.Name, Memory: memory,
		MayStayOnDevice: req.MayStayOnDevice(), Donation: req.Donation, Started: j.started,
		OnBytesWritten: func(output int, bytes int64) {
			if len(req.StoredOutputs) > 0 {
				req.StoredOutputs[output].SetBytesWritten(bytes)
			}
		},
	})
	for _, m := range req.StoredOutputs {
		if err == nil {
			err = m.Save(ctx)
		}
	}
	if err != nil || !j.storesOutputs {
		return outcome, err
	}
	// Saving to disk can be slow. A job that has been cancelled meanwhile must move no name, and its caller would never learn the ids.
	err = context.Cause(caller)
	for _, m := range req.StoredOutputs {
		if err == nil {
			err = m.Finish(context.WithoutCancel(ctx))
		}
	}
	return outcome, err
}

// workerMessage describes the job to a worker, with each array as an offset into the host memory that they share.
func (r *Runner) workerMessage(id string, req *request.Job) protocol.Run {
	run := protocol.Run{Job: id, Plan: req.Definition, Inputs: map[string]protocol.Input{}}
	run.Workspace = protocol.Range{Offset: r.config.Host.Offset(req.Workspace), Bytes: int64(len(req.Workspace))}
	for name, in := range req.Inputs {
		location := protocol.Location{Offset: r.config.Host.Offset(in.Data), ID: in.ID}
		run.Inputs[name] = protocol.Input{Packing: in.Packing(), Location: location}
	}
	run.Outputs = make([]protocol.Location, len(req.Outputs))
	for i, out := range req.Outputs {
		run.Outputs[i].Offset = r.config.Host.Offset(out.Data)
		if req.Definition.Stores {
			run.Outputs[i].ID = req.StoredOutputs[i].ID
		}
	}
	return run
}

// recordEnd puts the job's end in its record, the log, the metrics and its tenant's activity. It returns err with the job's id,
// node, device and stream added, so that the reply says the same as the log.
func (r *Runner) recordEnd(j *Job, work plan.Work, outcome pool.Outcome, err error) error {
	var record api.Job
	if err == nil {
		record = j.end(outcome, nil)
		work.ToDeviceBytes, work.ToHostBytes = outcome.ToDeviceBytes, outcome.ToHostBytes
		r.config.Metrics.JobSucceeded(&record, work)
		r.config.Log.Debug("job succeeded", "job", j.id, "tenant", j.owner.Name, "op", work.Op,
			"device", record.Device, "stream", outcome.Stream, "timing", record.Timing)
	} else {
		p := problem.From(err)
		p.Job, p.Node = j.id, r.config.Cluster.Node()
		if outcome.Device != "" {
			p.Device, p.Stream = outcome.Device, &outcome.Stream
		}
		r.config.Metrics.JobFailed(p)
		p.Log(r.config.Log.With("tenant", j.owner.Name), "job failed")
		record, err = j.end(outcome, p), p
	}
	r.config.Metrics.TenantJobEnded(j.owner.Name, &record)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recordsOf(j.owner).activity.add(time.Now(), &record, work.Flops)
	return err
}

// announceEnd wakes the requests that are waiting for the job. It frees the job's slot first, or a caller who sent its next job at
// once might be refused.
func (r *Runner) announceEnd(j *Job, isPlan bool) {
	r.mu.Lock()
	r.freeSlot(j)
	r.recordsOf(j.owner).retain(j, isPlan)
	r.mu.Unlock()
	close(j.done)
}
