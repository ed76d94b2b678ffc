package server

import (
	"errors"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestSecondSignalWaitsOnlyForTheWorkers(t *testing.T) {
	p := startServer(t, "--drain-timeout", "1h", "--stall-timeout", "1h")
	worker := p.device(t).PID
	body, _ := p.upload(t)
	defer body.Close()
	if err := p.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the server drains", func() bool { return len(p.log.Lines("msg", "draining")) > 0 })
	if err := p.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if err := p.Wait(); p.ProcessState.ExitCode() != 1 || !errors.Is(syscall.Kill(worker, 0), syscall.ESRCH) {
		t.Errorf("the server gave %v, and should have reaped its worker:\n%s", err, p.log)
	}
}
