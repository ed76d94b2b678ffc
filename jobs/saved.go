package jobs

// A server that stops passes the records of its plans on, to the next server or to another replica. A client that was between two
// requests then still gets its job's warnings or error, and a repeated Idempotency-Key still finds its job.

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// savedJob is a job that has ended, as it is stored in --data-dir. Record has its outputs' descriptions.
type savedJob struct {
	Tenant string  `json:"tenant"`
	Record api.Job `json:"record"`
	// Key is bytes because a header need not be UTF-8.
	Key         []byte `json:"key,omitempty"`
	Fingerprint []byte `json:"fingerprint,omitempty"`
	// Outputs has the name and the id of each, in order. With Stored false they are waiting to be collected.
	Outputs [][2]string `json:"outputs,omitempty"`
	Stored  bool        `json:"stored,omitempty"`
	Fetch   []string    `json:"fetch,omitempty"`
	// Remaining is how much longer the record is to be kept, at least.
	Remaining time.Duration `json:"remaining_ns"`
}

// Export writes the record of every plan that has ended, the oldest first.
func (r *Runner) Export(w io.Writer) error {
	var ended []*Job
	remaining := map[*Job]time.Duration{}
	r.mu.Lock()
	for owner := range r.records {
		t := r.recordsOf(owner)
		for _, j := range t.byID {
			if j.queue != nil && j.queue != &t.recentCalls {
				ended, remaining[j] = append(ended, j), max(time.Until(j.expires), r.config.JobTTL-time.Since(j.ended))
			}
		}
	}
	r.mu.Unlock()
	slices.SortFunc(ended, func(a, b *Job) int { return cmp.Compare(a.serial, b.serial) })
	encoder := json.NewEncoder(w)
	for _, j := range ended {
		saved := savedJob{Tenant: j.owner.Name, Record: *j.Record(), Stored: j.storesOutputs, Fetch: j.fetch, Remaining: remaining[j]}
		if j.key != "" {
			saved.Key, saved.Fingerprint = []byte(j.key), j.fingerprint[:]
		}
		for _, out := range j.currentOutputs() {
			saved.Outputs = append(saved.Outputs, [2]string{out.name, out.ID})
		}
		if err := encoder.Encode(saved); err != nil {
			return err
		}
	}
	return nil
}

// Import reads what another server's Export wrote. Call it once the matrices have been taken over.
func (r *Runner) Import(from io.Reader, tenantNamed func(name string) *tenant.Tenant) error {
	for decoder := json.NewDecoder(from); decoder.More(); {
		var saved savedJob
		if err := decoder.Decode(&saved); err != nil {
			return err
		}
		if tenant.ValidName(saved.Tenant) {
			r.adopt(tenantNamed(saved.Tenant), saved)
		}
	}
	return nil
}

func (r *Runner) adopt(owner *tenant.Tenant, saved savedJob) {
	j := &Job{
		id: saved.Record.ID, owner: owner, cancel: func(error) {}, done: make(chan struct{}), key: string(saved.Key),
		record: saved.Record, ended: time.Now(),
	}
	close(j.done)
	copy(j.fingerprint[:], saved.Fingerprint)
	for _, out := range saved.Outputs {
		if m, err := r.config.Store.Find(owner, out[1]); err == nil {
			j.outputs = append(j.outputs, output{out[0], m})
		}
	}
	if len(j.outputs) == len(saved.Outputs) {
		j.storesOutputs, j.fetch = saved.Stored, saved.Fetch
	} else {
		// Some are deleted, or on another replica. The record then keeps the descriptions that it came with.
		j.outputs, saved.Remaining = nil, max(saved.Remaining, r.config.JobTTL)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.recordsOf(owner)
	if t.byID[j.id] != nil {
		return
	}
	for _, out := range j.outputs {
		if out.OnFree(func() { r.outputFreed(j) }) {
			j.liveOutputs++
		}
	}
	t.add(j, j.record.CreatedAt)
	t.retain(j, true)
	j.expires = time.Now().Add(saved.Remaining)
	t.keepOrRemove(j, time.Now())
	if j.record.Node != r.config.Cluster.Node() {
		r.receivedUntil = j.ended.Add(max(saved.Remaining, r.config.JobTTL, time.Until(r.receivedUntil)))
	}
}

// HasReceived reports whether the runner may still have records that another replica handed over.
func (r *Runner) HasReceived() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.receivedUntil)
}
