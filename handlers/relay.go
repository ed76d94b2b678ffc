package handlers

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
)

// relay streams a request to a peer, and its reply back. With spare set, a peer that will not or cannot take the request
// leaves it unanswered, so long as it can be sent again. An error means that nothing has been written.
func relay(w http.ResponseWriter, r *http.Request, move cluster.Route, spare bool) (answered bool, err error) {
	upload := &pump{body: r.Body.(body)}
	request := move.NewRequest(r.Context(), r.Method, r.URL.RequestURI(), nil)
	for _, name := range []string{
		"Accept", "Content-Encoding", "Content-Range", "Content-Type", "Idempotency-Key", "If-Match", "If-None-Match", "If-Range", "Range",
	} {
		if values := r.Header[name]; values != nil {
			request.Header[name] = values
		}
	}
	if hasBody := r.ContentLength != 0 && r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodDelete; hasBody {
		request.Body, request.ContentLength = upload, r.ContentLength
		// The body stays with the client until the peer wants it.
		if !upload.body.ended && (spare || r.Header.Get("Expect") != "") {
			request.Header.Set("Expect", "100-continue")
		}
	}
	if move.Reason == cluster.ToIdle && r.Header.Get("Idempotency-Key") == "" {
		request.Header.Set(cluster.OfferHeader, "true")
	}

	response, err := move.Do(request)
	var content io.Reader
	if err == nil {
		defer response.Body.Close()
		// A refusal may come while the body is still being sent, and cutting that off closes the connection.
		if content = response.Body; response.StatusCode >= http.StatusBadRequest {
			var text []byte
			text, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
			content = bytes.NewReader(text)
		}
	}
	spent, clientErr := upload.stop()
	switch {
	case clientErr != nil:
		return false, clientErr
	case spare && !spent && r.Context().Err() == nil && (err != nil || declines(response.StatusCode, request, move)):
		move.Refused()
		return false, nil
	case err != nil:
		return false, err
	}
	move.Made()
	passBack(w, r, response, content)
	return true, nil
}

// declines reports whether another replica might not give this status. The limits of one that holds the operands stand.
func declines(status int, request *http.Request, move cluster.Route) bool {
	switch status {
	case http.StatusServiceUnavailable:
		return true
	case http.StatusConflict:
		return request.Header.Get(cluster.OfferHeader) != ""
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		return move.Reason != cluster.ToOperands
	}
	return false
}

func passBack(w http.ResponseWriter, r *http.Request, response *http.Response, content io.Reader) {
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
	if _, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{content}, make([]byte, size)); err != nil {
		exchangeOf(r).abortCause = err
	}
}

// pump lends a request's body to the goroutine that sends it to a peer. It leaves what has been read ahead in place.
type pump struct {
	mu   sync.Mutex
	body body
	// sent counts the bytes from those that were read ahead. spent is set once any others have been taken.
	sent  int
	spent bool
	// end is why the body gives no more.
	end     error
	stopped bool
}

func (p *pump) Read(into []byte) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.end != nil:
		return 0, p.end
	case p.stopped:
		return 0, io.ErrClosedPipe
	case p.sent < len(p.body.ahead):
		n = copy(into, p.body.ahead[p.sent:])
		if p.sent += n; p.sent == len(p.body.ahead) && p.body.ended {
			p.end = io.EOF
		}
	default:
		n, p.end = p.body.receive(into)
		p.spent = p.spent || n > 0
	}
	return n, p.end
}

// Close leaves the body to its server.
func (p *pump) Close() error { return nil }

// stop takes the body back, once a read that is under way has ended. The error is the client's own failure to send it.
func (p *pump) stop() (spent bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.end != nil && !errors.Is(p.end, io.EOF) {
		return p.spent, problem.From(p.end)
	}
	return p.spent, nil
}
