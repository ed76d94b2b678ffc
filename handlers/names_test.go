package handlers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage/names"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func change(t *testing.T, c *servertest.Client, id, body string) servertest.Reply {
	return c.Do(t.Context(), http.MethodPatch, "/v1/matrices/"+id, body)
}

func listOf[T any](t *testing.T, c *servertest.Client, target string) []T {
	t.Helper()
	var page api.Page[T]
	if reply := c.Get(target); reply.Status != http.StatusOK || json.Unmarshal(reply.Body, &page) != nil {
		t.Fatalf("%s gave %s", target, reply.Body)
	}
	return page.Items
}

func valuesOf(c *servertest.Client, id string) string {
	return string(c.Get(dataOf(id) + "?format=json").Body)
}

func expectValues(t *testing.T, c *servertest.Client, id, want string) {
	t.Helper()
	if got := valuesOf(c, id); !strings.Contains(got, `"data":`+want) {
		t.Errorf("%s is %s, want %s", id, got, want)
	}
}

func TestNameWorksWhereverAnIDDoesOnAnyReplica(t *testing.T) {
	a, b, c := three(t, servertest.Options{Tokens: tokens})
	here, there := a.As(firstToken), b.As(firstToken)
	stored := here.Post("matrices?name=stiffness", "[[4,2],[2,10]]").Matrix()
	if stored.Name != "stiffness" || stored.ExpiresAt != nil || there.Get("/v1/matrices/stiffness").Matrix().ID != stored.ID {
		t.Fatalf("got %+v", stored)
	}
	here.Post("matrices?name=m_two", "[2]")
	const factor = "[[2,0],[1,3]]"
	expectNode(t, there.Post("potrf?a=stiffness&format=json", ""), "a", factor)
	expectNode(t, there.Post("potrf?format=json", `{"a": {"id": "stiffness"}}`), "a", factor)
	expectNode(t, there.PostForm("potrf?format=json", "a", "stiffness\n"), "a", factor)
	expectNode(t, there.Post("add?a=stiffness&alpha=m_two&format=json", ""), "a", "[[8,4],[4,20]]")
	expectNode(t, there.Post("map?expr=k*s&k=stiffness&s=m_two&format=json", ""), "a", "[[8,4],[4,20]]")
	expectNode(t, there.Post("jobs?wait=50&store=false", product(byID("stiffness"), "[1,0]")), "a", "[4,2]")
	expectNode(t, there.Post("matrices?near=stiffness", "[1]"), "a", "ready")
	expectValues(t, c.As(firstToken), "stiffness", "[[4,2],[2,10]]")

	// Another tenant's name is another name.
	other := c.As(secondToken)
	expectCode(t, other.Get("/v1/matrices/stiffness"), problem.NotFound, `no matrix "stiffness"`)
	other.Post("matrices?name=stiffness", "[7]")
	expectValues(t, a.As(secondToken), "stiffness", "[7]")
	expectValues(t, there, "stiffness", "[[4,2],[2,10]]")

	expectCode(t, there.Post("jobs", factorPlan(`"free": ["stiffness"],`, byID(stored.ID))), problem.BadRequest, "also the input")
	expectBody(t, there.Do(t.Context(), http.MethodDelete, "/v1/matrices", `{"ids": ["m_two", "absent"]}`), `"not_found":["absent"]`)
	there.Delete("/v1/matrices/stiffness")
	for _, name := range []string{"stiffness", "m_two"} {
		expectCode(t, c.As(firstToken).Post("potrf?a="+name, ""), problem.NotFound, name)
	}
}

