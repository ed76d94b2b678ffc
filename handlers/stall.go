package handlers

// This file disconnects clients that are too slow. A request holds host memory while its body or its reply is in transit,
// so a suspended curl would hold it for ever, and a client that trickles would hold it for hours.
//
// Each exchange (a request and its reply) has some slack, which starts at StallTimeout. Waiting for the client uses slack up, and
// each byte earns back the time that it would take at the minimum rate, up to StallTimeout. A read times out when slack is gone.

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// pressureRate is the minimum rate, in bytes a second, while other requests are waiting for memory: fast enough to move
// all that this request holds in four times StallTimeout. At other times it is 0.
func (x *exchange) pressureRate() int64 {
	if x.heldBytes == nil || !x.Host.UnderPressure() {
		return 0
	}
	return int64(float64(x.heldBytes()) / (4 * x.StallTimeout.Seconds()))
}

// currentSlack is the slack that applies now. When memory is short, a request that holds over a quarter of it gets a tenth
// of StallTimeout (3 s by default), so that the requests waiting for that memory are served before they give up (after 5 s).
func (x *exchange) currentSlack() time.Duration {
	if x.heldBytes != nil && x.Host.UnderPressure() && x.heldBytes() > x.Host.Size()/4 {
		return min(x.slack, x.StallTimeout/10)
	}
	return x.slack
}

// updateSlack accounts for a read or a write that began at start. A rate of 0 means that there is no minimum.
func (x *exchange) updateSlack(start time.Time, bytes int, rate int64) {
	if rate == 0 {
		x.slack = x.StallTimeout
	} else {
		x.slack = min(x.StallTimeout, x.currentSlack()-time.Since(start)+transferTime(bytes, rate))
	}
}

func transferTime(bytes int, rate int64) time.Duration {
	return time.Duration(float64(bytes) / float64(rate) * float64(time.Second))
}

// armDeadline sets the deadline of one read or write. Memory may become short while that is blocked, so until stop is
// called it evaluates timeout again at intervals, and moves the deadline earlier if need be.
func (x *exchange) armDeadline(setDeadline func(time.Time) error, timeout func() time.Duration) (stop func()) {
	start, allowed := time.Now(), timeout()
	// Setting a deadline fails only on a closed connection, and the read or the write will report that.
	_ = setDeadline(start.Add(allowed))
	if x.heldBytes == nil {
		return func() {}
	}
	var mu sync.Mutex
	var recheck *time.Timer
	mu.Lock()
	defer mu.Unlock()
	recheck = time.AfterFunc(x.StallTimeout/30, func() {
		mu.Lock()
		defer mu.Unlock()
		if recheck != nil {
			allowed = min(allowed, timeout())
			_ = setDeadline(start.Add(allowed))
			recheck.Reset(x.StallTimeout / 30)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		recheck.Stop()
		recheck = nil
	}
}

// interruptRead ends a blocked read of part of an upload, when another request sends that range or the upload is evicted.
func (x *exchange) interruptRead() {
	x.interrupted.Store(true)
	_ = x.control.SetReadDeadline(time.Now())
}

// readFromClient reads from the connection, within the limits on the body's size and speed. If the client has stalled or
// hung up it returns a problem that says so, which a parser would otherwise report as bad data.
func (x *exchange) readFromClient(p []byte) (int, error) {
	start, stop := time.Now(), func() {}
	// After the end of the body net/http reads in the background to notice a hang-up, and would mistake a deadline for one.
	if !x.readEnded {
		stop = x.armDeadline(x.control.SetReadDeadline, x.currentSlack)
	}
	n, err := x.body.Read(p)
	stop()
	rate := max(x.Limits.UploadRate, x.pressureRate())
	x.updateSlack(start, n, rate)
	x.received += int64(n)
	if x.received > x.Limits.Body {
		x.readFailed = true
		return 0, x.Limits.bodyTooLarge()
	}
	if err == nil {
		return n, nil
	}
	x.readEnded, x.readFailed = true, !errors.Is(err, io.EOF)
	// The reply starts with full slack.
	x.slack = x.StallTimeout
	_, isNetError := errors.AsType[net.Error](err)
	switch timedOut := errors.Is(err, os.ErrDeadlineExceeded); {
	case timedOut && x.interrupted.Load():
		err = problem.New(problem.Stalled, "the body stopped after %d bytes, and another request has taken over its range", x.received)
	case timedOut && (rate > x.Limits.UploadRate || x.currentSlack() < x.StallTimeout):
		err = problem.New(problem.Stalled, "after %d bytes the body was %v behind %s a second, its minimum while others wait for memory",
			x.received, x.currentSlack(), array.FormatBytes(rate)).
			WithHint("Over a slow link, store each matrix first, with POST /v1/uploads.")
	case timedOut:
		err = problem.New(problem.Stalled, "after %d bytes the body was %v (--stall-timeout) behind %s a second (--min-upload-rate)",
			x.received, x.StallTimeout, array.FormatBytes(rate)).WithHint("Check that Content-Length is right, and send it again.")
	case isNetError || errors.Is(err, io.ErrUnexpectedEOF):
		err = problem.New(problem.Cancelled, "the client hung up after %d bytes of the body", x.received)
	}
	return n, err
}

// replyWriter gives each write a deadline.
type replyWriter struct {
	http.ResponseWriter
	*exchange
}

// WriteHeader marks the connection for closing unless the request has been read cleanly to its end.
func (w replyWriter) WriteHeader(status int) {
	if !w.readEnded || w.readFailed {
		w.Header().Set("Connection", "close")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w replyWriter) Write(p []byte) (int, error) {
	start := time.Now()
	stop := w.armDeadline(w.control.SetWriteDeadline, func() time.Duration {
		// After a failed read the reply is a short problem, which may say that the client was too slow. Let that through.
		if rate := w.pressureRate(); rate > 0 && !w.readFailed {
			return min(2*w.StallTimeout, w.currentSlack()+transferTime(len(p), rate))
		}
		return 2 * w.StallTimeout
	})
	n, err := w.ResponseWriter.Write(p)
	stop()
	w.updateSlack(start, n, w.pressureRate())
	return n, err
}
