package service

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// revocationInterval is how often the token file is checked. A tenant must be missing twice, since an editor may empty the file for a
// moment as it saves it.
const revocationInterval = 500 * time.Millisecond

// cancelRevokedJobs cancels the jobs of each tenant whose last token has been withdrawn, until ctx ends.
func (s *Service) cancelRevokedJobs(ctx context.Context) {
	why := problem.New(problem.Cancelled, "the job was cancelled, since its tenant's last token was withdrawn").
		WithHint("Ask the operator for another.")
	wasMissing := map[*tenant.Tenant]bool{}
	for ticks := time.Tick(revocationInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		missing := map[*tenant.Tenant]bool{}
		for _, t := range s.Tenants.WithoutTokens() {
			missing[t] = true
			if !wasMissing[t] {
				continue
			}
			if count := s.Runner.CancelAll(t, why); count > 0 {
				s.Log.Warn("tenant's jobs cancelled", "tenant", t.Name, "jobs", count, "reason", "its last token was withdrawn")
			}
		}
		wasMissing = missing
	}
}
