package jobs

import (
	"maps"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/paging"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// tenantRecords is the jobs of one tenant that can be found: those that have not ended, and those whose records are still kept.
// Each tenant has its own, so that no tenant's jobs can displace another's. Runner.mu guards it.
type tenantRecords struct {
	// byKey has the jobs that were given an Idempotency-Key.
	byID, byKey map[string]*Job
	// serials numbers the jobs, to order the pages of List. activity is their recent counts, for the status page.
	serials  paging.Serials
	activity activity

	// A job that has ended is first in recentCalls or recentPlans. After that it is in withOutputs while an output is stored
	// (or in truncated, with its record cut short), or in untilExpiry until its ttl ends. retention.go has the rules.
	recentCalls, recentPlans, withOutputs, truncated, untilExpiry recordQueue
	// lastSweep is when untilExpiry was last searched for expired records.
	lastSweep time.Time
}

// recordsOf returns a tenant's records, after removing those that are due to go. Runner.mu must be held.
func (r *Runner) recordsOf(owner *tenant.Tenant) *tenantRecords {
	t := r.records[owner]
	if t == nil {
		t = &tenantRecords{byID: map[string]*Job{}, byKey: map[string]*Job{}, serials: paging.NewSerials(r.config.Cluster.Node())}
		r.records[owner] = t
	}
	t.prune(r.config.JobTTL)
	return t
}

func (t *tenantRecords) add(j *Job, created time.Time) {
	j.serial = t.serials.Next(created)
	t.byID[j.id] = j
	if j.key != "" {
		t.byKey[j.key] = j
	}
}

func (t *tenantRecords) remove(j *Job) {
	j.moveTo(nil)
	delete(t.byID, j.id)
	delete(t.byKey, j.key)
}

// Find returns a job that has not ended, or whose record is still kept.
func (r *Runner) Find(owner *tenant.Tenant, id string) (*Job, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.recordsOf(owner).byID[id]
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
	return r.recordsOf(owner).byKey[key] != nil
}

// Filter chooses jobs. A field that is empty allows any.
type Filter struct {
	States []string
	Tag    string
}

func (f Filter) excludes(j *Job) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(f.States) > 0 && !slices.Contains(f.States, j.record.State) || f.Tag != "" && f.Tag != j.record.Tag
}

// List returns a page of a tenant's records.
func (r *Runner) List(owner *tenant.Tenant, filter Filter, at paging.Cursor) api.Page[*api.Job] {
	r.mu.Lock()
	all := slices.Collect(maps.Values(r.recordsOf(owner).byID))
	r.mu.Unlock()
	return paging.NewPage(slices.DeleteFunc(all, filter.excludes), at, func(j *Job) uint64 { return j.serial }, (*Job).Record)
}

// HasUncollected reports whether a plan with store=false has ended since a time, and its values have yet to be delivered.
func (r *Runner) HasUncollected(since time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.records {
		for _, j := range t.byID {
			if j.queue != nil && !j.storesOutputs && j.liveOutputs > 0 && j.ended.After(since) {
				return true
			}
		}
	}
	return false
}
