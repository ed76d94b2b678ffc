package handlers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func three(t *testing.T, o servertest.Options) (a, b, c *servertest.Server) {
	replicas := servertest.StartCluster(t, o, o, o)
	return replicas[0], replicas[1], replicas[2]
}

func expectNode(t *testing.T, reply servertest.Reply, node, words string) {
	t.Helper()
	if reply.Status >= http.StatusBadRequest || reply.Header.Get(cluster.NodeHeader) != node ||
		!strings.Contains(string(reply.Body), words) {
		t.Errorf("got %d from %q: %.400q, want %q from %s", reply.Status, reply.Header.Get(cluster.NodeHeader), reply.Body, words, node)
	}
}

func fetched(s *servertest.Server, from string) float64 {
	return s.Metric(`linalgd_fetched_bytes_total{peer="` + from + `"}`)
}

func product(a, b string) string {
	return fmt.Sprintf(`{"inputs": {"a": %s, "b": %s},
		"steps": [{"op": "gemm", "in": {"a": "a", "b": "b"}, "out": {"c": "c"}}], "outputs": ["c"]}`, a, b)
}

func byID(id string) string { return `{"id": "` + id + `"}` }

func TestAnyReplicaServesAnyID(t *testing.T) {
	a, b, c := three(t, servertest.Options{})
	whole := make([]byte, 8*400*400)
	for i := range whole {
		whole[i] = byte(rand.N(256))
	}
	id := a.Post("uploads", `{"dtype": "float64", "shape": [400, 400]}`).Matrix().ID
	expectCode(t, b.Post("gemm?a="+id+"&b="+id, ""), problem.NotReady, "uploading")
	var parts sync.WaitGroup
	for i := range 8 {
		parts.Go(func() {
			expectNode(t, putPart(t, []*servertest.Server{a, b, c}[i%3], id, whole, i*len(whole)/8, (i+1)*len(whole)/8), "a", `"node":"a"`)
		})
	}
	parts.Wait()
	if got := b.Get(dataOf(id) + "?format=raw"); !slices.Equal(got.Body, whole) {
		t.Errorf("the download differs: %d, %d bytes", got.Status, len(got.Body))
	}
	if got := c.Do(t.Context(), http.MethodGet, dataOf(id)+"?format=raw", "", "Range",
		"bytes=8-23"); got.Status != http.StatusPartialContent || !slices.Equal(got.Body, whole[8:24]) {
		t.Errorf("a range gave %d %q", got.Status, got.Body)
	}
	if head, err := http.Head(c.URL + dataOf(id) + "?format=raw"); err != nil || head.Body.Close() != nil ||
		head.ContentLength != int64(len(whole)) {
		t.Errorf("HEAD gave %v, %v", head, err)
	}
	// The refusal comes while the body is still being sent.
	expectCode(t, b.Do(t.Context(), http.MethodPut, dataOf(id), strings.Repeat("x", 16<<20)), problem.BadRequest, "its range has")
	expectNode(t, c.Do(t.Context(), http.MethodPatch, "/v1/matrices/"+id, `{"ttl": 5000}`), "a", `"ready"`)
	expectNode(t, c.Post("matrices?near="+id, "[1]"), "a", `"node":"a"`)
	expectNode(t, b.Post("uploads?near="+id, `{"dtype": "float32", "shape": [1]}`), "a", `"uploading"`)
	expectNode(t, b.Delete("/v1/matrices/"+id), "a", "")
	for _, s := range []*servertest.Server{a, c} {
		expectCode(t, s.Get("/v1/matrices/"+id), problem.NotFound, id)
		expectCode(t, s.Post("potrf?a="+id, ""), problem.NotFound, id)
		expectCode(t, s.Post("matrices?near="+id, "[1]"), problem.NotFound, id)
	}
	expectCode(t, b.Get("/v1/matrices/"+strings.TrimSuffix(id, "a")+"stranger"), problem.NotFound, "not among the --peers")

	job := a.Post("jobs", onePlan).Job().ID
	expectNode(t, b.Get("/v1/jobs/"+job+"?wait=50"), "a", `"succeeded"`)
	expectNode(t, c.Delete("/v1/jobs/"+job), "a", `"succeeded"`)
	expectNode(t, c.Post("matrices?near="+job, "[1]"), "a", `"node":"a"`)
}

