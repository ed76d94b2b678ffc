package handlers

import (
	"io"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
)

// lingerLimit is how long the rest of a refused upload is read and thrown away.
const lingerLimit = 10 * time.Second

// observe counts each exchange, turns a panic into a problem, and sees that an early refusal reaches its client.
func (h *handler) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(plain http.ResponseWriter, original *http.Request) {
		start := time.Now()
		t := &exchange{handler: h, control: http.NewResponseController(plain), credit: h.StallLimit, ended: original.ContentLength == 0}
		w, r := middleware.NewWrapResponseWriter(plain, original.ProtoMajor), original.WithContext(original.Context())
		r.Body = body{original.Body, t}
		// Without this, net/http would give up on the body as soon as the reply began.
		duplex := t.control.EnableFullDuplex() == nil

		h.serveRecovering(next, reply{w, t}, r)
		h.Metrics.JobRequestEnded(t.job, chi.RouteContext(r.Context()).RoutePattern(), w.Status(), time.Since(start), t.received, int64(w.BytesWritten()))
		// A job has a line of its own, and probes would fill the log.
		probe := r.URL.Path == "/readyz" || r.URL.Path == cluster.LoadPath
		if p := t.refusal; p != nil && p.Status == http.StatusServiceUnavailable && t.job == "" && !probe {
			h.Log.Warn("request refused", "route", chi.RouteContext(r.Context()).RoutePattern(), "code", p.Code, "detail", p.Detail)
		}
		if t.abortCause != nil {
			// A reply of no stated length would otherwise end as if it were whole.
			h.Log.Info("reply cut short", "error", t.abortCause)
			panic(http.ErrAbortHandler)
		}

		// Many clients read nothing until they have sent everything. Closing on them would lose the problem in a reset.
		withheld := !t.started && r.Header.Get("Expect") != ""
		if !t.ended && !withheld && duplex && t.control.Flush() == nil && t.control.SetReadDeadline(time.Now().Add(lingerLimit)) == nil {
			_, _ = io.Copy(io.Discard, original.Body)
		}
	})
}

func (h *handler) serveRecovering(next http.Handler, w http.ResponseWriter, r *http.Request) {
	defer func() {
		if cause := recover(); cause != nil {
			p := problem.New(problem.Internal, "the server panicked: %v", cause).WithHint("This is a fault of the service. Please report it.")
			p.Log(h.Log.With("stack", string(debug.Stack())), "request failed")
			writeProblem(w, p)
		}
	}()
	next.ServeHTTP(w, r)
}
