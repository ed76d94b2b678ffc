package storage

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

const size, maxWait = 1 << 20, 5 * time.Second

func newArena(t *testing.T) *Arena {
	a, err := NewArena(size, maxWait)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func take(ac *Account, sizes ...int64) problem.Code {
	if _, err := ac.Allocate(context.Background(), sizes...); err != nil {
		return problem.From(err).Code
	}
	return ""
}

func holding(t *testing.T, a *Arena, bytes int64) *Account {
	ac := a.NewAccount(nil)
	if code := take(ac, bytes); code != "" {
		t.Fatal(code)
	}
	return ac
}

func TestBuffersNeverOverlapAndAllAreFreed(t *testing.T) {
	a, random := newArena(t), rand.New(rand.NewPCG(3, 4))
	a.maxWait = 0
	type holder struct {
		*Account
		buffers [][]byte
		mark    byte
	}
	var holders []holder
	release := func(i int) {
		h := holders[i]
		for _, buffer := range h.buffers {
			if slices.ContainsFunc(buffer, func(b byte) bool { return b != h.mark }) {
				t.Fatal("a buffer was written by another account")
			}
		}
		h.Free(h.buffers[0])
		h.Release()
		holders = slices.Delete(holders, i, i+1)
	}
	for step := range 1000 {
		h := holder{Account: a.NewAccount(nil), mark: byte(step)}
		var err error
		if step%2 == 0 && h.Reserve(t.Context(), random.Int64N(1<<16)) != nil {
			continue
		}
		if h.buffers, err = h.Allocate(t.Context(), random.Int64N(1<<random.IntN(18)), random.Int64N(300)); err != nil {
			h.Release()
			release(random.IntN(len(holders)))
			continue
		}
		if step%4 == 0 {
			h.ReleaseReserved()
		}
		for _, buffer := range h.buffers {
			for i := range buffer {
				buffer[i] = h.mark
			}
		}
		if holders = append(holders, h); random.IntN(3) == 0 {
			release(random.IntN(len(holders)))
		}
	}
	for len(holders) > 0 {
		release(0)
	}
	if a.Used() != 0 || !slices.Equal(a.free, spanSet{{0, size}}) {
		t.Errorf("%d bytes are used, with the free spans %v", a.Used(), a.free)
	}
}

func TestSmallBuffersDoNotFragmentTheArena(t *testing.T) {
	a := newArena(t)
	large := holding(t, a, size/2)
	holding(t, a, 100)
	large.Release()
	holding(t, a, size-alignment)
}

func TestRequestBlockedByItsOwnBuffersIsTooLarge(t *testing.T) {
	ac := newArena(t).NewAccount(nil)
	buffers, _ := ac.Allocate(t.Context(), size/3, size/3)
	ac.Free(buffers[0])
	if code := take(ac, size/2); code != problem.TooLarge {
		t.Errorf("got %q, which would be retried for ever", code)
	}
}

func TestRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, start := newArena(t), time.Now()
		first, second := holding(t, a, size/2), holding(t, a, size/4)
		for i, c := range []struct{ got, want problem.Code }{
			{take(a.NewAccount(nil), size/2, size/2+1), problem.TooLarge},
			{take(first, size/2+1), problem.TooLarge},
			{take(second, size/2), problem.Busy},
		} {
			if c.got != c.want {
				t.Errorf("request %d gave %q, want %q", i, c.got, c.want)
			}
		}
		if time.Since(start) != 0 || a.Used() != 3*size/4 {
			t.Errorf("the refusals took %v and left %d bytes used", time.Since(start), a.Used())
		}
		if code := take(a.NewAccount(nil), size/2); code != problem.Busy || time.Since(start) != maxWait {
			t.Errorf("a new request gave %q after %v", code, time.Since(start))
		}
	})
}

func TestWaitersAreServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newArena(t)
		blocker := holding(t, a, size/2)
		served := make(chan int64, 3)
		for _, bytes := range []int64{3 * size / 4, size / 3, 100} {
			go func() {
				ac := a.NewAccount(nil)
				defer ac.Release()
				if take(ac, bytes) == "" {
					served <- bytes
				}
			}()
			synctest.Wait()
		}
		blocker.Release()
		// The second would have fitted at once, but only the small one may pass.
		if got := []int64{<-served, <-served, <-served}; !slices.Equal(got, []int64{100, 3 * size / 4, size / 3}) {
			t.Errorf("served %v", got)
		}
	})
}

func TestCancelledWaiterLetsTheNextIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, start := newArena(t), time.Now()
		holding(t, a, size/2)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			if _, err := a.NewAccount(nil).Allocate(ctx, size); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}()
		synctest.Wait()
		time.AfterFunc(time.Second, cancel)
		if code := take(a.NewAccount(nil), size/4); code != "" || time.Since(start) != time.Second {
			t.Errorf("got %q after %v", code, time.Since(start))
		}
	})
}
