package jobs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m, servertest.FaultyBackend) }

const (
	solveSteps = `"steps": [{"op": "potrf", "in": {"a": "k"}, "out": {"factor": "l", "det": "det"}, "params": {"shift": 1}},
		{"op": "potrs", "in": {"factor": "l", "b": "y"}, "out": {"x": "weights \"α\""}}], "outputs": ["weights \"α\"", "det"]`
	solve       = `{"inputs": {"k": [[3,2],[2,9]], "y": [6,12]}, ` + solveSteps + `}`
	solveValues = `{"weights \"α\"":{"dtype":"float64","shape":[2],"data":[1,1]},"det":{"dtype":"float64","shape":[],"data":36}}`
)

// squaring is a plan with a gemm, which the test server can hold or fail on demand.
func squaring(a string) string {
	return `{"inputs": {"a": ` + a + `}, "steps": [{"op": "gemm", "in": {"a": "a", "b": "a"}, "out": {"c": "c"}}], "outputs": ["c"]}`
}

func await(s *servertest.Server, id string) servertest.Reply {
	return s.Get("/v1/jobs/" + id + "?wait=50")
}

func values(s *servertest.Server, m api.Matrix) string {
	return string(s.Get("/v1/matrices/" + m.ID + "/data?format=json").Body)
}

func TestPlan(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	accepted := s.Post("jobs", solve)
	job := s.Get(accepted.Header.Get("Location") + "?wait=1000").Job()
	if accepted.Status != http.StatusAccepted || job.State != api.Succeeded || len(job.Steps) != 2 || job.Steps[0].LogDet == nil ||
		len(job.Outputs) != 2 || job.Pending != nil {
		t.Fatalf("got %d, and then %+v", accepted.Status, job)
	}
	if got := values(s, job.Outputs[`weights "α"`]); !strings.Contains(got, "[1,1]") {
		t.Errorf("the weights are %s", got)
	}
	for series, want := range map[string]float64{
		`linalgd_jobs_total{device="cpu0",op="plan",outcome="succeeded"}`: 1,
		`linalgd_copied_bytes_total{device="cpu0",direction="to_host"}`:   24,
		`linalgd_copied_bytes_total{device="cpu0",direction="to_device"}`: 48,
	} {
		if got := s.Metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}

	k := s.Store("[[3,2],[2,9]]")
	for _, reply := range []servertest.Reply{
		s.Post("jobs?store=false&wait=50", solve),
		s.PostForm("jobs?store=false&wait=50", "y", "[6,12]", "plan", fmt.Sprintf(`{"inputs": {"k": {"id": %q}}, %s}`, k, solveSteps)),
	} {
		if reply.Status != http.StatusOK || reply.Outputs() != solveValues {
			t.Errorf("without storing: %d %s", reply.Status, reply.Body)
		}
	}
	servertest.Eventually(t, "nothing more is kept", func() bool { return s.Metric("linalgd_stored_matrices") == 3 })
}

