// Package metrics is what /metrics serves. The server's parts report events to it, such as a job's end, which it counts.
// Gauges are instead read at each scrape, from the sources given to the Watch methods. No label takes a caller's text, so
// the number of series is bounded.
package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
)

const prefix = "linalgd_"

// none is the value of a label that does not apply.
const none = "none"

// noLibrary is the library label of a fault in which no call failed.
const noLibrary = "worker"

// The outcomes of a job. It is rejected if the request was at fault (a 4xx status), and failed if the server was.
const succeeded, rejected, failed, cancelled = "succeeded", "rejected", "failed", "cancelled"

// Metrics is one server's collectors, in a registry of their own. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	jobs, kernelErrors, numericalErrors, flops, copiedBytes *prometheus.CounterVec
	retries, workerFaults, diskErrors, jobErrors            *prometheus.CounterVec
	writes, writtenBytes, replays, fallbacks                *prometheus.CounterVec
	tenantJobs, tenantSeconds                               *prometheus.CounterVec
	compilations, compilationSeconds                        *prometheus.CounterVec
	requests, httpBytes                                     *prometheus.CounterVec
	jobDuration, requestDuration                            *prometheus.HistogramVec
}

// New makes the collectors.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	newCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	newHistogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := []float64{0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 25, 100}
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	}
	auto.NewGauge(prometheus.GaugeOpts{
		Name: prefix + "build_info", Help: "Always 1, with the server's version.",
		ConstLabels: prometheus.Labels{"version": version.Number},
	}).Set(1)

	return &Metrics{
		registry: registry,
		kernelErrors: newCounter("kernel_errors_total", "Faults of a device, a library or a worker, never of the caller's matrix.",
			"op", "device", "code", "library", "call", "status"),

		compilations:       newCounter("compilations_total", "Kernels that a GPU's worker was asked for.", "device", "outcome"),
		compilationSeconds: newCounter("compilation_seconds_total", "Time spent compiling kernels and reading them from disk.", "device"),

		jobs:            newCounter("jobs_total", "Jobs that have ended.", "op", "device", "outcome"),
		numericalErrors: newCounter("numerical_errors_total", "Jobs refused for their shapes or values.", "op", "code"),
		fallbacks:       newCounter("fallbacks_total", "Matrices that fell back from this method.", "op", "device", "method", "reason"),
		retries:         newCounter("job_retries_total", "Retries of jobs, by the device on which they had failed.", "device", "reason"),
		workerFaults:    newCounter("worker_faults_total", "Workers that exited or were terminated.", "device", "cause"),
		diskErrors:      newCounter("disk_errors_total", "Failures to write, read or remove a persisted matrix.", "code"),
		jobErrors:       newCounter("job_errors_total", "Jobs that did not succeed, by their error's code.", "code"),
		tenantJobs:      newCounter("tenant_jobs_ended_total", "The tenant's jobs that have ended.", "tenant", "outcome"),
		tenantSeconds:   newCounter("tenant_stream_seconds_total", "Time that the tenant's successful jobs held a stream.", "tenant"),
		flops:           newCounter("flops_total", "Floating-point operations of successful jobs.", "op", "device", "dtype"),
		copiedBytes:     newCounter("copied_bytes_total", "Bytes copied by successful jobs, prefetches and writes.", "device", "direction"),
		writes:          newCounter("result_writes_total", "Results written after their jobs.", "device", "cause"),
		writtenBytes:    newCounter("result_written_bytes_total", "Bytes of those results.", "device", "cause"),
		replays:         newCounter("replays_total", "Jobs run again to recover the device's results.", "device", "outcome"),
		jobDuration:     newHistogram("job_duration_seconds", "Time in each phase of successful jobs.", "op", "device", "phase"),
		requests:        newCounter("http_requests_total", "HTTP requests that have been answered.", "route", "status"),
		httpBytes:       newCounter("http_body_bytes_total", "Bytes of request and reply bodies.", "direction"),
		requestDuration: newHistogram("http_request_duration_seconds", "Time from a request's headers to the end of its reply.", "route"),
	}
}

// exemplarOf is nil if there is no job.
func exemplarOf(job string) prometheus.Labels {
	if job == "" {
		return nil
	}
	return prometheus.Labels{"job_id": job}
}

func observe(histogram prometheus.Observer, seconds float64, exemplar prometheus.Labels) {
	histogram.(prometheus.ExemplarObserver).ObserveWithExemplar(seconds, exemplar)
}

// ObserveRequest counts one HTTP request. job is the id of the job that it started, or "". route is the router's pattern,
// never the caller's path.
func (m *Metrics) ObserveRequest(job, route string, status int, took time.Duration, received, sent int64) {
	m.requests.WithLabelValues(orNone(route), strconv.Itoa(status)).Inc()
	observe(m.requestDuration.WithLabelValues(orNone(route)), took.Seconds(), exemplarOf(job))
	m.httpBytes.WithLabelValues("received").Add(float64(received))
	m.httpBytes.WithLabelValues("sent").Add(float64(sent))
}

