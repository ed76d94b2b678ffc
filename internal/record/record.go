// Package record is what a job tells its caller besides the output arrays.
package record

import "time"

// Job is the job as the API shows it, less its outputs.
type Job struct {
	ID        string    `json:"id"`
	State     string    `json:"state"`
	Device    string    `json:"device"`
	Stream    int       `json:"stream"`
	Attempts  int       `json:"attempts"`
	Timing    Timing    `json:"timing"`
	Steps     []Step    `json:"steps"`
	Warnings  []Warning `json:"warnings"`
	Truncated bool      `json:"truncated,omitempty"`
}

// Timing is the time that a job spent in each phase.
type Timing struct {
	Queue    Millis `json:"queue_ms"`
	ToDevice Millis `json:"to_device_ms"`
	Compute  Millis `json:"compute_ms"`
	ToHost   Millis `json:"to_host_ms"`
}

// Millis is a duration in milliseconds.
type Millis float64

// ToMillis converts a duration.
func ToMillis(d time.Duration) Millis { return Millis(float64(d) / 1e6) }

// Seconds converts to Prometheus's unit.
func (m Millis) Seconds() float64 { return float64(m) / 1e3 }

// Step is one operation's figures.
type Step struct {
	Op      string  `json:"op"`
	Compute Millis  `json:"compute_ms"`
	GFlops  float64 `json:"gflops"`
	Findings
}

// Findings is what an operation learnt about its matrix. A nil field does not apply.
type Findings struct {
	Info   *int    `json:"info,omitempty"`
	LogDet *Float  `json:"logdet,omitempty"`
	Sign   *Scalar `json:"sign,omitempty"`
	RCond  *Float  `json:"rcond,omitempty"`
}

// Warning marks a result that stands but deserves a look.
type Warning struct {
	Code   string `json:"code"`
	Step   int    `json:"step"`
	Detail string `json:"detail"`
}

// The codes of warnings.
const (
	WarnSingular       = "singular"
	WarnIllConditioned = "ill_conditioned"
	WarnOverflow       = "overflow"
)

// Run is the account of one operation on one stream.
type Run struct {
	Timing   Timing    `json:"timing"`
	Findings Findings  `json:"findings"`
	Warnings []Warning `json:"warnings,omitempty"`
}
