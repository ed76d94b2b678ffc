package metrics

// The Watch methods register metrics that are read from their source at each scrape, so they cannot drift. Call each once.

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

// emitFunc adds one series to a scrape. It is a counter if its name ends in _total, and otherwise a gauge.
type emitFunc func(name, help string, labels prometheus.Labels, value float64)

// watch calls collect once now, and then at each scrape.
func (m *Metrics) watch(collect func(emitFunc)) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		collect(func(name, help string, labels prometheus.Labels, value float64) {
			kind := prometheus.GaugeValue
			if strings.HasSuffix(name, "_total") {
				kind = prometheus.CounterValue
			}
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, value)
		})
	}))
}

// WatchDevices exports the state of each device.
func (m *Metrics) WatchDevices(devices func() []api.Device) {
	m.watch(func(emit emitFunc) {
		for _, d := range devices() {
			labels := prometheus.Labels{"device": d.Name}
			emit("device_up", "1 while the device's worker is healthy.", labels, oneIf(d.State == api.Healthy))
			emit("queue_depth", "Jobs waiting, by the device on which they should finish first.", labels, float64(d.Queued))
			emit("streams", "Streams of the device.", labels, float64(d.Streams))
			emit("streams_busy", "Streams that are running a job.", labels, float64(d.BusyStreams))
			emit("device_memory_limit_bytes", "Device memory that jobs may hold at once.", labels, float64(d.MemoryLimit))
			emit("device_memory_used_bytes", "Device memory reserved for running jobs.", labels, float64(d.MemoryUsed))
			emit("device_memory_cached_bytes", "Device memory that holds copies of stored matrices.", labels, float64(d.MemoryCached))
			emit("cache_evictions_total", "Copies of stored matrices that were dropped to free memory.", labels, float64(d.Evictions))
			emit("worker_restarts_total", "Times that the device's worker has been restarted.", labels, float64(d.Restarts))
		}
	})
}

// ReplayLog is a device's unwritten results, and what the server keeps in order to compute them again.
type ReplayLog struct {
	Device                    string
	Jobs                      int
	UnwrittenBytes, HostBytes int64
}

// WatchReplayLogs exports the size of each device's log.
func (m *Metrics) WatchReplayLogs(logs func() []ReplayLog) {
	m.watch(func(emit emitFunc) {
		for _, l := range logs() {
			labels := prometheus.Labels{"device": l.Device}
			emit("unwritten_bytes", "Stored results that have yet to be copied to host memory.", labels, float64(l.UnwrittenBytes))
			emit("replay_log_jobs", "Jobs that are kept so that unwritten results can be computed again.", labels, float64(l.Jobs))
			emit("replay_log_bytes", "Host memory of those jobs' inline and deleted inputs.", labels, float64(l.HostBytes))
		}
	})
}

// WatchStorage exports the use of host memory, and the number and size of the stored matrices.
func (m *Metrics) WatchStorage(host *storage.Arena, store *storage.Store) {
	m.watch(func(emit emitFunc) {
		count, bytes := store.Usage()
		emit("host_memory_limit_bytes", "Size of shared host memory.", nil, float64(host.Size()))
		emit("host_memory_used_bytes", "Shared host memory that requests and stored matrices hold.", nil, float64(host.Used()))
		emit("stored_matrices", "Matrices that are stored, or being uploaded or computed.", nil, float64(count))
		emit("stored_bytes", "Host memory that stored matrices take. A persisted one may take none.", nil, float64(bytes))
	})
}

// StreamUse is the time for which each tenant's jobs have held streams, and that for which the oldest running job has held its own.
type StreamUse struct {
	TenantSeconds map[string]float64
	OldestSeconds float64
}

// WatchTenants exports what each tenant holds and uses. The names come from the token file, so a caller cannot add a series.
func (m *Metrics) WatchTenants(tenants *tenant.Registry, store *storage.Store, streamUse func() StreamUse) {
	m.watch(func(emit emitFunc) {
		all, use := tenants.All(), streamUse()
		emit("oldest_running_job_seconds", "How long the job that started first has been on its stream, or 0.", nil, use.OldestSeconds)
		for i, held := range store.Summarize(all) {
			t := all[i]
			m.initTenant(t.Name)
			labels := prometheus.Labels{"tenant": t.Name}
			bytes := t.Used(tenant.Bytes)
			emit("tenant_bytes", "The tenant's stored matrices, on disk too, and the host memory of its requests.", labels, float64(bytes))
			emit("tenant_jobs", "The tenant's jobs that are being received, queued or running.", labels, float64(held.Jobs))
			emit("tenant_matrices", "The tenant's stored matrices.", labels, float64(held.Matrices))
			emit("tenant_idle_bytes", "The tenant's stored matrices that have been unused for ten minutes.", labels, float64(held.IdleBytes))
			emit("tenant_device_seconds_total", "Time that the tenant's jobs have held a stream, whatever their outcome.", labels,
				use.TenantSeconds[t.Name])
			if limit := t.Quota()[tenant.Bytes]; limit > 0 {
				emit("tenant_quota_bytes", "The tenant's quota of bytes, if it has one.", labels, float64(limit))
			}
		}
	})
}

// WatchPeers exports the state of the other replicas, and the traffic to them.
func (m *Metrics) WatchPeers(peers func() []cluster.PeerStats) {
	m.watch(func(emit emitFunc) {
		for _, p := range peers() {
			labels := prometheus.Labels{"peer": p.Name}
			emit("peer_up", "1 while the replica answers this one's probes.", labels, oneIf(p.Up))
			emit("fetched_bytes_total", "Bytes of operands that were fetched from the replica.", labels, float64(p.FetchedBytes))
			for reason, count := range p.Forwarded {
				labels := prometheus.Labels{"peer": p.Name, "reason": reason}
				emit("forwarded_requests_total", "Requests that were forwarded to the replica and answered.", labels, float64(count))
			}
		}
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
