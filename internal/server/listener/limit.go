// Package listener is what lies beneath HTTP: the limit on connections, and TLS.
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
	// mostSurplus is how many connections over the limit are kept for long enough to be told so, or to be a probe's.
	mostSurplus = 512
	// grace is how long one of those lasts, and how long a connection is idle before it may be closed to make room.
	grace = 5 * time.Second
)

type limit struct {
	most int

	mu sync.Mutex
	// admitted has each connection's place in idle, or nil.
	admitted map[net.Conn]*list.Element
	idle     list.List
	surplus  map[net.Conn]*time.Timer
}

type idleConn struct {
	net.Conn
	since time.Time
}

type surplusKey struct{}

// Limit has a server mark the connections that come while this many are open. A listener that merely stopped accepting
// would leave them waiting with no answer, the probes among them.
func Limit(server *http.Server, most int) {
	l := &limit{most: most, admitted: map[net.Conn]*list.Element{}, surplus: map[net.Conn]*time.Timer{}}
	server.ConnContext, server.ConnState = l.admit, l.follow
}

// IsOverLimit reports whether a request came on a connection that is over the limit.
func IsOverLimit(ctx context.Context) bool { return ctx.Value(surplusKey{}) != nil }

// KeepOpen lets a connection that is over the limit stay open for as long as its request takes. It reports whether it is still open.
func KeepOpen(ctx context.Context) bool {
	keep, surplus := ctx.Value(surplusKey{}).(func() bool)
	return !surplus || keep()
}

func (l *limit) keep(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	timer := l.surplus[conn]
	delete(l.surplus, conn)
	return timer != nil && timer.Stop()
}

func (l *limit) admit(ctx context.Context, conn net.Conn) context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if oldest := l.idle.Front(); len(l.admitted) >= l.most && oldest != nil && time.Since(oldest.Value.(idleConn).since) > grace {
		evicted := l.idle.Remove(oldest).(idleConn).Conn
		delete(l.admitted, evicted)
		closeAfter(0, evicted)
	}
	switch {
	case len(l.admitted) < l.most:
		l.admitted[conn] = nil
		return ctx
	case len(l.surplus) < mostSurplus:
		l.surplus[conn] = closeAfter(grace, conn)
	default:
		closeAfter(0, conn)
	}
	return context.WithValue(ctx, surplusKey{}, func() bool { return l.keep(conn) })
}

// closeAfter never waits, as closing a TLS connection may.
func closeAfter(delay time.Duration, conn net.Conn) *time.Timer {
	return time.AfterFunc(delay, func() { _ = conn.Close() })
}

func (l *limit) follow(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place, admitted := l.admitted[conn]
	if place != nil {
		l.idle.Remove(place)
		l.admitted[conn] = nil
	}
	if state == http.StateIdle && admitted {
		l.admitted[conn] = l.idle.PushBack(idleConn{conn, time.Now()})
	} else if state == http.StateClosed {
		if timer := l.surplus[conn]; timer != nil {
			timer.Stop()
		}
		delete(l.admitted, conn)
		delete(l.surplus, conn)
	}
}
