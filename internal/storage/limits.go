package storage

// This file enforces the limits on stored matrices: three quarters of host memory, --max-matrices, and each tenant's
// quotas. Tenant.Ceiling lowers a server-wide limit by what is kept for the other tenants. A freed is what evicting some
// matrices would give back. A matrix is "resident" while it takes host memory, and "saved" once it is on disk.

import (
	"cmp"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// MaxBytes is the most bytes of stored matrices that may be in host memory. The last quarter is kept for jobs.
func (s *Store) MaxBytes() int64 { return s.arena.Size() / 4 * 3 }

// MaxMatrices is how many matrices may be stored.
func (s *Store) MaxMatrices() int { return s.maxMatrices }

// CheckCapacity returns an error if the arrays could not be stored even after eviction. It evicts nothing itself, since the
// request may yet fail.
func (s *Store) CheckCapacity(owner *tenant.Tenant, retention Retention, arrays ...array.Packing) error {
	if retention.Persist && !s.CanPersist() {
		return s.checkCanPersist()
	}
	var bytes int64
	for _, a := range arrays {
		if len(a.Shape) > array.MaxAxes {
			return problem.New(problem.ShapeMismatch, "the shape has %d axes, but an array has at most %d axes",
				len(a.Shape), array.MaxAxes)
		}
		bytes = min(bytes+a.PackedBytes(), array.MaxBytes)
	}
	if err := cmp.Or(s.checkFitsEmptyStore(owner, bytes), owner.CheckBytes(bytes)); err != nil || len(arrays) == 0 {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The request may have been charged for these bytes already, so only a permanent excess is certain here.
	if !owner.Fits(tenant.Bytes, bytes) {
		if p := s.quotaError(owner, tenant.Bytes, bytes, 0); !p.Retryable {
			return p
		}
	}
	_, err := s.victimsToStore(owner, int64(len(arrays)), bytes)
	return err
}

func (s *Store) checkFitsEmptyStore(owner *tenant.Tenant, bytes int64) error {
	if bytes > owner.Ceiling(s.MaxBytes(), bytes) {
		return problem.New(problem.TooLarge,
			"the request needs %s of stored matrices in memory at once, but the limit is %s, three quarters of --host-memory%s",
			array.FormatBytes(bytes), array.FormatBytes(s.MaxBytes()), owner.ShareNote()).
			WithHint("Use fewer matrices or a smaller dtype, or raise --host-memory.")
	}
	return nil
}

// makeRoom evicts matrices until a tenant can store one more, of this size. Store.mu must be held, and is released meanwhile.
func (s *Store) makeRoom(owner *tenant.Tenant, bytes int64) error {
	for mayRetry := true; ; {
		victims, err := s.victimsToStore(owner, 1, bytes)
		if err != nil || len(victims) == 0 {
			return err
		} else if !mayRetry {
			return problem.New(problem.Busy, "a stalled upload still holds the memory that this matrix needs").WithHint("Retry.")
		}
		mayRetry = s.evict(victims)
	}
}

// victimsToStore chooses the matrices to evict so that a tenant can store count more, of these bytes in all. It fails if
// no choice is enough. Store.mu must be held.
func (s *Store) victimsToStore(owner *tenant.Tenant, count, bytes int64) ([]*Matrix, error) {
	if err := s.checkFitsEmptyStore(owner, bytes); err != nil {
		return nil, err
	}
	withinQuota := func(f freed) bool { return owner.Fits(tenant.Matrices, count-f.ofOwner[tenant.Matrices]) }
	countFits := func(f freed) bool {
		return int64(s.count)-f.matrices+count <= owner.Ceiling(int64(s.maxMatrices), f.ownerKeeps(tenant.Matrices)+count)
	}
	victims, f := chooseVictims(s.evictable(nil), freed{owner: owner}, func(f freed) bool {
		return withinQuota(f) && countFits(f) && s.bytesFit(f, bytes)
	})
	const hint = "Delete matrices, or ask the operator to raise the limit. If unfinished uploads are the cause, retry shortly."
	switch {
	case !withinQuota(f):
		return nil, s.quotaError(owner, tenant.Matrices, count, 0)
	case !s.bytesFit(f, bytes):
		return nil, problem.New(problem.Busy,
			"there is no room to store %s: stored matrices take %s of their %s, three quarters of --host-memory%s",
			array.FormatBytes(bytes), array.FormatBytes(s.residentBytes), array.FormatBytes(s.MaxBytes()), owner.ShareNote()).WithHint(hint)
	case !countFits(f):
		return nil, problem.New(problem.Busy, "%d matrices are stored, and the limit is %d (--max-matrices)%s",
			s.count, s.maxMatrices, owner.ShareNote()).WithHint(hint)
	}
	return victims, nil
}

// bytesFit reports whether this many more bytes could be resident once f has been freed. Store.mu must be held.
func (s *Store) bytesFit(f freed, bytes int64) bool {
	return bytes == 0 || s.residentBytes-f.bytes+bytes <= f.owner.Ceiling(s.MaxBytes(), f.ownerKeeps(tenant.Resident)+bytes)
}

// chargeQuotaEvicting charges a tenant for bytes, and evicts its own matrices if that brings it within its quota. held is
// what the request has been charged already.
func (s *Store) chargeQuotaEvicting(owner *tenant.Tenant, bytes, held int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner.Take(tenant.Bytes, bytes) != nil {
		// Unloading a saved matrix would not help, since the quota counts it on disk too.
		own := s.evictable(func(m *Matrix) bool { return m.owner != owner || m.isOnlyUnloaded() })
		victims, _ := chooseVictims(own, freed{owner: owner}, func(f freed) bool {
			return owner.Fits(tenant.Bytes, bytes-f.ofOwner[tenant.Bytes])
		})
		if !s.evict(victims) && !owner.Fits(tenant.Bytes, bytes) {
			return s.quotaError(owner, tenant.Bytes, bytes, held)
		}
	}
	return nil
}

// quotaError refuses an amount of bytes or matrices, for a request that has been charged held already. The error is
// retryable unless the tenant's finished matrices alone leave too little of the quota. Store.mu must be held.
func (s *Store) quotaError(owner *tenant.Tenant, r tenant.Resource, amount, held int64) *problem.Problem {
	var stored tenant.Quota
	for _, m := range s.byID {
		if m.owner == owner && m.state == api.Ready && m.queue != &s.expired {
			stored[tenant.Bytes] += m.PackedBytes()
			stored[tenant.Matrices]++
		}
	}
	p := owner.QuotaError(r, amount)
	if stored[r]+held+amount > owner.Quota()[r] {
		p.Retryable = false
		p.Hint = "Delete matrices that are no longer needed. GET /v1/matrices lists them."
	}
	return p
}
