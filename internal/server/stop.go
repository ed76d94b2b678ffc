package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/server/service"
	"github.com/linalgd/linalgd/internal/storage"
)

// shutDown fails /readyz, waits so that a load balancer notices, lets the jobs end, and then keeps what it can of what the server
// holds. It listens until the end, so that matrices can still be read, and other callers are told why they are refused. leaves says
// that the server is being removed from its replicas, and the end of handingOver ends that attempt. It returns an error if a matrix that
// it should have kept or moved is left behind.
func shutDown(handingOver context.Context, server *http.Server, svc *service.Service, opts options, leaves bool) (err error) {
	// A result that was already older than the timeout is being kept for later. Nobody is about to download it.
	recent := time.Now().Add(-opts.drainTimeout)
	svc.Cluster.MarkStopping()
	delayed := time.After(opts.drainDelay)
	if opts.drainDelay > 0 {
		svc.Log.Info("stopping", "drain_delay", opts.drainDelay.String())
	}
	leaves = leaves || isScaledAway(svc, opts)
	<-delayed

	svc.Log.Info("draining", "timeout", opts.drainTimeout.String())
	draining, cancel := context.WithTimeout(context.Background(), opts.drainTimeout)
	defer cancel()
	cancelled := svc.Runner.Drain(draining)
	waitWhile := func(condition func() bool) {
		for condition() && draining.Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}
	// Only what is complete can be kept, and a plan's values only by the server that has its record.
	waitWhile(func() bool { return svc.Store.UploadsInProgress() > 0 || leaves && svc.Runner.HasUncollected(recent) })
	if svc.Disk == nil && !leaves {
		waitWhile(func() bool { return clientsMayReturn(svc.Store, recent, opts.drainDelay) })
	}
	deadline, _ := draining.Deadline()
	timeLeft := time.Until(deadline)

	switch {
	case leaves:
		err = leave(handingOver, svc, opts.handOverTimeout)
	case svc.Disk == nil && !svc.Cluster.IsAlone():
		// It has no disk to leave them on.
		saving, cancel := context.WithTimeout(context.Background(), opts.saveTimeout)
		defer cancel()
		err = reportLost(svc, svc.HandOver(saving, false))
	}
	var undelivered int
	if svc.Disk == nil {
		expected, possible := svc.Store.PendingDownloads(recent)
		undelivered = expected + possible
	} else if !leaves || err != nil {
		saving, cancel := context.WithTimeout(context.Background(), opts.saveTimeout)
		defer cancel()
		err = errors.Join(err, reportLost(svc, svc.WriteOut(saving)))
	}

	lastReplies, cancel := context.WithTimeout(context.Background(), max(timeLeft, time.Second))
	defer cancel()
	if server.Shutdown(lastReplies) != nil {
		// Only stalled transfers are left, and only closing their connections will end them.
		_ = server.Close()
	}
	svc.Log.Info("stopped", "cancelled_jobs", cancelled, "undelivered_results", undelivered)
	return err
}

// reportLost logs each of the matrices, and returns an error if there are any.
func reportLost(svc *service.Service, lost []storage.Unsaved) error {
	if len(lost) == 0 {
		return nil
	}
	svc.LogUnsaved("matrix not saved", lost)
	return fmt.Errorf("matrices not saved: %d", len(lost))
}

// isScaledAway asks Kubernetes whether this pod is being removed. If it cannot be asked, the matrices are safe on the pod's volume.
func isScaledAway(svc *service.Service, opts options) bool {
	if opts.statefulSet == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	set := cluster.StatefulSet{Name: opts.statefulSet, Credentials: cluster.ServiceAccountDir, Getenv: os.Getenv}
	removed, err := set.Removes(ctx, svc.Cluster.Node())
	if err != nil {
		svc.Log.Error("the StatefulSet cannot be read, so this is taken for a restart", "error", err)
	}
	return removed
}

// leave hands everything over, and then tells the other replicas that this one will not be back.
func leave(ctx context.Context, svc *service.Service, timeout time.Duration) error {
	if svc.Cluster.IsAlone() {
		return errors.New("there are no --peers to hand the matrices to")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if left := svc.HandOver(ctx, true); len(left) > 0 {
		svc.LogUnsaved("matrix not handed over", left)
		return fmt.Errorf("matrices not handed over: %d. Any --data-dir still has them, so start this replica and remove it again", len(left))
	}
	svc.Cluster.Leave(context.WithoutCancel(ctx))
	return nil
}

// clientsMayReturn reports whether a server that has no jobs left should keep waiting. A client downloads a job's stored outputs in
// separate requests, and may then ask for the job's record. So the server waits for every download that it expects, and then until
// the store has been idle for a moment. That moment is longer if there are handles, which may or may not be downloaded.
func clientsMayReturn(store *storage.Store, recent time.Time, delay time.Duration) bool {
	expected, possible := store.PendingDownloads(recent)
	idle := 500 * time.Millisecond
	if possible > 0 {
		idle = 5 * time.Second
	}
	return expected > 0 || store.IdleFor() < max(idle, delay)
}