func TestEveryWayToName(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Post("getrf?store=true&name=,pivots", "[[1,2],[2,4]]")
	s.Post("jobs?wait=50&name=square", onePlan)
	expectValues(t, s.Client, "pivots", "[1,1]")
	expectValues(t, s.Client, "square", "[[4]]")

	// Until its replacement is whole, a name stays where it is.
	upload := s.Post("uploads", `{"dtype": "int8", "shape": [2], "name": "square"}`).Matrix()
	putPart(t, s, upload.ID, []byte{5, 6}, 0, 1)
	expectCode(t, s.Post("potrf?store=true&name=square", "[[-1]]"), problem.NotPositiveDefinite, "")
	expectCode(t, change(t, s.Client, upload.ID, `{"name": "early"}`), problem.NotReady, "uploading")
	expectValues(t, s.Client, "square", "[[4]]")
	putPart(t, s, upload.ID, []byte{5, 6}, 1, 2)
	expectValues(t, s.Client, "square", "[5,6]")

	// A part that is sent again does not take the name back.
	if got := change(t, s.Client, "pivots", `{"name": "square"}`).Matrix(); got.Name != "square" {
		t.Errorf("got %+v", got)
	}
	putPart(t, s, upload.ID, []byte{5, 6}, 1, 2)
	expectValues(t, s.Client, "square", "[1,1]")
	expectCode(t, s.Get("/v1/matrices/pivots"), problem.NotFound, "pivots")
	if got := change(t, s.Client, "square", `{"name": ""}`).Matrix(); got.Name != "" || got.ExpiresAt == nil {
		t.Errorf("without its name it is %+v", got)
	} else {
		expectValues(t, s.Client, got.ID, "[1,1]")
	}

	s.Post("matrices?name=brief&ttl=0.01", "[1]")
	servertest.Eventually(t, "a name with a ttl expires", func() bool { return s.Get("/v1/matrices/brief").Status == http.StatusNotFound })
}

func TestBadNamesAreRefused(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	id := s.Store("[1]")
	for _, name := range []string{"2x", "a%20b", "a/b", "NaN", "inf-infj", "true", id, strings.Repeat("a", 129), "%C3%A4"} {
		expectCode(t, s.Post("matrices?name="+name, "[1]"), problem.BadRequest, "start with a letter")
		expectCode(t, change(t, s.Client, id, fmt.Sprintf(`{"name": %q}`, name)), problem.BadRequest, "start with a letter")
	}
	for target, words := range map[string]string{
		"matrices?name=": "empty", "matrices?name=a,b": "2 entries", "getrf?store=true&name=a": "lu,piv",
		"getrf?store=true&name=a,a": "twice", "potrf?name=a": "nothing is stored",
	} {
		expectCode(t, s.Post(target, "[[1]]"), problem.BadRequest, words)
	}
	if got := listOf[api.Matrix](t, s.Client, "/v1/matrices"); len(got) != 1 {
		t.Errorf("the refusals left %+v", got)
	}
}

// Writers on two replicas move one name, each to its own matrices. A reader always finds a whole one, and none goes back in time.
func TestNameMovesAtomically(t *testing.T) {
	a, b, c := three(t, servertest.Options{})
	a.Post("matrices?name=k", "[0,0]")
	var callers sync.WaitGroup
	for writer, s := range []*servertest.Server{a, b} {
		callers.Go(func() {
			for turn := 1; turn <= 20; turn++ {
				s.Post("matrices?name=k", fmt.Sprintf("[%d,%d]", writer, turn))
			}
		})
	}
	var latest [2]int
	for range 40 {
		var got struct{ Data []int }
		if text := valuesOf(c.Client, "k"); json.Unmarshal([]byte(text), &got) != nil || len(got.Data) != 2 ||
			got.Data[1] < latest[got.Data[0]] {
			t.Errorf("after %v a reader got %s", latest, text)
			break
		}
		latest[got.Data[0]] = got.Data[1]
	}
	callers.Wait()
	c.Post("matrices?name=k", "[9,9]")
	expectValues(t, a.Client, "k", "[9,9]")
	if got := listOf[api.Matrix](t, b.Client, "/v1/matrices"); len(got) != 1 {
		t.Errorf("the replaced matrices are still listed: %+v", got)
	}
}

