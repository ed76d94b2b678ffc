package jobs

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// records is a runner's ledger, on a fake clock.
type records struct {
	*Runner
	owner *tenant.Tenant
	count int
}

func newRecords() *records {
	return &records{Runner: &Runner{config: Config{JobTTL: time.Hour}, ledgers: map[*tenant.Tenant]*ledger{}}, owner: &tenant.Tenant{}}
}

// plan files a plan that has just ended.
func (r *records) plan(state string, steps int, kept retention) *Job {
	r.count++
	j := &Job{id: fmt.Sprint(r.count), owner: r.owner, done: make(chan struct{}), stores: true, retention: kept, ended: time.Now()}
	warnings := []api.Warning{{Code: api.WarnOverflow}, {Code: api.WarnIllConditioned}, {Code: api.WarnOverflow, Step: 1}}
	j.record = api.Job{State: state, Steps: make([]api.Step, steps), Warnings: warnings}
	r.ledger(r.owner).add(j)
	r.file(j, true)
	return j
}

func (r *records) has(j *Job) bool { return r.ledger(r.owner).byID[j.id] != nil }

func TestRecordsOutlastAFloodOfPlans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecords()
		stored, deleted := r.plan(api.Succeeded, 3, retention{outputsLeft: 2}), r.plan(api.Succeeded, 3, retention{})
		failed, soft := r.plan(api.Failed, 3, retention{ttl: 12 * time.Hour}), r.plan(api.Cancelled, 3, retention{ttl: 1, soft: true})
		for range 20_000 {
			r.plan(api.Succeeded, 1, retention{ttl: time.Hour, soft: true})
		}
		r.outputFreed(stored)
		time.Sleep(11 * time.Hour)
		if !r.has(stored) || len(stored.Record().Steps) != 3 || !r.has(failed) || r.has(deleted) || len(r.ledger(r.owner).byID) != 3 {
			t.Errorf("in the morning there are %d records", len(r.ledger(r.owner).byID))
		}
		time.Sleep(2 * time.Hour)
		if r.outputFreed(stored); r.has(stored) || r.has(failed) || !r.has(soft) {
			t.Errorf("later there are %v", r.ledger(r.owner).byID)
		}
	})
}

func TestRecordsStayWithinTheirBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecords()
		lasting := r.plan(api.Failed, 1, retention{ttl: 100 * time.Hour})
		var pinned, failed []*Job
		for range 500 {
			time.Sleep(time.Second)
			pinned = append(pinned, r.plan(api.Succeeded, 1024, retention{outputsLeft: 1}))
			failed = append(failed, r.plan(api.Failed, 1024, retention{ttl: time.Second, soft: true}))
		}
		var steps int
		for _, j := range r.ledger(r.owner).byID {
			steps += len(j.Record().Steps)
		}
		if steps > plansWeight+pinnedWeight+leasedWeight {
			t.Errorf("the records have %d steps", steps)
		}
		if slices.ContainsFunc(pinned, func(j *Job) bool { return !r.has(j) }) || !r.has(lasting) || r.has(failed[0]) || !r.has(failed[400]) {
			t.Error("the wrong records have gone")
		}
		if oldest := pinned[0].Record(); !oldest.Truncated || len(oldest.Warnings) != 2 || pinned[400].Record().Truncated {
			t.Errorf("the oldest record is %+v", oldest)
		}
	})
}

func TestRenewalKeepsARecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecords()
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
