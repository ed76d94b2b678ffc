package client

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// Problem is the server's account of an error: its Code, Detail and Hint, and where it arose, such as Operand, BatchIndex and Info.
type Problem = problem.Problem

// Error is a request that the server refused, or a job that failed. errors.Is matches it with its [Code].
type Error struct {
	Problem
	retryAfter time.Duration
}

func (e *Error) Error() string { return e.Detail }

// Is reports whether target is the error's code.
func (e *Error) Is(target error) bool { return target == Code(e.Code) }

// Code is a kind of [Error], as in errors.Is(err, client.ErrSingular). The manual's page on errors describes them all. For one that
// has no variable here, write client.Code("disk_full").
type Code string

func (c Code) Error() string { return string(c) }

// The codes that a program is likely to act on.
var (
	ErrBadFormat           = Code(problem.BadFormat)
	ErrBadRequest          = Code(problem.BadRequest)
	ErrUnauthorized        = Code(problem.Unauthorized)
	ErrForbidden           = Code(problem.Forbidden)
	ErrNotFound            = Code(problem.NotFound)
	ErrGone                = Code(problem.Gone)
	ErrConflict            = Code(problem.Conflict)
	ErrTooLarge            = Code(problem.TooLarge)
	ErrShapeMismatch       = Code(problem.ShapeMismatch)
	ErrNonFinite           = Code(problem.NonFinite)
	ErrNotSymmetric        = Code(problem.NotSymmetric)
	ErrNotPositiveDefinite = Code(problem.NotPositiveDefinite)
	ErrSingular            = Code(problem.Singular)
	ErrNotConverged        = Code(problem.NotConverged)
	ErrIndexOutOfRange     = Code(problem.IndexOutOfRange)
	ErrQuotaExceeded       = Code(problem.QuotaExceeded)
	ErrBusy                = Code(problem.Busy)
	ErrUnavailable         = Code(problem.Unavailable)
	// ErrDraining is a job or a request that a restart has cut short.
	ErrDraining = Code(problem.Draining)
	// ErrCancelled is a job that someone else cancelled. When a call's own context ends, it returns the context's error.
	ErrCancelled = Code(problem.Cancelled)
	// ErrTimeout is a job that outlasted its parameter timeout.
	ErrTimeout = Code(problem.Timeout)
)

// ErrUnreachable is wrapped by the error of a connection that could not be made, or was lost.
var ErrUnreachable = errors.New("linalgd cannot be reached")

func newError(code problem.Code, format string, args ...any) *Error {
	return &Error{Problem: *problem.New(code, format, args...)}
}

// replyError reads the error in a reply, which may be a proxy's own page.
func (c *Client) replyError(reply *http.Response) *Error {
	const maxBytes = 1 << 20
	e := &Error{}
	if json.NewDecoder(io.LimitReader(reply.Body, maxBytes)).Decode(&e.Problem) != nil || e.Code == "" || e.Status != reply.StatusCode {
		switch reply.StatusCode {
		case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			e = newError(problem.Unavailable, "a proxy at %s answered %s", c.config.URL, reply.Status)
		default:
			e.Problem = Problem{Status: reply.StatusCode, Detail: c.config.URL + " answered " + reply.Status + ", and not as linalgd does"}
			e.Hint = "Check the server's URL, and any proxy in front of it."
		}
	}
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
	e.retryAfter = time.Duration(seconds) * time.Second
	return e
}
