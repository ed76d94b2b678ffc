package metrics

import (
	"net/http"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// The series that can be foreseen exist from the start, at 0, so that a healthy server's graphs are flat and not empty.

// ExpectJobs makes the series of these operations on these devices.
func (m *Metrics) ExpectJobs(ops, devices []string) {
	for code, status := range problem.Codes() {
		m.jobErrors.WithLabelValues(string(code))
		for _, op := range ops {
			if status == http.StatusUnprocessableEntity {
				m.numericalErrors.WithLabelValues(op, string(code))
			}
		}
	}
	for _, code := range []problem.Code{problem.DiskError, problem.DiskFull, problem.Damaged} {
		m.diskErrors.WithLabelValues(string(code))
	}
	for _, device := range devices {
		for _, op := range slices.Concat(ops, []string{none}) {
			for _, code := range []problem.Code{problem.DeviceError, problem.VerificationFailed} {
				m.kernelErrors.WithLabelValues(op, device, string(code), noLibrary, none, none)
			}
		}
	}
	for _, op := range slices.Concat(ops, []string{api.PlanOp}) {
		for _, outcome := range []string{rejected, failed, cancelled} {
			m.jobs.WithLabelValues(op, none, outcome)
		}
		for _, device := range devices {
			for _, outcome := range []string{succeeded, rejected, failed, cancelled} {
				m.jobs.WithLabelValues(op, device, outcome)
			}
		}
	}
}

// ExpectWorker makes the series of a device's worker, for these causes of its end and these reasons for a retry.
func (m *Metrics) ExpectWorker(device string, causes, reasons []string) {
	for _, cause := range causes {
		m.workerEnds.WithLabelValues(device, cause)
	}
	for _, reason := range reasons {
		m.retries.WithLabelValues(device, reason)
	}
}
