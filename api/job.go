// Package api has the JSON types of the HTTP API, for the server and for Go clients. openapi.yaml describes the same types
// field by field. The values of arrays are not here: they travel as npy, JSON, CSV or Matrix Market, through the package codec.
// A request that fails is answered with a problem.Problem.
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

// Job is a job's record: everything about it except the values of its outputs.
type Job struct {
	ID        string    `json:"id"`
	State     string    `json:"state"`
	CreatedAt time.Time `json:"created_at"`
	// Tag is the request's header TagHeader. Tenant is the job's owner, in a reply to a request with ?tenant=.
	Tag    string `json:"tag,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	// Progress is set while it is running.
	Progress *Progress `json:"progress,omitempty"`
	// Node is the replica that ran the job.
	Node   string `json:"node,omitempty"`
	Device string `json:"device,omitempty"`
	// Devices is set if several devices shared the job. Stream is which of Device's parallel slots ran it.
	Devices []string `json:"devices,omitempty"`
	Stream  *int     `json:"stream,omitempty"`
	// Attempts is more than 1 if the job ran again after a failed check or a lost worker.
	Attempts int       `json:"attempts"`
	Timing   Timing    `json:"timing"`
	Steps    []Step    `json:"steps"`
	Warnings []Warning `json:"warnings"`
	// Truncated is set if steps or warnings have been shortened or left out, to save space.
	Truncated bool             `json:"truncated,omitempty"`
	Error     *problem.Problem `json:"error,omitempty"`
	// Ops lists the distinct operations of a job that has not succeeded. Steps has only those that ran, once it has ended.
	Ops []string `json:"ops,omitempty"`
	// A job that stores its outputs has them in Pending until it ends, and in Outputs if it succeeds.
	Pending map[string]Matrix `json:"pending_outputs,omitzero"`
	Outputs map[string]Matrix `json:"outputs,omitzero"`
}

// TagHeader labels the job that a request starts, so that its caller can find it with GET /v1/jobs?tag= before the reply comes.
const TagHeader = "Linalgd-Tag"

// Progress is how far a running job has come.
type Progress struct {
	// Step is the one that is running, counted from 0, and Op is its operation. Steps is how many the job has.
	Step  int    `json:"step"`
	Steps int    `json:"steps"`
	Op    string `json:"op"`
	// Fraction is the share of the job's work that is done, from 0 to 1.
	Fraction float64 `json:"fraction"`
	// StartedAt is when the job left the queue.
	StartedAt time.Time `json:"started_at"`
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

// Step reports on one operation of a job.
type Step struct {
	Op      string  `json:"op"`
	Compute Millis  `json:"compute_ms"`
	GFlops  float64 `json:"gflops"`
	ScalarOutputs
	// Residual is the largest error that the check of the result measured, in units of eps. It is nil if no matrix was fully checked.
	Residual *Float `json:"residual,omitempty"`
	// Method is how the step's large products were made, for an operation that has the parameter method. It is MethodOzaki if any were.
	Method string `json:"method,omitempty"`
	// Tiles is set if the step was streamed through the device in tiles.
	Tiles *Tiles `json:"tiles,omitempty"`
	// Fallbacks lists the methods that were tried and gave way to another.
	Fallbacks []Fallback `json:"fallbacks,omitempty"`
}

// The methods of a product.
const (
	MethodNative = "native"
	// MethodOzaki computes it exactly in integers, from rounded factors.
	MethodOzaki = "ozaki"
)

// Fallback is a method that gave way to another, for Count matrices.
type Fallback struct {
	Method string `json:"method"`
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	// Detail describes the first failure, unless the matrix was merely unsuited.
	Detail string `json:"detail,omitempty"`
}

// The reasons for a fallback.
const (
	// FallbackUnsuited is a fast method that found itself not accurate enough for the matrix, or a member that a batch left out.
	FallbackUnsuited     = "unsuited"
	FallbackNotConverged = "not_converged"
	FallbackFailedCheck  = "failed_check"
)

// Tiles is the size of a streamed product's tiles: M×K of op(a), and K×N of op(b). A factorization or a solve has M×K tiles of the
// factors, and holds N columns at a time.
type Tiles struct {
	M int `json:"m"`
	N int `json:"n"`
	K int `json:"k"`
	// ToDeviceBytes counts a tile each time that it was copied.
	ToDeviceBytes int64 `json:"to_device_bytes"`
}

// ScalarOutputs are the numbers that a factorization gives besides its arrays. A nil field does not apply to the operation.
type ScalarOutputs struct {
	// Info is LAPACK's: 0 for success, or the position of the bad pivot, counted from 1.
	Info *int `json:"info,omitempty"`
	// The determinant is Sign·exp(LogDet).
	LogDet *Float  `json:"logdet,omitempty"`
	Sign   *Scalar `json:"sign,omitempty"`
	// RCond is the reciprocal of the condition number.
	RCond *Float `json:"rcond,omitempty"`
	// Iterations counts the corrections of a solution that was refined.
	Iterations *int `json:"iterations,omitempty"`
	// Det is set with LogDet. It overflows easily, so it is sent only as an output, to a caller who asks for it.
	Det complex128 `json:"-"`
}

// Warning is something that the caller should know about a result that was returned all the same.
type Warning struct {
	Code   string `json:"code"`
	Step   int    `json:"step"`
	Detail string `json:"detail"`
	// Operand is set for a warning about how a file was read.
	Operand string `json:"operand,omitempty"`
	// In a batch, one warning covers Count matrices, the first of which is at BatchIndex.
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
