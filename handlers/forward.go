package handlers

// This file forwards a request to a peer, streaming the body there and the reply back. httputil.ReverseProxy would not do:
// when a peer declines a job, the same body has to be offered to the next peer, or used here.

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
)

// forward sends a request to the route's peer, and reports whether the client has been answered. If mayDecline is set, and the
// peer refuses or fails while the body can still be sent again, it returns false and no error. With an error, nothing has
// been written to the client.
func forward(w http.ResponseWriter, r *http.Request, route cluster.Route, mayDecline bool) (answered bool, err error) {
	body := &forwardedBody{exchange: exchangeOf(r)}
	request := route.NewRequest(r.Context(), r.Method, r.URL.RequestURI(), nil)
	for _, name := range []string{
		"Accept", "Content-Encoding", "Content-Range", "Content-Type", "Idempotency-Key", "If-Match", "If-None-Match", "If-Range", "Range",
		api.TagHeader,
	} {
		if values := r.Header[name]; values != nil {
			request.Header[name] = values
		}
	}
	if r.ContentLength != 0 && r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodDelete {
		request.Body, request.ContentLength = body, r.ContentLength
		// With Expect, the rest of the body is not read from the client until the peer has accepted the request.
		if !body.exchange.readEnded && (mayDecline || r.Header.Get("Expect") != "") {
			request.Header.Set("Expect", "100-continue")
		}
	}
	// A peer that was chosen only for being idle may decline the job, with a 409, if it no longer is.
	if route.Reason == cluster.ToIdle && r.Header.Get("Idempotency-Key") == "" {
		request.Header.Set(cluster.OfferHeader, "true")
	}

	response, err := route.Do(request)
	var content io.Reader
	if err == nil {
		defer response.Body.Close()
		content = response.Body
		// A refusal may arrive while the body is still being sent. Read it now, since stopping the body closes the connection.
		if response.StatusCode >= http.StatusBadRequest {
			var text []byte
			text, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
			content = bytes.NewReader(text)
		}
	}
	consumed, clientErr := body.stop()
	switch {
	case clientErr != nil:
		return false, clientErr
	case mayDecline && !consumed && r.Context().Err() == nil && (err != nil || isDecline(response.StatusCode, request, route)):
		route.MarkFull()
		return false, nil
	case err != nil:
		return false, err
	}
	route.CountForwarded()
	copyReply(w, r, response, content)
	return true, nil
}

// isDecline reports whether a status is particular to the peer, so that another replica might accept the request.
func isDecline(status int, request *http.Request, route cluster.Route) bool {
	switch status {
	case http.StatusServiceUnavailable:
		return true
	case http.StatusConflict:
		return request.Header.Get(cluster.OfferHeader) != ""
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		// The replica that holds the operands has the last word on tokens, limits and quotas.
		return route.Reason != cluster.ToOperands
	}
	return false
}

func copyReply(w http.ResponseWriter, r *http.Request, response *http.Response, content io.Reader) {
	for name, values := range response.Header {
		if name != "Connection" && name != "Keep-Alive" {
			w.Header()[name] = values
		}
	}
	w.WriteHeader(response.StatusCode)
	size := int64(256 << 10)
	if response.ContentLength >= 0 {
		size = min(size, response.ContentLength+1)
	}
	// The wrappers hide ReadFrom and WriteTo, which would ignore the buffer.
	if _, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{content}, make([]byte, size)); err != nil {
		exchangeOf(r).abortCause = err
	}
}

// forwardedBody lends a request's body to the transport, which reads it on another goroutine. The peeked bytes are the start of
// the body, which routing has buffered. They are kept, so the body can be read again as long as nothing beyond them has been sent.
type forwardedBody struct {
	mu       sync.Mutex
	exchange *exchange
	// peekedSent counts the peeked bytes that have been sent. consumed is set once any others have been.
	peekedSent int
	consumed   bool
	// err is io.EOF at the end of the body, or why reading it failed.
	err     error
	stopped bool
}

func (b *forwardedBody) Read(p []byte) (n int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.err != nil:
		return 0, b.err
	case b.stopped:
		return 0, io.ErrClosedPipe
	case b.peekedSent < len(b.exchange.peeked):
		n = copy(p, b.exchange.peeked[b.peekedSent:])
		b.peekedSent += n
		if b.peekedSent == len(b.exchange.peeked) && b.exchange.readEnded {
			b.err = io.EOF
		}
	default:
		n, b.err = b.exchange.readFromClient(p)
		b.consumed = b.consumed || n > 0
	}
	return n, b.err
}

// Close does nothing, since the body belongs to the server.
func (b *forwardedBody) Close() error { return nil }

// stop waits for a read in progress, and refuses any more. It returns an error if the client failed to send the body.
func (b *forwardedBody) stop() (consumed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
	if b.err != nil && !errors.Is(b.err, io.EOF) {
		return b.consumed, problem.From(b.err)
	}
	return b.consumed, nil
}
