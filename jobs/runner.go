// Package jobs takes a job through its life: admission, the queue, its time limit and the report of how it ended.
package jobs

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"

	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/call"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
	"github.com/linalgd/linalgd/internal/store"
	"github.com/linalgd/linalgd/internal/wire"
	"github.com/linalgd/linalgd/metrics"
)

// Config is what a runner is made of.
type Config struct {
	Pool    *pool.Pool
	Host    *store.Arena
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Runner runs jobs.
type Runner struct {
	config Config

	mu       sync.Mutex
	draining bool
	// live holds the means to cancel each job that has not ended.
	live  map[string]context.CancelCauseFunc
	ended sync.WaitGroup
}

// NewRunner makes a runner.
func NewRunner(config Config) *Runner {
	return &Runner{config: config, live: map[string]context.CancelCauseFunc{}}
}

// Do runs one job, which the end of ctx cancels. load gives it its parameters and operands, and deliver receives the
// outputs, whose memory is valid until it returns. An error is a *problem.Problem that has been logged and counted.
func (r *Runner) Do(ctx context.Context, operation op.Op, load func(*call.Call) error, deliver func(*record.Job, []matrix.Named)) error {
	id := "j_" + strings.ToLower(rand.Text())
	ctx, leave, err := r.enter(ctx, id)
	if err != nil {
		return r.failed(id, operation, pool.Outcome{}, err)
	}
	defer leave()
	memory := r.config.Host.Open()
	defer memory.Release()

	c := call.New(ctx, operation, memory, r.config.Pool.Check)
	if err = load(c); err == nil {
		err = c.Complete()
	}
	if err != nil {
		return r.failed(id, operation, pool.Outcome{}, err)
	}
	if limit, given := c.Timeout(); given {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, problem.New(problem.Timeout, "the job did not end within its timeout of %v", limit).
			WithHint("The timeout counts time in the queue too."))
		defer cancel()
	}
	outcome, err := r.config.Pool.Run(ctx, pool.Task{Message: r.message(id, c), Work: c.Work, Device: c.Device(), Memory: memory})
	if err != nil {
		return r.failed(id, operation, outcome, err)
	}
	deliver(r.succeeded(id, c.Work, outcome), c.Outputs)
	return nil
}

func (r *Runner) message(id string, c *call.Call) wire.Run {
	run := wire.Run{Job: id, Op: c.Op.Name, Params: c.Params, Operands: map[string]wire.Operand{}}
	for name, a := range c.Operands {
		run.Operands[name] = wire.Operand{Spec: a.Spec, Offset: r.config.Host.Offset(a.Data)}
	}
	for _, out := range c.Outputs {
		run.Outputs = append(run.Outputs, r.config.Host.Offset(out.Data))
	}
	return run
}

func (r *Runner) succeeded(id string, work record.Work, outcome pool.Outcome) *record.Job {
	step := record.Step{Op: work.Op, Compute: outcome.Timing.Compute, Findings: outcome.Findings}
	if step.Compute > 0 {
		step.GFlops = work.Flops / step.Compute.Seconds() / 1e9
	}
	job := &record.Job{
		ID: id, State: "succeeded", Device: outcome.Device, Stream: outcome.Stream, Attempts: 1,
		Timing: outcome.Timing, Steps: []record.Step{step}, Warnings: append([]record.Warning{}, outcome.Warnings...),
	}
	r.config.Metrics.JobSucceeded(job, work)
	r.config.Log.Debug("job succeeded", "job", id, "op", work.Op, "device", job.Device, "stream", job.Stream, "timing", job.Timing)
	return job
}

// failed completes the one problem value that the reply, the log and the metrics all take.
func (r *Runner) failed(id string, operation op.Op, outcome pool.Outcome, err error) error {
	p := problem.From(err)
	p.Job, p.Op, p.Step, p.Detail = id, operation.Name, new(0), operation.Name+": "+p.Detail
	if outcome.Device != "" {
		p.Device, p.Stream = outcome.Device, &outcome.Stream
	}
	r.config.Metrics.JobFailed(p)
	p.Log(r.config.Log, "job failed")
	return p
}