func TestRequestsGoOneHopAtMost(t *testing.T) {
	a, b, _ := three(t, servertest.Options{})
	id := b.Store("[[4]]")
	before := b.Metric(`linalgd_http_requests_total{route="/v1/potrf",status="200"}`)
	if reply := a.Do(t.Context(), http.MethodGet, "/v1/matrices/"+id, "", cluster.HopHeader, "a"); reply.Status == http.StatusOK {
		t.Errorf("a hop was passed on: %s", reply.Body)
	}
	expectNode(t, a.Post("potrf?format=json&a="+id, "", cluster.HopHeader, "a"), "a", `"data":[[2]]`)
	if b.Metric(`linalgd_http_requests_total{route="/v1/potrf",status="200"}`) != before {
		t.Error("the job was passed on")
	}
	expectCode(t, a.Post("potrf", "[[4]]", cluster.HopHeader, "b"), problem.Unavailable, `is answered by "a"`)
}

func TestJobRunsWhereMostOfItsBytesAre(t *testing.T) {
	a, b, c := three(t, servertest.Options{})
	large, small := b.Store(identity(100, 2)), c.Store("["+strings.Repeat("3,", 99)+"3]")
	for _, s := range []*servertest.Server{a, b, c} {
		expectNode(t, s.Post("gemm?format=json&a="+large+"&b="+small, ""), "b", "[6,6,")
		expectNode(t, s.Post("gemm?format=json", gzipped(`{"a": `+byID(large)+`, "b": `+byID(small)+`}`)), "b", "[6,6,")
		expectNode(t, s.PostForm("gemm?format=json", "b", small, "a", large), "b", "[6,6,")
		expectNode(t, s.Post("jobs?store=false&wait=50", product(byID(large), byID(small))), "b", "[6,6,")
	}
	if got := fetched(b, "c"); got != 12*800 || fetched(a, "b")+fetched(c, "b") != 0 {
		t.Errorf("b fetched %v bytes, or the large matrix was fetched", got)
	}
	// The body is the larger part, and the reply is binary although no operand is stored where it runs.
	expectNode(t, a.Post("gemm?b="+small, identity(100, 2)), "a", "\x93NUMPY")
	expectNode(t, a.Post("gemm?b="+small, "["+strings.Repeat("1,", 99)+strings.Repeat(" ", 20<<10)+"1]"), "a", "\x93NUMPY")
	// An id that is beyond the peeked start of the body is fetched.
	late := `{"b": [` + strings.Repeat("1,", 99) + "1]," + strings.Repeat(" ", 300<<10) + `"a": ` + byID(large) + "}"
	expectNode(t, a.Post("gemm?format=json", late), "a", "[2,2,")
}

func TestEveryKindOfOperandCanBeFetched(t *testing.T) {
	a, b, _ := three(t, servertest.Options{})
	here := func(job, body string) servertest.Reply { return a.Post(job, body, cluster.HopHeader, "a") }
	factor := b.Post("potrf?store=true", "[[4,2],[2,10]]").Job().Outputs["factor"]
	lu := b.Post("getrf?store=true", "[[0,1],[2,0]]").Job().Outputs
	empty, fortran := b.Store(`{"shape": [0, 2], "data": []}`), b.Store("%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n")
	if factor.Triangle == "" {
		t.Fatal("the factor is not packed")
	}
	expectNode(t, here("potrs?format=json&factor="+factor.ID, "[6, 12]"), "a", "[1,1]")
	expectNode(t, here("gemm?format=json&transb=t&a="+factor.ID+"&b="+factor.ID, ""), "a", "[[4,2],[2,10]]")
	expectNode(t, here("getrs?format=json&lu="+lu["lu"].ID+"&piv="+lu["piv"].ID, "[3, 4]"), "a", "[2,3]")
	expectNode(t, here("gemm?format=json&a="+empty+"&b="+fortran, ""), "a", `"shape":[0,2]`)
	expectNode(t, here("add?format=json&a="+fortran, ""), "a", "[[1,3],[2,4]]")
	expectCode(t, here("jobs", `{"inputs": {"lu": [[1]], "piv": `+byID(b.Store("[7]"))+`, "b": [1]},
		"steps": [{"op": "getrs", "in": {"lu": "lu", "piv": "piv", "b": "b"},
			"out": {"x": "x"}}], "outputs": ["x"]}`), problem.BadPivots, "")

	// This one comes in several ranges.
	const n = 1100
	before := fetched(a, "b")
	reply := here("gemm?format=json&a="+b.Store(identity(n, 2)), "["+strings.Repeat("1,", n-1)+"1]")
	if expectNode(t, reply, "a", "["+strings.Repeat("2,", n-1)+"2]"); fetched(a, "b")-before != 8*n*n {
		t.Errorf("%v bytes were fetched", fetched(a, "b")-before)
	}

	b.Set("cpu0", servertest.Hold, true)
	pending := b.Post("jobs", onePlan).Job().Pending["c"].ID
	expectCode(t, here("add?a="+pending, ""), problem.NotReady, "computing")
	b.Set("cpu0", servertest.Hold, false)
}

