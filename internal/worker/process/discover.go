package process

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// The kinds of device.
const (
	GPU = "gpu"
	CPU = "cpu"
)

// StartLimit is how long a worker may take to start.
const StartLimit = 2 * time.Minute

// Device says how to start the worker of one device.
type Device struct {
	Name, Kind string
	// Ordinal is the card's number among those that the driver shows.
	Ordinal int
	Command []string
	// MemoryBytes is what jobs may hold on the device at once. On a GPU, 0 asks for the default.
	MemoryBytes int64
}

// Machine is what discovery needs to know of the machine.
type Machine struct {
	// CPUWorker and GPUWorker are the commands that start a worker. GPUWorker is nil if the program was not found.
	CPUWorker []string
	GPUWorker []string
	// HasGPU is true if an NVIDIA device file is there, whether or not it can be used.
	HasGPU bool
}

// ThisMachine looks for the workers and for GPUs. The CPU worker is this program with cpuArgument.
func ThisMachine(cpuArgument string) (Machine, error) {
	self, err := os.Executable()
	if err != nil {
		return Machine{}, fmt.Errorf("finding this program, which is also the CPU worker: %w", err)
	}
	m := Machine{CPUWorker: []string{self, cpuArgument}}
	const name = "linalgd-cuda"
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			m.GPUWorker = []string{path}
			break
		}
	}
	cards, _ := filepath.Glob("/dev/nvidia[0-9]*")
	m.HasGPU = len(cards) > 0
	return m, nil
}

// Found is the outcome of discovery.
type Found struct {
	Devices []Device
	// NoGPU is why auto chose the CPU, or nil.
	NoGPU *problem.Problem
}

var deviceName = regexp.MustCompile(`^(cpu|gpu)(0|[1-9][0-9]{0,3})?$`)

// ValidName reports whether text has the form of a device's name or kind.
func ValidName(text string) bool { return deviceName.MatchString(text) }

// Discover turns the value of --devices into devices. A machine with a GPU that cannot be used is an error, unless the
// driver itself shows none.
func (m Machine) Discover(ctx context.Context, list string) (Found, error) {
	if list != "auto" {
		devices, err := m.expand(ctx, list)
		return Found{Devices: devices}, err
	}
	devices, err := m.expand(ctx, GPU)
	if err == nil {
		return Found{Devices: devices}, nil
	}
	why := problem.From(err)
	if hidden := why.CUDA != nil && why.CUDA.Status == "CUDA_ERROR_NO_DEVICE"; m.HasGPU && !hidden {
		why.Detail = "this machine has a GPU that cannot be used: " + why.Detail
		why.Hint = strings.TrimSpace(why.Hint + " To do without the GPU, pass --devices cpu.")
		return Found{}, why
	}
	if !m.HasGPU {
		why = problem.New(problem.NoDevice, "there is no NVIDIA device file, such as /dev/nvidia0").
			WithHint("To use a GPU, install the NVIDIA driver (525 or later). " +
				"The GPU worker, linalgd-cuda, must be beside this program, as it is in the tarball and after `make cuda`.")
	}
	devices, err = m.expand(ctx, CPU)
	return Found{Devices: devices, NoGPU: why}, err
}

// expand expands a list such as "gpu,cpu". A bare gpu is every card, and each bare cpu is one more CPU worker.
func (m Machine) expand(ctx context.Context, list string) (devices []Device, err error) {
	cards, nextCPU := -1, 0
	for item := range strings.SplitSeq(list, ",") {
		parts := deviceName.FindStringSubmatch(strings.TrimSpace(item))
		if parts == nil {
			return nil, problem.New(problem.BadRequest, "--devices has %s, which is not cpu, gpu or a name such as gpu0",
				problem.Quote(item))
		}
		kind := parts[1]
		first, _ := strconv.Atoi(parts[2])
		last, numbered := first, parts[2] != ""
		command := m.CPUWorker
		if kind == CPU {
			if !numbered {
				first, last = nextCPU, nextCPU
			}
			nextCPU = last + 1
		} else {
			command = m.GPUWorker
			if cards < 0 {
				if cards, err = m.countCards(ctx); err != nil {
					return nil, err
				}
			}
			if !numbered {
				last = max(0, cards-1)
			}
			if last >= cards {
				return nil, problem.New(problem.NoDevice, "there is no gpu%d: the number of GPUs that the driver shows is %d", last, cards).
					WithHint("Cards are numbered from 0 among those that CUDA_VISIBLE_DEVICES allows.")
			}
		}
		for ordinal := first; ordinal <= last; ordinal++ {
			name := kind + strconv.Itoa(ordinal)
			if slices.ContainsFunc(devices, func(d Device) bool { return d.Name == name }) {
				return nil, problem.New(problem.BadRequest, "--devices names %s twice", name)
			}
			devices = append(devices, Device{Name: name, Kind: kind, Ordinal: ordinal, Command: command})
		}
	}
	return devices, nil
}

// countCards asks the GPU worker, since the server itself holds no CUDA.
func (m Machine) countCards(ctx context.Context) (int, error) {
	if m.GPUWorker == nil {
		return 0, problem.New(problem.NoDevice, "the GPU worker, linalgd-cuda, is neither beside this program nor on the PATH").
			WithHint("Build it with `make cuda`.")
	}
	ctx, cancel := context.WithTimeout(ctx, StartLimit)
	defer cancel()
	// What it prints is in the error, if there is one.
	p, err := Start(ctx, m.GPUWorker, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		return 0, err
	}
	p.Stop()
	return p.Hello.Devices, nil
}
