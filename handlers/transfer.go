package handlers

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// exchange watches both directions of one exchange. A client that stops sending or reading, as a suspended curl does,
// would otherwise hold its job's memory for ever, and one that trickles would hold it for hours.
type exchange struct {
	*handler
	control *http.ResponseController
	// held, if set, is the host memory that the request holds.
	held func() int64
	// credit is how far the client may yet fall behind. Waiting spends it, and bytes earn it back, up to StallLimit.
	credit time.Duration

	// job is the id of the job that the request started, if it started one.
	job string

	// ahead is the start of the body, if that has been read to see where the request should go.
	ahead []byte
	// abortCause is why a reply that has begun cannot be finished.
	abortCause error
	// refusal is the problem that a handler returned.
	refusal *problem.Problem

	received       int64
	started, ended bool
	// lost is set once reading has failed, after which the connection is of no more use.
	lost        bool
	interrupted atomic.Bool
}

// holding tells a request's transfer what memory it stands in the way of.
func holding(r *http.Request, held func() int64) { exchangeOf(r).held = held }

func noteJob(r *http.Request, id string) { exchangeOf(r).job = id }

// urgentRate is 0 unless others are short of memory. Then it is the bytes a second that move all that this request holds
// in four times StallLimit.
func (t *exchange) urgentRate() int64 {
	if t.held == nil || !t.Host.UnderPressure() {
		return 0
	}
	return int64(float64(t.held()) / (4 * t.StallLimit.Seconds()))
}

// slack is how far the client may fall behind now. One that keeps over a quarter of host memory from others has so little that
// they are served before they give up.
func (t *exchange) slack() time.Duration {
	if t.held != nil && t.Host.UnderPressure() && t.held() > t.Host.Size()/4 {
		return min(t.credit, t.StallLimit/10)
	}
	return t.credit
}

// limit sets the deadline of a read or a write, and until stop brings it forward whenever patience has shrunk, as it does when
// others come to need the memory. Setting one fails only on a closed connection, as the read or the write then does.
func (t *exchange) limit(setDeadline func(time.Time) error, patience func() time.Duration) (stop func()) {
	start, allowed := time.Now(), patience()
	if _ = setDeadline(start.Add(allowed)); t.held == nil {
		return func() {}
	}
	var mu sync.Mutex
	var review *time.Timer
	mu.Lock()
	defer mu.Unlock()
	review = time.AfterFunc(t.StallLimit/30, func() {
		mu.Lock()
		defer mu.Unlock()
		if review != nil {
			allowed = min(allowed, patience())
			_ = setDeadline(start.Add(allowed))
			review.Reset(t.StallLimit / 30)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		review.Stop()
		review = nil
	}
}

func worth(bytes int, rate int64) time.Duration {
	return time.Duration(float64(bytes) / float64(rate) * float64(time.Second))
}

func (t *exchange) settle(start time.Time, bytes int, rate int64) {
	if rate == 0 {
		t.credit = t.StallLimit
	} else {
		t.credit = min(t.StallLimit, t.slack()-time.Since(start)+worth(bytes, rate))
	}
}

// interruptRead ends a read that is waiting, because another request has brought the same bytes.
func (t *exchange) interruptRead() {
	t.interrupted.Store(true)
	_ = t.control.SetReadDeadline(time.Now())
}

// body tells a client that has gone or stalled from data that is bad.
type body struct {
	io.ReadCloser
	*exchange
}

func (b body) Read(p []byte) (int, error) {
	if len(b.ahead) == 0 {
		return b.receive(p)
	}
	n := copy(p, b.ahead)
	if b.ahead = b.ahead[n:]; len(b.ahead) == 0 {
		b.ahead = nil
	}
	return n, nil
}

// readAhead reads until ahead has this many bytes, or all of them.
func (b body) readAhead(bytes int) error {
	for !b.ended && len(b.ahead) < bytes {
		b.ahead = slices.Grow(b.ahead, min(bytes-len(b.ahead), max(len(b.ahead), 4<<10)))
		n, err := b.receive(b.ahead[len(b.ahead):min(bytes, cap(b.ahead))])
		if b.ahead = b.ahead[:len(b.ahead)+n]; err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

func (b body) receive(p []byte) (int, error) {
	start, stop := time.Now(), func() {}
	// After the end, net/http is listening for a hang-up, and a deadline would look like one.
	if !b.ended {
		stop = b.limit(b.control.SetReadDeadline, b.slack)
	}
	n, err := b.ReadCloser.Read(p)
	stop()
	rate := max(b.Limits.UploadRate, b.urgentRate())
	b.settle(start, n, rate)
	if b.received, b.started = b.received+int64(n), true; b.received > b.Limits.Body {
		b.lost = true
		return 0, b.Limits.bodyTooLarge()
	}
	if err == nil {
		return n, nil
	}
	b.ended, b.lost, b.credit = true, !errors.Is(err, io.EOF), b.StallLimit
	_, broken := errors.AsType[net.Error](err)
	switch late := errors.Is(err, os.ErrDeadlineExceeded); {
	case late && b.interrupted.Load():
		err = problem.New(problem.Stalled, "the body stopped after %d bytes, and another request has taken over its range", b.received)
	case late && (rate > b.Limits.UploadRate || b.slack() < b.StallLimit):
		err = problem.New(problem.Stalled, "after %d bytes the body had fallen %v behind %s a second, which its share of host memory calls for while others wait for that",
			b.received, b.slack(), array.FormatBytes(rate)).WithHint("Over a slow link, store each matrix first, with POST /v1/uploads.")
	case late:
		err = problem.New(problem.Stalled, "after %d bytes the body had fallen %v (--stall-timeout) behind %s a second (--min-upload-rate)",
			b.received, b.StallLimit, array.FormatBytes(rate)).WithHint("Check that Content-Length is right, and send it again.")
	case broken || errors.Is(err, io.ErrUnexpectedEOF):
		err = problem.New(problem.Cancelled, "the client hung up after %d bytes of the body", b.received)
	}
	return n, err
}

type reply struct {
	http.ResponseWriter
	*exchange
}

// WriteHeader marks the connection for closing if the request has not been read to a clean end.
func (w reply) WriteHeader(status int) {
	if !w.ended || w.lost {
		w.Header().Set("Connection", "close")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w reply) Write(p []byte) (int, error) {
	start := time.Now()
	stop := w.limit(w.control.SetWriteDeadline, func() time.Duration {
		// A problem is short, and may be about this very thing.
		if rate := w.urgentRate(); rate > 0 && !w.lost {
			return min(2*w.StallLimit, w.slack()+worth(len(p), rate))
		}
		return 2 * w.StallLimit
	})
	n, err := w.ResponseWriter.Write(p)
	stop()
	w.settle(start, n, w.urgentRate())
	return n, err
}

// exchangeOf returns the state of the exchange that a request belongs to.
func exchangeOf(r *http.Request) *exchange { return r.Body.(body).exchange }
