package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// newTerminal opens a pseudo-terminal, and collects what is written to it.
func newTerminal(t *testing.T) (*os.File, *servertest.Log) {
	master := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	must(0, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number := must(unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN))
	terminal, screen := must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)), &servertest.Log{}
	go func() {
		defer master.Close()
		_, _ = io.Copy(screen, master)
	}()
	t.Cleanup(func() { terminal.Close() })
	t.Setenv("TERM", "xterm")
	return terminal, screen
}

func TestOnATerminal(t *testing.T) {
	sh := newShell(t, servertest.Options{})
	terminal, screen := newTerminal(t)
	shows := func(text string) {
		t.Helper()
		servertest.Eventually(t, fmt.Sprintf("the terminal shows %q", text), func() bool { return strings.Contains(screen.String(), text) })
	}
	start := func(ctx context.Context, line string) int {
		return run(ctx, strings.Fields(line), terminal, terminal, terminal)
	}

	for _, flags := range []string{"--format npy", "--format npz -o /dev/stdout", "--format npy -o " + terminal.Name()} {
		if status := start(t.Context(), "inv A.mtx "+flags); status != exitUsage {
			t.Errorf("%s gave %d", flags, status)
		}
	}
	start(t.Context(), "getrf A.mtx")
	shows("\r\n# piv\r\n0")

	sh.Set("cpu0", servertest.Hold, true)
	defer sh.Set("cpu0", servertest.Hold, false)
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan int)
	go func() { ended <- start(ctx, "gemm A.mtx A.mtx --store -o C.npy") }()
	shows(eraseLine + "gemm [")
	interrupt()
	status := <-ended
	if cancelled := decode[[]api.Job](sh.run("jobs --state cancelled --json")); status != exitInterrupted || len(cancelled) != 1 {
		t.Errorf("it gave %d, and the cancelled jobs are %+v", status, cancelled)
	}
	sh.expect("ls --json", "[]")
	servertest.Eventually(t, "the progress is erased", func() bool { return strings.HasSuffix(screen.String(), eraseLine) })
}
