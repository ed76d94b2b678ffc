package storage

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
)

const eighth = size / 8

// fixture is a store on a fake clock.
type fixture struct {
	*Store
	t       *testing.T
	tenants *tenant.Registry
}

// withStore runs a test on a store for this many matrices. With a quota there are the tenants a and b.
func withStore(t *testing.T, maxMatrices int, quota *tenant.Quota, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		tenants, err := tenant.Open("", tenant.Quota{}, slog.Default())
		if quota != nil {
			path := filepath.Join(t.TempDir(), "tokens")
			if err = os.WriteFile(path, []byte("a kQ7vZ2mXp9Lw4RtBs5Ue\nb h3Nf8Ys1Dc6GbJ0eTa2x"), 0o600); err == nil {
				tenants, err = tenant.Open(path, *quota, slog.Default())
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		test(fixture{NewStore(newArena(t), noCopies{}, noReplicas{}, maxMatrices, ids.NewOrigin("")), t, tenants})
	})
}

// create makes a matrix as a request does, and leaves its contents to fill.
func (f fixture) create(name string, length int64, retention Retention, fill func(*Matrix) error) (*Matrix, error) {
	ac, packing := f.arena.NewAccount(f.tenants.Named(name)), array.Packing{Spec: array.NewSpec(array.Float64, int(length/8))}
	defer ac.Release()
	if err := f.CheckCapacity(ac.owner, retention, packing); err != nil {
		return nil, err
	}
	buffers, err := ac.Allocate(f.t.Context(), length)
	if err != nil {
		return nil, err
	}
	m, err := f.NewMatrix(ac, packing, buffers[0], retention)
	if err != nil {
		return nil, err
	}
	m.Publish()
	return m, fill(m)
}

func (f fixture) must(m *Matrix, err error) *Matrix {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
	return m
}

func (f fixture) store(name string, length int64) (*Matrix, error) {
	return f.create(name, length, Retention{TTL: 24 * time.Hour}, func(m *Matrix) error { return m.Finish(context.Background()) })
}

func (f fixture) soft(name string, length int64, ttl time.Duration) *Matrix {
	f.t.Helper()
	return f.must(f.create(name, length, Retention{TTL: ttl, SoftTTL: true}, func(m *Matrix) error { return m.Finish(context.Background()) }))
}

func (f fixture) reserve(length int64) *Matrix {
	f.t.Helper()
	begin := func(m *Matrix) error {
		return m.BeginUpload(context.Background(), MinRate{BytesPerSecond: 1000, StallTimeout: 30 * time.Second})
	}
	return f.must(f.create("a", length, Retention{TTL: time.Hour, SoftTTL: true}, begin))
}

// expect checks which matrices are left, written as in "x-x".
func (f fixture) expect(want string, matrices ...*Matrix) {
	f.t.Helper()
	var got string
	for _, m := range matrices {
		if _, err := f.Find(m.owner, m.ID); err == nil {
			got += "x"
		} else {
			got += "-"
		}
	}
	if got != want {
		f.t.Errorf("what is left is %s, want %s", got, want)
	}
}

