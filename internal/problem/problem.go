// Package problem is the one error type: the same value is the HTTP reply, the log line and the metric's labels.
package problem

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
)

// Problem is an RFC 9457 problem. Optional numbers are pointers because 0 is a valid index.
type Problem struct {
	Status    int    `json:"status"`
	Code      Code   `json:"code"`
	Title     string `json:"title"`
	Detail    string `json:"detail"`
	Hint      string `json:"hint,omitempty"`
	Retryable bool   `json:"retryable"`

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
	// NeededBytes is the least device memory that a job which is too large would run in.
	NeededBytes int64 `json:"needed_bytes,omitempty"`

	// InPlan is set for a job of several steps, which metrics count as a plan whichever step failed.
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

// Stopping is the problem of a job that the server's stop has turned away or cut short.
func Stopping() *Problem {
	return New(Draining, "the server is stopping").WithHint("Retry on another server, or later.")
}

// From returns a copy of the problem in err's chain, which the caller may add to. Any other error is classified.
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

// IsDataError reports whether it is a judgement on the caller's data.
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
	log.LogAttrs(context.Background(), level, event, p.attrs()...)
}

func (p *Problem) attrs() []slog.Attr {
	attrs := []slog.Attr{slog.Int("status", p.Status), slog.String("code", string(p.Code)), slog.String("detail", p.Detail)}
	text := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	number := func(key string, value *int) {
		if value != nil {
			attrs = append(attrs, slog.Int(key, *value))
		}
	}
	text("hint", p.Hint)
	text("job", p.Job)
	number("step", p.Step)
	text("op", p.Op)
	text("operand", p.Operand)
	number("batch_index", p.BatchIndex)
	number("info", p.Info)
	number("row", p.Row)
	number("column", p.Column)
	number("line", p.Line)
	text("node", p.Node)
	text("device", p.Device)
	number("stream", p.Stream)
	if p.NeededBytes > 0 {
		attrs = append(attrs, slog.Int64("needed_bytes", p.NeededBytes))
	}
	if p.CUDA != nil {
		attrs = append(attrs, slog.Any("cuda", p.CUDA))
	}
	return attrs
}

// Quote makes a caller's text fit for a message: quoted, escaped and short.
func Quote[T string | []byte](text T) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(string(text))
}
