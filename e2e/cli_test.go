//go:build e2e

package e2e

// These tests use the command linalg and the Go client as their pages in the manual do, against the real server.

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// startForCommand starts a server, and returns a shell whose linalg uses it.
func startForCommand(t *testing.T, flags ...string) (_ shell, start func() *daemon) {
	address := freeAddress()
	sh := newShell(t, "LINALGD_URL="+address, "PATH="+inCheckout("bin")+":"+os.Getenv("PATH"))
	return sh, func() *daemon {
		flags := append([]string{"--listen", address, "--devices", "cpu"}, flags...)
		return newShell(t).start(inCheckout("bin/linalgd"), flags...).await("http://" + address + "/readyz")
	}
}

// expectCommandWorks expects an installed linalg to solve a system. command is the program and any arguments that run it.
func expectCommandWorks(sh shell, command ...string) {
	sh.t.Helper()
	const script = `echo '{"a": [[4,2],[2,10]], "b": [10,14]}' | "$@" gesv -`
	if got := sh.run("sh", append([]string{"-c", script, "sh"}, command...)...); got != "2\n1\n" {
		sh.t.Errorf("linalg printed %q", got)
	}
}

func awaitRunningJob(sh shell) {
	servertest.Eventually(sh.t, "the job runs", func() bool {
		return strings.Contains(sh.run(inCheckout("bin/linalg"), "jobs", "--state", "running"), "j_")
	})
}

func TestCommandLineManual(t *testing.T) {
	sh, start := startForCommand(t)
	start()
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(read(inCheckout("docs/cli.md")), -1) {
		script += block[1]
	}
	sh.run("bash", "-euo", "pipefail", "-c", script)
	for _, name := range []string{"x.npy", "s.csv", "U.npy", "inverse.mtx"} {
		globOne(t, sh.path(name))
	}
	sh.run("bash", "-ec", "source <(linalg completion bash); complete -p linalg")
}

func TestCtrlCCancelsTheJob(t *testing.T) {
	sh, start := startForCommand(t)
	start()
	earlier := write(t, sh.path("sum.csv"), "earlier")
	command := sh.start(inCheckout("bin/linalg"), "reduce", "--reduction", "sum", "--expr", "sin(index(0) + index(1))",
		"--shape", "1000000,1000000", "-o", earlier)
	awaitRunningJob(sh)
	command.stop(syscall.SIGINT)
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGINT || command.log.String() != "" {
		t.Errorf("it ended with %v, and printed %q", command.ProcessState, command.log)
	}
	jobs := sh.run(inCheckout("bin/linalg"), "jobs")
	if !strings.Contains(jobs, "cancelled") || read(globOne(t, sh.path("*"))) != "earlier" {
		t.Errorf("the file has %q, and the jobs are\n%s", read(earlier), jobs)
	}
}

// The job outlasts the drain, so the client must send it to the next server. Its result is large enough to come in parts.
func TestACommandOutlastsARestart(t *testing.T) {
	sh, start := startForCommand(t, "--data-dir", t.TempDir(), "--drain-delay", "0s", "--drain-timeout", "1ms")
	server, program := start(), inCheckout("bin/linalg")
	sh.run(program, "map", "--expr", "1.0", "--shape", "1024,1024", "--name", "ones")
	sh.run(program, "map", "--expr", "0.0", "--shape", "400,1,1", "--name", "zeros")
	command := sh.start(program, "reduce", "ones", "zeros", "--reduction", "sum", "--expr", "a * cos(a * b)",
		"--axes", "0", "-o", "sums.npy")
	awaitRunningJob(sh)
	server.stop(syscall.SIGTERM)
	start()
	servertest.Eventually(t, "the command ends", command.hasEnded)
	if failed := sh.run(program, "jobs", "--state", "failed,cancelled"); !strings.Contains(failed, "j_") {
		t.Errorf("the restart interrupted no job:\n%s", sh.run(program, "jobs"))
	}
	if got := sh.run(program, "reduce", "sums.npy", "--reduction", "min"); got != "400\n" {
		t.Errorf("the least sum is %q", got)
	}
}

// Only a program outside the module shows that the client needs no internal package's name.
func TestGoManual(t *testing.T) {
	sh, start := startForCommand(t)
	start()
	write(t, sh.path("main.go"), example("docs/go.md", "go"))
	write(t, sh.path("go.sum"), read(inCheckout("go.sum")))
	write(t, sh.path("go.mod"), fmt.Sprintf("module example\n\nrequire %[1]s v0.0.0\n\nreplace %[1]s => %[2]s\n", module, inCheckout(".")))
	if got := sh.with("CGO_ENABLED=0").run("go", "run", "-trimpath", "-mod=mod", "."); got != "[1  1]\n" {
		t.Errorf("it printed %q", got)
	}
}

// expectCommandLicences expects the licences of what only linalg links.
func expectCommandLicences(t *testing.T, folder string) {
	globOne(t, filepath.Join(folder, "github.com/spf13/cobra/LICENSE*"))
}
