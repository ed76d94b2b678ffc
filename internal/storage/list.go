package storage

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/paging"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// IdleAfter is how long a matrix goes unused before it counts as idle.
const IdleAfter = 10 * time.Minute

// List describes a tenant's matrices, except the outputs of jobs that have not ended, and replaced ones that are about to go.
func (s *Store) List(owner *tenant.Tenant, at paging.Cursor) api.Page[api.Matrix] {
	now := time.Now()
	s.mu.Lock()
	listed := make([]*Matrix, 0, len(s.byID))
	for _, m := range s.byID {
		if m.owner == owner && m.state != api.Computing && m.headerErr == nil && (m.replacedAt.IsZero() || m.softTTL || m.isKept(now)) {
			listed = append(listed, m)
		}
	}
	s.mu.Unlock()
	return paging.NewPage(listed, at, func(m *Matrix) uint64 { return m.serial }, (*Matrix).Describe)
}

// Summarize says what each of the tenants holds here.
func (s *Store) Summarize(tenants []*tenant.Tenant) (summaries []api.TenantSummary) {
	idleBytes := map[*tenant.Tenant]int64{}
	idleSince := time.Now().Add(-IdleAfter)
	s.mu.Lock()
	for _, m := range s.byID {
		if m.refs == 0 && m.usedAt.Before(idleSince) {
			idleBytes[m.owner] += m.PackedBytes()
		}
	}
	s.mu.Unlock()
	for _, t := range tenants {
		summaries = append(summaries, api.TenantSummary{
			Name: t.Name, Matrices: t.Used(tenant.Matrices), Bytes: t.Used(tenant.Stored), IdleBytes: idleBytes[t], Jobs: t.Used(tenant.Jobs),
		})
	}
	return summaries
}