func TestPlansAreValidatedBeforeTheyRun(t *testing.T) {
	s := servertest.Start(t, servertest.Options{DeviceMemory: 1 << 20})
	change := func(old, replacement string) servertest.Reply {
		return s.Post("jobs", strings.Replace(solve, old, replacement, 1))
	}
	for _, c := range []struct {
		reply  servertest.Reply
		code   problem.Code
		detail string
	}{
		{change("[6,12]", "[1,2,3]"), problem.ShapeMismatch, "step 1, potrs: b (3-vector float64) must have length 2"},
		{change("potrs", "solve"), problem.BadRequest, `step 1: there is no operation "solve"`},
		{change(`"b": "y"`, `"b": "z"`), problem.BadRequest, "neither an input nor made by an earlier step"},
		{change(`"b": "y"`, `"B": "y"`), problem.BadRequest, "operands: factor, b"},
		{change(`, "b": "y"`, ``), problem.BadRequest, "b is missing"},
		{change(`"det": "det"`, `"det": "k"`), problem.BadRequest, "assigned once"},
		{change(`"det": "det"`, `"det": ""`), problem.BadRequest, "cannot be a name"},
		{change(`"det": "det"`, `"lu": "det"`), problem.BadRequest, "the outputs are factor, info"},
		{change(`"shift": 1`, `"device": "cpu"`), problem.BadRequest, "parameters: uplo, shift, method, on_error"},
		{change(`"shift": 1`, `"uplo": 1`), problem.BadRequest, "step 0, potrf: uplo must be"},
		{change(`"params"`, `"parameters"`), problem.BadRequest, "step 0: a step has the keys"},
		{change(`, "det"]`, `, "k"]`), problem.BadRequest, "which no step makes"},
		{change(`, "det"]`, `, "det", "det"]`), problem.BadRequest, "twice"},
		{change(`"inputs"`, `"input"`), problem.BadRequest, "the keys inputs, steps, outputs"},
		{change(`[6,12]`, `[6,null]`), problem.BadFormat, "y: row 1"},
		{change(`[6,12]`, `{"id": "m_x"}`), problem.NotFound, "no matrix"},
		{s.Post("jobs", `{"steps": []}`), problem.BadRequest, "no steps"},
		{s.Post("jobs", ``), problem.BadFormat, "not a JSON object"},
		{s.Post("jobs", `{"steps": [`+strings.Repeat(`{"op": "add"},`, 1024)+`{}]}`), problem.TooLarge, "more than 1024 steps"},
		{s.Post("jobs", `{"inputs": {"a": {"shape": [999999999999,0,0], "data": []}},
			"steps": [{"op": "getrf", "in": {"a": "a"}, "out": {"det": "d"}}]}`),
			problem.TooLarge, "scalar outputs between the steps"},
		{s.Post("jobs?store=false", solve), problem.BadRequest, "needs wait"},
		{s.Post("jobs?wait=soon", solve), problem.BadRequest, "number of seconds"},
		{s.PostForm("jobs", "k", "[1]"), problem.BadRequest, "one part named plan"},
		{s.PostForm("jobs", "k", "[1]", "plan", solve), problem.BadRequest, "given twice"},
		{s.Post("jobs", `{"inputs": {"lu": [[1]], "p": [7]}, "steps": [{"op": "getrs", "in": {"lu": "lu", "piv": "p", "b": "p"}}]}`),
			problem.BadPivots, "piv[0] is 7"},
		{s.Post("jobs", `{"inputs": {"a": {"shape": [400,0], "data": []}},
			"steps": [{"op": "gemm", "in": {"a": "a", "b": "a"}, "out": {"c": "c"}, "params": {"transb": "t"}}]}`),
			problem.TooLarge, "--device-memory"},
	} {
		if p := c.reply.Problem(); p.Code != c.code || !strings.Contains(p.Detail, c.detail) || !c.reply.LoggedOnce(s.Log) {
			t.Errorf("got %s, want %s with %q", c.reply.Body, c.code, c.detail)
		}
	}
	if list := s.Get("/v1/jobs").Body; !strings.HasPrefix(string(list), `{"items":[]`) {
		t.Errorf("plans that were refused are listed: %s", list)
	}
}

func TestFailedStep(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	reply := s.Post("jobs?wait=50", strings.Replace(solve, "[6,12]", `[6,"NaN"]`, 1))
	job := reply.Job()
	if p := job.Error; reply.Status != http.StatusOK || job.State != api.Failed || len(job.Steps) != 1 || job.Outputs != nil ||
		p.Code != problem.NonFinite || *p.Step != 1 || p.Op != "potrs" || p.Job != job.ID || p.Device != "cpu0" {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}
	if s.Metric(`linalgd_jobs_total{device="cpu0",op="plan",outcome="rejected"}`) != 1 ||
		s.Metric(`linalgd_numerical_errors_total{code="non_finite",op="potrs"}`) != 1 ||
		s.Metric("linalgd_stored_matrices") != 0 {
		t.Error("the failure is miscounted, or left its outputs")
	}
}

