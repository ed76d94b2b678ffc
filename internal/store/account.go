package store

import (
	"context"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
)

// Account is the extents of one request. They stay held until every user has let go, a worker included: a cancelled
// job's DMA may still land.
type Account struct {
	arena *Arena
	held  []span
	// taken also counts what was dropped, since the holes that it left may be of no use to this request.
	taken int64
	users int
}

// Open starts an account with one user.
func (a *Arena) Open() *Account { return &Account{arena: a, users: 1} }

// Take returns one extent for each size, with undefined contents, or else too_large or busy. An account that holds
// nothing waits its turn; one that holds memory never waits, since two of those could wait for each other.
func (ac *Account) Take(ctx context.Context, sizes ...int64) ([][]byte, error) {
	c := &claim{granted: make(chan struct{})}
	var total int64
	for _, size := range sizes {
		aligned := (size + alignment - 1) / alignment * alignment
		c.sizes, total = append(c.sizes, aligned), total+aligned
	}

	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	holds := ac.taken > 0
	switch mayPass := holds || total <= a.small || len(a.waiting) == 0; {
	case mayPass && a.try(c):
	case ac.taken+total > a.Size():
		return nil, problem.New(problem.TooLarge, "the job needs at least %s of host memory, but --host-memory is %s",
			matrix.FormatBytes(ac.taken+total), matrix.FormatBytes(a.Size())).
			WithHint("Operands, outputs and the text of JSON and npz bodies all count. Send npy, or a smaller job, or raise --host-memory.")
	case holds:
		return nil, a.busy(total)
	default:
		if err := a.await(ctx, c, total); err != nil {
			return nil, err
		}
	}

	ac.held, ac.taken = append(ac.held, c.spans...), ac.taken+total
	extents := make([][]byte, len(sizes))
	for i, s := range c.spans {
		extents[i] = a.memory[s.offset : s.offset+sizes[i] : s.offset+sizes[i]]
	}
	return extents, nil
}

// await queues a claim. It is called with the lock held, and gives it up while it waits.
func (a *Arena) await(ctx context.Context, c *claim, total int64) error {
	a.waiting = append(a.waiting, c)
	a.mu.Unlock()
	select {
	case <-c.granted:
	case <-ctx.Done():
	case <-time.After(a.patience):
	}
	a.mu.Lock()

	place := slices.Index(a.waiting, c)
	if place < 0 {
		return nil
	}
	a.waiting = slices.Delete(a.waiting, place, place+1)
	a.serveWaiting()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return a.busy(total)
}

func (a *Arena) busy(wanted int64) error {
	return problem.New(problem.Busy, "there is no room for %s in host memory now: %s of --host-memory's %s is in use",
		matrix.FormatBytes(wanted), matrix.FormatBytes(a.used), matrix.FormatBytes(a.Size())).
		WithHint("Retry when other jobs have ended.")
}

// Drop gives back one extent early. It must be one that no worker has been told of.
func (ac *Account) Drop(extent []byte) {
	if len(extent) == 0 {
		return
	}
	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(ac.held, func(s span) bool { return s.size > 0 && s.offset == a.Offset(extent) })
	a.giveBack(ac.held[i : i+1])
	ac.held = slices.Delete(ac.held, i, i+1)
	a.serveWaiting()
}

// Retain adds a user.
func (ac *Account) Retain() {
	ac.arena.mu.Lock()
	defer ac.arena.mu.Unlock()
	ac.users++
}

// Release removes a user. The last one gives everything back.
func (ac *Account) Release() {
	a := ac.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	if ac.users--; ac.users == 0 {
		a.giveBack(ac.held)
		ac.held = nil
		a.serveWaiting()
	}
}
