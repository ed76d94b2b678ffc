package storage

import (
	"slices"

	"github.com/linalgd/linalgd/internal/server/tenant"
)

// Account is the host memory of one request: its buffers in the arena, and its references to stored matrices. It is
// reference-counted, and frees everything at its last Release. A running job is one of the references, because a worker
// may still write to the buffers after the request has been cancelled.
type Account struct {
	arena *Arena
	// owner is charged for the account's buffers, its reserved memory and any allocation that it is waiting for.
	owner *tenant.Tenant

	// Arena.mu guards the rest.
	buffers []span
	// reserved belongs to the account but is not in use. It comes from Reserve, and from buffers that were freed.
	reserved spanSet
	matrices []*Matrix
	refs     int
}

// NewAccount starts an account with one reference.
func (a *Arena) NewAccount(owner *tenant.Tenant) *Account {
	return &Account{arena: a, owner: owner, refs: 1}
}

// Owner is the tenant that made the request.
func (ac *Account) Owner() *tenant.Tenant { return ac.owner }

// HeldBytes is the bytes of the account's buffers and reserved memory.
func (ac *Account) HeldBytes() int64 {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	return totalSize(ac.buffers) + totalSize(ac.reserved)
}

// Retain adds a reference.
func (ac *Account) Retain() {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	ac.refs++
}

// Release removes a reference. The last one frees the buffers and releases the matrices.
func (ac *Account) Release() {
	for _, m := range ac.releaseMemory() {
		m.release()
	}
	ac.arena.evictForWaiters()
}

// releaseMemory is the part of Release that may run with Store.mu held. It returns the matrices that are left to release.
func (ac *Account) releaseMemory() []*Matrix {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	ac.refs--
	if ac.refs > 0 {
		return nil
	}
	ac.returnToArena(slices.Concat(ac.buffers, ac.reserved))
	ac.arena.grantWaiters()
	matrices := ac.matrices
	ac.buffers, ac.reserved, ac.matrices = nil, nil, nil
	return matrices
}

// ReleaseReserved returns the reserved memory to the arena. Call it once the request has all of its buffers.
func (ac *Account) ReleaseReserved() {
	ac.arena.mu.Lock()
	ac.returnReserved()
	ac.arena.grantWaiters()
	ac.arena.mu.Unlock()
	ac.arena.evictForWaiters()
}

// Free turns a buffer into reserved memory, for the account's later allocations. No worker may know of the buffer.
func (ac *Account) Free(buffer []byte) {
	if len(buffer) == 0 {
		return
	}
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	ac.reserved.add(ac.removeBuffer(buffer))
}

// Resize shrinks a buffer, or grows it in place if the memory after it is free. It reports whether it could.
func (ac *Account) Resize(buffer []byte, size int64) ([]byte, bool) {
	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	old := ac.removeBuffer(buffer)
	resized := span{old.offset, aligned(size)}
	if extra := (span{old.end(), resized.size - old.size}); extra.size <= 0 {
		ac.reserved.add(span{resized.end(), -extra.size})
	} else {
		ac.returnReserved()
		a.grantWaiters()
		isFree := totalSize(a.free.intersect(extra)) == extra.size
		withinShare := a.used+extra.size <= ac.owner.Ceiling(a.Size(), ac.owner.HostBytes()+extra.size)
		if !isFree || !withinShare || ac.owner.Take(tenant.Bytes, extra.size) != nil {
			ac.buffers = append(ac.buffers, old)
			return buffer, false
		}
		a.free.remove(extra)
		a.used += extra.size
	}
	ac.buffers = append(ac.buffers, resized)
	return a.memory[old.offset : old.offset+size : old.offset+size], true
}

// detach moves a buffer to a new account, for which no tenant is charged.
func (ac *Account) detach(buffer []byte) *Account {
	detached := ac.arena.NewAccount(nil)
	if len(buffer) > 0 {
		ac.arena.mu.Lock()
		defer ac.arena.mu.Unlock()
		detached.buffers = []span{ac.removeBuffer(buffer)}
		ac.owner.Add(tenant.Bytes, -detached.buffers[0].size)
	}
	return detached
}

// The three methods below are called with Arena.mu held.

func (ac *Account) removeBuffer(buffer []byte) span {
	i := slices.IndexFunc(ac.buffers, func(s span) bool { return s.size > 0 && s.offset == ac.arena.Offset(buffer) })
	removed := ac.buffers[i]
	ac.buffers = slices.Delete(ac.buffers, i, i+1)
	return removed
}

func (ac *Account) returnReserved() {
	ac.returnToArena(ac.reserved)
	ac.reserved = nil
}

func (ac *Account) returnToArena(spans []span) {
	ac.arena.deallocate(spans)
	ac.owner.Add(tenant.Bytes, -totalSize(spans))
}

func totalSize(spans []span) (bytes int64) {
	for _, s := range spans {
		bytes += s.size
	}
	return bytes
}
