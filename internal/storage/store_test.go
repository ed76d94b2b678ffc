package storage

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
	"github.com/linalgd/linalgd/internal/storage/names"
)

type noCopies struct{}

func (noCopies) DevicesCaching(string) []string      { return nil }
func (noCopies) Evict(string)                        {}
func (noCopies) IsUnwritten(string) bool             { return false }
func (noCopies) Write(context.Context, string) error { return nil }
func (noCopies) ReleaseHostMemory(context.Context)   {}

type noReplicas struct{}

func (noReplicas) FetchNames(context.Context) error           { return nil }
func (noReplicas) SendNames(context.Context, []names.Binding) {}
func (noReplicas) IsStopping() bool                           { return false }

// Whatever two tenants reserve, store, persist, use and delete, each reads its own bytes and keeps to its quota, and in the
// end nothing is held.
func TestRandomUseKeepsDataAndLeaksNothing(t *testing.T) {
	const quota = size
	tokens := filepath.Join(t.TempDir(), "tokens")
	err := os.WriteFile(tokens, []byte("a kQ7vZ2mXp9Lw4RtBs5Ue\nb h3Nf8Ys1Dc6GbJ0eTa2x"), 0o600)
	tenants, tenantsErr := tenant.Open(tokens, tenant.Quota{tenant.Bytes: quota}, slog.Default())
	dir, dirErr := disk.Open(t.TempDir(), func(_ string, p *problem.Problem) { t.Error(p) })
	a, random := newArena(t), rand.New(rand.NewPCG(5, 6))
	a.maxWait = 0
	s := NewStore(a, noCopies{}, noReplicas{}, 100, ids.NewOrigin(""))
	if err := errors.Join(err, tenantsErr, dirErr, s.Restore(dir, tenants.Named)); err != nil {
		t.Fatal(err)
	}
	var open []*Account
	var stored []*Matrix
	marks, outcomes := map[*Matrix]byte{}, map[problem.Code]int{}
	for step := range 3000 {
		ac, bytesWanted := a.NewAccount(tenants.Named([]string{"a", "b"}[random.IntN(2)])), 8*random.Int64N(size/48)
		var err error
		switch choice := random.IntN(7); {
		case choice == 0:
			err = ac.Reserve(t.Context(), bytesWanted)
		case choice == 1:
			var buffers [][]byte
			if buffers, err = ac.Allocate(t.Context(), 1+bytesWanted/2); err == nil {
				buffer, _ := ac.Resize(buffers[0], 1+random.Int64N(1+bytesWanted))
				clear(buffer)
			}
		case choice < 4:
			var m *Matrix
			if m, err = storeFilled(s, ac, bytesWanted, byte(step), random.IntN(4) > 0); err == nil {
				stored, marks[m] = append(stored, m), byte(step)
			}
		case len(stored) == 0:
		case choice == 4:
			i := random.IntN(len(stored))
			err, stored = stored[i].Remove(), slices.Delete(stored, i, i+1)
		default:
			m := stored[random.IntN(len(stored))]
			if _, err = s.Find(ac.owner, m.ID); (err == nil) != (m.owner == ac.owner) {
				t.Fatalf("step %d: %s's use of %s's matrix gave %v", step, ac.owner.Name, m.owner.Name, err)
			} else if err == nil {
				// The second is held but never loaded.
				err = s.AcquireResident(t.Context(), ac, m, stored[random.IntN(len(stored))])
			}
			if err == nil {
				err = m.Load(t.Context())
			}
			if err == nil && int64(bytes.Count(m.Data, []byte{marks[m]})) != m.Bytes() {
				t.Fatalf("step %d: the matrix has changed", step)
			}
		}
		if err != nil {
			outcomes[problem.From(err).Code]++
		}
		if _, resident := s.Usage(); resident > s.MaxBytes() || ac.owner.Used(tenant.Bytes) > quota {
			t.Fatalf("step %d: %d bytes are stored, and the tenant holds %d", step, resident, ac.owner.Used(tenant.Bytes))
		}
		if open = append(open, ac); len(open) > 4 {
			i := random.IntN(len(open))
			open[i].Release()
			open = slices.Delete(open, i, i+1)
		}
	}
	for _, ac := range open {
		ac.Release()
	}
	for _, m := range stored {
		_ = m.Remove()
	}
	count, resident := s.Usage()
	charged := tenants.Named("a").Used(tenant.Bytes) | tenants.Named("b").Used(tenant.Bytes)
	if int64(count)|resident|a.Used()|charged != 0 || len(a.free) != 1 {
		t.Errorf("%d matrices and %d bytes are left", count, a.Used())
	}
	if len(outcomes) != 3 || outcomes[problem.QuotaExceeded] == 0 || outcomes[problem.Busy] == 0 {
		t.Errorf("the refusals were %v", outcomes)
	}
}

