// Package service wires the parts of a server together: tenants, host memory, the pool of workers, the store of matrices,
// the job runner and the view of the other replicas. The server, `linalgd doctor` and the tests all start it this way.
package service

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/handlers"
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

// Config is the settings of a service. Most fields are the flag of the same name, which `linalgd --help` describes.
type Config struct {
	Devices                        []process.Device
	Streams, MaxJobs, MaxMatrices  int
	HostMemory                     int64
	JobTTL, Watchdog, StallTimeout time.Duration
	TokenFile, DataDir             string
	AllowedHosts                   []string
	Limits                         handlers.Limits
	Cluster                        cluster.Config
	// DefaultQuota is the quota of a tenant whose line in the token file sets none.
	DefaultQuota tenant.Quota
	// MemoryWait is how long a request may wait for host memory.
	MemoryWait time.Duration
	// FirstWait is how soon a client must start waiting for a job that has cancel_on_disconnect. Zero means ten seconds.
	FirstWait time.Duration
	// WriteAfter is how long a result stays only on its device if nothing needs it in host memory. Zero means one second.
	WriteAfter time.Duration
	// MonitorCommand starts the process that reads NVML. If it is nil, the GPUs' own metrics are not collected.
	MonitorCommand []string
}

// Service is the running parts. Pass its Config to handlers.New to serve them.
type Service struct {
	handlers.Config
	// Disk is the open data folder, or nil. Close leaves it locked, because a request may still be writing to it.
	Disk *disk.Dir

	stopWatching context.CancelFunc
	watchers     sync.WaitGroup
}

// Start starts the workers and restores what is in the data folder. The caller must call Close, unless there is an error.
func Start(ctx context.Context, c Config, log *slog.Logger) (_ *Service, err error) {
	s := &Service{Config: handlers.Config{Metrics: metrics.New(), Log: log, StallTimeout: c.StallTimeout, Limits: c.Limits}}
	watching, stopWatching := context.WithCancel(context.Background())
	s.stopWatching = stopWatching
	c.Cluster.Log = log
	s.Cluster = cluster.Join(c.Cluster)
	s.Hosts = append(s.Cluster.Hosts(), c.AllowedHosts...)
	s.Metrics.WatchPeers(s.Cluster.Peers)
	defer func() {
		if err != nil {
			s.Close()
		}
	}()

	if s.Tenants, err = tenant.Open(c.TokenFile, c.DefaultQuota, log); err != nil {
		return nil, err
	}
	if s.Host, err = storage.NewArena(c.HostMemory, c.MemoryWait); err != nil {
		return nil, err
	}
	s.Pool, err = pool.Start(ctx, pool.Config{
		Devices: c.Devices, Streams: c.Streams, Watchdog: c.Watchdog, WriteAfter: c.WriteAfter,
		Host: s.Host, Metrics: s.Metrics, Log: log,
	})
	if err != nil {
		return nil, err
	}
	s.Metrics.WatchDevices(s.Pool.Devices)
	s.Metrics.WatchReplayLogs(s.Pool.ReplayLogs)
	if c.MonitorCommand != nil {
		s.Cards = gpumonitor.Watch(c.MonitorCommand, log)
		s.Metrics.WatchCards(func() []api.Device { return s.Cards.Describe(s.Pool.Devices()) })
	}
	s.Store = storage.NewStore(s.Host, s.Pool, s.Cluster, c.MaxMatrices, s.Cluster.Origin())
	s.Metrics.WatchTenants(s.Tenants, s.Store, s.Pool.StreamUse)
	s.Metrics.WatchStorage(s.Host, s.Store)
	s.Runner = jobs.NewRunner(jobs.Config{
		Pool: s.Pool, Host: s.Host, Store: s.Store, Metrics: s.Metrics, Log: log, Cluster: s.Cluster,
		JobTTL: c.JobTTL, FirstWait: c.FirstWait, MaxJobs: c.MaxJobs,
	})
	if c.DataDir != "" {
		if err := s.restore(c.DataDir); err != nil {
			return nil, err
		}
	}
	s.Cluster.Reconcile(s.Store)
	if s.Tenants.NeedsTokens() {
		s.watchers.Go(func() { s.cancelRevokedJobs(watching) })
	}
	return s, nil
}

// restore takes up what the last server left in the data folder.
func (s *Service) restore(dataDir string) (err error) {
	s.Disk, err = disk.Open(dataDir, func(tenant string, p *problem.Problem) {
		s.Metrics.DiskFailed(p)
		p.Log(s.Log.With("tenant", tenant), "disk fault")
	})
	if err == nil {
		err = s.Store.Restore(s.Disk, s.Tenants.Named)
	}
	if err != nil {
		return err
	}
	if err := s.Disk.TakeJobs(func(from io.Reader) error { return s.Runner.Import(from, s.Tenants.Named) }); err != nil {
		s.Log.Warn("the records of earlier jobs cannot be read", "error", err)
	}
	return nil
}

// Close stops the workers, the NVML process and the probes of other replicas.
func (s *Service) Close() {
	s.stopWatching()
	s.watchers.Wait()
	s.Cards.Close()
	if s.Pool != nil {
		s.Pool.Close()
	}
	s.Cluster.Close()
}
