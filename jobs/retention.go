package jobs

import (
	"container/list"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// The record of a job that has ended starts in an archive, for --job-ttl or until newer ones need the room. After that it is
//
//   - pinned while any of its outputs is stored. Past pinnedWeight the oldest are shortened to about a kilobyte, and --max-matrices
//     bounds how many there are;
//   - leased until its own expiry, if it is a plan that did not succeed or has been renewed. Past leasedWeight the earliest go.
//
// Weight is about a record's size in hundreds of bytes. The runner's lock guards everything here.
const (
	recordWeight = 10
	// callsWeight keeps a few hundred calls of one operation, and each of the others about ten thousand short plans.
	callsWeight                             = 256 * (recordWeight + 1)
	plansWeight, pinnedWeight, leasedWeight = 1 << 17, 1 << 17, 1 << 17
)

// retention is what keeps one job's record.
type retention struct {
	// weight is set when the job ends.
	weight int
	// outputsLeft counts its outputs that have yet to be freed. place is its place among the pinned ones that are whole.
	outputsLeft int
	isPinned    bool
	place       *list.Element
	// ttl is how long the record lasts if the job does not succeed. With soft it lasts beyond expires, until its room is needed.
	ttl     time.Duration
	expires time.Time
	soft    bool
}

// archive is jobs that have ended, the oldest first.
type archive struct {
	jobs         []*Job
	weight, most int
}

func (a *archive) add(j *Job) { a.jobs, a.weight = append(a.jobs, j), a.weight+j.weight }

// file starts keeping the record of a job that has ended.
func (l *ledger) file(j *Job, isPlan bool) {
	j.mu.Lock()
	j.weight = recordWeight + len(j.record.Steps) + 2*len(j.record.Warnings) + 4*len(j.outputs)
	succeeded := j.record.State == api.Succeeded
	j.mu.Unlock()
	if j.soft = j.soft && !succeeded; !isPlan {
		l.calls.add(j)
		return
	}
	if l.plans.add(j); !succeeded {
		j.expires = j.ended.Add(j.ttl)
	}
}

// prune retires the records that have been in an archive for ttl or must make room, and forgets those that nothing keeps.
func (l *ledger) prune(ttl time.Duration) {
	now := time.Now()
	for _, a := range []*archive{&l.calls, &l.plans} {
		for len(a.jobs) > 0 && (a.weight > a.most || now.Sub(a.jobs[0].ended) > ttl) {
			oldest := a.jobs[0]
			a.jobs[0], a.jobs, a.weight = nil, a.jobs[1:], a.weight-oldest.weight
			l.retire(oldest, now)
		}
	}
	for l.pinnedWeight > pinnedWeight {
		oldest := l.pinned.Front().Value.(*Job)
		l.discount(oldest)
		oldest.shorten()
	}
	if len(l.leased.jobs) > 0 && (l.leased.weight > l.leased.most || now.After(l.nextExpiry)) {
		l.sweepLeases(now)
	}
}

func (l *ledger) retire(j *Job, now time.Time) {
	switch j.isPinned = j.outputsLeft > 0; {
	case j.isPinned:
		j.place, l.pinnedWeight = l.pinned.PushBack(j), l.pinnedWeight+j.weight
	case j.isLeased(now):
		l.leased.add(j)
		l.noteExpiry(j)
	default:
		l.forget(j)
	}
}

func (j *Job) isLeased(now time.Time) bool { return j.soft || now.Before(j.expires) }

func (l *ledger) noteExpiry(j *Job) {
	if !j.soft && j.expires.Before(l.nextExpiry) {
		l.nextExpiry = j.expires
	}
}

// discount takes a record off the list of the pinned ones that are whole.
func (l *ledger) discount(j *Job) {
	if j.place != nil {
		l.pinned.Remove(j.place)
		j.place, l.pinnedWeight = nil, l.pinnedWeight-j.weight
	}
}

// sweepLeases forgets the leased records that have expired. If the rest weigh too much it frees an eighth, so that it seldom sorts.
func (l *ledger) sweepLeases(now time.Time) {
	a := &l.leased
	forgetIf := func(unwanted func(*Job) bool) {
		a.jobs = slices.DeleteFunc(a.jobs, func(j *Job) bool {
			if !unwanted(j) {
				l.noteExpiry(j)
				return false
			}
			a.weight -= j.weight
			l.forget(j)
			return true
		})
	}
	l.nextExpiry = now.Add(time.Hour)
	if forgetIf(func(j *Job) bool { return !j.isLeased(now) }); a.weight > a.most {
		slices.SortFunc(a.jobs, func(a, b *Job) int { return a.expires.Compare(b.expires) })
		forgetIf(func(*Job) bool { return a.weight > a.most/8*7 })
	}
}

// outputFreed notes that one of a job's outputs is no longer stored.
func (r *Runner) outputFreed(j *Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch j.outputsLeft--; {
	case !j.isPinned:
	case j.outputsLeft == 0:
		l := r.ledgers[j.owner]
		l.discount(j)
		l.retire(j, time.Now())
		l.prune(r.config.JobTTL)
	case j.place == nil:
		j.shorten()
	}
}

// shorten drops a record's steps, the outputs that are gone, and all warnings but the first of each code.
func (j *Job) shorten() {
	j.mu.Lock()
	defer j.mu.Unlock()
	// Replies that are being written share the old slices.
	warnings := []api.Warning{}
	for _, w := range j.record.Warnings {
		if !slices.ContainsFunc(warnings, func(kept api.Warning) bool { return kept.Code == w.Code }) {
			warnings = append(warnings, w)
		}
	}
	j.record.Steps, j.record.Warnings, j.record.Truncated, j.read = []api.Step{}, warnings, true, nil
	// Values that wait to be collected are delivered all together or not at all.
	if j.stores {
		j.outputs = slices.Clone(slices.DeleteFunc(slices.Clone(j.outputs), output.IsGone))
	}
}

// Renew keeps a job's record for ttl from now at least, and reports whether there is such a job.
func (r *Runner) Renew(owner *tenant.Tenant, id string, now time.Time, ttl time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.ledger(owner)
	j := l.byID[id]
	if j != nil {
		j.ttl, j.expires = ttl, now.Add(ttl)
		l.noteExpiry(j)
	}
	return j != nil
}
