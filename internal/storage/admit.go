package storage

import (
	"cmp"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// CheckRoom refuses to store arrays for which no room could be made. It evicts nothing, since the request may yet fail.
func (s *Store) CheckRoom(owner *tenant.Tenant, keep Retention, arrays ...array.Packing) error {
	if keep.Persist && !s.Persists() {
		return problem.New(problem.BadRequest, "persist is true, but this server has no --data-dir").
			WithHint("Leave persist out, or start the server with --data-dir.")
	}
	var bytes int64
	for _, a := range arrays {
		if len(a.Shape) > array.MaxAxes {
			return problem.New(problem.ShapeMismatch, "the shape has %d axes, but an array has at most %d axes", len(a.Shape), array.MaxAxes)
		}
		bytes = min(bytes+a.PackedBytes(), array.MaxBytes)
	}
	if err := cmp.Or(s.couldStore(owner, bytes), owner.CheckBytes(bytes)); err != nil || len(arrays) == 0 {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The request may hold these bytes already, so only a refusal that no wait could change is certain here.
	if !owner.Fits(tenant.Bytes, bytes) {
		if p := s.overQuota(owner, tenant.Bytes, bytes, 0); !p.Retryable {
			return p
		}
	}
	_, err := s.victimsFor(owner, int64(len(arrays)), bytes)
	return err
}

// couldStore refuses bytes that the tenant could not store even on an empty shelf.
func (s *Store) couldStore(owner *tenant.Tenant, bytes int64) error {
	if bytes > owner.Ceiling(s.Limit(), bytes) {
		return problem.New(problem.TooLarge, "%s cannot be stored: the limit is %s, three quarters of --host-memory%s",
			array.FormatBytes(bytes), array.FormatBytes(s.Limit()), owner.ShareNote()).
			WithHint("Use single precision, or raise --host-memory.")
	}
	return nil
}

// victimsFor chooses what must be evicted for a tenant to store so many matrices and bytes, or refuses them.
func (s *Store) victimsFor(owner *tenant.Tenant, count, bytes int64) ([]*Matrix, error) {
	if err := s.couldStore(owner, bytes); err != nil {
		return nil, err
	}
	withinQuota := func(f savings) bool { return owner.Fits(tenant.Matrices, count-f.own[tenant.Matrices]) }
	countFits := func(f savings) bool {
		return int64(s.count)-f.matrices+count <= owner.Ceiling(int64(s.most), f.left(tenant.Matrices)+count)
	}
	victims, f := choose(s.candidates(nil), savings{owner: owner}, func(f savings) bool {
		return withinQuota(f) && countFits(f) && s.bytesFit(f, bytes)
	})
	const hint = "Delete matrices, or ask the operator to raise the limit. If stalled uploads hold the room, a retry soon gets it."
	switch {
	case !withinQuota(f):
		return nil, s.overQuota(owner, tenant.Matrices, count, 0)
	case !s.bytesFit(f, bytes):
		return nil, problem.New(problem.Busy, "there is no room to store %s: stored matrices take %s of their %s, three quarters of --host-memory%s",
			array.FormatBytes(bytes), array.FormatBytes(s.bytes), array.FormatBytes(s.Limit()), owner.ShareNote()).WithHint(hint)
	case !countFits(f):
		return nil, problem.New(problem.Busy, "%d matrices are stored, and the limit is %d (--max-matrices)%s", s.count, s.most, owner.ShareNote()).
			WithHint(hint)
	}
	return victims, nil
}

// bytesFit reports whether these bytes could be in memory after some savings.
func (s *Store) bytesFit(f savings, bytes int64) bool {
	return bytes == 0 || s.bytes-f.bytes+bytes <= f.owner.Ceiling(s.Limit(), f.left(tenant.Resident)+bytes)
}

// takeQuota charges a tenant for bytes that are over its quota, if evicting its own matrices makes room. The request has held already.
func (s *Store) takeQuota(owner *tenant.Tenant, bytes, held int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner.Take(tenant.Bytes, bytes) != nil {
		own := s.candidates(func(m *Matrix) bool { return m.owner != owner || m.saved })
		victims, _ := choose(own, savings{owner: owner}, func(f savings) bool { return owner.Fits(tenant.Bytes, bytes-f.own[tenant.Bytes]) })
		if !s.evict(victims) && !owner.Fits(tenant.Bytes, bytes) {
			return s.overQuota(owner, tenant.Bytes, bytes, held)
		}
	}
	return nil
}

// overQuota is the refusal of an amount of bytes or matrices, beside what the request has held already. It is retryable if
// requests, jobs or uploads hold the room, and not if the tenant's finished matrices alone leave too little.
func (s *Store) overQuota(owner *tenant.Tenant, r tenant.Resource, amount, held int64) *problem.Problem {
	var stored tenant.Quota
	for _, m := range s.byID {
		if m.owner == owner && m.state == api.Ready && m.queue != &s.expired {
			stored[tenant.Bytes] += m.PackedBytes()
			stored[tenant.Matrices]++
		}
	}
	p := owner.QuotaError(r, amount)
	if stored[r]+held+amount > owner.Quota()[r] {
		p.Retryable, p.Hint = false, "Delete matrices that are no longer needed. GET /v1/matrices lists them."
	}
	return p
}
