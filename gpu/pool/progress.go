package pool

// This file reports on running tasks: how far each has come, and the time for which each tenant's have held streams.

import (
	"cmp"
	"math"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/metrics"
)

// attemptProgress is how far the running attempt at a task has come.
type attemptProgress struct {
	plan.Progress
	began, stepBegan time.Time
	// expectedSeconds is the time of the whole task, by the best estimate that there was when its step began. isGuess is set if no
	// such work has been timed yet.
	expectedSeconds float64
	isGuess         bool
}

// noteStep records a worker's report that a task has reached a step.
func (p *Pool) noteStep(t *taskState, reached plan.Progress) {
	progress, d := &t.progress, t.device
	progress.Progress, progress.expectedSeconds, progress.isGuess = reached, t.expectedSeconds, false
	if reached.Step > 0 {
		progress.stepBegan = time.Now()
	}
	class, _ := nominalSeconds(d, t.runWork)
	switch _, calibrated := p.calibration[class]; {
	case reached.Before >= 0.1:
		progress.expectedSeconds = time.Since(progress.began).Seconds() / reached.Before
	case !calibrated:
		// Few operations reach the rate of a product, and eig is dozens of times slower.
		progress.isGuess = true
		if seconds := measuredSeconds(d, t.runWork); seconds > 0 {
			progress.expectedSeconds = seconds + copySeconds(d, t.Work.ToDeviceBytes+t.Work.ToHostBytes)
		}
	}
}

// fraction counts the steps that have ended. A library call says nothing until it returns, so the running step counts by its time
// against the expected time. That slows down towards the step's end, and sooner if the expected time is a guess.
func (a attemptProgress) fraction(now time.Time) float64 {
	const linearUpTo = 0.8
	share := a.After - a.Before
	if share*a.expectedSeconds <= 0 {
		return a.Before
	}
	done := now.Sub(a.stepBegan).Seconds() / (share * a.expectedSeconds)
	if a.isGuess {
		done = 1 - 1/(1+math.Log1p(done))
	} else if done > linearUpTo {
		done = 1 - (1-linearUpTo)*linearUpTo/done
	}
	return a.Before + share*done
}

// Progress says how far a job has come. It is nil unless the job is on a stream, or is waiting for one between its stages.
func (p *Pool) Progress(job string) *api.Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range p.devices {
		for t := range d.running() {
			if t.Message.Job == job && t.replay == nil {
				return t.jobProgress(time.Now())
			}
		}
	}
	for _, t := range p.waiting {
		if t.Message.Job == job && !t.stage.jobBegan.IsZero() {
			return t.jobProgress(time.Now())
		}
	}
	return nil
}

func (t *taskState) jobProgress(now time.Time) *api.Progress {
	var fraction float64
	for _, share := range t.shares {
		if share.ended {
			fraction += 1 / float64(len(t.shares))
		} else if share.device != nil {
			fraction += share.progress.fraction(now) / float64(len(t.shares))
		}
	}
	steps := t.Message.Plan.Steps
	return &api.Progress{
		Step: t.progress.Step, Steps: len(steps), Op: steps[t.progress.Step].Op,
		Fraction:  t.stage.before + (1-t.stage.before-t.stage.after)*fraction,
		StartedAt: cmp.Or(t.stage.jobBegan, t.progress.began).UTC().Truncate(time.Millisecond),
	}
}

// chargeTenant adds the time of an attempt that has left its stream, however it ended.
func (d *device) chargeTenant(t *taskState) {
	if d.tenantSeconds == nil {
		d.tenantSeconds = map[string]float64{}
	}
	d.tenantSeconds[t.Tenant] += time.Since(t.progress.began).Seconds()
}

// StreamUse is the use of all streams so far, with that of the running tasks up to now.
func (p *Pool) StreamUse() metrics.StreamUse {
	p.mu.Lock()
	defer p.mu.Unlock()
	use := metrics.StreamUse{TenantSeconds: map[string]float64{}}
	for _, d := range p.devices {
		for tenant, seconds := range d.tenantSeconds {
			use.TenantSeconds[tenant] += seconds
		}
		for t := range d.running() {
			seconds := time.Since(t.progress.began).Seconds()
			use.TenantSeconds[t.Tenant] += seconds
			use.OldestSeconds = max(use.OldestSeconds, seconds)
		}
	}
	return use
}
