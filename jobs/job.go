package jobs

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
	"github.com/linalgd/linalgd/internal/store"
	"github.com/linalgd/linalgd/internal/tenant"
)

// Job is a job that can be found, watched and cancelled.
type Job struct {
	id     string
	owner  *tenant.Tenant
	cancel context.CancelCauseFunc
	done   chan struct{}
	// counted is guarded by the runner's lock.
	counted bool

	// These are set by the time that the job is in the ledger.
	serial      uint64
	key         string
	fingerprint [sha256.Size]byte
	// names and shelved are its outputs, if they outlast its request. Unless stores is set, they wait to be collected.
	names   []string
	shelved []*store.Matrix
	stores  bool
	// read has the warnings about how its files were read.
	read []record.Warning

	mu     sync.Mutex
	record record.Job
	ended  time.Time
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
func (j *Job) Record() *record.Job {
	j.mu.Lock()
	now := j.record
	j.mu.Unlock()
	if !j.stores || now.State == record.Failed || now.State == record.Cancelled {
		return &now
	}
	outputs := map[string]record.Matrix{}
	for i, m := range j.shelved {
		outputs[j.names[i]] = m.Describe()
	}
	if now.State == record.Succeeded {
		now.Outputs = outputs
	} else {
		now.Pending = outputs
	}
	return &now
}

func (j *Job) started(outcome pool.Outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.State = record.Running
	j.note(outcome)
}

func (j *Job) note(outcome pool.Outcome) {
	j.record.Timing = outcome.Timing
	j.record.Steps, j.record.Warnings = append([]record.Step{}, outcome.Steps...), append(append([]record.Warning{}, j.read...), outcome.Warnings...)
	if outcome.Device != "" {
		j.record.Device, j.record.Stream, j.record.Attempts = outcome.Device, &outcome.Stream, outcome.Attempts
		j.record.Devices = outcome.Devices
	}
}

// end settles the job's outputs, and then its record. why is nil if it succeeded.
func (j *Job) end(outcome pool.Outcome, why *problem.Problem) record.Job {
	for _, m := range j.shelved {
		// The outputs of a job that succeeded are saved already. A file that cannot be removed has been reported.
		if why != nil {
			_ = m.Remove()
		} else if j.stores {
			_ = m.Finish()
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.note(outcome)
	switch j.ended = time.Now(); {
	case why == nil:
		j.record.State = record.Succeeded
	case why.Code == problem.Cancelled:
		j.record.State = record.Cancelled
	default:
		j.record.State, j.record.Error = record.Failed, why
	}
	return j.record
}