// JobSucceeded counts a job, and divides its work equally among the devices that ran it.
func (m *Metrics) JobSucceeded(job *api.Job, work plan.Work) {
	m.jobs.WithLabelValues(work.Op, job.Device, succeeded).Inc()
	devices := job.Devices
	if devices == nil {
		devices = []string{job.Device}
	}
	share := 1 / float64(len(devices))
	for _, device := range devices {
		m.flops.WithLabelValues(work.Op, device, work.DType.String()).Add(share * work.Flops)
		m.copiedBytes.WithLabelValues(device, "to_device").Add(share * float64(work.ToDeviceBytes))
		m.copiedBytes.WithLabelValues(device, "to_host").Add(share * float64(work.ToHostBytes))
	}
	for _, step := range job.Steps {
		for _, f := range step.Fallbacks {
			m.fallbacks.WithLabelValues(step.Op, job.Device, f.Method, f.Reason).Add(float64(f.Count))
		}
	}
	exemplar := exemplarOf(job.ID)
	for phase, took := range map[string]api.Millis{
		"queue": job.Timing.Queue, "to_device": job.Timing.ToDevice, "compute": job.Timing.Compute, "to_host": job.Timing.ToHost,
	} {
		observe(m.jobDuration.WithLabelValues(work.Op, job.Device, phase), took.Seconds(), exemplar)
	}
}

// TenantJobEnded counts a job that has ended for the tenant that sent it.
func (m *Metrics) TenantJobEnded(tenant string, job *api.Job) {
	outcome := cancelled
	if job.Error != nil {
		outcome = outcomeOf(job.Error)
	} else if job.State == api.Succeeded {
		outcome = succeeded
		m.tenantSeconds.WithLabelValues(tenant).Add((job.Timing.ToDevice + job.Timing.Compute + job.Timing.ToHost).Seconds())
	}
	m.tenantJobs.WithLabelValues(tenant, outcome).Inc()
}

// JobRetried counts a job that failed on this device and will run again.
func (m *Metrics) JobRetried(device, reason string) { m.retries.WithLabelValues(device, reason).Inc() }

// WorkerEnded counts a worker that exited or was terminated.
func (m *Metrics) WorkerEnded(device, cause string) {
	m.workerFaults.WithLabelValues(device, cause).Inc()
}

// DiskFailed counts a failure of --data-dir.
func (m *Metrics) DiskFailed(p *problem.Problem) { m.diskErrors.WithLabelValues(string(p.Code)).Inc() }

// Prefetched counts bytes of an upload that are copied to a device before any job asks for them.
func (m *Metrics) Prefetched(device string, bytes int64) {
	m.copiedBytes.WithLabelValues(device, "to_device").Add(float64(bytes))
}

// ResultWritten counts a result that its job had left on a device, and that is now in host memory.
func (m *Metrics) ResultWritten(device, cause string, bytes int64) {
	m.writes.WithLabelValues(device, cause).Inc()
	m.writtenBytes.WithLabelValues(device, cause).Add(float64(bytes))
	m.copiedBytes.WithLabelValues(device, "to_host").Add(float64(bytes))
}

// JobReplayed counts a job that was run again to recover results that this device had.
func (m *Metrics) JobReplayed(device, outcome string) {
	m.replays.WithLabelValues(device, outcome).Inc()
}

// JobFailed counts a job that ended with an error, by its outcome and by the error's code.
func (m *Metrics) JobFailed(p *problem.Problem) {
	op := p.Op
	if p.InPlan || op == "" {
		op = plan.SeveralOps
	}
	m.jobs.WithLabelValues(op, orNone(p.Device), outcomeOf(p)).Inc()
	m.jobErrors.WithLabelValues(string(p.Code)).Inc()
	if p.Status == http.StatusUnprocessableEntity {
		m.numericalErrors.WithLabelValues(orNone(p.Op), string(p.Code)).Inc()
	}
	m.Fault(p)
}

func outcomeOf(p *problem.Problem) string {
	switch {
	case p.Code == problem.Cancelled:
		return cancelled
	case p.Status < http.StatusInternalServerError:
		return rejected
	default:
		return failed
	}
}

// Fault counts an error if a device, a library or a worker caused it, and ignores any other.
func (m *Metrics) Fault(p *problem.Problem) {
	if !p.IsFault() {
		return
	}
	call := problem.Call{Library: noLibrary, Call: none, Status: none}
	if p.CUDA != nil {
		call = *p.CUDA
	}
	m.kernelErrors.WithLabelValues(orNone(p.Op), orNone(p.Device), string(p.Code), call.Library, call.Call, call.Status).Inc()
}

func orNone(label string) string { return cmp.Or(label, none) }
