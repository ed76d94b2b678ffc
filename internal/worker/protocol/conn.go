package protocol

import (
	"bufio"
	"errors"
	"net"
	"runtime"
	"sync"
	"syscall"

	"github.com/linalgd/linalgd/internal/platform/latency"
)

// Conn is one end of the socket. Any goroutine may send, and one may receive.
type Conn[Out, In any] struct {
	socket   *net.UnixConn
	reader   *pollingReader
	buffered *bufio.Reader

	mu sync.Mutex
	// backlog is what the socket had no room for. While flushing is set, a goroutine is writing it.
	backlog  []byte
	flushing bool
	flusher  sync.WaitGroup
}

// NewConn wraps a socket.
func NewConn[Out, In any](socket *net.UnixConn) *Conn[Out, In] {
	reader := &pollingReader{UnixConn: socket}
	return &Conn[Out, In]{socket: socket, reader: reader, buffered: bufio.NewReaderSize(reader, 64<<10)}
}

// pollingReader reads a socket. While soon is set it polls for a moment before it sleeps, since waking up would cost a small job
// much of its time.
type pollingReader struct {
	*net.UnixConn
	soon bool
}

func (p *pollingReader) Read(into []byte) (n int, err error) {
	if raw, err := p.SyscallConn(); err == nil && p.soon {
		// The goroutine that the last message woke is queued on this thread, so it must run before the polling starts.
		runtime.Gosched()
		_ = raw.Read(func(fd uintptr) bool {
			latency.Poll(func() bool {
				n, err = syscall.Read(int(fd), into)
				return !errors.Is(err, syscall.EAGAIN)
			})
			return true
		})
	}
	if n > 0 {
		return n, nil
	}
	return p.UnixConn.Read(into)
}

// ExpectSoon says whether the next message is likely to come at once. It is for the goroutine that receives.
func (c *Conn[Out, In]) ExpectSoon(soon bool) { c.reader.soon = soon }

// Send writes one message, and never waits for the other end: a worker that hangs must not stop the pool. Nor does it
// fail, since whoever receives is about to learn that the other end has gone.
func (c *Conn[Out, In]) Send(message Out) {
	unsent := Encode(message)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.flushing {
		unsent = unsent[c.tryWrite(unsent):]
	}
	c.backlog = append(c.backlog, unsent...)
	if len(unsent) > 0 && !c.flushing {
		c.flushing = true
		c.flusher.Go(c.flush)
	}
}

// tryWrite writes as much as the socket takes without blocking.
func (c *Conn[Out, In]) tryWrite(data []byte) (written int) {
	if raw, err := c.socket.SyscallConn(); err == nil {
		_ = raw.Write(func(fd uintptr) bool {
			written, _ = syscall.Write(int(fd), data)
			return true
		})
	}
	return max(0, written)
}

func (c *Conn[Out, In]) flush() {
	for {
		c.mu.Lock()
		unsent := c.backlog
		c.backlog, c.flushing = nil, len(unsent) > 0
		c.mu.Unlock()
		if len(unsent) == 0 {
			return
		}
		_, _ = c.socket.Write(unsent)
	}
}

// Flush waits until all that has been sent is in the socket.
func (c *Conn[Out, In]) Flush() { c.flusher.Wait() }

// Receive waits for one message.
func (c *Conn[Out, In]) Receive() (message In, err error) {
	err = decode(c.buffered, &message)
	return message, err
}

// Close closes the socket.
func (c *Conn[Out, In]) Close() error { return c.socket.Close() }