func TestWaitCancelAndTimeout(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Streams: 1})
	s.Set("cpu0", servertest.Hold, true)
	a := s.Store("[[3]]")
	running := s.Post("jobs?wait=0.01", squaring("[[2]]"))
	servertest.Eventually(t, "the first runs", func() bool { return s.Get("/v1/jobs/"+running.Job().ID).Job().State == api.Running })
	queued, survivor := s.Post("jobs", squaring("[[2]]")).Job(), s.Post("jobs", squaring(fmt.Sprintf(`{"id": %q}`, a))).Job()
	uncollected := s.Post("jobs?store=false&wait=0", squaring("[[5]]"))
	if running.Status != http.StatusAccepted || uncollected.Status != http.StatusAccepted || queued.State != api.Queued ||
		queued.Pending["c"].State != api.Computing {
		t.Fatalf("got %s and %+v", running.Body, queued)
	}
	if job := s.Post("jobs?timeout=0.01&wait=50", squaring("[[2]]")).Job(); job.State != api.Failed || job.Error.Code != problem.Timeout {
		t.Errorf("with a timeout: %+v", job)
	}
	if p := s.Post("inv?a="+survivor.Pending["c"].ID, "").Problem(); p.Code != problem.NotReady {
		t.Errorf("a pending output as an operand: %+v", p)
	}

	var waiters sync.WaitGroup
	for m, want := range map[string]string{queued.Pending["c"].ID: "not_found", survivor.Pending["c"].ID: "[[9]]"} {
		waiters.Go(func() {
			if got := s.Get("/v1/matrices/" + m + "/data?format=json&wait=50").Body; !strings.Contains(string(got), want) {
				t.Errorf("waiting for a pending output gave %s, want %s", got, want)
			}
		})
	}
	for _, id := range []string{queued.ID, running.Job().ID} {
		if job := s.Delete("/v1/jobs/" + id).Job(); job.State != api.Cancelled || job.Pending != nil || job.Outputs != nil {
			t.Errorf("cancelling gave %+v", job)
		}
	}
	s.Delete("/v1/matrices/" + a)
	s.Set("cpu0", servertest.Hold, false)
	waiters.Wait()
	if await(s, survivor.ID); s.Delete("/v1/jobs/"+survivor.ID).Job().State != api.Succeeded {
		t.Error("a job did not outlive its operand, or was cancelled after its end")
	}
	if got := await(s, uncollected.Job().ID).Outputs(); !strings.Contains(got, "[[25]]") {
		t.Errorf("values whose wait ran out: %s", got)
	}
}

func TestCancellingDropsValuesThatNobodyCollected(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Hold, true)
	id := s.Post("jobs?store=false&wait=0", squaring("[[5]]")).Job().ID
	s.Set("cpu0", servertest.Hold, false)
	servertest.Eventually(t, "it succeeds", func() bool { return strings.Contains(string(s.Get("/v1/jobs").Body), api.Succeeded) })
	if s.Metric("linalgd_stored_matrices") != 1 || s.Delete("/v1/jobs/"+id).Job().State != api.Succeeded {
		t.Error("the values were not waiting")
	}
	servertest.Eventually(t, "they are gone", func() bool { return s.Metric("linalgd_stored_matrices") == 0 })
}

func TestOneCallJobsCanBeFoundAndCancelled(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Hold, true)
	replies := make(chan servertest.Reply)
	go func() { replies <- s.Post("gemm", `{"a": [[1]], "b": [[1]]}`) }()
	var page api.Page[api.Job]
	servertest.Eventually(t, "it is listed", func() bool {
		return json.Unmarshal(s.Get("/v1/jobs").Body, &page) == nil &&
			len(page.Items) == 1
	})
	first := "/v1/jobs/" + page.Items[0].ID
	if job, p := s.Delete(first).Job(), (<-replies).Problem(); job.State != api.Cancelled || p.Code != problem.Cancelled {
		t.Errorf("got %+v and %+v", job, p)
	}
	s.Set("cpu0", servertest.Hold, false)

	plan := s.Post("jobs?wait=50", solve).Job()
	for range 300 {
		s.Post("add", "")
	}
	if s.Get(first).Problem().Code != problem.NotFound || await(s, plan.ID).Job().State != api.Succeeded {
		t.Error("too many calls are kept, or they displace plans")
	}
}

