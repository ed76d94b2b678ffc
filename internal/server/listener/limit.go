// Package listener handles connections beneath HTTP: it limits their number, and sets up TLS.
package listener

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// maxOverLimit is how many connections over the limit are kept open briefly, to get a 503 or to serve a health probe.
	maxOverLimit = 512
	// grace is how long those are kept. It is also how long a connection must be idle before a new one may replace it.
	grace = 5 * time.Second
)

type limiter struct {
	max int

	mu sync.Mutex
	// admitted has the connections within the limit. The value is the connection's element in idle, or nil if it is in use.
	admitted map[net.Conn]*list.Element
	// idle has an idleConn for each idle connection, the oldest first.
	idle list.List
	// overLimit has the other connections, each with the timer that will close it.
	overLimit map[net.Conn]*time.Timer
}

type idleConn struct {
	net.Conn
	since time.Time
}

type overLimitKey struct{}

// Limit makes a server mark each connection that arrives while maxOpen are open, so that its handler can refuse the request.
// netutil.LimitListener would stop accepting instead, which leaves clients and health probes waiting with no answer.
func Limit(server *http.Server, maxOpen int) {
	l := &limiter{max: maxOpen, admitted: map[net.Conn]*list.Element{}, overLimit: map[net.Conn]*time.Timer{}}
	server.ConnContext, server.ConnState = l.admit, l.trackState
}

// IsOverLimit reports whether a request came on a connection that is over the limit.
func IsOverLimit(ctx context.Context) bool { return ctx.Value(overLimitKey{}) != nil }

// KeepOpen cancels the closing of a connection that is over the limit, so that its request can finish. It returns false if
// it is too late for that.
func KeepOpen(ctx context.Context) bool {
	keepOpen, overLimit := ctx.Value(overLimitKey{}).(func() bool)
	return !overLimit || keepOpen()
}

func (l *limiter) keepOpen(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	timer := l.overLimit[conn]
	delete(l.overLimit, conn)
	return timer != nil && timer.Stop()
}

func (l *limiter) admit(ctx context.Context, conn net.Conn) context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if oldest := l.idle.Front(); len(l.admitted) >= l.max && oldest != nil && time.Since(oldest.Value.(idleConn).since) > grace {
		evicted := l.idle.Remove(oldest).(idleConn).Conn
		delete(l.admitted, evicted)
		closeAfter(0, evicted)
	}
	switch {
	case len(l.admitted) < l.max:
		l.admitted[conn] = nil
		return ctx
	case len(l.overLimit) < maxOverLimit:
		l.overLimit[conn] = closeAfter(grace, conn)
	default:
		closeAfter(0, conn)
	}
	return context.WithValue(ctx, overLimitKey{}, func() bool { return l.keepOpen(conn) })
}

// closeAfter closes on another goroutine, because closing a TLS connection can block.
func closeAfter(delay time.Duration, conn net.Conn) *time.Timer {
	return time.AfterFunc(delay, func() { _ = conn.Close() })
}

func (l *limiter) trackState(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	element, admitted := l.admitted[conn]
	if element != nil {
		l.idle.Remove(element)
		l.admitted[conn] = nil
	}
	if state == http.StateIdle && admitted {
		l.admitted[conn] = l.idle.PushBack(idleConn{conn, time.Now()})
	} else if state == http.StateClosed {
		if timer := l.overLimit[conn]; timer != nil {
			timer.Stop()
		}
		delete(l.admitted, conn)
		delete(l.overLimit, conn)
	}
}
