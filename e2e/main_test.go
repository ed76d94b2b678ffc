//go:build e2e

// Package e2e tests the image, Compose, the chart, the installs and the web pages with the real tools, such as Helm, HAProxy
// and Chromium. `make test-e2e` fetches those. This file has the helpers that run programs.
package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m, servertest.FaultyBackend) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inCheckout(path string) string { return must(filepath.Abs(filepath.Join("..", path))) }

func read(path string) string { return string(must(os.ReadFile(path))) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v: %.300s", err, text)
	}
}

// shell runs programs in one folder, with additions to the environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, env ...string) shell { return shell{t, t.TempDir(), env} }

func (s shell) in(dir string) shell {
	s.dir = dir
	return s
}

func (s shell) with(env ...string) shell {
	s.env = append(env, s.env...)
	return s
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir = s.dir
	command.Env = append(command.Environ(), s.env...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command
}

// try returns a program's standard output. If the program fails, the error includes everything that it printed.
func (s shell) try(name string, args ...string) (string, error) {
	var stderr strings.Builder
	command := s.command(name, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", name, strings.Join(args, " "), err, output, &stderr)
	}
	return string(output), err
}

func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	output, err := s.try(name, args...)
	if err != nil {
		s.t.Fatal(err)
	}
	return output
}

// expectFailure expects a program to fail, with `why` in its output.
func (s shell) expectFailure(why, name string, args ...string) {
	s.t.Helper()
	if _, err := s.try(name, args...); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], why) {
		s.t.Errorf("%s %v should fail with %q, and gave %v", name, args, why, err)
	}
}

// daemon is a program running in the background.
type daemon struct {
	*exec.Cmd
	t     *testing.T
	log   *servertest.Log
	ended chan struct{}
}

// start runs a program until the test ends.
func (s shell) start(name string, args ...string) *daemon {
	s.t.Helper()
	d := &daemon{Cmd: s.command(name, args...), t: s.t, log: &servertest.Log{}, ended: make(chan struct{})}
	d.Stdout, d.Stderr = d.log, d.log
	if err := d.Start(); err != nil {
		s.t.Fatal(err)
	}
	go func() {
		defer close(d.ended)
		_ = d.Wait()
	}()
	s.t.Cleanup(func() {
		if !d.hasEnded() {
			_ = syscall.Kill(-d.Process.Pid, syscall.SIGKILL)
		}
		<-d.ended
		if s.t.Failed() {
			log := d.log.String()
			s.t.Logf("the end of %s's log:\n%s", name, log[max(0, len(log)-3000):])
		}
	})
	return d
}

func (d *daemon) hasEnded() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

func (d *daemon) signal(signal syscall.Signal) {
	d.t.Helper()
	if err := d.Process.Signal(signal); err != nil {
		d.t.Fatal(err)
	}
}

// stop sends a signal and returns the exit status.
func (d *daemon) stop(signal syscall.Signal) int {
	d.t.Helper()
	d.signal(signal)
	servertest.Eventually(d.t, "the program ends", d.hasEnded)
	return d.ProcessState.ExitCode()
}

// await waits until the program answers at a URL.
func (d *daemon) await(url string) *daemon {
	d.t.Helper()
	servertest.Eventually(d.t, url+" answers", func() bool {
		if d.hasEnded() {
			d.t.Fatalf("%s has ended", d.Path)
		}
		status, _ := get(url)
		return status == http.StatusOK
	})
	return d
}

func get(url string) (status int, body string) {
	response, err := http.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// freeAddresses returns unused addresses, for programs that cannot take port 0 or must restart on the same port. They are
// below the ephemeral range, so that no outgoing connection takes a port while its program is down.
func freeAddresses(count int) (addresses []string) {
	for port := 20000 + os.Getpid()%10000; len(addresses) < count; port++ {
		if socket, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			addresses = append(addresses, socket.Addr().String())
			socket.Close()
		}
	}
	return addresses
}

// freeAddress returns the same address at each call, until something listens on it.
func freeAddress() string { return freeAddresses(1)[0] }

// example returns the first code block of that language in a page of the manual.
func example(page, language string) string {
	_, rest, _ := strings.Cut(read(inCheckout(page)), "```"+language+"\n")
	block, _, _ := strings.Cut(rest, "```")
	return block
}

// expectFactor checks that the server computes a small Cholesky factor.
func expectFactor(t *testing.T, server *servertest.Client) {
	t.Helper()
	if got := server.Post("potrf", "[[4,2],[2,10]]").Outputs(); !strings.Contains(got, "[[2,0],[1,3]]") {
		t.Errorf("potrf gave %s", got)
	}
}
