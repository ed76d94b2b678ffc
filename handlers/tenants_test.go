package handlers_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const (
	firstToken, secondToken = "first-kQ7vZ2mXp9Lw4RtB", "second-kQ7vZ2mXp9Lw4RtB"
	tokens                  = "# two teams\r\nfirst " + firstToken + "\r\nsecond " + secondToken + "\r\n"
	onePlan                 = `{"inputs": {"a": [[2]]}, "steps": [{"op": "gemm", "in": {"a": "a", "b": "a"}, "out": {"c": "c"}}],
		"outputs": ["c"]}`
)

func expectCode(t *testing.T, reply servertest.Reply, code problem.Code, words string) {
	t.Helper()
	p := reply.Problem()
	waits := p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable
	if p.Code != code || !strings.Contains(p.Detail, words) || waits != (reply.Header.Get("Retry-After") != "") {
		t.Errorf("got %d %.400s, want %q with %q", reply.Status, reply.Body, code, words)
	}
}

func TestTokensAreNeededAndNeverShown(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: tokens})
	for _, header := range []string{
		"", "Bearer", "Bearer first", "Basic " + firstToken, "Bearer " + firstToken[1:], "Bearer " + firstToken + "0", firstToken,
	} {
		for _, route := range []string{"/v1/info", "/v1/matrices", "/v1/nothing"} {
			reply := s.Do(t.Context(), http.MethodGet, route, "", "Authorization", header)
			if expectCode(t, reply, problem.Unauthorized, ""); reply.Header.Get("WWW-Authenticate") == "" ||
				strings.Contains(string(reply.Body), "kQ7v") {
				t.Errorf("%q gave %v %s", header, reply.Header, reply.Body)
			}
		}
	}
	for _, route := range []string{"/healthz", "/readyz", "/metrics", "/openapi.yaml"} {
		if status := s.Get(route).Status; status != http.StatusOK {
			t.Errorf("%s gave %d", route, status)
		}
	}
	// With a token, it no longer matters where a request comes from.
	expectCode(t, s.Post("potrf", "[[-1]]", "Authorization", "bearer "+firstToken, "Origin", "https://example.org", "Host",
		"gpu.example.org"), problem.NotPositiveDefinite, "")

	rewrite := func(text string) {
		if err := os.WriteFile(s.TokenFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	id := s.As(firstToken).Store("[[4]]")
	rewrite("first fresh-kQ7vZ2mXp9Lw4RtB\n")
	expectCode(t, s.As(firstToken).Get("/v1/matrices/"+id), problem.Unauthorized, "")
	expectCode(t, s.As("fresh-kQ7vZ2mXp9Lw4RtB").Get("/v1/matrices/"+id), "", "")

	// One edit withdraws a token, gives another, and adds one that is too short.
	rewrite("second kQ7v\nfirst newer-kQ7vZ2mXp9Lw4RtB role=admin\n")
	newer := s.As("newer-kQ7vZ2mXp9Lw4RtB")
	expectCode(t, s.As("fresh-kQ7vZ2mXp9Lw4RtB").Get("/v1/matrices/"+id), problem.Unauthorized, "")
	expectCode(t, s.As("kQ7v").Get("/v1/info"), problem.Unauthorized, "")
	expectCode(t, newer.Get("/v1/matrices/"+id), "", "")
	if err := os.Remove(s.TokenFile); err != nil {
		t.Fatal(err)
	}
	expectCode(t, newer.Get("/v1/matrices/"+id), "", "")
	log := s.Log.String()
	if strings.Contains(log+string(newer.Get("/metrics").Body), "kQ7v") || strings.Count(log, "line 1") != 1 ||
		strings.Count(log, "cannot be read") != 1 || len(s.Log.Lines("tenant", "first")) != 1 {
		t.Errorf("the log is %s", log)
	}
}

func TestTenantsSeeOnlyTheirOwn(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: tokens})
	first, second := s.As(firstToken), s.As(secondToken)
	id, upload := first.Store("[[4]]"), first.Post("uploads", `{"dtype": "float64", "shape": [1]}`).Matrix().ID
	job := first.Post("jobs?wait=50", onePlan, "Idempotency-Key", "k").Job()
	for _, c := range [][3]string{
		{"GET", "matrices/" + id}, {"GET", "matrices/" + id + "/data"}, {"DELETE", "matrices/" + id},
		{"PATCH", "matrices/" + id, `{"ttl": 0.001}`},
		{"PUT", "matrices/" + upload + "/data", "12345678"}, {"GET", "matrices/" + job.Outputs["c"].ID + "/data"},
		{"GET", "jobs/" + job.ID}, {"DELETE", "jobs/" + job.ID},
		{"POST", "potrf?a=" + id}, {"POST", "jobs", strings.Replace(onePlan, "[[2]]", fmt.Sprintf(`{"id": %q}`, id), 1)},
	} {
		expectCode(t, second.Do(t.Context(), c[0], "/v1/"+c[1], c[2]), problem.NotFound, "")
	}
	if lists := string(second.Get("/v1/matrices").Body) + string(second.Get("/v1/jobs").Body); strings.Contains(lists, upload) ||
		strings.Contains(lists, job.ID) {
		t.Errorf("the lists are %s", lists)
	}
	if other := second.Post("jobs?wait=50", onePlan, "Idempotency-Key", "k").Job(); other.ID == job.ID || other.ID == "" {
		t.Errorf("one tenant's key gave %q to another", other.ID)
	}
	expectCode(t, first.Post("potrf?a="+id, ""), "", "")
}