func TestCallerKeepsItsIdentity(t *testing.T) {
	o := servertest.Options{Tokens: tokens}
	replicas := servertest.StartCluster(t, o, o, servertest.Options{})
	a, b, open := replicas[0], replicas[1], replicas[2]
	id := b.As(firstToken).Store("[[4]]")
	expectNode(t, a.As(firstToken).Get("/v1/matrices/"+id), "b", id)
	expectNode(t, a.As(firstToken).Post("potrf?a="+id, "", cluster.HopHeader, "a"), "a", "")
	for _, headers := range [][]string{nil, {cluster.HopHeader, "a"}} {
		expectCode(t, a.As(secondToken).Post("potrf?a="+id, "", headers...), problem.NotFound, "")
	}
	expectCode(t, a.As(secondToken).Get(dataOf(id)), problem.NotFound, "")
	expectCode(t, b.Do(t.Context(), http.MethodGet, dataOf(id), "", cluster.HopHeader, "b", cluster.TenantHeader, "first"),
		problem.Unauthorized, "")
	expectCode(t, b.As(secondToken).Do(t.Context(), http.MethodGet, dataOf(id), "", cluster.TenantHeader, "first"), problem.Forbidden, "")
	if listed := string(a.As(secondToken).Get("/v1/matrices").Body); strings.Contains(listed, id) ||
		!strings.Contains(listed, `"unavailable":["c"]`) {
		t.Errorf("the other tenant's list is %s", listed)
	}
	// A replica that has been started without the token file would give every tenant's matrices one owner.
	expectCode(t, a.As(firstToken).Post("matrices?near="+open.Store("[1]"), "[1]"), problem.Forbidden, `caller as "first"`)

	a.As(firstToken).Post("potrf", "[[-1]]")
	b.As(firstToken).Post("inv", "[[0]]")
	for token, want := range map[string]int{firstToken: 2, secondToken: 0} {
		status := string(b.As(token).Get("/v1/status").Body)
		if got := strings.Count(status, `"status":422`); got != want || strings.Count(status, `"name":"cpu0"`) != 2 {
			t.Errorf("the status has %d errors, want %d: %s", got, want, status)
		}
	}
}

func TestReplicaWithOtherTokensIsBlamedAndNotTheCaller(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{Tokens: tokens}, servertest.Options{Tokens: "second " + secondToken + "\n"})
	a, b := replicas[0], replicas[1]
	reply := a.As(firstToken).Get("/v1/matrices/" + b.As(secondToken).Store("[1]"))
	expectCode(t, reply, problem.Unauthorized, "but b does not")
	if !strings.Contains(reply.Problem().Hint, "same --token-file") || len(a.Log.Lines("msg", "peer refused a caller")) == 0 {
		t.Errorf("the reply is %s, and the log %s", reply.Body, a.Log)
	}
}

func TestIDWithoutItsReplicasNameIsCalledCutShort(t *testing.T) {
	a, b, _ := three(t, servertest.Options{})
	cut := "/v1/matrices/" + strings.TrimSuffix(a.Store("[1]"), "_a")
	onOwner, onOther := a.Get(cut), b.Get(cut)
	expectCode(t, onOwner, problem.NotFound, "there is no")
	expectCode(t, onOther, problem.Gone, "or has lost its end")
	for _, hint := range []string{onOwner.Problem().Hint, onOther.Problem().Hint} {
		if !strings.Contains(hint, "see that this one is whole") {
			t.Errorf("the hint is %q", hint)
		}
	}
}

