package storage

// This file explains why an id names no matrix.

import (
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// removal is a reason for a matrix's absence that its id does not show.
type removal int

const (
	stalledUpload removal = iota + 1
	handedOver
	// deletedAfterRestart would otherwise look as if the restart had lost it.
	deletedAfterRestart
)

// removals remembers the latest of those. When newer is full it replaces older, which bounds the size. Store.mu guards it.
type removals struct{ newer, older map[ownedID]removal }

type ownedID struct {
	owner *tenant.Tenant
	id    string
}

func (r *removals) add(m *Matrix, why removal) {
	const maxNewer = 4096
	if r.newer == nil || len(r.newer) == maxNewer {
		r.newer, r.older = map[ownedID]removal{}, r.newer
	}
	r.newer[ownedID{m.owner, m.ID}] = why
}

// missingError is the error for an id that names none of a tenant's matrices. Store.mu must be held.
func (s *Store) missingError(owner *tenant.Tenant, id string) error {
	const hint = "It may have been deleted or replaced, its ttl may have passed, or its job may have failed. " +
		"GET /v1/matrices lists the matrices that exist."
	why := s.removed.newer[ownedID{owner, id}]
	if why == 0 {
		why = s.removed.older[ownedID{owner, id}]
	}
	switch origin, _ := ids.Parse(id); {
	case why == stalledUpload:
		return problem.New(problem.NotFound, "the upload %q was deleted because it stalled and another request needed its memory", id).
			WithHint("Reserve it again with POST /v1/uploads, just before sending its parts. " +
				"An upload stalls when it falls --stall-timeout behind --min-upload-rate.")
	case why == handedOver && s.replicas.IsStopping():
		return problem.New(problem.Draining, "the matrix %q has just moved to another replica", id).WithHint("Retry.")
	case why != 0:
		return problem.New(problem.NotFound, "there is no matrix %q", id).WithHint(hint)
	case origin.Persistent && !s.CanPersist():
		return s.ids.Unknown(id, "Its id is that of a persisted matrix, but this server was started without --data-dir.")
	}
	return s.ids.Unknown(id, hint)
}

// missingError is for a caller who does not hold Store.mu.
func (m *Matrix) missingError() error {
	defer m.lock()()
	return m.store.missingError(m.owner, m.ID)
}
