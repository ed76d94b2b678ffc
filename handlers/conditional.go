package handlers

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// selection is the reply that a request's conditional headers and Range call for (RFC 9110, sections 13 and 14).
type selection struct {
	// status is 200, 206, 304 or 412.
	status int
	ranges []byteRange
}

// evalPreconditions returns 304 or 412 if a conditional header fails, 200 if If-Range calls for the whole file, and 206 if a
// range may be sent. net/http has these rules only inside ServeContent, so that is run on a dummy file of one byte. It
// cannot send the real file, because it would copy gigabytes through a small buffer.
func evalPreconditions(r *http.Request, etag string) int {
	probe := &http.Request{Method: http.MethodHead, Header: http.Header{"Range": {"bytes=0-0"}}}
	for _, name := range []string{"If-Match", "If-None-Match", "If-Range"} {
		probe.Header.Set(name, strings.Join(r.Header.Values(name), ","))
	}
	recorder := &statusRecorder{header: http.Header{"Etag": {etag}, "Content-Type": {octetStream}}}
	http.ServeContent(recorder, probe, "", time.Time{}, strings.NewReader("0"))
	return recorder.status
}

type statusRecorder struct {
	header http.Header
	status int
}

func (s *statusRecorder) Header() http.Header         { return s.header }
func (s *statusRecorder) WriteHeader(status int)      { s.status = status }
func (s *statusRecorder) Write(p []byte) (int, error) { return len(p), nil }

// selectBytes chooses the status and the ranges to send of a file that has this ETag and total bytes. Range is ignored
// unless the method is GET and the length is known; a negative total means that it is not.
func selectBytes(w http.ResponseWriter, r *http.Request, etag string, total int64) (selection, error) {
	whole := []byteRange{{0, total}}
	status := evalPreconditions(r, etag)
	if status != http.StatusPartialContent {
		return selection{status, whole}, nil
	}
	header := r.Header.Get("Range")
	ranges, valid := parseRanges(header, total)
	switch {
	case !valid || r.Method != http.MethodGet || total < 0:
		return selection{http.StatusOK, whole}, nil
	case len(ranges) == 0:
		w.Header().Set("Content-Range", fmt.Sprintf("bytes */%d", total))
		return selection{}, problem.New(problem.BadRange, "Range is %s, but the data has %d bytes", problem.Quote(header), total)
	}
	return selection{status, ranges}, nil
}
