// Package server is the program linalgd: its flags, its wiring and its signals.
package server

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/linalgd/linalgd/internal/platform/gpumonitor"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker"
)

const doctorCommand, healthCommand = "doctor", "health"

// Only the server itself uses these commands.
const (
	// cpuWorkerCommand makes this program the CPU worker, and is followed by the value of --openblas.
	cpuWorkerCommand  = "cpu-worker"
	cardReaderCommand = "card-reader"
)

// Main runs the program, and returns its exit status.
func Main(args []string) int {
	if len(args) == 2 && args[0] == cpuWorkerCommand {
		return worker.Main(worker.CPU(args[1], os.Getenv))
	}
	if len(args) == 1 && args[0] == cardReaderCommand {
		return gpumonitor.Read(os.Stdout)
	}
	opts, err := parseOptions(args, os.Getenv)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage())
	case err != nil:
		fmt.Fprintf(os.Stderr, "linalgd: %v\nRun `linalgd --help` for the flags.\n", err)
		return 2
	case opts.version:
		fmt.Println("linalgd", version.Number)
	case opts.command == doctorCommand:
		return exitStatus(os.Stdout, examine(opts))
	case opts.command == healthCommand:
		return exitStatus(os.Stdout, askReadiness(opts))
	default:
		return exitStatus(os.Stderr, serve(opts))
	}
	return 0
}

func exitStatus(out io.Writer, err error) int {
	if err == nil {
		return 0
	}
	p := problem.From(err)
	text := "linalgd: " + p.Detail + "\n"
	if p.Hint != "" {
		text += p.Hint + "\n"
	}
	_, _ = io.WriteString(out, text)
	return 1
}