// Memory is reused without being cleared, on the host and on the device.
func TestNoBytesShowThroughReusedMemory(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: tokens, HostMemory: 1 << 20})
	first, second := s.As(firstToken), s.As(secondToken)
	const secret = "SECRET!!"
	dirty := func() {
		big := first.Store(header(78<<10) + strings.Repeat(secret, 78<<10))
		first.Delete("/v1/matrices/" + big)
		for _, n := range []int{30 << 10, 1 << 10, 32} {
			expectCode(t, first.Post("add", header(n)+strings.Repeat(secret, n)), "", "")
		}
	}
	stored := func(reply servertest.Reply) string { return "/v1/matrices/" + reply.Matrix().ID + "/data" }
	upload := func(body string) string { return stored(second.Post("uploads", body)) }
	for name, attempt := range map[string]func() servertest.Reply{
		"an empty upload": func() servertest.Reply {
			return second.Get(upload(`{"dtype": "float64", "shape": [64, 64]}`) + "?wait=0.01")
		},
		"half of an upload": func() servertest.Reply {
			data := upload(`{"dtype": "float64", "shape": [64]}`)
			second.Do(t.Context(), http.MethodPut, data, strings.Repeat("x", 256), "Content-Range", "bytes 256-511/512")
			return second.Do(t.Context(), http.MethodGet, data+"?format=raw", "", "Range", "bytes=0-255")
		},
		"a triangle": func() servertest.Reply {
			data := upload(`{"dtype": "float64", "shape": [40, 40], "triangle": "lower"}`)
			second.Do(t.Context(), http.MethodPut, data, strings.Repeat("x", 8*40*41/2))
			return second.Get(data + "?format=npz")
		},
		"a short npy": func() servertest.Reply { return second.Post("add", header(64, 64)+"12345678") },
		"a sparse mtx": func() servertest.Reply {
			return second.Post("add?format=npy", "%%MatrixMarket matrix coordinate real general\n64 64 0")
		},
		"cut-off JSON": func() servertest.Reply { return second.Post("add", `{"a": [1, "`) },
		"k = 0":        func() servertest.Reply { return second.PostForm("gemm", "a", header(64, 0), "b", header(0, 64)) },
		"a bad member": func() servertest.Reply { return second.Post("getrf?on_error=continue&format=npz", `[[[NaN,1],[1,1]]]`) },
		"a failed job": func() servertest.Reply {
			plan := `{"inputs": {"a": [[-1]]}, "steps": [{"op": "potrf", "in": {"a": "a"}, "out": {"factor": "l"}}], "outputs": ["l"]}`
			return second.Get("/v1/matrices/" + second.Post("jobs", plan).Job().Pending["l"].ID + "/data?wait=5")
		},
	} {
		dirty()
		if reply := attempt(); reply.Status == 0 || strings.Contains(string(reply.Body), secret[:4]) {
			t.Errorf("%s gave %d %.200q", name, reply.Status, reply.Body)
		}
	}
}

