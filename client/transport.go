package client

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// newHTTPClient sets reached once it has made a connection. It speaks only HTTP/1.1, since HTTP/2 would put all the parts of an array
// on one connection.
func newHTTPClient(config Config, reached *atomic.Bool) *http.Client {
	// A job may take any time, so only the kernel's probes can tell that a server has vanished.
	dialer := net.Dialer{
		Timeout:         10 * time.Second,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 10 * time.Second, Count: 6},
	}
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			reached.Store(true)
			return vectoredConn{conn}, nil
		},
		Protocols: new(http.Protocols), TLSClientConfig: config.TLS, TLSHandshakeTimeout: dialer.Timeout, DisableCompression: true,
		MaxIdleConnsPerHost: max(64, 4*config.Connections), IdleConnTimeout: time.Minute,
	}
	transport.Protocols.SetHTTP1(true)
	// Following a redirect would turn a POST into a GET.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// vectoredConn sends a body straight from the array's memory, many rows to a system call. net/http would copy it through 32 KiB at
// a time.
type vectoredConn struct{ net.Conn }

// ReadFrom is what net/http calls with a request's body, unless the connection has TLS.
func (c vectoredConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if b, ok := limited.R.(*bodyReader); ok {
			return b.writeTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, r)
}
