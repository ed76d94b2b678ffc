// Package metrics holds the Prometheus collectors. Every label takes its values from a fixed set.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
)

const prefix = "linalgd_"

// none is the value of a label that does not apply.
const none = "none"

// noLibrary is the library of a fault in which no call failed.
const noLibrary = "worker"

// The outcomes of a job.
const succeeded, rejected, failed, cancelled = "succeeded", "rejected", "failed", "cancelled"

// Metrics is one server's collectors, in a registry of their own.
type Metrics struct {
	registry *prometheus.Registry
	debuts   *debuts

	jobs, kernelErrors, numericalErrors, flops, copiedBytes *prometheus.CounterVec
	retries, workerEnds, diskErrors, jobErrors              *prometheus.CounterVec
	tenantJobs, tenantSeconds                               *prometheus.CounterVec
	requests, httpBytes                                     *prometheus.CounterVec
	jobDuration, requestDuration                            *prometheus.HistogramVec
}

// New makes the collectors.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	debuts := newDebuts()
	errorCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		debuts.include(prefix + name)
		return counter(name, help, labels...)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := []float64{0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 25, 100}
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	}
	auto.NewGauge(prometheus.GaugeOpts{
		Name: prefix + "build_info", Help: "Always 1, with the server's version.", ConstLabels: prometheus.Labels{"version": version.Number},
	}).Set(1)

	return &Metrics{
		registry:        registry,
		debuts:          debuts,
		jobs:            errorCounter("jobs_total", "Jobs that have ended.", "op", "device", "outcome"),
		kernelErrors:    errorCounter("kernel_errors_total", "Faults of a device, a library or a worker, never of the caller's matrix.", "op", "device", "code", "library", "call", "status"),
		numericalErrors: errorCounter("numerical_errors_total", "Jobs refused for their shapes or values.", "op", "code"),
		retries:         errorCounter("job_retries_total", "Times that a job was run again, by the device on which it had failed.", "device", "reason"),
		workerEnds:      errorCounter("worker_faults_total", "Workers that ended, or had to be ended.", "device", "cause"),
		diskErrors:      errorCounter("disk_errors_total", "Failures to write, read or remove a persisted matrix.", "code"),
		jobErrors:       errorCounter("job_errors_total", "Jobs that did not succeed, by their problem's code.", "code"),
		tenantJobs:      errorCounter("tenant_jobs_ended_total", "The tenant's jobs that have ended.", "tenant", "outcome"),
		tenantSeconds:   counter("tenant_stream_seconds_total", "Time for which the tenant's jobs that succeeded held a stream.", "tenant"),
		flops:           counter("flops_total", "Floating-point operations of the jobs that succeeded.", "op", "device", "dtype"),
		copiedBytes:     counter("copied_bytes_total", "Bytes copied to and from devices by the jobs that succeeded, and by prefetching.", "device", "direction"),
		jobDuration:     histogram("job_duration_seconds", "Time in each phase of the jobs that succeeded.", "op", "device", "phase"),
		requests:        errorCounter("http_requests_total", "HTTP requests that have been answered.", "route", "status"),
		httpBytes:       counter("http_body_bytes_total", "Bytes of request and reply bodies.", "direction"),
		requestDuration: histogram("http_request_duration_seconds", "Time from a request's headers to the end of its reply.", "route"),
	}
}

func observe(histogram prometheus.Observer, seconds float64, job string) {
	if job == "" {
		histogram.Observe(seconds)
	} else {
		histogram.(prometheus.ExemplarObserver).ObserveWithExemplar(seconds, prometheus.Labels{"job_id": job})
	}
}

// RequestEnded counts one HTTP exchange. route is a pattern of the router's, never a caller's path.
func (m *Metrics) RequestEnded(route string, status int, took time.Duration, received, sent int64) {
	m.JobRequestEnded("", route, status, took, received, sent)
}

// JobRequestEnded is RequestEnded for an exchange that started the job with this id.
func (m *Metrics) JobRequestEnded(job, route string, status int, took time.Duration, received, sent int64) {
	m.requests.WithLabelValues(orNone(route), strconv.Itoa(status)).Inc()
	observe(m.requestDuration.WithLabelValues(orNone(route)), took.Seconds(), job)
	m.httpBytes.WithLabelValues("received").Add(float64(received))
	m.httpBytes.WithLabelValues("sent").Add(float64(sent))
}

// JobSucceeded counts a job and its work.
func (m *Metrics) JobSucceeded(job *api.Job, work api.Work) {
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
	for phase, took := range map[string]api.Millis{
		"queue": job.Timing.Queue, "to_device": job.Timing.ToDevice, "compute": job.Timing.Compute, "to_host": job.Timing.ToHost,
	} {
		observe(m.jobDuration.WithLabelValues(work.Op, job.Device, phase), took.Seconds(), job.ID)
	}
}

// TenantServed counts a job that has ended towards its tenant.
func (m *Metrics) TenantServed(tenant string, job *api.Job) {
	outcome := cancelled
	if job.Error != nil {
		outcome = outcomeOf(job.Error)
	} else if job.State == api.Succeeded {
		outcome = succeeded
		m.tenantSeconds.WithLabelValues(tenant).Add((job.Timing.ToDevice + job.Timing.Compute + job.Timing.ToHost).Seconds())
	}
	m.tenantJobs.WithLabelValues(tenant, outcome).Inc()
}

// JobRetried counts an attempt that is to be followed by another.
func (m *Metrics) JobRetried(device, reason string) { m.retries.WithLabelValues(device, reason).Inc() }

// WorkerEnded counts the loss of a worker.
func (m *Metrics) WorkerEnded(device, cause string) {
	m.workerEnds.WithLabelValues(device, cause).Inc()
}

// DiskFailed counts a failure of --data-dir.
func (m *Metrics) DiskFailed(p *problem.Problem) { m.diskErrors.WithLabelValues(string(p.Code)).Inc() }

// Prefetched counts bytes of an upload that go to a device ahead of any job.
func (m *Metrics) Prefetched(device string, bytes int64) {
	m.copiedBytes.WithLabelValues(device, "to_device").Add(float64(bytes))
}

// JobFailed counts a job that ended in a problem, and the problem.
func (m *Metrics) JobFailed(p *problem.Problem) {
	op := p.Op
	if p.InPlan || op == "" {
		op = api.PlanOp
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

// Fault counts a problem if a device, a library or a worker is to blame for it.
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

func orNone(label string) string {
	if label == "" {
		return none
	}
	return label
}
