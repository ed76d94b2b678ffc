package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

// Watch reads the state of host memory and of the devices at each scrape, so that it cannot drift. Call it once.
func (m *Metrics) Watch(host *storage.Arena, devices func() []api.Device) {
	m.gauge("host_memory_limit_bytes", "Size of shared host memory.", host.Size)
	m.gauge("host_memory_used_bytes", "Shared host memory that requests and stored matrices hold.", host.Used)

	series := func(name, help string, kind prometheus.ValueType, read func(api.Device) int64) deviceSeries {
		return deviceSeries{prometheus.NewDesc(prefix+name, help, []string{"device"}, nil), kind, read}
	}
	const level, total = prometheus.GaugeValue, prometheus.CounterValue
	m.registry.MustRegister(deviceCollector{devices, []deviceSeries{
		series("device_up", "1 while the device's worker is healthy.", level, func(d api.Device) int64 { return oneIf(d.State == api.Healthy) }),
		series("queue_depth", "Jobs waiting, by the device on which they should finish first.", level, func(d api.Device) int64 { return int64(d.Queued) }),
		series("streams", "Streams of the device.", level, func(d api.Device) int64 { return int64(d.Streams) }),
		series("streams_busy", "Streams that hold a job.", level, func(d api.Device) int64 { return int64(d.BusyStreams) }),
		series("device_memory_limit_bytes", "Device memory that jobs may hold at once.", level, func(d api.Device) int64 { return d.MemoryLimit }),
		series("device_memory_used_bytes", "Device memory set aside for running jobs.", level, func(d api.Device) int64 { return d.MemoryUsed }),
		series("device_memory_cached_bytes", "Device memory that holds copies of stored matrices.", level, func(d api.Device) int64 { return d.MemoryCached }),
		series("cache_evictions_total", "Copies of stored matrices that were dropped to make room.", total, func(d api.Device) int64 { return int64(d.Evictions) }),
		series("worker_restarts_total", "Times that the device's worker has been started again.", total, func(d api.Device) int64 { return int64(d.Restarts) }),
	}})
}

// WatchStore is Watch for the stored matrices.
func (m *Metrics) WatchStore(shelf *storage.Store) {
	m.gauge("stored_matrices", "Matrices that are stored, or being uploaded or computed.", func() int64 {
		count, _ := shelf.Usage()
		return int64(count)
	})
	m.gauge("stored_bytes", "Host memory that they take. A persisted one may take none.", func() int64 {
		_, bytes := shelf.Usage()
		return bytes
	})
}

// WatchTenants is Watch for what each tenant holds. Only the operator can add a name.
func (m *Metrics) WatchTenants(roster *tenant.Registry) {
	describe := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(prefix+name, help, []string{"tenant"}, nil)
	}
	bytes := describe("tenant_bytes", "The tenant's stored matrices, on disk too, and the host memory of its requests.")
	quota := describe("tenant_quota_bytes", "The most that it may hold, where there is a limit.")
	jobs := describe("tenant_jobs", "The tenant's jobs that are being received, queued or running.")
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, t := range roster.All() {
			out <- prometheus.MustNewConstMetric(bytes, prometheus.GaugeValue, float64(t.Used(tenant.Bytes)), t.Name)
			out <- prometheus.MustNewConstMetric(jobs, prometheus.GaugeValue, float64(t.Used(tenant.Jobs)), t.Name)
			if most := t.Quota()[tenant.Bytes]; most > 0 {
				out <- prometheus.MustNewConstMetric(quota, prometheus.GaugeValue, float64(most), t.Name)
			}
		}
	}))
}

// WatchPeers is Watch for the other replicas.
func (m *Metrics) WatchPeers(peers func() []api.Peer) {
	up := prometheus.NewDesc(prefix+"peer_up", "1 while the replica answers this one's probes.", []string{"peer"}, nil)
	forwarded := prometheus.NewDesc(prefix+"forwarded_requests_total", "Requests that were passed to it, and that it answered.", []string{"peer", "reason"}, nil)
	fetched := prometheus.NewDesc(prefix+"fetched_bytes_total", "Bytes of operands that were fetched from it.", []string{"peer"}, nil)
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, p := range peers() {
			out <- prometheus.MustNewConstMetric(up, prometheus.GaugeValue, float64(oneIf(p.Up)), p.Name)
			out <- prometheus.MustNewConstMetric(fetched, prometheus.CounterValue, float64(p.FetchedBytes), p.Name)
			for reason, count := range p.Forwarded {
				out <- prometheus.MustNewConstMetric(forwarded, prometheus.CounterValue, float64(count), p.Name, reason)
			}
		}
	}))
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func (m *Metrics) gauge(name, help string, read func() int64) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 { return float64(read()) })
}

type deviceSeries struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(api.Device) int64
}

type deviceCollector struct {
	devices func() []api.Device
	series  []deviceSeries
}

func (c deviceCollector) Describe(out chan<- *prometheus.Desc) {
	for _, s := range c.series {
		out <- s.desc
	}
}

func (c deviceCollector) Collect(out chan<- prometheus.Metric) {
	for _, d := range c.devices() {
		for _, s := range c.series {
			out <- prometheus.MustNewConstMetric(s.desc, s.kind, float64(s.read(d)), d.Name)
		}
	}
}
