package jobs

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

// Job is the handle by which a job is described, waited for and cancelled. Its record is what the API shows of it.
type Job struct {
	id    string
	owner *tenant.Tenant
	pool  *pool.Pool
	// ctx ends when the job is cancelled.
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}

	// These do not change once the job can be found. serial is its position in listings.
	serial uint64
	// key is its Idempotency-Key, and fingerprint the hash of the request that had it.
	key         string
	fingerprint [sha256.Size]byte
	// storesOutputs is set by store=true: the outputs stay on the server, and the reply has their ids.
	storesOutputs bool
	// fetch names the stored outputs whose values are in the reply too.
	fetch []string

	// Runner.mu guards these. holdsSlot is set while the job counts against --max-jobs. retention is how long its record is kept.
	holdsSlot bool
	retention

	// mu guards the rest.
	mu     sync.Mutex
	record api.Job
	ended  time.Time
	// furthest is the greatest progress that has been shown.
	furthest *api.Progress
	// outputs are those that outlast the request. Readers keep the slice after unlocking, so it is replaced and never modified.
	outputs []output
	// inputWarnings are about how the operands' files were parsed.
	inputWarnings []api.Warning
	// caller tracks whether the client is still waiting, or has abandoned the job. It is nil without cancel_on_disconnect.
	caller *callerState
}

type output struct {
	name string
	*storage.Matrix
}

// removeOutputs spares any that has been given its name: its owner can find it, and the matrix that it replaced is gone.
func removeOutputs(outputs []output) {
	for _, out := range outputs {
		if out.Name() == "" {
			// The disk package has logged any file that cannot be removed.
			_ = out.Remove()
		}
	}
}

func (j *Job) currentOutputs() []output {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.outputs
}

// ID is the job's id.
func (j *Job) ID() string { return j.id }

// Cancel asks the job to end now. It does nothing to one that has ended. why is nil if its owner asks.
// Otherwise it is the error that the owner sees.
func (j *Job) Cancel(why error) { j.cancel(why) }

// Await waits until the job or ctx ends, and reports whether the job has.
func (j *Job) Await(ctx context.Context) bool {
	select {
	case <-j.done:
	case <-ctx.Done():
	}
	// If both have ended, the select above may have chosen either.
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// Record returns a copy of the job's record, with its stored outputs as they are now.
func (j *Job) Record() *api.Job {
	j.mu.Lock()
	record, outputs := j.record, j.outputs
	j.mu.Unlock()
	return j.withOutputs(record, outputs)
}

// withOutputs adds the progress, and descriptions of the stored outputs, to a record. Job.mu must not be held: both take the pool's
// lock, and the pool holds that lock when it calls j.started, which takes Job.mu.
func (j *Job) withOutputs(record api.Job, outputs []output) *api.Job {
	if record.State == api.Running {
		record.Progress = j.progress()
	}
	if !j.storesOutputs || record.State == api.Failed || record.State == api.Cancelled {
		return &record
	}
	described := map[string]api.Matrix{}
	for _, out := range outputs {
		described[out.name] = out.Describe()
	}
	if record.State == api.Succeeded {
		record.Outputs = described
	} else {
		record.Pending = described
	}
	return &record
}

// progress never steps back. While lost work is done again, it stays where it was.
func (j *Job) progress() *api.Progress {
	now := j.pool.Progress(j.id)
	j.mu.Lock()
	defer j.mu.Unlock()
	if now != nil && (j.furthest == nil || now.Fraction >= j.furthest.Fraction) {
		j.furthest = now
	}
	return j.furthest
}

func (j *Job) started(outcome pool.Outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.State = api.Running
	j.setOutcome(outcome)
}

// setOutcome is called with Job.mu held. Steps and Warnings are never nil, so that JSON shows them as [].
func (j *Job) setOutcome(outcome pool.Outcome) {
	j.record.Timing = outcome.Timing
	j.record.Steps = append([]api.Step{}, outcome.Steps...)
	j.record.Warnings = append(append([]api.Warning{}, j.inputWarnings...), outcome.Warnings...)
	if outcome.Device != "" {
		j.record.Device, j.record.Devices, j.record.Stream = outcome.Device, outcome.Devices, &outcome.Stream
		j.record.Attempts = outcome.Attempts
	}
}

// end sets the job's final state, and returns its record. why is nil if it succeeded. Otherwise its outputs are deleted first, so
// whoever sees that state finds them so.
func (j *Job) end(outcome pool.Outcome, why *problem.Problem) api.Job {
	outputs := j.currentOutputs()
	if why != nil {
		removeOutputs(outputs)
	}
	j.mu.Lock()
	j.setOutcome(outcome)
	if why == nil {
		j.record.Ops = nil
	}
	j.ended = time.Now()
	abandoned := j.caller != nil && j.caller.abandoned
	switch {
	case why == nil && !abandoned:
		j.record.State = api.Succeeded
	case why == nil || why.Code == problem.Cancelled:
		j.record.State = api.Cancelled
		if _, byOthers := errors.AsType[*problem.Problem](context.Cause(j.ctx)); byOthers {
			j.record.Error = why
		}
	default:
		j.record.State, j.record.Error = api.Failed, why
	}
	record := j.record
	j.mu.Unlock()
	if abandoned {
		removeOutputs(outputs)
	}
	return record
}
