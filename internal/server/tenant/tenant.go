// Package tenant is who a caller is, and how much of the server that caller may hold.
package tenant

import (
	"sync"
	"sync/atomic"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// Resource is something of which a tenant may hold only so much.
type Resource int

// The resources. Bytes is the tenant's stored matrices, on disk too, and the host memory of its requests.
const (
	Bytes Resource = iota
	Jobs
	Matrices
	Requests
	// These have no quota. Stored is the part of Bytes that is matrices, and Resident the host memory that those take.
	Stored
	Resident
	// Renewals is the bytes of the lists of ids that are being renewed.
	Renewals
	resources
)

// Quota is the most of each resource. Zero is no limit.
type Quota [resources]int64

// Tenant owns matrices and jobs. The nil one is the server itself, whose use is not counted.
type Tenant struct {
	Name string

	tenantCount atomic.Int64

	mu          sync.Mutex
	quota, used Quota
}

// Take counts an amount against the quota, or refuses it.
func (t *Tenant) Take(r Resource, amount int64) error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if amount != 0 && !t.fits(r, amount) {
		return t.refusal(r, amount)
	}
	t.used[r] += amount
	return nil
}

// Fits reports whether the tenant would be within its quota with this much more.
func (t *Tenant) Fits(r Resource, amount int64) bool {
	if t == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fits(r, amount)
}

func (t *Tenant) fits(r Resource, amount int64) bool {
	return t.quota[r] == 0 || t.used[r]+amount <= t.quota[r]
}

// QuotaError is the problem of an amount that does not fit.
func (t *Tenant) QuotaError(r Resource, amount int64) *problem.Problem {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.refusal(r, amount)
}

func (t *Tenant) refusal(r Resource, amount int64) *problem.Problem {
	refuse := func(format string, args ...any) *problem.Problem {
		return problem.New(problem.QuotaExceeded, "tenant %s "+format, append([]any{t.Name}, args...)...).
			WithHint("Retry when other jobs and requests have ended.")
	}
	switch used := t.used[r]; r {
	case Bytes:
		return refuse("needs %s more, but holds %s of its quota of %s (--tenant-bytes, or bytes= in the token file)",
			array.FormatBytes(amount), array.FormatBytes(used), array.FormatBytes(t.quota[r]))
	case Jobs:
		return refuse("has %d jobs queued or running, which is its quota (--tenant-jobs, or jobs= in the token file)", used)
	case Matrices:
		return refuse("has %d stored matrices, and its quota is %d, half of --max-matrices", used, t.quota[r])
	default:
		return refuse("has %d requests under way, which is its quota, half of --max-connections", used)
	}
}

// CheckBytes refuses bytes that would be over the quota even if the tenant held nothing else.
func (t *Tenant) CheckBytes(bytes int64) error {
	if most := t.Quota()[Bytes]; most > 0 && bytes > most {
		return problem.New(problem.TooLarge, "the request needs %s, but the quota of %s is %s (--tenant-bytes, or bytes= in the token file)",
			array.FormatBytes(bytes), t.Name, array.FormatBytes(most)).WithHint("Send less at once, or ask the operator for a larger quota.")
	}
	return nil
}

// Add counts an amount whatever the quota. A negative one is given back.
func (t *Tenant) Add(r Resource, amount int64) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.used[r] += amount
	}
}

// Used is how much the tenant holds.
func (t *Tenant) Used(r Resource) int64 {
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.used[r]
}

// HostBytes is the host memory that the tenant holds or is waiting for: that of its requests, and of its matrices.
func (t *Tenant) HostBytes() int64 {
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.used[Bytes] - t.used[Stored] + t.used[Resident]
}

// Quota is how much it may hold.
func (t *Tenant) Quota() Quota {
	if t == nil {
		return Quota{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.quota
}

func (t *Tenant) setQuota(quota Quota) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.quota = quota
}