func TestQuotas(t *testing.T) {
	s := servertest.Start(t, servertest.Options{
		Tokens: tokens + "large large-h3Nf8Ys1Dc6GbJ0e bytes=2MiB role=admin\n",
		Quota:  tenant.Quota{tenant.Bytes: 1 << 20, tenant.Jobs: 2, tenant.Matrices: 4},
	})
	first, second := s.As(firstToken), s.As(secondToken)
	half := identity(256, 4)
	id := first.Store(half)
	first.Store("[1]")
	large := s.As("large-h3Nf8Ys1Dc6GbJ0e")
	got := large.Metric(`linalgd_tenant_bytes{tenant="first"}`)
	if got != 1<<19+8 || large.Metric(`linalgd_tenant_quota_bytes{tenant="large"}`) != 2<<20 {
		t.Errorf("the tenant holds %v bytes", got)
	}
	expectCode(t, first.Post("matrices", half), problem.QuotaExceeded, "--tenant-bytes")
	expectCode(t, first.Post("potrf?a="+id, ""), problem.QuotaExceeded, "--tenant-bytes")
	expectCode(t, second.Post("potrf", half), "", "")
	expectCode(t, second.Post("potrf", identity(257, 4)), problem.TooLarge, "--tenant-bytes")
	expectCode(t, large.Post("potrf", identity(257, 4)), "", "")
	first.Delete("/v1/matrices/" + id)

	s.Set("cpu0", servertest.Hold, true)
	held := []string{first.Post("jobs", onePlan).Job().ID, first.Post("jobs", onePlan).Job().ID}
	expectCode(t, first.Post("jobs", onePlan), problem.QuotaExceeded, "--tenant-jobs")
	expectCode(t, first.Post("potrf", "[[4]]"), problem.QuotaExceeded, "--tenant-jobs")
	expectCode(t, second.Post("jobs", onePlan), "", "")
	s.Set("cpu0", servertest.Hold, false)
	for _, job := range held {
		first.Get("/v1/jobs/" + job + "?wait=50")
	}
	first.Store("[2]")
	expectCode(t, first.Post("matrices", "[3]"), problem.QuotaExceeded, "--max-matrices")
}

func TestOneTenantsBacklogDoesNotHoldUpAnother(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: tokens, Streams: 1})
	s.Set("cpu0", servertest.Hold, true)
	for range 20 {
		s.As(firstToken).Post("jobs", onePlan)
	}
	servertest.Eventually(t, "the backlog is queued", func() bool { return s.Device("cpu0").Queued == 19 })
	passing := make(chan servertest.Reply)
	go func() { passing <- s.As(secondToken).Post("potrf", "[[4]]") }()
	servertest.Eventually(t, "the other job is queued", func() bool { return s.Device("cpu0").Queued == 20 })

	// The running job is released and every later one is held, so only a job that overtakes the backlog can end.
	s.Set("cpu0", servertest.PassOnce, true)
	expectCode(t, <-passing, "", "")
	s.Set("cpu0", servertest.Hold, false)
}

func TestWebPagesCannotDriveAServerWithoutTokens(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Hosts: []string{"gpu.example.org", "*.lab.example.org"}})
	for _, headers := range [][]string{
		{"Origin", "https://example.org"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
		{"Host", "rebound.example.org:8080"}, {"Host", "localhost.example.org"}, {"Host", "127.0.0.1.example.org"},
		{"Host", "notlab.example.org"},
		{"Host", "rebound.example.org", "Origin", "http://rebound.example.org", "Sec-Fetch-Site", "same-origin"},
	} {
		expectCode(t, s.Post("matrices", "[1]", headers...), problem.Forbidden, "")
		expectCode(t, s.Do(t.Context(), http.MethodGet, "/v1/matrices", "", headers...), problem.Forbidden, "")
		expectCode(t, s.Do(t.Context(), http.MethodGet, "/readyz", "", headers...), "", "")
	}
	for _, headers := range [][]string{
		{"Origin", s.URL}, {"Origin", s.URL, "Sec-Fetch-Site", "same-origin"}, {"Sec-Fetch-Site", "none"},
		{"Host", "LocalHost:9000"}, {"Host", "[::1]:8080"}, {"Host", "10.1.2.3"}, {"Host", "gpu.example.org."},
		{"Host", "a.lab.example.org:80"},
	} {
		expectCode(t, s.Post("potrf", "[[4]]", headers...), "", "")
	}
}
