package handlers_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func renewal(ttl float64, ids ...string) string {
	text, _ := json.Marshal(map[string]any{"ids": append([]string{}, ids...), "ttl": ttl})
	return string(text)
}

func persistedFiles(dir string) []string {
	found, _ := filepath.Glob(filepath.Join(dir, "matrices", "*", "*.matrix"))
	return found
}

func TestEveryWayToStoreTakesSoftTTL(t *testing.T) {
	s := servertest.Start(t, servertest.Options{MaxMatrices: 6})
	const soft = "ttl=0.001&soft_ttl=true"
	empty := `{"dtype": "float64", "shape": [0]`
	ids := []string{
		s.Post("matrices?"+soft, "[[4]]").Matrix().ID, s.Post("uploads?"+soft, empty+"}").Matrix().ID,
		s.Post("uploads", empty+`, "ttl": 0.001, "soft_ttl": true}`).Matrix().ID,
		s.Post("potrf?store=true&"+soft, "[[4]]").Job().Outputs["factor"].ID, s.Post("jobs?wait=50&"+soft, onePlan).Job().Outputs["c"].ID,
	}
	hard := s.Post("matrices?ttl=0.05", "[1]").Matrix().ID
	servertest.Eventually(t, "a hard ttl runs out", func() bool { return s.Get("/v1/matrices/"+hard).Status == http.StatusNotFound })
	for _, id := range ids {
		expectCode(t, s.Get(dataOf(id)), "", "")
	}
	for range 6 {
		servertest.Eventually(t, "they give way", func() bool { return s.Post("matrices", "[1]").Status == http.StatusCreated })
	}
	expectCode(t, s.Get(dataOf(ids[0])), problem.NotFound, "")
	expectCode(t, s.Post("potrf?soft_ttl=true", "[[4]]"), problem.BadRequest, "soft_ttl is true, but nothing is stored")
	expectCode(t, s.Post("jobs?soft_ttl=true&store=false&wait=1", onePlan), problem.BadRequest, "nothing is stored")
}

func TestOneRequestRenewsIDsOnEveryReplica(t *testing.T) {
	o := servertest.Options{Tokens: tokens}
	replicas := servertest.StartCluster(t, o, servertest.Options{Tokens: tokens, DataDir: t.TempDir()}, servertest.Options{})
	a, b := replicas[0].As(firstToken), replicas[1].As(firstToken)
	matrices := []string{a.Store("[1]"), b.Store("[1]")}
	others := []string{b.Post("matrices?persist=true", "[1]").Matrix().ID, a.Post("potrf", "[[4]]").Job().ID,
		b.Post("jobs", onePlan).Job().ID}
	deleted, refused := b.Store("[1]"), replicas[2].Store("[1]")
	b.Delete("/v1/matrices/" + deleted)
	missing := []string{deleted, replicas[1].As(secondToken).Store("[1]"), replicas[0].As(secondToken).Store("[1]"), "nonsense"}

	var got api.SkippedIDs
	reply := a.Do(t.Context(), http.MethodPatch, "/v1/matrices",
		renewal(1e6, slices.Concat(matrices, others, missing, []string{refused})...))
	if json.Unmarshal(reply.Body, &got) != nil || !slices.Equal(got.NotFound, missing) ||
		!slices.Equal(got.Unavailable, []string{refused}) {
		t.Errorf("got %s", reply.Body)
	}
	for _, id := range matrices {
		if expires := a.Get("/v1/matrices/" + id).Matrix().ExpiresAt; time.Until(*expires) < 9e5*time.Second {
			t.Errorf("%s expires at %v", id, expires)
		}
	}
}

func TestRenewalLimits(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	patch := func(body string) servertest.Reply {
		reply := httptest.NewRecorder()
		handlers.New(s.Parts).ServeHTTP(reply, httptest.NewRequest(http.MethodPatch, s.URL+"/v1/matrices", strings.NewReader(body)))
		return servertest.Reply{Status: reply.Code, Header: reply.Header(), Body: reply.Body.Bytes()}
	}
	atLimit := slices.Repeat([]string{s.Store("[1]")}, 100_000)
	for _, ids := range [][]string{nil, atLimit} {
		if got := patch(renewal(60, ids...)).Body; string(got) != `{"not_found":[],"unavailable":[]}`+"\n" {
			t.Errorf("%d ids gave %.200s", len(ids), got)
		}
	}
	expectCode(t, patch(renewal(60, append(atLimit, "m_x")...)), problem.TooLarge, "100000 ids")
	expectCode(t, patch(renewal(60, strings.Repeat("x", 16<<20))), problem.TooLarge, "16 MiB")
	expectCode(t, patch(renewal(0)), problem.BadRequest, "positive")
	for _, body := range []string{`{"ids": []}`, `{"ttl": 5}`, `{"ids": [1], "ttl": 5}`, `{"ids": "m_x", "ttl": 5}`} {
		expectCode(t, patch(body), problem.BadRequest, "the body must be")
	}
}

