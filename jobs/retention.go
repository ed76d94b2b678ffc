package jobs

// This file decides how long a job's record is kept, within a bounded amount of memory for each tenant. When a job ends, its record
// joins a queue: recentCalls for POST /v1/{op}, or recentPlans for POST /v1/jobs. It leaves after --job-ttl, or sooner if that queue
// is full, and then goes to the first of these that applies:
//
//   - withOutputs, while any of its outputs is stored. If that queue is full, the oldest records are cut to about a kilobyte and
//     move to truncated, whose length --max-matrices bounds.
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
	// maxQueueSize bounds each of recentPlans, withOutputs and untilExpiry, at about ten thousand short plans.
	maxQueueSize = 1 << 17
)

// retention is the part of a Job that decides how long its record is kept.
type retention struct {
	size int
	// liveOutputs counts its outputs that the store has not yet freed.
	liveOutputs int
	// queue is the queue that it is in, and element its place there.
	queue   *recordQueue
	element *list.Element
	// ttl is how long the record lasts if the job does not succeed. With softTTL it outlasts expires, until its queue is full.
	ttl     time.Duration
	expires time.Time
	softTTL bool
}

// recordQueue is jobs that have ended, with the total size of their records.
type recordQueue struct {
	jobs list.List
	size int
}

func (q *recordQueue) oldest() *Job { return q.jobs.Front().Value.(*Job) }

// moveTo takes a job out of its queue, and puts it last in q unless that is nil.
func (j *Job) moveTo(q *recordQueue) {
	if j.queue != nil {
		j.queue.jobs.Remove(j.element)
		j.queue.size -= j.size
	}
	j.queue = q
	if q != nil {
		j.element = q.jobs.PushBack(j)
		q.size += j.size
	}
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
		j.moveTo(&t.recentCalls)
		return
	}
	j.moveTo(&t.recentPlans)
	if !succeeded {
		j.expires = j.ended.Add(j.ttl)
	}
}

// prune finds the records that are too old or make their queue too large, and moves each to its next queue or removes it.
func (t *tenantRecords) prune(jobTTL time.Duration) {
	now := time.Now()
	pruneRecent := func(q *recordQueue, maxSize int) {
		for q.jobs.Len() > 0 && (q.size > maxSize || now.Sub(q.oldest().ended) > jobTTL) {
			t.keepOrRemove(q.oldest(), now)
		}
	}
	pruneRecent(&t.recentCalls, maxRecentCallsSize)
	pruneRecent(&t.recentPlans, maxQueueSize)
	for t.withOutputs.size > maxQueueSize {
		j := t.withOutputs.oldest()
		j.truncate()
		j.moveTo(&t.truncated)
	}
	if t.untilExpiry.size > maxQueueSize || now.Sub(t.lastSweep) >= time.Second {
		t.sweep(now)
	}
}

// keepOrRemove finds the next queue for a record.
func (t *tenantRecords) keepOrRemove(j *Job, now time.Time) {
	switch {
	case j.liveOutputs > 0:
		j.moveTo(&t.withOutputs)
	case !j.isExpired(now):
		j.moveTo(&t.untilExpiry)
	default:
		t.remove(j)
	}
}

func (j *Job) isExpired(now time.Time) bool { return !j.softTTL && !now.Before(j.expires) }

// sweep removes the expired records from untilExpiry. If that is still too large it shrinks it to 7/8, so that it seldom has to sort.
func (t *tenantRecords) sweep(now time.Time) {
	t.lastSweep = now
	q := &t.untilExpiry
	jobs := make([]*Job, 0, q.jobs.Len())
	for e := q.jobs.Front(); e != nil; e = e.Next() {
		jobs = append(jobs, e.Value.(*Job))
	}
	for _, j := range jobs {
		if j.isExpired(now) {
			t.remove(j)
		}
	}
	if q.size > maxQueueSize {
		slices.SortFunc(jobs, func(a, b *Job) int { return a.expires.Compare(b.expires) })
		for i := 0; q.size > maxQueueSize/8*7; i++ {
			t.remove(jobs[i])
		}
	}
}

// outputFreed is called by the store when it has freed one of a job's outputs.
func (r *Runner) outputFreed(j *Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j.liveOutputs--
	t := r.records[j.owner]
	if j.queue == &t.truncated {
		// It can now lose this output too.
		j.truncate()
	}
	if j.liveOutputs == 0 && (j.queue == &t.withOutputs || j.queue == &t.truncated) {
		t.keepOrRemove(j, time.Now())
		t.prune(r.config.JobTTL)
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
	j := r.recordsOf(owner).byID[id]
	if j != nil {
		j.ttl, j.expires = ttl, now.Add(ttl)
	}
	return j != nil
}
