//go:build e2e

package e2e

// These tests run the runbook's commands, as they stand, against servers that have the faults which they look for.

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// runbookCommands returns the runbook's lines that start with prefix.
func runbookCommands(t *testing.T, prefix string) []string {
	commands := regexp.MustCompile("(?m)^"+regexp.QuoteMeta(prefix)+".*").FindAllString(read(inCheckout("docs/runbook.md")), -1)
	if len(commands) == 0 {
		t.Fatalf("no line starts with %q", prefix)
	}
	return commands
}

func TestRunbookFindsEachFaultInTheLog(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "data")
	s := servertest.Start(t, servertest.Options{Tokens: twoTenants, DataDir: dataDir})
	causeEachErrorOnce(t, s, dataDir)

	// The worker dies with a result that it has not written, and every replay of that job fails.
	s.Set("cpu0", servertest.HoldWrites, true)
	s.As(visionToken).Post("gemm?store=true", `{"a": [[2]], "b": [[3]]}`)
	s.Set("cpu0", servertest.Fail, true)
	s.Kill("cpu0")
	s.Set("cpu0", servertest.HoldWrites, false)

	f := startFleet(t)
	f.replicas[1].stop(syscall.SIGKILL)

	sh := newShell(t)
	for _, command := range runbookCommands(t, "logs | ") {
		servertest.Eventually(t, command+" prints a line", func() bool {
			write(t, sh.path("log"), s.Log.String()+f.replicas[0].log.String())
			found, _ := sh.try("sh", "-c", "logs() { cat log; }; "+command)
			return found != ""
		})
	}
}

func TestRunbookCancelsAndDeletes(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: withAnAdmin})
	vision := s.As(visionToken)
	matrix := vision.Store("[1]")
	s.Set("cpu0", servertest.Hold, true)
	defer s.Set("cpu0", servertest.Hold, false)
	job := vision.Post("jobs", threeSteps).Job().ID
	servertest.Eventually(t, "the job runs", func() bool { return s.Holding("cpu0") })

	// The runbook's own function runs linalg in a container, which has none of this shell's secrets.
	script := `LINALGD_TOKEN=` + operatorToken + `; inside() { env -u LINALGD_TOKEN "$@"; }` + "\n" +
		strings.Join(append(runbookCommands(t, "linalg() "), runbookCommands(t, "linalg ")...), "\n")
	script = strings.NewReplacer("NAME", "vision", "JOB", job, "MATRIX", matrix).Replace(script)
	output := newShell(t, "LINALGD_URL="+s.URL, "PATH="+inCheckout("bin")+":"+os.Getenv("PATH")).run("sh", "-ec", script)
	for _, want := range []string{"cpu0", "physics", job, matrix} {
		if !strings.Contains(output, want) {
			t.Errorf("the output lacks %s:\n%s", want, output)
		}
	}
	if state := vision.Get("/v1/jobs/" + job).Job().State; state != api.Cancelled {
		t.Errorf("the job is %s", state)
	}
	if reply := vision.Get("/v1/matrices/" + matrix); reply.Status != http.StatusNotFound {
		t.Errorf("the matrix gave %s", reply.Body)
	}
}
