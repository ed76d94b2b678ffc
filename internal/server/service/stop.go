package service

// This file keeps what a stopping server holds: it hands that to other replicas, or writes it to --data-dir for the next server.

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// HandOver sends the matrices, and then the records of jobs, to the other replicas, and returns the matrices that are left. With
// retry it goes on until ctx ends, for as long as a replica that is down or busy might yet take them.
func (s *Service) HandOver(ctx context.Context, retry bool) (left []storage.Unsaved) {
	s.Log.Info("handing over")
	s.Cluster.AnnounceStopping(ctx)
	// A replica that has only just started may have matrices that were deleted while it was down. It can go on without the answer.
	_ = s.Cluster.FetchNames(ctx)
	for total, hasWaited := 0, false; ; {
		var moved int
		moved, left = s.Store.HandOver(ctx, s.Cluster.SendMatrix)
		total += moved
		// Another pass finds any upload that has been completed meanwhile.
		if moved > 0 {
			continue
		}
		mayPass := func(m storage.Unsaved) bool { return problem.From(m.Err).Status == problem.Stopping().Status }
		waiting := slices.IndexFunc(left, mayPass)
		if !retry || ctx.Err() != nil || waiting < 0 {
			s.Log.Info("handed over", "matrices", total, "left", len(left))
			break
		}
		if !hasWaited {
			s.Log.Warn("waiting for a replica to take the matrices", "left", len(left), "error", left[waiting].Err)
			hasWaited = true
		}
		time.Sleep(500 * time.Millisecond)
	}
	if err := s.Cluster.SendJobs(ctx, s.Runner.Export); err != nil {
		s.Log.Warn("the records of jobs were not handed over", "error", err)
	}
	return left
}

// WriteOut writes the matrices, until ctx ends, and the records of jobs to --data-dir. It returns the matrices that are lost.
func (s *Service) WriteOut(ctx context.Context) (lost []storage.Unsaved) {
	s.Log.Info("writing out")
	if err := s.Disk.WriteJobs(s.Runner.Export); err != nil {
		s.Log.Warn("the records of jobs were not saved", "error", err)
	}
	saved, lost := s.Store.WriteOut(ctx)
	s.Log.Info("written out", "matrices", saved, "lost", len(lost))
	return lost
}

// LogUnsaved writes a line for each matrix.
func (s *Service) LogUnsaved(event string, matrices []storage.Unsaved) {
	for _, m := range matrices {
		why := m.Err
		if errors.Is(why, context.DeadlineExceeded) {
			why = errors.New("the time ran out")
		} else if errors.Is(why, context.Canceled) {
			why = errors.New("a signal stopped the server")
		}
		s.Log.Error(event, "tenant", m.Tenant, "id", m.ID, "name", m.Name, "bytes", m.Bytes, "persisted", m.Persisted, "error", why)
	}
}
