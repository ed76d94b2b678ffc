package jobs

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

// fixture is a runner that only keeps records, for one tenant.
type fixture struct {
	*Runner
	owner *tenant.Tenant
	count int
}

func newFixture() *fixture {
	config := Config{JobTTL: time.Hour, Cluster: &cluster.Cluster{}}
	return &fixture{Runner: &Runner{config: config, records: map[*tenant.Tenant]*tenantRecords{}}, owner: &tenant.Tenant{}}
}

// plan adds the record of a plan that has just ended.
func (r *fixture) plan(state string, steps int, kept retention) *Job {
	r.count++
	j := &Job{id: fmt.Sprint(r.count), owner: r.owner, done: make(chan struct{}), storesOutputs: true, retention: kept, ended: time.Now()}
	warnings := []api.Warning{{Code: api.WarnOverflow}, {Code: api.WarnIllConditioned}, {Code: api.WarnOverflow, Step: 1}}
	j.record = api.Job{State: state, Steps: make([]api.Step, steps), Warnings: warnings}
	r.recordsOf(r.owner).add(j, time.Now())
	r.announceEnd(j, true)
	return j
}

func (r *fixture) has(j *Job) bool { return r.recordsOf(r.owner).byID[j.id] != nil }

func TestRecordsOutlastManyLaterPlans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFixture()
		stored, deleted := r.plan(api.Succeeded, 3, retention{liveOutputs: 2}), r.plan(api.Succeeded, 3, retention{})
		failed, soft := r.plan(api.Failed, 3, retention{ttl: 12 * time.Hour}), r.plan(api.Cancelled, 3, retention{ttl: 1, softTTL: true})
		for range 20_000 {
			r.plan(api.Succeeded, 1, retention{ttl: time.Hour, softTTL: true})
		}
		r.outputFreed(stored)
		time.Sleep(11 * time.Hour)
		if !r.has(stored) || len(stored.Record().Steps) != 3 || !r.has(failed) || r.has(deleted) || len(r.recordsOf(r.owner).byID) != 3 {
			t.Errorf("after 11 hours there are %d records", len(r.recordsOf(r.owner).byID))
		}
		time.Sleep(2 * time.Hour)
		if r.outputFreed(stored); r.has(stored) || r.has(failed) || !r.has(soft) {
			t.Errorf("later there are %v", r.recordsOf(r.owner).byID)
		}
	})
}

func TestRecordsStayWithinTheirBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFixture()
		lasting := r.plan(api.Failed, 1, retention{ttl: 100 * time.Hour})
		var stored, failed []*Job
		for range 500 {
			time.Sleep(time.Second)
			stored = append(stored, r.plan(api.Succeeded, 1024, retention{liveOutputs: 1}))
			failed = append(failed, r.plan(api.Failed, 1024, retention{ttl: time.Second, softTTL: true}))
		}
		var steps int
		for _, j := range r.recordsOf(r.owner).byID {
			steps += len(j.Record().Steps)
		}
		if steps > 3*maxQueueSize {
			t.Errorf("the records have %d steps", steps)
		}
		if slices.ContainsFunc(stored, func(j *Job) bool { return !r.has(j) }) || !r.has(lasting) || r.has(failed[0]) ||
			!r.has(failed[400]) {
			t.Error("the wrong records have gone")
		}
		if oldest := stored[0].Record(); !oldest.Truncated || len(oldest.Warnings) != 2 || stored[400].Record().Truncated {
			t.Errorf("the oldest record is %+v", oldest)
		}
		r.outputFreed(stored[0])
		if r.has(stored[0]) {
			t.Error("a truncated record has outlasted its outputs")
		}
	})
}

func TestRenewalKeepsARecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFixture()
		j := r.plan(api.Succeeded, 1, retention{})
		for range 3 {
			if !r.Renew(r.owner, j.id, time.Now(), 5*time.Hour) || r.Renew(&tenant.Tenant{}, j.id, time.Now(), time.Hour) {
				t.Fatal("the record is gone, or another tenant has renewed it")
			}
			time.Sleep(4 * time.Hour)
		}
		r.Renew(r.owner, j.id, time.Now(), time.Second)
		if time.Sleep(2 * time.Second); r.has(j) {
			t.Error("the record has outlived its renewal")
		}
	})
}

func TestRecordSizeCountsTheAxesOfOutputs(t *testing.T) {
	size := func(axes int) int {
		m := &storage.Matrix{Packing: array.Packing{Spec: array.NewSpec(array.Bool, make([]int, axes)...)}}
		j := &Job{outputs: []output{{"x", m}}}
		new(tenantRecords).retain(j, true)
		return j.size
	}
	if extra := 100 * (size(array.MaxAxes) - size(0)); extra < 8*array.MaxAxes {
		t.Errorf("%d axes count for only %d bytes", array.MaxAxes, extra)
	}
}
