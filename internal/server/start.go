package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/service"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// startService finds the devices, fills in the settings whose defaults depend on the machine, and starts the service.
// If the machine turns out to have no GPU, noGPU is told why.
func startService(ctx context.Context, opts options, log *slog.Logger, noGPU func(*problem.Problem)) (*service.Service, error) {
	machine, err := process.ThisMachine(cpuWorkerCommand)
	if err != nil {
		return nil, err
	}
	machine.CPUWorker = append(machine.CPUWorker, opts.openBLAS)
	found, err := machine.Discover(ctx, opts.deviceList)
	if err != nil {
		return nil, err
	}
	if found.NoGPU != nil {
		noGPU(found.NoGPU)
	}

	config := opts.Config
	config.Devices = found.Devices
	config.MemoryWait = 5 * time.Second
	limit, err := storage.MemoryLimit()
	if err != nil {
		return nil, fmt.Errorf("finding the size of memory: %w", err)
	}
	if config.HostMemory, err = divideMemory(opts, limit, config.Devices); err != nil {
		return nil, err
	}
	config.DefaultQuota[tenant.Bytes] = cmp.Or(config.DefaultQuota[tenant.Bytes], config.HostMemory/2)
	config.DefaultQuota[tenant.Matrices] = int64(config.MaxMatrices+1) / 2
	config.DefaultQuota[tenant.Requests] = int64(config.Limits.Connections+1) / 2
	if slices.ContainsFunc(config.Devices, func(d process.Device) bool { return d.Kind == process.GPU }) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		config.MonitorCommand = []string{self, nvmlReaderCommand}
	}
	return service.Start(ctx, config, log)
}

// divideMemory sets each device's memory, and returns the size of host memory. limit is what this process may use.
// The kernel commits pages only when they are touched, so sizes that add up to more than limit would work at first and
// end in an out-of-memory kill. They are refused now instead.
func divideMemory(opts options, limit int64, devices []process.Device) (hostBytes int64, err error) {
	var cpus, cpuBytes int64
	for _, d := range devices {
		if d.Kind == process.CPU {
			cpus++
		}
	}
	for i := range devices {
		d := &devices[i]
		d.MemoryBytes = opts.deviceMemory
		if d.Kind == process.CPU {
			d.MemoryBytes = cmp.Or(d.MemoryBytes, limit/4/cpus)
			cpuBytes += d.MemoryBytes
		}
	}
	hostBytes = cmp.Or(opts.HostMemory, limit/4)
	if hostBytes+cpuBytes > limit {
		return 0, problem.New(problem.TooLarge,
			"--host-memory (%s) and the CPU workers' --device-memory (%s) add up to more than the %s that this process may use",
			array.FormatBytes(hostBytes), array.FormatBytes(cpuBytes), array.FormatBytes(limit)).WithHint("Lower one of them.")
	}
	return hostBytes, nil
}
