// Package server is the program linalgd. Main parses the flags and runs one of three commands: serve (the default), doctor
// or health. The server starts this same executable again, with a hidden command, as each CPU worker and as the reader of
// NVML. The subpackage service wires the parts together, and the package handlers serves them.
package server

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/linalgd/linalgd/internal/platform/gpumonitor"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker"
)

const doctorCommand, healthCommand = "doctor", "health"

// The hidden commands, with which the server starts its child processes.
const (
	// cpuWorkerCommand is followed by the value of --openblas, and so is lapackCommand, which that worker starts.
	cpuWorkerCommand  = "cpu-worker"
	lapackCommand     = "lapack-call"
	nvmlReaderCommand = "nvml-reader"
)

// Main runs the program, and returns its exit status.
func Main(args []string) int {
	if len(args) == 2 && args[0] == cpuWorkerCommand {
		// The server has started this process by its full path.
		return worker.Main(worker.CPU(args[1], os.Getenv, os.Args[0], lapackCommand, args[1]))
	}
	if len(args) == 2 && args[0] == lapackCommand {
		return worker.ServeLAPACK(args[1], os.Getenv)
	}
	if len(args) == 1 && args[0] == nvmlReaderCommand {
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
		return exitStatus(os.Stdout, runDoctor(opts))
	case opts.command == healthCommand:
		return exitStatus(os.Stdout, checkHealth(opts))
	default:
		return exitStatus(os.Stderr, serve(opts))
	}
	return 0
}

// exitStatus prints an error with its hint, if there is one.
func exitStatus(out io.Writer, err error) int {
	if err == nil {
		return 0
	}
	p := problem.From(err)
	fmt.Fprintln(out, strings.TrimSpace("linalgd: "+p.Detail+"\n"+p.Hint))
	return 1
}