func TestPersistingAndNamingHappenInPlace(t *testing.T) {
	dir := t.TempDir()
	s := servertest.Start(t, servertest.Options{DataDir: dir})
	result := s.Post("gemm?store=true", `{"a": [[2]], "b": [[3]]}`).Job().Outputs["c"].ID
	if got := change(t, s.Client, result, `{"persist": true, "name": "six"}`).Matrix(); got.ID != result || !got.Persisted {
		t.Errorf("got %+v", got)
	}
	replaced := s.Post("matrices?persist=true&name=checkpoint", "[1]").Matrix().ID
	s.Post("matrices?persist=true&name=checkpoint", "[2]")
	change(t, s.Client, s.Post("matrices?persist=true&name=before", "[3]").Matrix().ID, `{"name": "after"}`)
	expectCode(t, change(t, s.Client, "six", `{"persist": false}`), problem.BadRequest, "only be true")
	expectCode(t, change(t, s.Client, "six", `{"ttl": 5}`), problem.Conflict, "persisted")
	if files := persistedFiles(dir); len(files) != 3 || s.Get("/v1/matrices/"+replaced).Matrix().Persisted {
		t.Errorf("the replaced matrix is still persisted: %v", files)
	}

	afterCrash := servertest.Start(t, servertest.Options{DataDir: snapshot(t, dir)})
	for name, want := range map[string]string{result: "[[6]]", "six": "[[6]]", "checkpoint": "[2]", "after": "[3]"} {
		expectValues(t, afterCrash.Client, name, want)
	}
	expectCode(t, afterCrash.Get("/v1/matrices/before"), problem.NotFound, "before")

	noDisk := servertest.Start(t, servertest.Options{})
	expectCode(t, change(t, noDisk.Client, noDisk.Store("[1]"), `{"persist": true}`), problem.BadRequest, "no --data-dir")
}

func TestMatrixLastsWhileAnyoneHasALease(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{})
	a, b := replicas[0], replicas[1]
	take := func(id, lease string, ttl float64) {
		b.Do(t.Context(), http.MethodPatch, "/v1/matrices", fmt.Sprintf(`{"ids": [%q], "lease": %q, "ttl": %v}`, id, lease, ttl))
	}
	end := func(id, lease string) {
		b.Do(t.Context(), http.MethodDelete, "/v1/matrices", fmt.Sprintf(`{"ids": [%q], "lease": %q}`, id, lease))
	}
	shared := a.Post("matrices?soft_ttl=true", "[1]").Matrix().ID
	take(shared, "one", 600)
	take(shared, "two", 600)
	for _, lease := range []string{"one", api.CreatorLease, "one", "two"} {
		expectStored(t, a.Client, true, shared)
		end(shared, lease)
	}
	expectStored(t, a.Client, false, shared)

	borrowed, named := a.Store("[2]"), a.Post("matrices?name=kept", "[3]").Matrix().ID
	take(borrowed, "one", 600)
	end(borrowed, "one")
	end(named, api.CreatorLease)
	expectStored(t, a.Client, true, borrowed, named)

	own := a.Store("[4]")
	end(own, api.CreatorLease)
	expectStored(t, a.Client, false, own)

	take(borrowed, "dies", 0.05)
	end(borrowed, api.CreatorLease)
	servertest.Eventually(t, "the lease runs out", func() bool { return a.Get("/v1/matrices/"+borrowed).Status == http.StatusNotFound })
	expectCode(t, a.Do(t.Context(), http.MethodPatch, "/v1/matrices", `{"ids": [], "ttl": 1, "lease": "a b"}`), problem.BadRequest, "lease")
}

