package handlers

import (
	"errors"
	"io"
	"net/http"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
)

// exchange is the state of one request and its reply. It stands in as the request's Body, so that it sees every read.
type exchange struct {
	*handler
	control *http.ResponseController

	// body is the real body, and peeked is its first bytes if peek has read them and Read has not yet returned them.
	body   io.ReadCloser
	peeked []byte
	// received counts the bytes that have been read from body.
	received int64
	// readEnded is set by EOF or an error, and readFailed by an error alone.
	readEnded, readFailed bool
	// interrupted is set when the server itself has ended a blocked read of part of an upload.
	interrupted atomic.Bool
	// slack is how much further the client may fall behind its minimum speed before it is disconnected.
	slack time.Duration

	// The handlers set the rest.

	// heldBytes, if not nil, returns the host memory that the request holds.
	heldBytes func() int64
	// jobID is the job that the request started, if any.
	jobID string
	// refusal is the problem that the handler returned, if any.
	refusal *problem.Problem
	// abortCause is why a reply that has begun cannot be finished. Setting it breaks the connection.
	abortCause error
}

func exchangeOf(r *http.Request) *exchange { return r.Body.(*exchange) }

// observe is the outermost middleware. It sets up the exchange, turns a panic into a problem, and records the metrics.
func (h *handler) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(plain http.ResponseWriter, r *http.Request) {
		start := time.Now()
		x := &exchange{handler: h, control: http.NewResponseController(plain), body: r.Body, slack: h.StallTimeout}
		x.readEnded = r.ContentLength == 0
		// net/http goes on using the original request's Body, so replace it in a copy.
		r = new(*r)
		r.Body = x
		w := middleware.NewWrapResponseWriter(plain, r.ProtoMajor)
		// Without this, net/http would stop reading the body as soon as the reply began.
		duplex := x.control.EnableFullDuplex() == nil

		h.serveRecovering(next, replyWriter{w, x}, r)

		route := chi.RouteContext(r.Context()).RoutePattern()
		h.Metrics.ObserveRequest(x.jobID, route, w.Status(), time.Since(start), x.received, int64(w.BytesWritten()))
		// The runner logs a job's problem itself, and probes would fill the log.
		isProbe := r.URL.Path == "/readyz" || r.URL.Path == cluster.LoadPath
		if p := x.refusal; p != nil && p.Status == http.StatusServiceUnavailable && x.jobID == "" && !isProbe {
			h.Log.Warn("request refused", "route", route, "code", p.Code, "detail", p.Detail)
		}
		if x.abortCause != nil {
			// This makes net/http break the connection. A chunked reply would otherwise end as if it were complete.
			h.Log.Info("reply cut short", "error", x.abortCause)
			panic(http.ErrAbortHandler)
		}
		// A client that sent Expect: 100-continue sends no body unless the handler has started to read it.
		if duplex && !x.readEnded && (x.received > 0 || r.Header.Get("Expect") == "") {
			x.discardBody()
		}
	})
}

// discardBody reads the rest of a refused upload, for a limited time. Many clients read no reply until they have sent
// everything, and if the connection were closed now they would see a reset instead of the problem.
func (x *exchange) discardBody() {
	const timeLimit = 10 * time.Second
	if x.control.Flush() == nil && x.control.SetReadDeadline(time.Now().Add(timeLimit)) == nil {
		_, _ = io.Copy(io.Discard, x.body)
	}
}

func (h *handler) serveRecovering(next http.Handler, w http.ResponseWriter, r *http.Request) {
	defer func() {
		if cause := recover(); cause != nil {
			p := problem.New(problem.Internal, "the server panicked: %v", cause).WithHint("This is a bug in linalgd. Please report it.")
			p.Log(h.Log.With("stack", string(debug.Stack())), "request failed")
			writeProblem(w, p)
		}
	}()
	next.ServeHTTP(w, r)
}

// Read returns the peeked bytes, and then the rest of the body.
func (x *exchange) Read(p []byte) (int, error) {
	if len(x.peeked) == 0 {
		x.peeked = nil
		return x.readFromClient(p)
	}
	n := copy(p, x.peeked)
	x.peeked = x.peeked[n:]
	return n, nil
}

func (x *exchange) Close() error { return x.body.Close() }

// peek reads until peeked has size bytes, or the whole body.
func (x *exchange) peek(size int) error {
	for have := len(x.peeked); have < size && !x.readEnded; have = len(x.peeked) {
		x.peeked = slices.Grow(x.peeked, min(size-have, max(have, 4<<10)))
		n, err := x.readFromClient(x.peeked[have:min(size, cap(x.peeked))])
		x.peeked = x.peeked[:have+n]
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}
