package client

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
)

const progressInterval = 250 * time.Millisecond

// Progress is how far a call has come.
type Progress struct {
	// These count the bytes of arrays. ToReceive is 0 until it is known.
	Sent, ToSend, Received, ToReceive int64
	// Job is set while the call's job is queued or running. A running one has Job.Progress.
	Job *api.Job
	// Retrying is the error that the call is waiting out, if any.
	Retrying error
}

type (
	reportKey struct{}
	meterKey  struct{}
)

// WithProgress makes each call under the new context report about four times a second. One call's reports come one at a time, from
// another goroutine, and never after the call has returned.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, reportKey{}, report)
}

// meter collects the progress of one call.
type meter struct {
	// tag finds the call's job while its request is still waiting.
	tag                               string
	hasJob                            atomic.Bool
	sent, toSend, received, toReceive atomic.Int64
	lastRetry                         atomic.Pointer[retryNote]
}

type retryNote struct {
	cause error
	until time.Time
}

func meterOf(ctx context.Context) *meter {
	if m, ok := ctx.Value(meterKey{}).(*meter); ok {
		return m
	}
	return &meter{}
}

func (m *meter) reset() {
	for _, count := range []*atomic.Int64{&m.sent, &m.toSend, &m.received, &m.toReceive} {
		count.Store(0)
	}
}

func (m *meter) noteRetry(cause error, pause time.Duration) {
	m.lastRetry.Store(&retryNote{cause, time.Now().Add(pause + progressInterval)})
}

// jobHeader has the headers of a request that starts the call's job.
func (m *meter) jobHeader() map[string]string {
	m.hasJob.Store(true)
	return map[string]string{api.TagHeader: m.tag}
}

// counter adds one request's bytes to a meter's, and takes them back if the request fails.
type counter struct {
	own    int64
	shared *atomic.Int64
}

func (c *counter) add(bytes int64) {
	if c.shared != nil {
		c.own += bytes
		c.shared.Add(bytes)
	}
}

func (c *counter) undo() { c.add(-c.own) }

// watch gives a call its meter, and reports from that until stop is called.
func (c *Client) watch(ctx context.Context) (_ context.Context, stop func()) {
	m := &meter{tag: rand.Text()}
	metered := context.WithValue(ctx, meterKey{}, m)
	report, _ := ctx.Value(reportKey{}).(func(Progress))
	if report == nil {
		return metered, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressInterval):
			}
			if p := c.progress(ctx, m); ctx.Err() == nil {
				report(p)
			}
		}
	})
	return metered, func() {
		cancel()
		reporter.Wait()
	}
}

func (c *Client) progress(ctx context.Context, m *meter) Progress {
	p := Progress{Sent: m.sent.Load(), ToSend: m.toSend.Load(), Received: m.received.Load(), ToReceive: m.toReceive.Load()}
	if note := m.lastRetry.Load(); note != nil && time.Now().Before(note.until) {
		p.Retrying = note.cause
	} else if m.hasJob.Load() && p.Sent >= p.ToSend {
		var found api.Page[api.Job]
		query := map[string]string{"tag": m.tag, "state": api.Queued + "," + api.Running}
		// If this fails, the call's own request will say why.
		if c.exchange(ctx, &request{method: http.MethodGet, path: "/v1/jobs", query: query, read: readJSON(&found)}) == nil &&
			len(found.Items) > 0 {
			p.Job = &found.Items[0]
		}
	}
	return p
}