// hungUp is the context of a request whose caller hangs up as soon as its file is there.
type hungUp struct {
	context.Context
	dir string
}

func (c hungUp) Err() error {
	if c.dir == "" || len(persistedFiles(c.dir)) > 0 {
		return context.Canceled
	}
	return nil
}

func TestCallerWhoHangsUpKeepsNothing(t *testing.T) {
	dir := t.TempDir()
	s := servertest.Start(t, servertest.Options{DataDir: dir})
	for target, body := range map[string]string{
		"matrices?persist=": "[1]", "potrf?store=true&persist=": "[[4]]", "uploads?persist=": `{"dtype": "float64", "shape": [0]}`,
	} {
		for persist, ctx := range map[string]hungUp{"true": {context.Background(), dir}, "false": {context.Background(), ""}} {
			request := httptest.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/v1/"+target+persist, strings.NewReader(body))
			reply := httptest.NewRecorder()
			handlers.New(s.Parts).ServeHTTP(reply, request)
			if count, _ := s.Parts.Store.Usage(); count != 0 || len(persistedFiles(dir)) != 0 || reply.Code != 499 {
				t.Fatalf("%s%s gave %d, and left %d matrices and %v", target, persist, reply.Code, count, persistedFiles(dir))
			}
		}
	}
}

func TestDeletingAnUploadThatIsBeingSavedLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	s := servertest.Start(t, servertest.Options{DataDir: dir})
	data := strings.Repeat("x", 4<<20)
	for range 4 {
		id := s.Post("uploads?persist=true", `{"dtype": "float32", "shape": [1048576]}`).Matrix().ID
		var part sync.WaitGroup
		part.Go(func() { s.Do(t.Context(), http.MethodPut, dataOf(id), data) })
		servertest.Eventually(t, "the file is begun", func() bool { return len(persistedFiles(dir)) > 0 })
		status := s.Delete("/v1/matrices/" + id).Status
		if part.Wait(); status != http.StatusNoContent || len(persistedFiles(dir)) > 0 {
			t.Fatalf("got %d, and %v is left", status, persistedFiles(dir))
		}
	}
}

func TestQuotaIsRetryableOnlyIfWaitingCouldHelp(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: tokens, Quota: tenant.Quota{tenant.Bytes: 1 << 20, tenant.Matrices: 2}})
	first := s.As(firstToken)
	expect := func(reply servertest.Reply, retryable bool) {
		t.Helper()
		if p := reply.Problem(); p.Code != problem.QuotaExceeded || p.Retryable != retryable ||
			strings.Contains(p.Hint, "Delete") == retryable {
			t.Errorf("got %.400s, want retryable to be %v", reply.Body, retryable)
		}
	}
	large, zeros := identity(300, 4), `{"shape": [300, 0], "data": []}`
	id := first.Store(large)
	expect(first.Post("matrices", large), false)
	expect(first.Post("uploads", `{"dtype": "float64", "shape": [300, 300]}`), false)
	expect(first.Post("potrf", identity(200, 4)), false)
	expect(first.Post("add?store=true&a="+id, ""), false)
	first.Delete("/v1/matrices/" + id)

	s.Set("cpu0", servertest.Hold, true)
	job := first.Post("jobs", `{"inputs": {"a": `+zeros+`, "b": [[1]]}, "outputs": ["c", "d"], "steps": [
		{"op": "gemm", "in": {"a": "a", "b": "a"}, "out": {"c": "c"}, "params": {"transb": "t"}},
		{"op": "gemm", "in": {"a": "b", "b": "b"}, "out": {"c": "d"}}]}`).Job()
	expect(first.Post("potrf", identity(200, 4)), true)
	expect(first.Post("matrices", "[1]"), true)
	s.Set("cpu0", servertest.Hold, false)
	first.Get("/v1/jobs/" + job.ID + "?wait=50")
	expect(first.Post("matrices", "[1]"), false)
}

func TestStalledUploadIsEvictedWithoutTokens(t *testing.T) {
	s := servertest.Start(t, servertest.Options{HostMemory: 1 << 20, StallTimeout: time.Second})
	id := s.Post("uploads", `{"dtype": "float64", "shape": [98304]}`).Matrix().ID
	servertest.Eventually(t, "it gives way", func() bool { return s.Post("matrices", "[1]").Status == http.StatusCreated })
	expectCode(t, s.Do(t.Context(), http.MethodPut, dataOf(id), "12345678", "Content-Range", "bytes 0-7/*"), problem.NotFound,
		"because it stalled")
}
