package cluster

// This file repeats deletions that found a replica away. It will come back with its matrices, and their owner has already let go of them.

import (
	"context"
	"sync"
	"time"
)

const (
	deletionRetry = time.Second
	// After this long the replica is not merely restarting, and its matrices are left to their ttl.
	deletionPatience = 10 * time.Minute
	// maxDeferredIDs is for each tenant. It is the most that one request may name.
	maxDeferredIDs = 10_000
)

type deferredDeletion struct {
	caller *Caller
	ids    []string
	until  time.Time
}

// deferredDeletions has at most one deletion for each tenant.
type deferredDeletions struct {
	mu       sync.Mutex
	byTenant map[string]*deferredDeletion
}

func (d *deferredDeletions) add(caller *Caller, ids []string, until time.Time) {
	if len(ids) == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if earlier := d.byTenant[caller.Tenant]; earlier != nil {
		ids = append(ids, earlier.ids...)
		if earlier.until.After(until) {
			caller, until = earlier.caller, earlier.until
		}
	} else if d.byTenant == nil {
		d.byTenant = map[string]*deferredDeletion{}
	}
	d.byTenant[caller.Tenant] = &deferredDeletion{caller, ids[:min(len(ids), maxDeferredIDs)], until}
}

func (d *deferredDeletions) take() map[string]*deferredDeletion {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := d.byTenant
	d.byTenant = nil
	return all
}

// DeleteEventually is Delete for a caller that will not ask again. What a replica could not be asked for is tried again later.
func (c *Cluster) DeleteEventually(ctx context.Context, list []string) {
	c.deferred.add(callerOf(ctx), c.Delete(ctx, list, "").Unavailable, time.Now().Add(deletionPatience))
}

func (c *Cluster) repeatDeletions(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(deletionRetry):
		}
		for _, deletion := range c.deferred.take() {
			if time.Now().Before(deletion.until) {
				c.deferred.add(deletion.caller, c.Delete(WithCaller(ctx, deletion.caller), deletion.ids, "").Unavailable, deletion.until)
			}
		}
	}
}