func TestRefusalIsLoggedUnlessItIsAJobsOrAProbes(t *testing.T) {
	a, _, _ := three(t, servertest.Options{})
	expectCode(t, a.Do(t.Context(), http.MethodGet, cluster.LoadPath, "", cluster.HopHeader, "b"), problem.Unavailable, "is answered by")
	reply := a.Do(t.Context(), http.MethodGet, "/v1/matrices", "", cluster.HopHeader, "b")
	expectCode(t, reply, problem.Unavailable, "is answered by")
	servertest.Eventually(t, "the refusal is logged", func() bool {
		lines := a.Log.Lines("msg", "request refused")
		return len(lines) == 1 && lines[0]["code"] == "unavailable" && lines[0]["detail"] == reply.Problem().Detail
	})
}

// occupy fills a replica's one stream until the test ends.
func occupy(t *testing.T, s *servertest.Server) {
	s.Set("cpu0", servertest.Hold, true)
	job := s.Post("jobs", onePlan).Job()
	if job.Node != s.Parts.Cluster.Node() {
		t.Fatalf("an idle replica passed a job to %q", job.Node)
	}
	t.Cleanup(func() {
		s.Set("cpu0", servertest.Hold, false)
		s.Do(context.Background(), http.MethodGet, "/v1/jobs/"+job.ID+"?wait=50", "")
	})
	// The reply can come before the job has its stream, which the next job would then take.
	servertest.Eventually(t, "the job runs", func() bool { return s.Get("/v1/jobs/"+job.ID).Job().State == api.Running })
}

func TestFullReplicaPassesJobsToAnIdleOne(t *testing.T) {
	a, b, c := three(t, servertest.Options{Streams: 1})
	stored := a.Store("[[4]]")
	occupy(t, a)
	occupy(t, b)
	for _, body := range []string{"[[4]]", identity(300, 4), "[[4]]"} {
		expectNode(t, a.Post("potrf", body), "c", "")
	}
	expectCode(t, a.Post("potrf", "[[-1]]"), problem.NotPositiveDefinite, "")
	servertest.Eventually(t, "a job with a key moves too", func() bool {
		job := a.Post("jobs", onePlan, "Idempotency-Key", fmt.Sprint(rand.Int())).Job()
		a.Delete("/v1/jobs/" + job.ID)
		return job.Node == "c"
	})

	// These stay: one has a stored operand, one names its device, and one finds no free stream anywhere.
	expectCode(t, a.Post("potrf?timeout=0.05&a="+stored, ""), problem.Timeout, "")
	expectCode(t, a.Post("potrf?timeout=0.05&device=cpu0", "[[4]]"), problem.Timeout, "")
	occupy(t, c)
	if p := a.Post("potrf?timeout=0.05", identity(300, 4)).Problem(); p.Code != problem.Timeout || p.Node != "a" {
		t.Errorf("with every replica full, got %+v", p)
	}
}

func TestHangingUpCancelsAJobThatMoved(t *testing.T) {
	a, b, _ := three(t, servertest.Options{Streams: 1})
	id := b.Store("[[4]]")
	occupy(t, b)
	ctx, hangUp := context.WithCancel(t.Context())
	var call sync.WaitGroup
	call.Go(func() { a.Do(ctx, http.MethodPost, "/v1/potrf?a="+id, "") })
	servertest.Eventually(t, "the job waits", func() bool { return b.Device("cpu0").Queued == 1 })
	hangUp()
	call.Wait()
	servertest.Eventually(t, "it is cancelled", func() bool { return b.Metric(`linalgd_job_errors_total{code="cancelled"}`) == 1 })
}

func TestStoppingReplicaHandsOverItsWork(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{})
	a, b := replicas[0], replicas[1]
	id := a.Store(identity(50, 4))
	a.Parts.Runner.Drain(t.Context())
	for _, s := range replicas {
		expectNode(t, s.Post("potrf", identity(300, 4)), "b", "")
		expectNode(t, s.Post("potrf?a="+id, ""), "b", "")
		expectNode(t, s.Post("potrs?factor="+id, identity(50, 1)), "b", "")
		expectNode(t, s.Post("matrices", identity(300, 4)), "b", "")
		expectNode(t, s.Get(dataOf(id)), "a", "")
	}
	b.Parts.Runner.Drain(t.Context())
	expectCode(t, a.Post("potrf", "[[4]]"), problem.Draining, "")
}

