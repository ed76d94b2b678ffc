package handlers_test

import (
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestRunningJobShowsItsStepAndShare(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Streams: 1})
	failed := s.Post("potrf", "[[-1]]").Problem().Job
	s.Set("cpu0", servertest.Hold, true)
	s.Post("jobs", `{"inputs": {"k": [[4]]}, "outputs": ["r"], "steps": [{"op": "add", "in": {"a": "k"}, "out": {"c": "p"}},
		{"op": "gemm", "in": {"a": "p", "b": "p"}, "out": {"c": "q"}}, {"op": "add", "in": {"a": "q"}, "out": {"c": "r"}}]}`,
		api.TagHeader, "mine")
	var job api.Job
	servertest.Eventually(t, "the second step shows", func() bool {
		job = listOf[api.Job](t, s.Client, "/v1/jobs?tag=mine")[0]
		return job.Progress != nil && job.Progress.Step == 1
	})
	if p := job.Progress; p.Op != "gemm" || p.Steps != 3 || p.Fraction < 0.2 || p.Fraction > 0.8 || job.Tag != "mine" {
		t.Errorf("got %+v", p)
	}
	servertest.Eventually(t, "the share grows", func() bool { return s.Get("/v1/jobs/"+job.ID).Job().Progress.Fraction > job.Progress.Fraction })

	queued := s.Post("jobs", onePlan).Job().ID
	for query, want := range map[string][]string{
		"state=running": {job.ID}, "state=queued&state=failed": {queued, failed}, "state=cancelled": {}, "tag=other": {},
	} {
		got := listOf[api.Job](t, s.Client, "/v1/jobs?"+query)
		if len(got) != len(want) || len(got) > 0 && got[0].ID != want[0] {
			t.Errorf("%s gave %+v", query, got)
		}
	}
	expectCode(t, s.Get("/v1/jobs?state=done"), problem.BadRequest, "succeeded")
	expectCode(t, s.Post("potrf", "[[1]]", api.TagHeader, "a b"), problem.BadRequest, api.TagHeader)
	s.Set("cpu0", servertest.Hold, false)
	if got := s.Get("/v1/jobs/" + job.ID + "?wait=50").Job(); got.Progress != nil || got.State != api.Succeeded {
		t.Errorf("at its end it is %+v", got)
	}
}
