package handlers

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
)

// transfer watches both directions of one exchange. A client that stops sending or reading, as a suspended curl does,
// would otherwise hold its job's memory for ever.
type transfer struct {
	control *http.ResponseController
	limits  Limits
	// credit is how long the next read may take. Waiting spends it, and bytes earn it back at the slowest rate, up to stall.
	stall, credit time.Duration

	received       int64
	started, ended bool
	// lost is set once reading has failed, after which the connection is of no more use.
	lost       bool
	superseded atomic.Bool
}

// supersede ends a read that is waiting, because another request has brought the same bytes.
func (t *transfer) supersede() {
	t.superseded.Store(true)
	_ = t.control.SetReadDeadline(time.Now())
}

// body tells a client that has gone or stalled from data that is bad.
type body struct {
	io.ReadCloser
	*transfer
}

func (b body) Read(p []byte) (int, error) {
	// After the end, net/http is listening for a hang-up, and a deadline would look like one.
	start, credit := time.Now(), b.credit
	if !b.ended {
		_ = b.control.SetReadDeadline(start.Add(credit))
	}
	n, err := b.ReadCloser.Read(p)
	b.received, b.started = b.received+int64(n), true
	if b.credit = b.stall; b.limits.UploadRate > 0 {
		b.credit = min(b.stall, credit-time.Since(start)+time.Duration(float64(n)/float64(b.limits.UploadRate)*float64(time.Second)))
	}
	if b.received > b.limits.Body {
		b.lost = true
		return 0, b.limits.bodyTooLarge()
	}
	if err != nil {
		b.ended, b.lost = true, !errors.Is(err, io.EOF)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) && b.superseded.Load() {
		return n, problem.New(problem.Stalled, "the body stopped after %d bytes, and another request has taken over its range", b.received)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, problem.New(problem.Stalled, "after %d bytes the body had fallen %v (--stall-timeout) behind a rate of %s a second (--min-upload-rate)",
			b.received, b.stall, matrix.FormatBytes(b.limits.UploadRate)).
			WithHint("Check that Content-Length is right, and send it again.")
	}
	if _, broken := errors.AsType[net.Error](err); broken || errors.Is(err, io.ErrUnexpectedEOF) {
		return n, problem.New(problem.Cancelled, "the client hung up after %d bytes of the body", b.received)
	}
	return n, err
}

type reply struct {
	http.ResponseWriter
	*transfer
}

// WriteHeader marks the connection for closing if the request has not been read to a clean end.
func (w reply) WriteHeader(status int) {
	if !w.ended || w.lost {
		w.Header().Set("Connection", "close")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w reply) Write(p []byte) (int, error) {
	// This fails only on a closed connection, as the write then does.
	_ = w.control.SetWriteDeadline(time.Now().Add(2 * w.stall))
	return w.ResponseWriter.Write(p)
}
