package handlers

import (
	"errors"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/linalgd/linalgd/internal/problem"
)

// lingerLimit is how long the rest of a refused upload is read and thrown away.
const lingerLimit = 10 * time.Second

// body counts a request's bytes, and tells a client that has gone from data that is bad.
type body struct {
	io.ReadCloser
	count          int64
	started, ended bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.count, b.started, b.ended = b.count+int64(n), true, err != nil
	if _, lost := errors.AsType[net.Error](err); lost || errors.Is(err, io.ErrUnexpectedEOF) {
		return n, problem.New(problem.Cancelled, "the client hung up after %d bytes of the body", b.count)
	}
	return n, err
}

// observe counts each exchange, turns a panic into a problem, and sees that an early refusal reaches its client.
func (a *api) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(plain http.ResponseWriter, original *http.Request) {
		start, control := time.Now(), http.NewResponseController(plain)
		w, in := middleware.NewWrapResponseWriter(plain, original.ProtoMajor), &body{ReadCloser: original.Body, ended: original.ContentLength == 0}
		r := original.WithContext(original.Context())
		r.Body = in
		// Without this, net/http would give up on the body as soon as the reply began.
		duplex := control.EnableFullDuplex() == nil

		a.serveRecovering(next, closingEarly{w, in}, r)
		a.Metrics.RequestEnded(chi.RouteContext(r.Context()).RoutePattern(), w.Status(), time.Since(start), in.count, int64(w.BytesWritten()))

		// Many clients read nothing until they have sent everything. Closing on them would lose the problem in a reset.
		withheld := !in.started && r.Header.Get("Expect") != ""
		if !in.ended && !withheld && duplex && control.Flush() == nil && control.SetReadDeadline(time.Now().Add(lingerLimit)) == nil {
			_, _ = io.Copy(io.Discard, in)
		}
	})
}

// closingEarly marks the connection for closing when a reply starts before its request has ended.
type closingEarly struct {
	http.ResponseWriter
	request *body
}

func (w closingEarly) WriteHeader(status int) {
	if !w.request.ended {
		w.Header().Set("Connection", "close")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (a *api) serveRecovering(next http.Handler, w http.ResponseWriter, r *http.Request) {
	defer func() {
		if cause := recover(); cause != nil {
			p := problem.New(problem.Internal, "the server panicked: %v", cause).WithHint("This is a fault of the service. Please report it.")
			p.Log(a.Log.With("stack", string(debug.Stack())), "request failed")
			writeProblem(w, p)
		}
	}()
	next.ServeHTTP(w, r)
}
