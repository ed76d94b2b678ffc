package jobs

import (
	"container/list"
	"maps"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// ledger is one tenant's jobs that can be found, so that no other's can push them out. The runner's lock guards it.
type ledger struct {
	byID, byKey map[string]*Job
	serials     api.Serials
	activity    activity

	calls, plans, leased archive
	// nextExpiry is no later than that of any leased record.
	nextExpiry time.Time
	// pinned has the pinned records that are whole, the oldest first.
	pinned       list.List
	pinnedWeight int
}

// ledger returns a tenant's, pruned.
func (r *Runner) ledger(owner *tenant.Tenant) *ledger {
	l := r.ledgers[owner]
	if l == nil {
		l = &ledger{byID: map[string]*Job{}, byKey: map[string]*Job{}}
		l.calls.most, l.plans.most, l.leased.most = callsWeight, plansWeight, leasedWeight
		l.serials, r.ledgers[owner] = api.NewSerials(r.config.Cluster.Node()), l
	}
	l.prune(r.config.JobTTL)
	return l
}

func (l *ledger) add(j *Job) {
	if j.serial, l.byID[j.id] = l.serials.Next(time.Now()), j; j.key != "" {
		l.byKey[j.key] = j
	}
}

func (l *ledger) forget(j *Job) {
	delete(l.byID, j.id)
	delete(l.byKey, j.key)
}

// Find returns a job that is under way, or whose record is still kept.
func (r *Runner) Find(owner *tenant.Tenant, id string) (*Job, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.ledger(owner).byID[id]
	if j == nil {
		return nil, r.ids.Unknown(id, "A job's record lasts while any of its outputs is stored, or for the job's ttl if it failed, "+
			"and otherwise for --job-ttl at most.")
	}
	return j, nil
}

// HasKey reports whether a job with this idempotency key can still be found.
func (r *Runner) HasKey(owner *tenant.Tenant, key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger(owner).byKey[key] != nil
}

// List gives the records of those jobs.
func (r *Runner) List(owner *tenant.Tenant, at api.Cursor) api.Page[*api.Job] {
	r.mu.Lock()
	all := slices.Collect(maps.Values(r.ledger(owner).byID))
	r.mu.Unlock()
	return api.NewPage(all, at, func(j *Job) uint64 { return j.serial }, (*Job).Record)
}