func TestIdempotencyKeyHoldsAcrossReplicas(t *testing.T) {
	a, b, c := three(t, servertest.Options{})
	replicas := []*servertest.Server{a, b, c}
	for round := range 12 {
		key, jobs := fmt.Sprint("key \xff", round), make([]string, 6)
		var repeats sync.WaitGroup
		for i := range jobs {
			repeats.Go(func() { jobs[i] = replicas[i%3].Post("jobs?wait=50", onePlan, "Idempotency-Key", key).Job().ID })
		}
		if repeats.Wait(); jobs[0] == "" || len(slices.Compact(jobs)) != 1 {
			t.Fatalf("one key gave the jobs %v", jobs)
		}
		expectCode(t, replicas[round%3].Post("jobs", product("[[1]]", "[[1]]"), "Idempotency-Key", key), problem.Conflict, jobs[0])
	}
	id := b.Store("[[4]]")
	first := a.Post("jobs?wait=50", product(byID(id), byID(id)), "Idempotency-Key", "stored").Job()
	b.Delete("/v1/matrices/" + id)
	if again := c.Post("jobs", product(byID(id), byID(id)), "Idempotency-Key", "stored").Job(); first.Node != "b" || again.ID != first.ID {
		t.Errorf("the job was %+v, and its repeat %+v", first, again)
	}
}

func TestListsCoverEveryReplica(t *testing.T) {
	a, b, c := three(t, servertest.Options{})
	var want []string
	for _, s := range []*servertest.Server{a, a, a, b, c, a, c, c, c, b, b} {
		want = slices.Insert(want, 0, s.Store("[1]"))
	}
	var got []string
	for i, cursor := 0, ""; ; i++ {
		var page api.Page[api.Matrix]
		if err := json.Unmarshal([]*servertest.Server{a, b, c}[i%3].Get("/v1/matrices?limit=2&cursor="+cursor).Body, &page); err != nil ||
			page.Serials != nil {
			t.Fatal(page, err)
		}
		for _, m := range page.Items {
			got = append(got, m.ID)
		}
		if page.Next == nil {
			break
		}
		cursor = *page.Next
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %v, want %v", got, want)
	}
	job := c.Post("potrf", "[[4]]").Job().ID
	expectNode(t, a.Get("/v1/jobs?limit=1"), "a", job)
}

func TestPersistedMatrixIsFoundWhereverItsFolderIs(t *testing.T) {
	dir := t.TempDir()
	moveHere := func(t *testing.T, from string) {
		if err := os.CopyFS(filepath.Join(dir, "matrices"), os.DirFS(filepath.Join(from, "matrices"))); err != nil {
			t.Fatal(err)
		}
	}
	var nameless, renamed string
	t.Run("alone", func(t *testing.T) {
		own := t.TempDir()
		nameless = servertest.Start(t, servertest.Options{DataDir: own}).Post("matrices?persist=true", "[[4]]").Matrix().ID
		moveHere(t, own)
	})
	t.Run("named", func(t *testing.T) {
		own := t.TempDir()
		renamed = servertest.StartCluster(t, servertest.Options{DataDir: own})[0].Post("matrices?persist=true", "[[4]]").Matrix().ID
		moveHere(t, own)
	})
	replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{}, servertest.Options{DataDir: dir})
	for _, id := range []string{nameless, renamed} {
		for _, s := range replicas {
			expectNode(t, s.Post("potrf?format=json&a="+id, ""), "c", "[[2]]")
			expectNode(t, s.Get(dataOf(id)+"?format=json"), "c", "[[4]]")
		}
		expectNode(t, replicas[1].Delete("/v1/matrices/"+id), "c", "")
		expectCode(t, replicas[1].Get(dataOf(id)), problem.NotFound, "")
	}
}

func TestClientThatStopsSendingIsBlamedAndNotThePeer(t *testing.T) {
	a, b, _ := three(t, servertest.Options{})
	id := b.Store(identity(400, 1))
	body, sender := io.Pipe()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, a.URL+"/v1/gemm?a="+id, body)
	request.ContentLength = int64(len(identity(400, 1)) / 2)
	go func() {
		_, _ = io.WriteString(sender, header(400, 199))
		_, _ = sender.Write(make([]byte, 64<<10))
		servertest.Eventually(t, "the peer is receiving", func() bool { return b.Parts.Runner.Active() == 1 })
		sender.CloseWithError(io.ErrUnexpectedEOF)
	}()
	if response, err := http.DefaultClient.Do(request); err == nil {
		response.Body.Close()
	}
	servertest.Eventually(t, "both see a hang-up", func() bool {
		return a.Metric(`linalgd_http_requests_total{route="/v1/gemm",status="499"}`) == 1 &&
			b.Metric(`linalgd_job_errors_total{code="cancelled"}`) == 1
	})
}
