package client_test

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestAMatrixLastsWhileAnyHandleDoes(t *testing.T) {
	ctx := t.Context()
	_, c := start(t, servertest.Options{})
	first := must(c.Put(ctx, []float64{1}, nil))
	second, third := must(c.Open(ctx, first.ID())), must(c.Open(ctx, first.ID()))
	for _, h := range []*client.Handle{first, second, second} {
		check(t, h.Free(ctx))
		must(third.Get(ctx))
	}
	check(t, third.Free(ctx))
	if _, err := c.Open(ctx, first.ID()); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("after the last was freed, Open gave %v", err)
	}
}

func TestHandlesAreRenewed(t *testing.T) {
	s, observer := start(t, servertest.Options{})
	c := connect(t, client.Config{URL: s.URL, TTL: 400 * time.Millisecond})
	h := must(c.Put(t.Context(), []float64{1}, nil))
	servertest.Eventually(t, "its life is extended", func() bool {
		return must(observer.Describe(t.Context(), h.ID())).ExpiresAt.After(h.Matrix().ExpiresAt.Add(150 * time.Millisecond))
	})
	check(t, h.Free(t.Context()))
	servertest.Eventually(t, "the matrix is deleted", func() bool { return len(matrices(c)) == 0 })
}

func TestACollectedHandleIsFreed(t *testing.T) {
	_, c := start(t, servertest.Options{})
	must(c.Put(t.Context(), []float64{1}, nil))
	servertest.Eventually(t, "the matrix is deleted", func() bool {
		runtime.GC()
		return len(matrices(c)) == 0
	})
}

func TestWhatOutlastsTheClient(t *testing.T) {
	ctx := t.Context()
	s, observer := start(t, servertest.Options{DataDir: t.TempDir()})
	c := connect(t, client.Config{URL: s.URL})
	put := func(params client.Args) *client.Handle { return must(c.Put(ctx, []float64{1}, params)) }
	named, persisted, unnamed := put(nil), put(nil), put(client.Args{"name": "brief"})
	check(t, errors.Join(named.SetName(ctx, "later"), persisted.Persist(ctx), unnamed.SetName(ctx, "")))
	if named.Matrix().Name != "later" || !persisted.Matrix().Persisted {
		t.Errorf("the handles show %+v and %+v", named.Matrix(), persisted.Matrix())
	}
	factors := must(c.Store(ctx, "getrf", client.Args{"a": random(2, 2), "name": []string{"lu", ""}})).Outputs
	stays := map[*client.Handle]bool{
		put(nil): false, unnamed: false, factors["piv"]: false, factors["lu"]: true, named: true, persisted: true,
		put(client.Args{"ttl": time.Hour}): true, put(client.Args{"persist": true}): true,
		must(c.Put(ctx, random(large, large), client.Args{"name": "large"})): true,
	}
	check(t, c.Close())
	servertest.Eventually(t, "three are deleted", func() bool { return len(matrices(observer)) <= len(stays)-3 })
	for h, want := range stays {
		if _, err := observer.Describe(ctx, h.ID()); (err == nil) != want {
			t.Errorf("%+v gave %v", h.Matrix(), err)
		}
	}
}

func TestAHandleKeepsItsMatrixWhenTheNameMoves(t *testing.T) {
	ctx := t.Context()
	_, c := start(t, servertest.Options{})
	old := must(c.Put(ctx, []float64{1}, client.Args{"name": "a"}))
	must(c.Put(ctx, []float64{2}, client.Args{"name": "a"}))
	sum := must(c.Call(ctx, "add", client.Args{"a": old, "b": "a"})).Outputs["c"]
	// Without a lease, it would have only the server's few seconds of grace.
	if end := must(c.Describe(ctx, old.ID())).ExpiresAt; must(client.Values[float64](sum))[0] != 3 || time.Until(*end) < 30*time.Minute {
		t.Errorf("the sum is %v, and the old matrix lasts until %v", sum, end)
	}
}

func TestAnAdminActsForATenant(t *testing.T) {
	ctx := t.Context()
	s := servertest.Start(t, servertest.Options{Tokens: "alice alice-0123456789abcdef\nroot root-0123456789abcdef role=admin\n"})
	alice := connect(t, client.Config{URL: s.URL, Token: "alice-0123456789abcdef"})
	admin := connect(t, client.Config{URL: s.URL, Token: "root-0123456789abcdef"})
	h := must(alice.Put(ctx, []float64{1}, nil))
	if all := matrices(admin.Tenant("*")); len(all) != 1 || all[0].Tenant != "alice" || len(matrices(admin)) != 0 {
		t.Errorf("the admin sees %+v", all)
	}
	if _, err := admin.Tenant("alice").Get(ctx, h.ID()); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("reading another's values gave %v", err)
	}
	check(t, admin.Tenant("alice").Delete(ctx, h.ID()))
	if _, err := h.Get(ctx); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("the deleted matrix gave %v", err)
	}
}
