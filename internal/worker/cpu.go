package worker

import (
	"errors"
	"fmt"
	"os"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
	"github.com/linalgd/linalgd/internal/problem"
)

// The values of --openblas that are not a file.
const (
	AnyOpenBLAS     = "auto"
	WithoutOpenBLAS = "off"
)

// CPU is the back end of the CPU worker. lapackCommand, if given, starts a program that calls ServeLAPACK with the same openBLAS.
func CPU(openBLAS string, getenv func(string) string, lapackCommand ...string) Backend {
	return Backend{
		Count: func() (int, error) { return 1, nil },
		Open: func(int, []byte, func(error)) (device.Device, error) {
			library, err := chooseOpenBLAS(openBLAS, getenv)
			d := cpu.New(library)
			d.LAPACKCommand = lapackCommand
			return d, err
		},
	}
}

// ServeLAPACK makes one long call of LAPACK for the CPU worker that started this process, and returns the exit status.
func ServeLAPACK(openBLAS string, getenv func(string) string) int {
	library, err := chooseOpenBLAS(openBLAS, getenv)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return cpu.New(library).ServeLAPACK()
}

// chooseOpenBLAS returns nil if gonum is to be used. If the operator named a file that cannot be used, that is an error.
func chooseOpenBLAS(choice string, getenv func(string) string) (*openblas.Library, error) {
	switch choice {
	case WithoutOpenBLAS:
		return nil, nil
	case AnyOpenBLAS:
		library, err := openblas.Find(openblas.Candidates(getenv))
		if err != nil && !errors.Is(err, openblas.ErrAbsent) {
			// The server logs what a worker prints.
			fmt.Fprintf(os.Stderr, "Using gonum, since OpenBLAS cannot be used: %v\n", err)
		}
		return library, nil
	}
	library, err := openblas.Open(choice)
	if err != nil {
		return nil, problem.New(problem.NoDevice, "--openblas cannot be used: %v", err).
			WithHint("Name an OpenBLAS shared library, such as libopenblas.so.0, or pass --openblas auto or --openblas off.")
	}
	return library, nil
}
