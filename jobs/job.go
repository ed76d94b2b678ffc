package jobs

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

// Job is a job that can be found, watched and cancelled.
type Job struct {
	id     string
	owner  *tenant.Tenant
	cancel context.CancelCauseFunc
	done   chan struct{}
	// These are guarded by the runner's lock.
	counted bool
	retention

	// These are set by the time that the job is in the ledger.
	serial      uint64
	key         string
	fingerprint [sha256.Size]byte
	// Unless stores is set, its outputs wait to be collected.
	stores bool

	mu     sync.Mutex
	record api.Job
	ended  time.Time
	// outputs are those that outlast its request. The slice is replaced, never changed.
	outputs []output
	// read has the warnings about how its files were read.
	read []api.Warning
	// attendance is nil without cancel_on_disconnect.
	attendance *attendance
}

type output struct {
	name string
	*storage.Matrix
}

func remove(outputs []output) {
	for _, out := range outputs {
		// A file that cannot be removed has been reported.
		_ = out.Remove()
	}
}

func (j *Job) currentOutputs() []output {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.outputs
}

// ID is the job's id.
func (j *Job) ID() string { return j.id }

// Cancel asks for the job to end now. One that has ended stays as it is.
func (j *Job) Cancel() { j.cancel(nil) }

// Await waits until the job or ctx ends, and reports whether the job has.
func (j *Job) Await(ctx context.Context) bool {
	select {
	case <-j.done:
	case <-ctx.Done():
	}
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// Record is the job as it is now.
func (j *Job) Record() *api.Job {
	j.mu.Lock()
	now, outputs := j.record, j.outputs
	j.mu.Unlock()
	return j.describe(now, outputs)
}

// describe adds the descriptions of its stored outputs to a copy of the record.
func (j *Job) describe(now api.Job, stored []output) *api.Job {
	if !j.stores || now.State == api.Failed || now.State == api.Cancelled {
		return &now
	}
	outputs := map[string]api.Matrix{}
	for _, out := range stored {
		outputs[out.name] = out.Describe()
	}
	if now.State == api.Succeeded {
		now.Outputs = outputs
	} else {
		now.Pending = outputs
	}
	return &now
}

func (j *Job) started(outcome pool.Outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.State = api.Running
	j.note(outcome)
}

func (j *Job) note(outcome pool.Outcome) {
	j.record.Timing = outcome.Timing
	j.record.Steps, j.record.Warnings = append([]api.Step{}, outcome.Steps...), append(append([]api.Warning{}, j.read...), outcome.Warnings...)
	if outcome.Device != "" {
		j.record.Device, j.record.Stream, j.record.Attempts = outcome.Device, &outcome.Stream, outcome.Attempts
		j.record.Devices = outcome.Devices
	}
}

// end settles the job's outputs, and then its record. why is nil if it succeeded.
func (j *Job) end(outcome pool.Outcome, why *problem.Problem) api.Job {
	outputs := j.currentOutputs()
	if why != nil {
		remove(outputs)
	} else if j.stores {
		for _, out := range outputs {
			// It has been saved already, so this cannot fail.
			_ = out.Finish()
		}
	}
	j.mu.Lock()
	j.note(outcome)
	j.record.Ops = nil
	abandoned := j.attendance != nil && j.attendance.abandoned
	switch j.ended = time.Now(); {
	case why == nil && !abandoned:
		j.record.State = api.Succeeded
	case why == nil || why.Code == problem.Cancelled:
		j.record.State = api.Cancelled
	default:
		j.record.State, j.record.Error = api.Failed, why
	}
	ended := j.record
	if j.mu.Unlock(); abandoned {
		remove(outputs)
	}
	return ended
}
