package handlers_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const (
	// numbered is 2×2 under a header, and 3×2 without.
	numbered    = "400.5,401.5\n4,2\n2,10\n"
	twoReadings = "1,5\n2,25\n3,75\n"
	copyPlan    = `{"steps": [{"op": "add", "in": {"a": "my.k"}, "out": {"c": "c"}}], "outputs": ["c"]}`
)

func expectBody(t *testing.T, reply servertest.Reply, words string) {
	t.Helper()
	if reply.Status >= http.StatusBadRequest || !strings.Contains(string(reply.Body), words) {
		t.Errorf("got %d %.400s, want %s", reply.Status, reply.Body, words)
	}
}

func TestCSVParametersOnEveryRoute(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	const square = `"shape":[2,2]`
	for _, reply := range []servertest.Reply{
		s.Post("add?header=true", numbered),
		s.Post("add?a.header=true", numbered),
		s.Post("add?format=json&b.header=true&a="+s.Store("[[0,0],[0,0]]"), numbered),
		s.PostForm("add?header=true&b.header=false", "a", numbered, "b", "4,2\n2,10\n"),
		s.PostForm("add", "header", "true", "a", numbered),
		s.PostForm("add", "a", "4,2\n2,10\n", "b.header", "true", "b", numbered),
		s.Post("matrices?header=true", numbered),
		s.PostForm("matrices?file.header=true", "file", numbered),
		s.PostForm("matrices", "header", "true", "file", numbered),
		s.PostForm("jobs?wait=50&header=true", "plan", copyPlan, "my.k", numbered),
		s.PostForm("jobs?wait=50&my.k.header=true", "plan", copyPlan, "my.k", numbered),
		s.PostForm("jobs?wait=50", "my.k.header", "true", "plan", copyPlan, "my.k", numbered),
		s.PostForm("jobs?wait=50", "plan", strings.Replace(copyPlan, "my.k", "index", 1), "index", "4,2\n2,10\n"),
	} {
		expectBody(t, reply, square)
	}
	for query, text := range map[string]string{
		"sep=;": "4;2\n", "sep=%3B": "4;2\n", "sep=Semicolon": "4;2\n", "sep=tab": "4\t2\n", "sep=%09": "4\t2\n", `sep=\t`: "4\t2\n",
		"sep=space": "4  2\n", "sep=:": "4:2\n", "sep=,": "4,2", "decimal=,": "4,000;2\n", "index=true": "7;4;2\n",
	} {
		expectBody(t, s.Post("add?"+query, text), `"data":[[4,2]]`)
	}
}

func TestBadCSVParametersAreRefused(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	expectCode(t, s.Post("add", twoReadings), problem.BadFormat, "(decimal=comma), or as 2 cells (sep=comma)")
	expectCode(t, s.PostForm("add", "a", twoReadings), problem.BadFormat, "(a.decimal=comma), or as 2 cells (a.sep=comma)")
	for words, reply := range map[string]servertest.Reply{
		`header must be true or false, not "yes"`: s.Post("add?header=yes", numbered),
		`a.sep must be comma, semicolon, tab`:     s.Post("add?a.sep=7", numbered),
		`decimal must be point or comma, not ""`:  s.Post("matrices?decimal=", numbered),
		`a.header is given twice`:                 s.Post("add?a.header=true&a.header=false", numbered),
		`"z.header" is unknown (operands: a, b;`:  s.Post("add?z.header=true", numbered),
		`"a.uplo" is unknown`:                     s.Post("potrf?a.uplo=lower", numbered),
		`no CSV file named "b"`:                   s.Post("add?b.header=true", numbered),
		`no CSV file named "a"`:                   s.Post("add?a.header=true", "[[1]]"),
		`no CSV file named "file"`:                s.Post("matrices?file.header=true", numbered),
		`no CSV file named "k"`:                   s.PostForm("jobs?k.header=true", "plan", copyPlan, "my.k", numbered),
		`header comes after a file`:               s.PostForm("add", "a", numbered, "header", "true"),
		`my.k.index comes after a file`:           s.PostForm("jobs", "plan", copyPlan, "my.k", numbered, "my.k.index", "true"),
		`"header" is unknown`:                     s.Get("/v1/matrices?header=true"),
	} {
		expectCode(t, reply, problem.BadRequest, words)
	}
}

func TestCSVParametersReachOtherReplicasAndTellJobsApart(t *testing.T) {
	a, b, c := three(t, servertest.Options{})
	held := b.Store(identity(2, 1))
	expectNode(t, a.PostForm("gemm?format=json&sep=;&b.header=true&a="+held, "b", "7.5;8.5\n4;2\n2;10\n"), "b", "[[4,2],[2,10]]")
	expectNode(t, a.Post("matrices?header=true&near="+held, numbered), "b", `"shape":[2,2]`)

	form, contentType := servertest.Form("plan", copyPlan, "my.k", numbered)
	submit := func(s *servertest.Server, query string) servertest.Reply {
		return s.Post("jobs?"+query, form, "Content-Type", contentType, "Idempotency-Key", "k")
	}
	id := submit(a, "header=true").Job().ID
	expectBody(t, submit(c, "my.k.header=true"), id)
	expectCode(t, submit(c, "header=false"), problem.Conflict, "")
}