func advanceClock(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestExpiredSoftTTLIsEvictedAtEachLimit(t *testing.T) {
	// Three matrices of a quarter of the arena each fill the store.
	for name, c := range map[string]struct {
		maxMatrices int
		quota       *tenant.Quota
		length      int64
		want        func(fixture) error
	}{
		"stored bytes":   {100, nil, 2 * eighth, func(f fixture) error { return errorOf(f.store("b", 8)) }},
		"--max-matrices": {3, nil, eighth, func(f fixture) error { return errorOf(f.store("b", 8)) }},
		"quota of bytes": {100, &tenant.Quota{tenant.Bytes: 3 * eighth}, eighth, func(f fixture) error {
			return errorOf(f.store("a", eighth))
		}},
		"quota of matrices": {100, &tenant.Quota{tenant.Matrices: 3}, eighth, func(f fixture) error { return errorOf(f.store("a", 8)) }},
		"a request's memory": {100, nil, 2 * eighth, func(f fixture) error {
			return errorOf(f.arena.NewAccount(nil).Allocate(f.t.Context(), eighth, 2*eighth))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withStore(t, c.maxMatrices, c.quota, func(f fixture) {
				all := []*Matrix{
					f.soft("a", c.length, 3*time.Minute), f.soft("a", c.length, time.Minute), f.soft("a", c.length, 2*time.Minute),
				}
				if c.want(f) == nil {
					f.t.Fatal("there was room before anything had expired")
				}
				advanceClock(time.Hour)
				f.expect("xxx", all...)
				if err := c.want(f); err != nil {
					f.t.Fatal(err)
				}
				f.expect("x-x", all...)
			})
		})
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestUseOrRenewalRestartsASoftTTL(t *testing.T) {
	withStore(t, 3, nil, func(f fixture) {
		used, renewed, left := f.soft("a", 8, time.Minute), f.soft("a", 8, 2*time.Minute), f.soft("a", 8, 3*time.Minute)
		advanceClock(time.Hour)
		ac := f.arena.NewAccount(used.owner)
		f.must(f.Acquire(ac, used.ID))
		ac.Release()
		if err := renewed.Renew("", time.Minute); err != nil {
			t.Fatal(err)
		}
		hard := f.must(f.create("a", 8, Retention{TTL: time.Second}, func(m *Matrix) error { return m.Finish(context.Background()) }))
		if f.expect("xx-", used, renewed, left); errorOf(f.store("a", 8)) == nil {
			f.t.Error("a matrix was evicted within its ttl")
		}
		advanceClock(time.Hour)
		f.expect("xx-", used, renewed, hard)
	})
}

func TestNothingIsEvictedUnlessThatHelps(t *testing.T) {
	withStore(t, 100, nil, func(f fixture) {
		// In memory they are in this order, but for the tiny one at the far end.
		tiny, enclosed := f.soft("a", 8, time.Second), f.soft("a", eighth, time.Minute)
		f.must(f.store("a", eighth))
		open := f.soft("a", 3*eighth, 2*time.Minute)
		advanceClock(time.Hour)

		request := f.arena.NewAccount(nil)
		if errorOf(f.store("b", 6*eighth)) == nil || take(request, 7*eighth) != problem.Busy {
			f.t.Error("there was room")
		}
		if err := request.Reserve(f.t.Context(), 4*eighth); err != nil || request.HeldBytes() != 0 {
			f.t.Errorf("an estimate gave %v, and holds %d bytes", err, request.HeldBytes())
		}
		f.expect("xxx", tiny, enclosed, open)
		if code := take(request, 4*eighth); code != "" {
			f.t.Error(code)
		}
		f.expect("xx-", tiny, enclosed, open)
	})
}

func TestQuotaEvictsOnlyItsOwnTenantsMatrices(t *testing.T) {
	withStore(t, 100, &tenant.Quota{tenant.Bytes: eighth, tenant.Matrices: 1}, func(f fixture) {
		others, own := f.soft("b", eighth, time.Second), f.soft("a", eighth, time.Minute)
		advanceClock(time.Hour)
		f.must(f.store("a", eighth))
		if p := problem.From(errorOf(f.store("a", 8))); p.Code != problem.QuotaExceeded || p.Retryable {
			f.t.Errorf("got %+v", p)
		}
		f.expect("x-", others, own)
	})
}

func TestWaiterGetsTheMemoryOfAMatrixThatExpires(t *testing.T) {
	withStore(t, 100, nil, func(f fixture) {
		f.soft("a", size/2, maxWait/2)
		if code := take(f.arena.NewAccount(nil), size); code != "" {
			f.t.Error(code)
		}
	})
}

// send starts a PUT of a whole upload, which gets these bytes each second.
func (f fixture) send(m *Matrix, perSecond int) <-chan error {
	ac, result := f.arena.NewAccount(m.owner), make(chan error, 1)
	f.must(f.Acquire(ac, m.ID))
	body, sender := io.Pipe()
	go func() {
		defer sender.Close()
		for left := int(m.PackedBytes()); left > 0; left -= perSecond {
			if _, err := sender.Write(bytes.Repeat([]byte{1}, min(left, perSecond))); err != nil {
				return
			}
			time.Sleep(time.Second)
		}
	}()
	go func() {
		defer ac.Release()
		defer body.Close()
		part := Part{To: m.PackedBytes(), Body: body, Interrupt: func() { body.Close() }, OnWritten: func(_, _ int64) {}}
		result <- m.Receive(f.t.Context(), part)
	}()
	return result
}

func TestStalledUploadsAreEvictedWhenTheirMemoryIsNeeded(t *testing.T) {
	withStore(t, 100, nil, func(f fixture) {
		expired, steady, silent, slow := f.soft("a", eighth, time.Second), f.reserve(2*eighth), f.reserve(eighth), f.reserve(2*eighth)
		sent, slowResult := f.send(steady, 1100), f.send(slow, 10)
		advanceClock(time.Minute + time.Second/2)
		f.expect("xxxx", expired, steady, silent, slow)
		f.must(f.store("b", eighth))
		f.expect("xx-x", expired, steady, silent, slow)
		f.must(f.store("b", 2*eighth))
		f.expect("xx--", expired, steady, silent, slow)
		for _, err := range []error{<-slowResult, errorOf(f.Find(silent.owner, silent.ID))} {
			if err == nil || !strings.Contains(err.Error(), "because it stalled") {
				f.t.Errorf("an evicted upload gave %v", err)
			}
		}
		if err := errorOf(f.Find(f.tenants.Named("b"), silent.ID)); strings.Contains(err.Error(), "stalled") {
			f.t.Errorf("another tenant is told that %v", err)
		}
		if err := <-sent; err != nil || steady.CheckReady() != nil {
			f.t.Errorf("a slow upload gave %v", err)
		}
	})
}

func TestPausedUploadIsNotEvictedOnceItResumes(t *testing.T) {
	withStore(t, 100, nil, func(f fixture) {
		paused := f.reserve(6 * eighth)
		if errorOf(f.store("b", 8)) == nil {
			f.t.Error("a new reservation was evicted")
		}
		advanceClock(30 * time.Minute)
		sent := f.send(paused, 5000)
		if advanceClock(time.Second); errorOf(f.store("b", 8)) == nil || <-sent != nil {
			f.t.Error("an upload that had resumed was evicted")
		}
	})
}

func TestUnfinishedUploadExpiresDespiteSoftTTL(t *testing.T) {
	withStore(t, 100, nil, func(f fixture) {
		abandoned := f.reserve(8)
		advanceClock(2 * time.Hour)
		f.expect("-", abandoned)
	})
}

func TestPersistedMatrixIsReadInPlaceWhenMemoryIsFull(t *testing.T) {
	path := t.TempDir()
	dir, err := disk.Open(path, func(string, *problem.Problem) {})
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	withStore(t, 100, nil, func(f fixture) {
		if err := f.Restore(dir, f.tenants.Named); err != nil {
			f.t.Fatal(err)
		}
		ac := f.arena.NewAccount(f.tenants.Named("a"))
		m := f.must(storeFilled(f.Store, ac, size/2, 7, true))
		ac.Release()
		file, start := filepath.Join(path, "matrices", "a", m.ID+".matrix"), time.Now()
		var sevens int
		count := func(data []byte) { sevens = bytes.Count(data, []byte{7}) }
		expectWhole := func() {
			if sevens = 0; m.Read(count) != nil || sevens != size/2 || time.Since(start) != 0 {
				f.t.Errorf("%d bytes were read after %v", sevens, time.Since(start))
			}
		}
		request := holding(f.t, f.arena, size)
		expectWhole()
		request.Release()
		f.must(f.store("b", f.MaxBytes()))
		expectWhole()

		whole, _ := os.ReadFile(file)
		err := m.Read(func(data []byte) {
			_ = os.Truncate(file, 0)
			count(data)
		})
		if err == nil || problem.From(err).Code != problem.DiskError {
			f.t.Errorf("a file that was truncated meanwhile gave %v", err)
		}
		whole[len(whole)/2]++
		if err := cmp.Or(os.WriteFile(file, whole, 0o600), m.Read(count)); err == nil || problem.From(err).Code != problem.Damaged {
			f.t.Errorf("a damaged file gave %v", err)
		}
	})
}

// Whatever is evicted while others store, upload and read, no reader sees another matrix's bytes, and in the end nothing is held.
func TestConcurrentEvictionKeepsDataAndLeaksNothing(t *testing.T) {
	dir, err := disk.Open(t.TempDir(), func(_ string, p *problem.Problem) { t.Error(p) })
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	withStore(t, 24, &tenant.Quota{tenant.Bytes: size / 2, tenant.Matrices: 16}, func(f fixture) {
		if err := f.Restore(dir, f.tenants.Named); err != nil {
			f.t.Fatal(err)
		}
		var callers sync.WaitGroup
		var evicted atomic.Int64
		for caller := range uint64(6) {
			callers.Go(func() {
				random, name, mark := rand.New(rand.NewPCG(caller, 1)), []string{"a", "b"}[caller%2], byte(caller+2)
				fill := func(m *Matrix) error {
					copy(m.Data, bytes.Repeat([]byte{mark}, len(m.Data)))
					return m.Finish(context.Background())
				}
				var mine []*Matrix
				for range 200 {
					time.Sleep(time.Duration(random.IntN(3)) * time.Second)
					length := 8 * random.Int64N(eighth/8)
					switch choice := random.IntN(8); {
					case choice < 3:
						retention := Retention{TTL: time.Second, SoftTTL: true, Persist: random.IntN(20) == 0}
						if m, err := f.create(name, length, retention, fill); err == nil {
							mine = append(mine, m)
						}
					case choice == 3:
						begin := func(m *Matrix) error { return m.BeginUpload(context.Background(), MinRate{StallTimeout: time.Second}) }
						_, _ = f.create(name, length, Retention{TTL: time.Minute}, begin)
					case choice == 4:
						ac := f.arena.NewAccount(f.tenants.Named(name))
						if buffers, err := ac.Allocate(f.t.Context(), 3*length); err == nil {
							clear(buffers[0])
							time.Sleep(time.Second)
						}
						ac.Release()
					case len(mine) > 0:
						if mine[random.IntN(len(mine))].Read(func(data []byte) {
							if time.Sleep(time.Second); bytes.Count(data, []byte{mark}) != len(data) {
								t.Error("a matrix has changed")
							}
						}) != nil {
							evicted.Add(1)
						}
					}
				}
				for _, m := range mine {
					_ = m.Remove()
				}
			})
		}
		callers.Wait()
		advanceClock(time.Hour)
		count, left := f.Usage()
		for _, owner := range f.tenants.All() {
			left |= owner.Used(tenant.Bytes) | owner.Used(tenant.Matrices) | owner.Used(tenant.Stored) | owner.Used(tenant.Resident)
		}
		if count+f.idle.Len()+f.stalled.Len()+f.expired.Len() != 0 || left|f.arena.Used() != 0 || evicted.Load() == 0 {
			f.t.Errorf("%d matrices and %d bytes are left, and %d reads found theirs evicted", count, f.arena.Used(), evicted.Load())
		}
	})
}

func TestNothingIsEvictedForARequestThatHasGivenUp(t *testing.T) {
	withStore(t, 100, nil, func(f fixture) {
		expired, blocker, c := f.soft("a", eighth, time.Second), holding(f.t, f.arena, eighth), newAllocRequest(nil, size)
		if _, err := f.arena.NewAccount(nil).allocate(f.t.Context(), c, c.sizes); err == nil {
			f.t.Fatal("there was room")
		}
		blocker.Release()
		f.evictFor(c)
		f.expect("x", expired)
	})
}
