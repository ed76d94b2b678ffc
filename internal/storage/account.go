package storage

import (
	"context"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// Account is the extents of one request. They stay held until every user has let go, a worker included: a cancelled
// job's DMA may still land.
type Account struct {
	arena *Arena
	// owner is charged for all that the account holds, has spare or is waiting for.
	owner *tenant.Tenant
	held  []span
	// spare is memory that the account has to itself but is not using: reserved, or dropped.
	spare spanSet
	// matrices are the stored ones that it uses.
	matrices []*Matrix
	users    int
}

// NewAccount starts an account with one user.
func (a *Arena) NewAccount(owner *tenant.Tenant) *Account {
	return &Account{arena: a, owner: owner, users: 1}
}

// Owner is the tenant whose request it is.
func (ac *Account) Owner() *tenant.Tenant { return ac.owner }

func newAllocRequest(owner *tenant.Tenant, sizes ...int64) *allocRequest {
	c := &allocRequest{owner: owner, granted: make(chan struct{})}
	for _, size := range sizes {
		c.sizes, c.total = append(c.sizes, aligned(size)), c.total+aligned(size)
	}
	return c
}

// Reserve waits its turn for memory that later calls of Take will draw on. It lets a request whose sizes come late queue
// like any other. The size is only an estimate, so one that would need a nearly empty arena, or is over the quota, is not waited for.
func (ac *Account) Reserve(ctx context.Context, size int64) error {
	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	c, charged := newAllocRequest(ac.owner, size), aligned(size)
	if fits := len(ac.held)+len(ac.spare) == 0 && charged <= a.Size()/8*7 && ac.owner.Take(tenant.Bytes, charged) == nil; !fits {
		return nil
	}
	c.isEstimate = true
	err := a.queue(ctx, c)
	if err == nil {
		ac.spare.add(c.spans[0])
	}
	ac.owner.Add(tenant.Bytes, total(ac.spare)-charged)
	return err
}

// Take returns one extent for each size, with undefined contents, or else too_large, quota_exceeded or busy. An account that holds
// nothing waits its turn; one that holds memory never waits, since two of those could wait for each other.
func (ac *Account) Take(ctx context.Context, sizes ...int64) ([][]byte, error) {
	return ac.take(ctx, newAllocRequest(ac.owner, sizes...), sizes)
}

func (ac *Account) take(ctx context.Context, c *allocRequest, sizes []int64) ([][]byte, error) {
	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	if !ac.spare.allocate(c, 0) {
		if err := ac.grow(ctx, c); err != nil {
			return nil, err
		}
	}
	ac.held = append(ac.held, c.spans...)
	extents := make([][]byte, len(sizes))
	for i, s := range c.spans {
		extents[i] = a.memory[s.offset : s.offset+sizes[i] : s.offset+sizes[i]]
	}
	return extents, nil
}

func (ac *Account) grow(ctx context.Context, c *allocRequest) (err error) {
	a, held := ac.arena, total(ac.held)
	// What was spare is the account's to take again, so those who are waiting are served only afterwards.
	a.deallocate(ac.spare)
	ac.owner.Add(tenant.Bytes, -total(ac.spare))
	ac.spare = nil
	defer a.grantWaiters()
	tooLarge := func() error {
		return problem.New(problem.TooLarge, "the job needs %s of host memory in one piece beside the %s that it holds, but --host-memory is %s%s",
			array.FormatBytes(c.total), array.FormatBytes(held), array.FormatBytes(a.Size()), c.owner.ShareNote()).
			WithHint("Send a smaller job, or raise --host-memory. Operands and outputs count, and so does the text of any JSON, CSV or npz body.")
	}
	if held+c.total > c.owner.Ceiling(a.Size(), held+c.total) {
		return tooLarge()
	}
	if err = ac.charge(c.total, held); err != nil {
		return err
	}

	switch {
	case held == 0:
		a.grantWaiters()
		err = a.queue(ctx, c)
	case a.tryAllocateEvicting(c):
	// With the arena to itself, a request that finds no hole large enough will never find one.
	case a.used == held:
		err = tooLarge()
	default:
		err = a.busy(c)
	}
	if err != nil {
		ac.owner.Add(tenant.Bytes, -c.total)
	}
	return err
}

// charge counts bytes against the owner's quota. It is called with the lock held, and gives it up to evict.
func (ac *Account) charge(bytes, held int64) error {
	if err := ac.owner.CheckBytes(held + bytes); err != nil {
		return err
	}
	a, err := ac.arena, ac.owner.Take(tenant.Bytes, bytes)
	if err == nil || a.store == nil {
		return err
	}
	a.mu.Unlock()
	defer a.mu.Lock()
	return a.store.takeQuota(ac.owner, bytes, held)
}

// queue grants a claim now, or in its turn. It is called with the lock held, and gives it up while it waits.
func (a *Arena) queue(ctx context.Context, c *allocRequest) error {
	mayPass := len(a.waiting) == 0 || c.total <= a.smallBytes || c.owner.HostBytes() < c.owner.Share(a.Size())
	if mayPass && a.tryAllocateEvicting(c) {
		return nil
	}
	a.waiting = append(a.waiting, c)
	a.lastShortage.Store(new(time.Now()))
	a.mu.Unlock()
	a.evictForWaiters()
	select {
	case <-c.granted:
	case <-ctx.Done():
	case <-time.After(a.maxWait):
	}
	a.mu.Lock()

	place := slices.Index(a.waiting, c)
	if place < 0 {
		return nil
	}
	a.waiting, c.withdrawn = slices.Delete(a.waiting, place, place+1), true
	a.grantWaiters()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return a.busy(c)
}

func (a *Arena) busy(c *allocRequest) error {
	a.lastShortage.Store(new(time.Now()))
	return problem.New(problem.Busy, "there is no room for %s in host memory now: %s is in use out of --host-memory's %s%s",
		array.FormatBytes(c.total), array.FormatBytes(a.used), array.FormatBytes(a.Size()), c.owner.ShareNote()).
		WithHint("Retry when other jobs have ended.")
}

// Resize shrinks an extent, or lets it grow where it is if the memory after it is free.
func (ac *Account) Resize(extent []byte, size int64) ([]byte, bool) {
	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	old := ac.surrender(extent)
	resized := span{old.offset, aligned(size)}
	if more := (span{old.end(), resized.size - old.size}); more.size <= 0 {
		ac.spare.add(span{resized.end(), -more.size})
	} else {
		ac.giveBack(ac.spare)
		ac.spare = nil
		ceiling := ac.owner.Ceiling(a.Size(), ac.owner.HostBytes()+more.size)
		if total(a.free.intersect(more)) < more.size || a.used+more.size > ceiling || ac.owner.Take(tenant.Bytes, more.size) != nil {
			ac.held = append(ac.held, old)
			return extent, false
		}
		a.free.remove(more)
		a.used += more.size
	}
	ac.held = append(ac.held, resized)
	return a.memory[old.offset : old.offset+size : old.offset+size], true
}

// Held is the size of the account's extents, spare ones included.
func (ac *Account) Held() int64 {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	return total(ac.held) + total(ac.spare)
}

// Drop makes an extent spare. It must be one that no worker has been told of.
func (ac *Account) Drop(extent []byte) {
	if len(extent) == 0 {
		return
	}
	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	ac.spare.add(ac.surrender(extent))
}

func (ac *Account) surrender(extent []byte) span {
	i := slices.IndexFunc(ac.held, func(s span) bool { return s.size > 0 && s.offset == ac.arena.Offset(extent) })
	s := ac.held[i]
	ac.held = slices.Delete(ac.held, i, i+1)
	return s
}

// split moves an extent to an account of its own, for which nobody is charged.
func (ac *Account) split(extent []byte) *Account {
	own := ac.arena.NewAccount(nil)
	if len(extent) > 0 {
		ac.arena.mu.Lock()
		defer ac.arena.mu.Unlock()
		own.held = []span{ac.surrender(extent)}
		ac.owner.Add(tenant.Bytes, -own.held[0].size)
	}
	return own
}

func (ac *Account) hold(m *Matrix) {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	ac.matrices = append(ac.matrices, m)
}

// ReleaseUnused gives back what is spare, once a request has all that it needs.
func (ac *Account) ReleaseUnused() {
	a := ac.arena
	a.mu.Lock()
	ac.giveBack(ac.spare)
	ac.spare = nil
	a.mu.Unlock()
	a.evictForWaiters()
}

func (ac *Account) giveBack(spans []span) {
	ac.arena.deallocate(spans)
	ac.owner.Add(tenant.Bytes, -total(spans))
	ac.arena.grantWaiters()
}

func total(spans []span) (bytes int64) {
	for _, s := range spans {
		bytes += s.size
	}
	return bytes
}

// Retain adds a user.
func (ac *Account) Retain() {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	ac.users++
}

// Release removes a user. The last one gives everything back.
func (ac *Account) Release() {
	for _, m := range ac.leave() {
		m.release()
	}
	ac.arena.evictForWaiters()
}

// leave is the part of Release that needs only the arena's lock. It returns the matrices that are no longer held.
func (ac *Account) leave() (matrices []*Matrix) {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	if ac.users--; ac.users == 0 {
		ac.giveBack(slices.Concat(ac.held, ac.spare))
		matrices, ac.held, ac.spare, ac.matrices = ac.matrices, nil, nil, nil
	}
	return matrices
}