func TestIdempotencyKey(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	k := s.Store("[[3,2],[2,9]]")
	submit := func(query, key, y string) servertest.Reply {
		body, contentType := servertest.Form("plan", "{"+solveSteps+"}", "k", k, "y", y)
		return s.Post("jobs"+query, body, "Content-Type", contentType, "Idempotency-Key", key)
	}
	ids := make([]string, 8)
	var callers sync.WaitGroup
	for i := range ids {
		callers.Go(func() { ids[i] = submit("", "one", "[6,12]").Job().ID })
	}
	callers.Wait()
	other := submit("?wait=50", "two", "[6,12]").Job().ID
	s.Delete("/v1/matrices/" + k)
	late := submit("?wait=50", "one", "[6, 12.0]").Job()
	for _, id := range ids {
		if id != late.ID || id == other || late.State != api.Succeeded {
			t.Fatalf("the jobs are %v, %s and %+v", ids, other, late)
		}
	}
	for _, reply := range []servertest.Reply{submit("", "one", "[6,13]"), submit("?ttl=5", "one", "[6,12]")} {
		if reply.Problem().Code != problem.Conflict {
			t.Errorf("another job with the key gave %s", reply.Body)
		}
	}
	if ran := s.Metric(`linalgd_jobs_total{device="cpu0",op="plan",outcome="succeeded"}`); ran != 2 {
		t.Errorf("%v jobs ran", ran)
	}
}

func TestRecordLastsAsLongAsItsOutputs(t *testing.T) {
	s := servertest.Start(t, servertest.Options{JobTTL: time.Millisecond})
	plan, call := s.Post("jobs?wait=50", solve, "Idempotency-Key", "k").Job(), s.Post("getrf?store=true", "[[0]]").Job()
	failed := s.Post("jobs?wait=50", strings.Replace(solve, "[6,12]", `[6,"NaN"]`, 1)).Job()
	isGone := func(id string) func() bool {
		return func() bool { return s.Get("/v1/jobs/"+id).Problem().Code == problem.NotFound }
	}
	servertest.Eventually(t, "a record without outputs is gone", isGone(s.Post("jobs?wait=50&store=false", solve).Job().ID))
	s.Delete("/v1/matrices/" + plan.Outputs["det"].ID)
	if len(await(s, plan.ID).Job().Steps) != 2 || len(await(s, call.ID).Job().Warnings) != 1 || await(s, failed.ID).Job().Error == nil {
		t.Error("a record went with --job-ttl")
	}
	s.Delete("/v1/matrices/" + plan.Outputs[`weights "α"`].ID)
	servertest.Eventually(t, "the record goes with its last output", isGone(plan.ID))
	if again := s.Post("jobs?wait=50", solve, "Idempotency-Key", "k").Job(); again.ID == plan.ID {
		t.Error("the key outlived the record")
	}
}

func TestDrainWaitsForPlans(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Hold, true)
	id := s.Post("jobs", squaring("[[2]]")).Job().ID
	cancelled := make(chan int)
	go func() { cancelled <- s.Parts.Runner.Drain(context.Background()) }()
	servertest.Eventually(t, "it drains", s.Parts.Runner.Draining)
	for _, reply := range []servertest.Reply{s.Post("jobs", solve), s.Post("matrices", "[1]")} {
		if reply.Problem().Code != problem.Draining {
			t.Errorf("while draining: %s", reply.Body)
		}
	}
	s.Set("cpu0", servertest.Hold, false)
	if job := await(s, id).Job(); <-cancelled != 0 || !strings.Contains(values(s, job.Outputs["c"]), "[[4]]") {
		t.Errorf("got %+v", job)
	}
}
