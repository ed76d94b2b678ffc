// Command linalg runs linalgd's operations on files, and manages stored matrices and jobs. docs/cli.md is its manual.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	signals, caught := make(chan os.Signal, 1), make(chan syscall.Signal, 1)
	for _, each := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		// Under nohup, or in a script's background, some are meant to stay ignored.
		if !signal.Ignored(each) {
			signal.Notify(signals, each)
		}
	}
	go func() {
		caught <- (<-signals).(syscall.Signal)
		// The first signal cancels the job, and a second ends the program at once.
		signal.Stop(signals)
		cancel()
	}()

	status := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	if status == exitInterrupted {
		// A shell ends a loop at Ctrl-C only if the program dies of the signal. That arrives on another thread, a moment later.
		_ = syscall.Kill(os.Getpid(), <-caught)
		time.Sleep(time.Second)
	}
	os.Exit(status)
}
