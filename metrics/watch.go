package metrics

// The Watch methods register metrics that are read from their source at each scrape, so they cannot drift. Call each once.

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

// Watch exports the state of host memory and of each device.
func (m *Metrics) Watch(host *storage.Arena, devices func() []api.Device) {
	m.gaugeFunc("host_memory_limit_bytes", "Size of shared host memory.", host.Size)
	m.gaugeFunc("host_memory_used_bytes", "Shared host memory that requests and stored matrices hold.", host.Used)
	var (
		up        = describe("device_up", "1 while the device's worker is healthy.", "device")
		queued    = describe("queue_depth", "Jobs waiting, by the device on which they should finish first.", "device")
		streams   = describe("streams", "Streams of the device.", "device")
		busy      = describe("streams_busy", "Streams that are running a job.", "device")
		limit     = describe("device_memory_limit_bytes", "Device memory that jobs may hold at once.", "device")
		used      = describe("device_memory_used_bytes", "Device memory reserved for running jobs.", "device")
		cached    = describe("device_memory_cached_bytes", "Device memory that holds copies of stored matrices.", "device")
		evictions = describe("cache_evictions_total", "Copies of stored matrices that were dropped to free device memory.", "device")
		restarts  = describe("worker_restarts_total", "Times that the device's worker has been restarted.", "device")
	)
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, d := range devices() {
			out <- prometheus.MustNewConstMetric(up, gauge, oneIf(d.State == api.Healthy), d.Name)
			out <- prometheus.MustNewConstMetric(queued, gauge, float64(d.Queued), d.Name)
			out <- prometheus.MustNewConstMetric(streams, gauge, float64(d.Streams), d.Name)
			out <- prometheus.MustNewConstMetric(busy, gauge, float64(d.BusyStreams), d.Name)
			out <- prometheus.MustNewConstMetric(limit, gauge, float64(d.MemoryLimit), d.Name)
			out <- prometheus.MustNewConstMetric(used, gauge, float64(d.MemoryUsed), d.Name)
			out <- prometheus.MustNewConstMetric(cached, gauge, float64(d.MemoryCached), d.Name)
			out <- prometheus.MustNewConstMetric(evictions, counter, float64(d.Evictions), d.Name)
			out <- prometheus.MustNewConstMetric(restarts, counter, float64(d.Restarts), d.Name)
		}
	}))
}

// WatchStore exports the number and size of the stored matrices.
func (m *Metrics) WatchStore(store *storage.Store) {
	m.gaugeFunc("stored_matrices", "Matrices that are stored, or being uploaded or computed.", func() int64 {
		count, _ := store.Usage()
		return int64(count)
	})
	m.gaugeFunc("stored_bytes", "Host memory that stored matrices take. A persisted one may take none.", func() int64 {
		_, bytes := store.Usage()
		return bytes
	})
}

// WatchTenants exports what each tenant holds. The names come from the token file, so a caller cannot add a series.
func (m *Metrics) WatchTenants(tenants *tenant.Registry) {
	bytes := describe("tenant_bytes", "The tenant's stored matrices, on disk too, and the host memory of its requests.", "tenant")
	quota := describe("tenant_quota_bytes", "The tenant's quota of bytes, if it has one.", "tenant")
	jobs := describe("tenant_jobs", "The tenant's jobs that are being received, queued or running.", "tenant")
	// Registering runs the collector once, so the tenants that exist now have their counters before the first scrape.
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, t := range tenants.All() {
			m.initTenant(t.Name)
			out <- prometheus.MustNewConstMetric(bytes, gauge, float64(t.Used(tenant.Bytes)), t.Name)
			out <- prometheus.MustNewConstMetric(jobs, gauge, float64(t.Used(tenant.Jobs)), t.Name)
			if limit := t.Quota()[tenant.Bytes]; limit > 0 {
				out <- prometheus.MustNewConstMetric(quota, gauge, float64(limit), t.Name)
			}
		}
	}))
}

// WatchPeers exports the state of the other replicas, and the traffic to them.
func (m *Metrics) WatchPeers(peers func() []cluster.PeerStats) {
	up := describe("peer_up", "1 while the replica answers this one's probes.", "peer")
	forwarded := describe("forwarded_requests_total", "Requests that were forwarded to the replica and answered.", "peer", "reason")
	fetched := describe("fetched_bytes_total", "Bytes of operands that were fetched from the replica.", "peer")
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, p := range peers() {
			out <- prometheus.MustNewConstMetric(up, gauge, oneIf(p.Up), p.Name)
			out <- prometheus.MustNewConstMetric(fetched, counter, float64(p.FetchedBytes), p.Name)
			for reason, count := range p.Forwarded {
				out <- prometheus.MustNewConstMetric(forwarded, counter, float64(count), p.Name, reason)
			}
		}
	}))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (m *Metrics) gaugeFunc(name, help string, read func() int64) {
	options := prometheus.GaugeOpts{Name: prefix + name, Help: help}
	promauto.With(m.registry).NewGaugeFunc(options, func() float64 { return float64(read()) })
}
