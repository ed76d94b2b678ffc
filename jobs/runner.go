// Package jobs takes a job from its request to its end, and keeps its record afterwards.
//
// A job is either a call of one operation, which Runner.Do runs within its request, or a plan of steps, which Runner.Submit
// accepts and runs in the background. Both go the same way: they are admitted, their operands are read, they are published
// under an id, the pool runs them, and their end is logged and counted. The record, an api.Job, can then be found for as
// long as retention.go keeps it.
//
// Runner.mu is taken before Job.mu.
package jobs

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/kernels/all"
	"github.com/linalgd/linalgd/metrics"
)

// Config is a runner's settings and dependencies.
type Config struct {
	Pool    *pool.Pool
	Host    *storage.Arena
	Store   *storage.Store
	Cluster *cluster.Cluster
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// JobTTL is how long a job's record lasts after its end, unless its outputs or its own ttl keep it longer.
	JobTTL time.Duration
	// FirstWait is how soon a request must wait for a job that has cancel_on_disconnect. Zero means ten seconds.
	FirstWait time.Duration
	// MaxJobs bounds the jobs that are being received, queued or running.
	MaxJobs int
}

// Runner admits and runs the jobs of one server.
type Runner struct {
	config Config
	server request.Server
	ids    ids.Source

	// mu guards the fields below, every tenantRecords, and the fields of Job that say so.
	mu       sync.Mutex
	draining bool
	// inFlight has each job from its admission until its reply has been sent.
	inFlight map[*Job]bool
	// active counts the jobs that hold one of the MaxJobs slots.
	active  int
	records map[*tenant.Tenant]*tenantRecords
	// receivedUntil is when the last record that another replica handed over is due to go.
	receivedUntil time.Time
}

// NewRunner makes a runner, and starts the metrics of every operation at zero.
func NewRunner(config Config) *Runner {
	var ops, devices []string
	for _, o := range all.Ops() {
		ops = append(ops, o.Name)
	}
	for _, d := range config.Pool.Devices() {
		devices = append(devices, d.Name)
	}
	config.Metrics.InitJobSeries(ops, devices)
	return &Runner{
		config:   config,
		server:   request.Server{Ops: all.Ops().WithCache(), Store: config.Store, Cluster: config.Cluster, CheckFits: config.Pool.Check},
		ids:      ids.NewSource(ids.JobPrefix, "job", config.Cluster.Origin()),
		inFlight: map[*Job]bool{},
		records:  map[*tenant.Tenant]*tenantRecords{},
	}
}

type tagKey struct{}

// WithTag returns a context whose job has this tag.
func WithTag(ctx context.Context, tag string) context.Context {
	return context.WithValue(ctx, tagKey{}, tag)
}

// admit makes a job, and the context that cancelling it ends. It returns an error if the runner is draining or full, or the
// tenant is at its quota. Even then there is a job, whose id the error is logged under, and the caller must call release.
func (r *Runner) admit(ctx context.Context, owner *tenant.Tenant) (*Job, context.Context, error) {
	j := &Job{id: r.ids.New(), owner: owner, pool: r.config.Pool, done: make(chan struct{})}
	j.record = api.Job{
		ID: j.id, State: api.Queued, CreatedAt: time.Now().UTC().Truncate(time.Millisecond), Node: r.config.Cluster.Node(),
		Steps: []api.Step{}, Warnings: []api.Warning{},
	}
	j.record.Tag, _ = ctx.Value(tagKey{}).(string)
	ctx, j.cancel = context.WithCancelCause(ctx)
	j.ctx = ctx
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draining {
		return j, ctx, problem.Stopping()
	}
	if limit := int64(r.config.MaxJobs); int64(r.active) >= owner.Ceiling(limit, owner.Used(tenant.Jobs)+1) {
		return j, ctx, problem.New(problem.Busy, "%d jobs are queued or running, and the limit is %d (--max-jobs)%s",
			r.active, limit, owner.ShareNote()).WithHint("Retry when some have ended.")
	}
	if err := owner.Take(tenant.Jobs, 1); err != nil {
		return j, ctx, err
	}
	j.holdsSlot = true
	r.active++
	r.inFlight[j] = true
	return j, ctx, nil
}

// release undoes admit, once there is nothing more to do for the job.
func (r *Runner) release(j *Job) {
	j.Cancel(nil)
	for _, out := range j.currentOutputs() {
		out.ExpectDownload()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.freeSlot(j)
	delete(r.inFlight, j)
}

// freeSlot stops counting a job against MaxJobs and its tenant's quota. Runner.mu must be held.
func (r *Runner) freeSlot(j *Job) {
	if j.holdsSlot {
		j.holdsSlot = false
		r.active--
		j.owner.Add(tenant.Jobs, -1)
	}
}

// MaxJobs is how many jobs may be active at once.
func (r *Runner) MaxJobs() int { return r.config.MaxJobs }

// Active is how many jobs are being received, queued or running.
func (r *Runner) Active() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.active
}

// Draining reports whether new jobs are refused.
func (r *Runner) Draining() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.draining
}

// CancelAll cancels a tenant's jobs, and returns how many had not ended or been cancelled already.
func (r *Runner) CancelAll(owner *tenant.Tenant, why error) (cancelled int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for j := range r.inFlight {
		if j.owner == owner && j.holdsSlot && j.ctx.Err() == nil {
			j.Cancel(why)
			cancelled++
		}
	}
	return cancelled
}

// Drain refuses new jobs and waits for the others. When ctx ends it cancels those that are left, and returns how many.
func (r *Runner) Drain(ctx context.Context) (cancelled int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.draining = true
	waitUntil := func(ctx context.Context) {
		for len(r.inFlight) > 0 && ctx.Err() == nil {
			r.mu.Unlock()
			time.Sleep(10 * time.Millisecond)
			r.mu.Lock()
		}
	}
	waitUntil(ctx)
	for j := range r.inFlight {
		j.cancel(problem.Stopping())
	}
	cancelled = len(r.inFlight)
	// They end at once, unless they are still being received. Their records can then be saved.
	briefly, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	waitUntil(briefly)
	return cancelled
}
