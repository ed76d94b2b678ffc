package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/gpumonitor"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/storage/disk"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/jobs"
	"github.com/linalgd/linalgd/metrics"
)

// memoryPatience is how long a request may wait for host memory.
const memoryPatience = 5 * time.Second

func discover(ctx context.Context, opts options) (process.Found, error) {
	machine, err := process.ThisMachine(cpuWorkerCommand)
	if err != nil {
		return process.Found{}, err
	}
	machine.CPUWorker = append(machine.CPUWorker, opts.openBLAS)
	return machine.Discover(ctx, opts.devices)
}

// assemble starts the workers and wires the service together. The caller closes the pool and the cards' monitor.
func assemble(ctx context.Context, opts options, devices []process.Device, fleet *cluster.Cluster, log *slog.Logger) (parts handlers.Config, err error) {
	self, err := os.Executable()
	if err != nil {
		return parts, err
	}
	limit, err := storage.MemoryLimit()
	if err != nil {
		return parts, fmt.Errorf("finding the size of memory: %w", err)
	}
	hostBytes, err := shareMemory(opts, limit, devices)
	if err != nil {
		return parts, err
	}
	parts = handlers.Config{Metrics: metrics.New(), Log: log, Cluster: fleet, StallLimit: time.Duration(opts.stallTimeout), Limits: handlers.Limits{
		Body: int64(opts.maxBody), Decompressed: int64(opts.maxDecompressed), UploadRate: int64(opts.minUploadRate),
		HeaderBytes: mostHeaderBytes, Connections: opts.maxConnections,
	}}
	quota := tenant.Quota{
		tenant.Bytes: cmp.Or(int64(opts.tenantBytes), hostBytes/2), tenant.Jobs: int64(opts.tenantJobs),
		tenant.Matrices: int64(opts.maxMatrices+1) / 2, tenant.Requests: int64(opts.maxConnections+1) / 2,
	}
	if parts.Tenants, err = tenant.Open(opts.tokenFile, quota, log); err != nil {
		return parts, err
	}
	parts.Metrics.WatchTenants(parts.Tenants)
	if parts.Host, err = storage.NewArena(hostBytes, memoryPatience); err != nil {
		return parts, err
	}
	parts.Pool, err = pool.Start(ctx, pool.Config{
		Devices: devices, Streams: opts.streams, Watchdog: time.Duration(opts.watchdog), Host: parts.Host, Metrics: parts.Metrics, Log: log,
	})
	if err != nil {
		return parts, err
	}
	parts.Metrics.Watch(parts.Host, parts.Pool.Devices)
	if slices.ContainsFunc(devices, func(d process.Device) bool { return d.Kind == process.GPU }) {
		parts.Cards = gpumonitor.Watch([]string{self, cardReaderCommand}, log)
		parts.Metrics.WatchCards(func() []api.Device { return parts.Cards.Describe(parts.Pool.Devices()) })
	}
	parts.Store = storage.NewStore(parts.Host, parts.Pool, opts.maxMatrices, fleet.Node())
	parts.Metrics.WatchStore(parts.Store)
	parts.Metrics.WatchPeers(fleet.Peers)
	parts.Runner = jobs.NewRunner(jobs.Config{
		Pool: parts.Pool, Host: parts.Host, Store: parts.Store, Metrics: parts.Metrics, Log: log, Cluster: fleet,
		JobTTL: time.Duration(opts.jobTTL), MaxJobs: opts.maxJobs,
	})
	return parts, nil
}

// restore opens --data-dir, if there is one, and keeps it until the process ends.
func restore(path string, parts handlers.Config) error {
	if path == "" {
		return nil
	}
	dir, err := disk.Open(path, func(p *problem.Problem) {
		parts.Metrics.DiskFailed(p)
		p.Log(parts.Log, "disk fault")
	})
	if err == nil {
		err = parts.Store.Restore(dir, parts.Tenants.Named)
	}
	return err
}

// shareMemory sets each device's memory and returns the size of host memory. Both are granted lazily by the system, so
// sizes that add up to more than limit would end in an out-of-memory kill, and are refused now.
func shareMemory(opts options, limit int64, devices []process.Device) (hostBytes int64, err error) {
	var cpus int64
	for _, d := range devices {
		if d.Kind == process.CPU {
			cpus++
		}
	}
	hostBytes = cmp.Or(int64(opts.hostMemory), limit/4)
	total := hostBytes
	for i := range devices {
		d := &devices[i]
		if d.MemoryBytes = int64(opts.deviceMemory); d.Kind == process.CPU {
			d.MemoryBytes = cmp.Or(d.MemoryBytes, limit/4/cpus)
			total += d.MemoryBytes
		}
	}
	if total > limit {
		return 0, problem.New(problem.TooLarge, "--host-memory (%s) and the CPU workers' --device-memory (%s) add up to more than the %s that this process may use",
			array.FormatBytes(hostBytes), array.FormatBytes(total-hostBytes), array.FormatBytes(limit)).WithHint("Lower one of them.")
	}
	return hostBytes, nil
}
