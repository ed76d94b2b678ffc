package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const factoring = `{"inputs": {"a": [[4,2],[2,10]]},
	"steps": [{"op": "potrf", "in": {"a": "a"}, "out": {"factor": "l"}}], "outputs": ["l"]}`

// result runs a job, and returns the path of its stored output.
func (p serverProcess) result(query string) string {
	return "/v1/matrices/" + p.Post("jobs?wait=50"+query, factoring).Job().Outputs["l"].ID
}

func (p serverProcess) drain(t *testing.T) {
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the server drains", func() bool { return len(p.log.Lines("msg", "draining")) > 0 })
}

func (p serverProcess) awaitStop(t *testing.T, undelivered float64) {
	servertest.Eventually(t, "the server stops", func() bool { return len(p.log.Lines("msg", "stopped")) > 0 })
	if err := p.Wait(); err != nil || p.log.Lines("msg", "stopped")[0]["undelivered_results"] != undelivered {
		t.Errorf("%v:\n%s", err, p.log)
	}
}

func TestServerThatLosesAMatrixExitsWithAnError(t *testing.T) {
	dir := t.TempDir()
	p := startServer(t, "--data-dir", dir, "--drain-delay", "0s")
	p.Post("matrices?name=k", "[1]")
	// A file stands where the tenant's folder would go.
	if err := os.WriteFile(filepath.Join(dir, "matrices", "anonymous"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	p.drain(t)
	if err := p.Wait(); err == nil || len(p.log.Lines("msg", "matrix not saved")) != 1 {
		t.Errorf("%v:\n%s", err, p.log)
	}
	if got := startServer(t, "--data-dir", dir).Get("/v1/matrices/k").Problem(); got.Code != problem.Gone {
		t.Errorf("its name gives %+v", got)
	}
}

func TestDrainWaitsForAClientThatPauses(t *testing.T) {
	part := func(p serverProcess, path, span string) bool {
		return p.Do(t.Context(), http.MethodGet, path+"/data?format=raw", "", "Range", "bytes="+span).Status == http.StatusPartialContent
	}
	// Each prepares a server, and returns what its client does after the pause.
	for name, prepare := range map[string]func(p serverProcess) (resume func() bool){
		"before it asks": func(p serverProcess) func() bool {
			path := p.result("")
			return func() bool { return p.Get(path+"/data").Status == http.StatusOK }
		},
		"before it asks for a handle's values": func(p serverProcess) func() bool {
			path := p.result("&soft_ttl=true")
			return func() bool { return p.Get(path+"/data").Status == http.StatusOK }
		},
		"before it deletes": func(p serverProcess) func() bool {
			path := p.result("")
			return func() bool { return p.Delete(path).Status == http.StatusNoContent }
		},
		"between the ranges of a handle": func(p serverProcess) func() bool {
			path := p.result("&soft_ttl=true")
			// A range that is fetched twice must not count as two.
			began, repeated := part(p, path, "16-"), part(p, path, "16-")
			return func() bool { return began && repeated && part(p, path, "0-15") }
		},
		"before it collects values": func(p serverProcess) func() bool {
			// A job that ends within no wait at all has had its values delivered.
			accepted := p.Post("jobs?store=false&wait=0", factoring)
			for accepted.Status == http.StatusOK {
				accepted = p.Post("jobs?store=false&wait=0", factoring)
			}
			return func() bool {
				return strings.Contains(p.Get("/v1/jobs/"+accepted.Job().ID+"?wait=50").Outputs(), "[[2,0],[1,3]]")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startServer(t, "--drain-timeout", "1h")
			resume := prepare(p)
			p.drain(t)
			// The pause is what is tested: it is three times what a server with nothing outstanding waits.
			time.Sleep(1500 * time.Millisecond)
			if p.Get("/readyz").Problem().Code != problem.Draining || !resume() {
				t.Fatalf("the result was lost:\n%s", p.log)
			}
			p.awaitStop(t, 0)
		})
	}
}

func TestDrainDoesNotWaitForMatricesThatAreOnlyKept(t *testing.T) {
	p := startServer(t, "--drain-timeout", "1h", "--data-dir", t.TempDir())
	p.Store("[1]")
	p.result("&persist=true")
	p.Get(p.result("") + "/data?format=csv")
	p.Post("potrf", "[[4]]")
	p.Post("potrf?store=true", "[[-1]]")
	p.drain(t)
	p.awaitStop(t, 0)
}

func TestDrainWaitsOnlyBrieflyForHandles(t *testing.T) {
	t.Parallel()
	p := startServer(t, "--drain-timeout", "1h")
	p.result("&soft_ttl=true")
	p.drain(t)
	p.awaitStop(t, 1)
}

func TestDrainGivesUpOnAResultAtItsTimeout(t *testing.T) {
	p := startServer(t, "--drain-timeout", "2s")
	p.result("")
	p.drain(t)
	p.awaitStop(t, 1)
}
