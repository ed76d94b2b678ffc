package jobs

// This file decides how long a job's record is kept, within a bounded amount of memory for each tenant. When a job ends, its record
// joins recentCalls or recentPlans. It leaves after --job-ttl, or sooner if that queue is full, and then goes to the first of these
// that applies:
//
//   - withOutputs, while any of its outputs is stored. If that queue is full, the oldest records are truncated to about a kilobyte
//     but kept. --max-matrices bounds their number.
//   - untilExpiry, if it is a plan that did not succeed, or has been renewed. If that queue is full, those that expire first go.
//   - Otherwise it is removed.
//
// Runner.mu guards everything here.

import (
	"container/list"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// Sizes of records are estimates, in units of 100 bytes.
const (
	baseRecordSize = 10
	// maxRecentCallsSize holds 256 calls.
	maxRecentCallsSize = 256 * (baseRecordSize + 1)
	// maxQueueSize bounds each of the other three queues, at about ten thousand short plans.
	maxQueueSize = 1 << 17
)

// retention is the part of a Job that decides how long its record is kept.
type retention struct {
	size int
	// liveOutputs counts its outputs that the store has not yet freed.
	liveOutputs int
	// keptForOutputs is set while they are what keeps it. element is then its place in withOutputs, or nil once it is truncated.
	keptForOutputs bool
	element        *list.Element
	// ttl is how long the record lasts if the job does not succeed. With softTTL it outlasts expires, until its queue is full.
	ttl     time.Duration
	expires time.Time
	softTTL bool
}

// recordQueue is jobs that have ended, with the total size of their records.
type recordQueue struct {
	jobs []*Job
	size int
}

func (q *recordQueue) push(j *Job) {
	q.jobs = append(q.jobs, j)
	q.size += j.size
}

// retain puts the record of a job that has just ended in its first queue.
func (t *tenantRecords) retain(j *Job, isPlan bool) {
	j.mu.Lock()
	j.size = baseRecordSize + len(j.record.Steps) + 2*len(j.record.Warnings)
	for _, out := range j.outputs {
		// Each axis has a length and a stride, of 8 bytes each.
		j.size += 4 + 16*len(out.Shape)/100
	}
	succeeded := j.record.State == api.Succeeded
	j.mu.Unlock()
	j.softTTL = j.softTTL && !succeeded
	if !isPlan {
		t.recentCalls.push(j)
		return
	}
	t.recentPlans.push(j)
	if !succeeded {
		j.expires = j.ended.Add(j.ttl)
	}
}

// prune moves on, truncates or removes the records that are too old, or that make their queue too large.
func (t *tenantRecords) prune(jobTTL time.Duration) {
	now := time.Now()
	pruneRecent := func(q *recordQueue, maxSize int) {
		for len(q.jobs) > 0 && (q.size > maxSize || now.Sub(q.jobs[0].ended) > jobTTL) {
			oldest := q.jobs[0]
			q.jobs[0], q.jobs = nil, q.jobs[1:]
			q.size -= oldest.size
			t.keepOrRemove(oldest, now)
		}
	}
	pruneRecent(&t.recentCalls, maxRecentCallsSize)
	pruneRecent(&t.recentPlans, maxQueueSize)
	for t.withOutputsSize > maxQueueSize {
		oldest := t.withOutputs.Front().Value.(*Job)
		t.leaveWithOutputs(oldest)
		oldest.truncate()
	}
	if len(t.untilExpiry.jobs) > 0 && (t.untilExpiry.size > maxQueueSize || now.After(t.nextExpiry)) {
		t.pruneUntilExpiry(now)
	}
}

// keepOrRemove finds the next queue for a record that is in none.
func (t *tenantRecords) keepOrRemove(j *Job, now time.Time) {
	j.keptForOutputs = j.liveOutputs > 0
	switch {
	case j.keptForOutputs:
		j.element = t.withOutputs.PushBack(j)
		t.withOutputsSize += j.size
	case !j.isExpired(now):
		t.untilExpiry.push(j)
		t.updateNextExpiry(j)
	default:
		t.remove(j)
	}
}

func (j *Job) isExpired(now time.Time) bool { return !j.softTTL && !now.Before(j.expires) }

func (t *tenantRecords) updateNextExpiry(j *Job) {
	if !j.softTTL && j.expires.Before(t.nextExpiry) {
		t.nextExpiry = j.expires
	}
}

func (t *tenantRecords) leaveWithOutputs(j *Job) {
	if j.element != nil {
		t.withOutputs.Remove(j.element)
		t.withOutputsSize -= j.size
		j.element = nil
	}
}

// pruneUntilExpiry removes the expired records. If the queue is still too large it shrinks it to 7/8, so that it seldom has to sort.
func (t *tenantRecords) pruneUntilExpiry(now time.Time) {
	q := &t.untilExpiry
	removeIf := func(unwanted func(*Job) bool) {
		q.jobs = slices.DeleteFunc(q.jobs, func(j *Job) bool {
			if !unwanted(j) {
				t.updateNextExpiry(j)
				return false
			}
			q.size -= j.size
			t.remove(j)
			return true
		})
	}
	t.nextExpiry = now.Add(time.Hour)
	removeIf(func(j *Job) bool { return j.isExpired(now) })
	if q.size > maxQueueSize {
		slices.SortFunc(q.jobs, func(a, b *Job) int { return a.expires.Compare(b.expires) })
		removeIf(func(*Job) bool { return q.size > maxQueueSize/8*7 })
	}
}

// outputFreed is called by the store when it has freed one of a job's outputs.
func (r *Runner) outputFreed(j *Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j.liveOutputs--
	switch {
	case !j.keptForOutputs:
	case j.liveOutputs == 0:
		t := r.records[j.owner]
		t.leaveWithOutputs(j)
		t.keepOrRemove(j, time.Now())
		t.prune(r.config.JobTTL)
	case j.element == nil:
		// It has been truncated before, and can now lose this output too.
		j.truncate()
	}
}

// truncate drops a record's steps, its deleted outputs, and all warnings but the first of each code. It makes new slices, because
// replies that are being written share the old ones.
func (j *Job) truncate() {
	j.mu.Lock()
	defer j.mu.Unlock()
	warnings := []api.Warning{}
	for _, w := range j.record.Warnings {
		if !slices.ContainsFunc(warnings, func(kept api.Warning) bool { return kept.Code == w.Code }) {
			warnings = append(warnings, w)
		}
	}
	j.record.Truncated = true
	j.record.Steps, j.record.Warnings, j.inputWarnings = []api.Step{}, warnings, nil
	// With store=false the deleted outputs stay listed, so that Collect delivers all of them or none.
	if j.storesOutputs {
		// The outer Clone frees the unused capacity.
		j.outputs = slices.Clone(slices.DeleteFunc(slices.Clone(j.outputs), output.IsDeleted))
	}
}

// Renew keeps a job's record for at least ttl from now, and reports whether the job exists.
func (r *Runner) Renew(owner *tenant.Tenant, id string, now time.Time, ttl time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.recordsOf(owner)
	j := t.byID[id]
	if j != nil {
		j.ttl, j.expires = ttl, now.Add(ttl)
		t.updateNextExpiry(j)
	}
	return j != nil
}