func TestMatrixThatReplacesAPersistedOneIsPersisted(t *testing.T) {
	dir := t.TempDir()
	replicas := servertest.StartCluster(t,
		servertest.Options{DataDir: dir, WriteAfter: time.Hour}, servertest.Options{DataDir: t.TempDir()}, servertest.Options{})
	a, b, noDisk := replicas[0], replicas[1], replicas[2]
	for _, name := range []string{"put", "result", "renamed", "brief", "deleted"} {
		b.Post("matrices?persist=true&name="+name, "[1]")
	}
	b.Post("matrices?name=later", "[1]")
	change(t, b.Client, "later", `{"persist": true}`)
	b.Delete("/v1/matrices/deleted")

	expectCode(t, noDisk.Post("matrices?name=put", "[2]"), problem.Conflict, "no --data-dir")
	expectValues(t, noDisk.Client, "put", "[1]")
	for _, query := range []string{"name=put", "name=later", "name=brief&ttl=500", "name=deleted"} {
		a.Post("matrices?"+query, "[2]")
	}
	a.Post("add?store=true&name=result&a="+a.Store("[2]"), "")
	change(t, a.Client, a.Store("[2]"), `{"name": "renamed"}`)

	afterCrash := servertest.Start(t, servertest.Options{DataDir: snapshot(t, dir)})
	for _, name := range []string{"put", "later", "result", "renamed"} {
		expectValues(t, afterCrash.Client, name, "[2]")
	}
	for _, name := range []string{"brief", "deleted"} {
		expectCode(t, afterCrash.Get("/v1/matrices/"+name), problem.Gone, name)
	}
}

func TestRestartedReplicasNeverGiveAnEarlierMatrix(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	restart := func(dirs ...string) []*servertest.Server {
		each := make([]servertest.Options, len(dirs))
		for i, dir := range dirs {
			if each[i].Down = dir == ""; dir != "" {
				each[i].DataDir = snapshot(t, dir)
			}
		}
		return servertest.StartCluster(t, each...)
	}
	first := servertest.StartCluster(t,
		servertest.Options{DataDir: dirs[0]}, servertest.Options{DataDir: dirs[1]}, servertest.Options{DataDir: dirs[2]})
	a, c := first[0], first[2]
	c.Post("matrices?persist=true&name=moved", "[1]")
	c.Post("matrices?persist=true&name=deleted", "[1]")
	// These are b and c as if they had stopped now, so only a sees the next changes.
	earlyB, earlyC := snapshot(t, dirs[1]), snapshot(t, dirs[2])
	a.Post("matrices?name=moved", "[2]")
	a.Post("matrices?name=deleted", "[2]")
	a.Delete("/v1/matrices/deleted")

	for _, s := range restart("", earlyB, earlyC) {
		expectCode(t, s.Get(dataOf("moved")), problem.Unavailable, "has not reached a since")
	}
	for _, s := range restart(dirs[0], earlyB, earlyC) {
		expectValues(t, s.Client, "moved", "[2]")
		expectCode(t, s.Get(dataOf("deleted")), problem.NotFound, "deleted")
	}
}

func TestLogOfNamesStaysShortAndSurvivesATornLine(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "names.jsonl")
	const lost = `{"tenant":"anonymous","name":"lost","id":"m_ybnqps02a023uwgxrjwhdnwny7vkkgegggk4","version":1}`
	if err := os.WriteFile(path, []byte(lost+"\n"+lost[:30]), 0o600); err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, servertest.Options{DataDir: dir})
	s.Post("matrices?name=next", "[1]")
	const changes = 5000
	for turn := range int64(changes / 500) {
		batch := make([]names.Binding, 500)
		for i := range batch {
			batch[i] = names.Binding{Tenant: "anonymous", Name: fmt.Sprint("k", i), ID: "m_elsewhere", Version: turn + 1}
		}
		s.Parts.Store.MergeNames(batch)
	}
	if text, err := os.ReadFile(path); err != nil || strings.Count(string(text), "\n") > changes/2 {
		t.Errorf("the log has %d lines: %v", strings.Count(string(text), "\n"), err)
	}
	after := servertest.Start(t, servertest.Options{DataDir: snapshot(t, dir)})
	for _, name := range []string{"lost", "next"} {
		expectCode(t, after.Get("/v1/matrices/"+name), problem.Gone, name)
	}
}
