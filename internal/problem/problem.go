// Package problem is linalgd's one error type. A Problem is made where something goes wrong, with a Code and a message, and
// each layer that it passes through adds what it knows: the operand, the step, the job, the device. The same value then
// becomes the HTTP reply, the log line and the labels of a metric.
//
//	problem.New(problem.Singular, "the pivot in column %d is zero", j).In("a").WithHint("Try a small shift.")
package problem

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"strconv"
	"strings"
)

// Problem is an error in the form of RFC 9457. Optional numbers are pointers because 0 is a valid index.
type Problem struct {
	Status    int    `json:"status"`
	Code      Code   `json:"code"`
	Title     string `json:"title"`
	Detail    string `json:"detail"`
	Hint      string `json:"hint,omitempty"`
	Retryable bool   `json:"retryable"`

	// The rest says where it went wrong, as far as that is known. Step, BatchIndex, Row and Column count from 0.
	// Info (LAPACK's) and Line (of a text file) count from 1. Node is the replica, and CUDA the library call that failed.
	Job        string `json:"job,omitempty"`
	Step       *int   `json:"step,omitempty"`
	Op         string `json:"op,omitempty"`
	Operand    string `json:"operand,omitempty"`
	BatchIndex *int   `json:"batch_index,omitempty"`
	Info       *int   `json:"info,omitempty"`
	Row        *int   `json:"row,omitempty"`
	Column     *int   `json:"column,omitempty"`
	Line       *int   `json:"line,omitempty"`
	Node       string `json:"node,omitempty"`
	Device     string `json:"device,omitempty"`
	Stream     *int   `json:"stream,omitempty"`
	CUDA       *Call  `json:"cuda,omitempty"`
	// NeededBytes, for a job that is too large, is the smallest device memory in which it would run.
	NeededBytes int64 `json:"needed_bytes,omitempty"`

	// InPlan is set for a job of several steps. Metrics then label it as "plan" and not by the operation that failed.
	InPlan bool `json:"-"`
}

// Call is a library call that failed.
type Call struct {
	Library    string `json:"library"`
	Call       string `json:"call"`
	Status     string `json:"status"`
	StatusCode int    `json:"status_code"`
	// Cause is the driver's own error, which a library often hides behind a vaguer status.
	Cause string         `json:"cause,omitempty"`
	Args  map[string]any `json:"args,omitempty"`
}

// StatusWithCause is the status, followed by the driver's error if that differs.
func (c *Call) StatusWithCause() string {
	if c.Cause == "" || c.Cause == c.Status {
		return c.Status
	}
	return c.Status + ", caused by " + c.Cause
}

// New makes a problem whose detail is the formatted text.
func New(code Code, format string, args ...any) *Problem {
	k := kinds[code]
	return &Problem{Status: k.status, Code: code, Title: k.title, Retryable: k.retryable, Detail: fmt.Sprintf(format, args...)}
}

// Stopping is the problem of a request that is refused or cancelled because the server is shutting down.
func Stopping() *Problem {
	return New(Draining, "the server is stopping").WithHint("Retry on another server, or later.")
}

// From returns a copy of the Problem in err's chain, which the caller may change. Any other error becomes Cancelled or Internal.
func From(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return new(*p)
	}
	if errors.Is(err, context.Canceled) {
		return New(Cancelled, "the job was cancelled")
	}
	return New(Internal, "%v", err)
}

func (p *Problem) Error() string { return p.Detail }

// WithHint says what the caller can do about it.
func (p *Problem) WithHint(format string, args ...any) *Problem {
	p.Hint = fmt.Sprintf(format, args...)
	return p
}

// In names the operand at fault.
func (p *Problem) In(operand string) *Problem {
	p.Operand = operand
	return p
}

// InStep names the step of a job that is at fault.
func (p *Problem) InStep(step int, op string) *Problem {
	p.Step, p.Op = &step, op
	return p
}

// AtRow names the row at fault, from 0.
func (p *Problem) AtRow(row int) *Problem {
	p.Row = &row
	return p
}

// At names the entry at fault, from 0.
func (p *Problem) At(row, column int) *Problem {
	p.Row, p.Column = &row, &column
	return p
}

// OnLine names the line of a text file, from 1.
func (p *Problem) OnLine(line int) *Problem {
	p.Line = &line
	return p
}

// WithInfo records LAPACK's info, which counts from 1.
func (p *Problem) WithInfo(info int) *Problem {
	p.Info = &info
	return p
}

// IsFault reports whether a device, a library or a worker is to blame.
func (p *Problem) IsFault() bool {
	return p.CUDA != nil || p.Code == DeviceError || p.Code == VerificationFailed
}

// IsDataError reports whether the caller's request or data is to blame.
func (p *Problem) IsDataError() bool {
	return p.Status == http.StatusUnprocessableEntity || p.Status == http.StatusBadRequest
}

// Log writes the problem as one line, with the field names that it has in a reply.
func (p *Problem) Log(log *slog.Logger, event string) {
	level := slog.LevelInfo
	if p.IsFault() || p.Status == http.StatusInternalServerError || p.Code == DiskFull {
		level = slog.LevelError
	} else if p.Status >= http.StatusInternalServerError {
		level = slog.LevelWarn
	}
	var attrs []slog.Attr
	for field, value := range reflect.ValueOf(*p).Fields() {
		// The title and retryable follow from the code.
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !value.IsZero() && name != "-" && name != "title" && name != "retryable" {
			attrs = append(attrs, slog.Any(name, reflect.Indirect(value).Interface()))
		}
	}
	log.LogAttrs(context.Background(), level, event, attrs...)
}

// Quote prepares a caller's text for a message: it is quoted, escaped, and cut short if it is long.
func Quote[T string | []byte](text T) string {
	const maxLength = 60
	if len(text) > maxLength {
		return strconv.Quote(string(text[:maxLength])) + "..."
	}
	return strconv.Quote(string(text))
}