// persisted saves matrices of a quarter of the arena each. The last three stay in memory.
func persisted(t *testing.T, count int) (*Arena, *Store, []*Matrix) {
	dir, err := disk.Open(t.TempDir(), func(_ string, p *problem.Problem) { t.Error(p) })
	tenants, tenantsErr := tenant.Open("", tenant.Quota{}, slog.Default())
	a := newArena(t)
	s := NewStore(a, noCopies{}, noReplicas{}, 100, ids.NewOrigin(""))
	if err := errors.Join(err, tenantsErr, s.Restore(dir, tenants.Named)); err != nil {
		t.Fatal(err)
	}
	matrices := make([]*Matrix, count)
	for i := range matrices {
		ac := a.NewAccount(tenants.Named("anonymous"))
		if matrices[i], err = storeFilled(s, ac, size/4, byte(i), true); err != nil {
			t.Fatal(err)
		}
		ac.Release()
	}
	return a, s, matrices
}

// Each caller wants one matrix that is in memory, and one that is not.
func TestCallersThatWaitToLoadDoNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, s, matrices := persisted(t, 6)
		first := a.NewAccount(nil)
		if err := s.AcquireResident(t.Context(), first, matrices[3:]...); err != nil {
			t.Fatal(err)
		}
		var callers sync.WaitGroup
		for i := range 3 {
			callers.Go(func() {
				ac := a.NewAccount(nil)
				defer ac.Release()
				if err := s.AcquireResident(t.Context(), ac, matrices[i+3], matrices[i]); err != nil {
					t.Error(err)
					return
				}
				err := errors.Join(matrices[i].Load(t.Context()), matrices[i+3].Load(t.Context()))
				if err != nil || matrices[i].Data[0] != byte(i) {
					t.Errorf("caller %d: %v", i, err)
				}
			})
		}
		synctest.Wait()
		first.Release()
		callers.Wait()
	})
}

func TestMatrixThatBecomesIdleIsEvictedForAWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, s, matrices := persisted(t, 3)
		user := a.NewAccount(nil)
		if err := s.AcquireResident(t.Context(), user, matrices...); err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(a.maxWait/2, user.Release)
		if _, err := a.NewAccount(nil).Allocate(t.Context(), size); err != nil {
			t.Error(err)
		}
	})
}

func storeFilled(s *Store, ac *Account, length int64, mark byte, persist bool) (*Matrix, error) {
	buffers, err := ac.Allocate(context.Background(), length)
	if err != nil {
		return nil, err
	}
	packing := array.Packing{Spec: array.NewSpec(array.Float64, int(length/8))}
	m, err := s.NewMatrix(ac, packing, buffers[0], Retention{TTL: DefaultTTL, Persist: persist})
	if err != nil {
		return nil, err
	}
	copy(m.Data, bytes.Repeat([]byte{mark}, int(length)))
	m.Publish()
	return m, m.Finish(context.Background())
}

func TestArraysOfAnyDTypeAndAxesAreStoredAligned(t *testing.T) {
	withStore(t, 100, nil, func(f fixture) {
		ac := f.arena.NewAccount(f.tenants.Named("a"))
		defer ac.Release()
		manyAxes := append(slices.Repeat([]int{1}, array.MaxAxes-2), 3, 5)
		for _, dtype := range array.DTypes() {
			for _, shape := range [][]int{{}, {0}, manyAxes} {
				packing := array.Packing{Spec: array.NewSpec(dtype, shape...)}
				buffers, err := ac.Allocate(f.t.Context(), packing.Bytes())
				if err := errors.Join(err, f.CheckCapacity(ac.owner, Retention{}, packing)); err != nil {
					f.t.Fatal(err)
				}
				m := f.must(f.NewMatrix(ac, packing, buffers[0], Retention{}))
				offset, d := f.arena.Offset(m.Data), m.Describe()
				if offset%alignment != 0 || int64(len(m.Data)) != d.Bytes || d.DType != dtype || !slices.Equal(d.Shape, shape) {
					f.t.Errorf("%v has %d bytes at offset %d, and is described as %+v", packing, len(m.Data), offset, d)
				}
			}
		}
	})
}
