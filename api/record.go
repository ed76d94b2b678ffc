// Package api is what a job tells its caller besides the output arrays.
package api

import (
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// The states of a job.
const (
	Queued    = "queued"
	Running   = "running"
	Succeeded = "succeeded"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// Job is the job as the API shows it, less the values of its outputs.
type Job struct {
	ID        string           `json:"id"`
	State     string           `json:"state"`
	CreatedAt time.Time        `json:"created_at"`
	Node      string           `json:"node,omitempty"`
	Device    string           `json:"device,omitempty"`
	Devices   []string         `json:"devices,omitempty"`
	Stream    *int             `json:"stream,omitempty"`
	Attempts  int              `json:"attempts"`
	Timing    Timing           `json:"timing"`
	Steps     []Step           `json:"steps"`
	Warnings  []Warning        `json:"warnings"`
	Truncated bool             `json:"truncated,omitempty"`
	Error     *problem.Problem `json:"error,omitempty"`
	// Ops has the operations of its steps, each once, until it ends. Steps is empty until then.
	Ops []string `json:"ops,omitempty"`
	// A job that stores its outputs has them in Pending until it ends, and in Outputs if it succeeds.
	Pending map[string]Matrix `json:"pending_outputs,omitzero"`
	Outputs map[string]Matrix `json:"outputs,omitzero"`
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
	ScalarOutputs
	// Residual is the largest of its checks, in units of eps. It is nil if no member was checked whole.
	Residual *Float `json:"residual,omitempty"`
	// Tiles is set if the step was streamed.
	Tiles *Tiles `json:"tiles,omitempty"`
}

// Tiles is how a streamed product was cut: into m×k tiles of op(a) and k×n ones of op(b).
type Tiles struct {
	M int `json:"m"`
	N int `json:"n"`
	K int `json:"k"`
	// ToDeviceBytes counts a tile each time that it was copied.
	ToDeviceBytes int64 `json:"to_device_bytes"`
}

// ScalarOutputs is what an operation learnt about its matrix. A nil field does not apply.
type ScalarOutputs struct {
	Info   *int    `json:"info,omitempty"`
	LogDet *Float  `json:"logdet,omitempty"`
	Sign   *Scalar `json:"sign,omitempty"`
	RCond  *Float  `json:"rcond,omitempty"`
	// Iterations counts the corrections of a solution that was refined.
	Iterations *int `json:"iterations,omitempty"`
	// Det goes with LogDet. It overflows so soon that it is given only to a caller who asks for it.
	Det complex128 `json:"-"`
}

// Warning marks a result that stands but deserves a look.
type Warning struct {
	Code   string `json:"code"`
	Step   int    `json:"step"`
	Detail string `json:"detail"`
	// Operand is set for a warning about how a file was read.
	Operand string `json:"operand,omitempty"`
	// In a batch, one warning stands for Count members, of which BatchIndex is the first.
	BatchIndex *int `json:"batch_index,omitempty"`
	Count      int  `json:"count,omitempty"`
}

// The codes of warnings.
const (
	WarnSingular       = "singular"
	WarnIllConditioned = "ill_conditioned"
	WarnOverflow       = "overflow"
	WarnMembersFailed  = "members_failed"
	WarnSkipped        = "skipped"
	WarnUnstable       = "unstable"
	WarnNotVerified    = "not_verified"
	WarnNotRefined     = "not_refined"
)

// Run is the account of a job's time on its stream. Steps has those that ended well.
type Run struct {
	Timing        Timing    `json:"timing"`
	Steps         []Step    `json:"steps,omitempty"`
	ToDeviceBytes int64     `json:"to_device_bytes"`
	Warnings      []Warning `json:"warnings,omitempty"`
}
