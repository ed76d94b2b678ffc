// Package jobs takes a job through its life: admission, the queue, its time limit and the record of how it ended.
package jobs

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/protocol"
	"github.com/linalgd/linalgd/kernels/all"
	"github.com/linalgd/linalgd/metrics"
)

// Config is what a runner is made of.
type Config struct {
	Pool    *pool.Pool
	Host    *storage.Arena
	Store   *storage.Store
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// JobTTL is how long a job's record lasts after its end, unless its outputs or its own ttl keep it.
	JobTTL time.Duration
	// FirstWait is how soon a request must wait for a job that has cancel_on_disconnect. Zero means ten seconds.
	FirstWait time.Duration
	// MaxJobs bounds those that are being received, queued or running.
	MaxJobs int
	// Cluster is nil for a server on its own.
	Cluster *cluster.Cluster
}

// Runner runs jobs.
type Runner struct {
	config Config
	server request.Server
	ids    ids.Source

	mu       sync.Mutex
	draining bool
	// live has each job that has not ended, from before it is accepted. counted leaves out those that are only being delivered.
	live    map[*Job]bool
	counted int
	ended   sync.WaitGroup
	ledgers map[*tenant.Tenant]*ledger
}

// NewRunner makes a runner.
func NewRunner(config Config) *Runner {
	var ops, devices []string
	for _, o := range all.Ops() {
		ops = append(ops, o.Name)
	}
	for _, d := range config.Pool.Devices() {
		devices = append(devices, d.Name)
	}
	config.Metrics.ExpectJobs(ops, devices)
	return &Runner{
		config: config, server: request.Server{Ops: all.Ops(), Store: config.Store, Cluster: config.Cluster, CheckFits: config.Pool.Check},
		ids: ids.NewSource("j_", "job", config.Cluster.Node()), live: map[*Job]bool{}, ledgers: map[*tenant.Tenant]*ledger{},
	}
}

// Do runs one job, which the end of ctx cancels. load gives it its parameters and operands, and deliver receives the
// outputs, whose memory is valid until it returns. An error is a *problem.Problem that has been logged and counted.
func (r *Runner) Do(ctx context.Context, owner *tenant.Tenant, operation op.Op, load func(*request.Call) error, deliver func(*api.Job, []array.Named)) error {
	requestCtx := ctx
	j, ctx, err := r.enter(requestCtx, owner)
	defer r.leave(j)
	memory := r.config.Host.NewAccount(owner)
	defer memory.Release()

	c := request.New(ctx, r.server, memory, operation)
	if err == nil {
		err = load(c)
	}
	if err == nil {
		err = c.Complete()
	}
	r.mu.Lock()
	r.accept(j, &c.Job)
	r.mu.Unlock()

	var outcome pool.Outcome
	if err == nil {
		outcome, err = r.run(ctx, j, &c.Job, memory)
	}
	if err == nil && j.stores {
		// Saving can take long, and a caller who has hung up meanwhile would never learn the ids.
		err = requestCtx.Err()
	}
	if err != nil {
		p := problem.From(err).InStep(0, operation.Name)
		p.Detail = operation.Name + ": " + p.Detail
		if p.Code == problem.ShapeMismatch && len(c.Warnings) > 0 {
			p.Hint = "Its file may have been misread: " + c.Warnings[0].Detail + "."
		}
		err = p
	}
	err = r.conclude(j, c.Work, outcome, err)
	r.file(j, false)
	if err == nil {
		deliver(j.Record(), c.Outputs)
	}
	return err
}

// accept lets a job and its outputs be found. It is called with the runner locked.
func (r *Runner) accept(j *Job, c *request.Job) {
	j.stores, j.outputsLeft, j.read = c.Definition.Stores, len(c.StoredOutputs), c.Warnings
	for _, step := range c.Definition.Steps {
		if !slices.Contains(j.record.Ops, step.Op) {
			j.record.Ops = append(j.record.Ops, step.Op)
		}
	}
	for i, m := range c.StoredOutputs {
		j.outputs = append(j.outputs, output{c.Outputs[i].Name, m})
		m.OnFree(func() { r.outputFreed(j) })
		m.Publish()
	}
	r.ledger(j.owner).add(j)
}

// file keeps the record of a job that has ended, and tells those who are waiting for it.
func (r *Runner) file(j *Job, isPlan bool) {
	r.mu.Lock()
	r.discount(j)
	r.ledger(j.owner).file(j, isPlan)
	r.mu.Unlock()
	close(j.done)
}

func (r *Runner) run(ctx context.Context, j *Job, c *request.Job, memory *storage.Account) (pool.Outcome, error) {
	if limit, given := c.Timeout(); given {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, problem.New(problem.Timeout, "the job did not end within its timeout of %v", limit).
			WithHint("The timeout counts time in the queue too."))
		defer cancel()
	}
	outcome, err := r.config.Pool.Run(ctx, pool.Task{
		Message: r.message(j.id, c), Work: c.Work, Device: c.Device(), Tenant: j.owner.Name, Memory: memory,
		Started: j.started, OnBytesWritten: func(output int, bytes int64) { c.StoredOutputs[output].SetBytesWritten(bytes) },
		Restarted: func() {
			for _, m := range c.StoredOutputs {
				m.Restart()
			}
		},
	})
	for _, m := range c.StoredOutputs {
		if err == nil {
			err = m.Save()
		}
	}
	return outcome, err
}

func (r *Runner) message(id string, c *request.Job) protocol.Run {
	run := protocol.Run{Job: id, Plan: c.Definition, Inputs: map[string]protocol.Input{}, Outputs: make([]protocol.Location, len(c.Outputs))}
	for name, in := range c.Inputs {
		run.Inputs[name] = protocol.Input{Packing: in.Packing(), Location: protocol.Location{Offset: r.config.Host.Offset(in.Data), ID: in.ID}}
	}
	for i, out := range c.Outputs {
		if run.Outputs[i].Offset = r.config.Host.Offset(out.Data); c.Definition.Stores {
			run.Outputs[i].ID = c.StoredOutputs[i].ID
		}
	}
	return run
}

// conclude records how a job ended. It completes the one problem value that the reply, the log and the metrics all take.
func (r *Runner) conclude(j *Job, work api.Work, outcome pool.Outcome, err error) error {
	if err == nil {
		job := j.end(outcome, nil)
		work.ToDeviceBytes = outcome.ToDeviceBytes
		r.config.Metrics.JobSucceeded(&job, work)
		r.served(j.owner, &job, work)
		r.config.Log.Debug("job succeeded", "job", j.id, "tenant", j.owner.Name, "op", work.Op, "device", job.Device, "stream", outcome.Stream, "timing", job.Timing)
		return nil
	}
	p := problem.From(err)
	if p.Job, p.Node = j.id, r.config.Cluster.Node(); outcome.Device != "" {
		p.Device, p.Stream = outcome.Device, &outcome.Stream
	}
	r.config.Metrics.JobFailed(p)
	p.Log(r.config.Log.With("tenant", j.owner.Name), "job failed")
	r.served(j.owner, new(j.end(outcome, p)), work)
	return p
}

func (r *Runner) served(owner *tenant.Tenant, job *api.Job, work api.Work) {
	r.config.Metrics.TenantServed(owner.Name, job)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledger(owner).activity.note(time.Now(), job, work.Flops)
}
