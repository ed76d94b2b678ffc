// Package worker is the process that holds one device and runs the jobs that the pool sends to its streams.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/platform/latency"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/protocol"
	"github.com/linalgd/linalgd/kernels/all"
)

// trimAfter is how long a device stays idle before the memory that it has freed goes back to the node's other users.
const trimAfter = 30 * time.Second

// Backend finds and opens devices of one kind.
type Backend struct {
	Count func() (int, error)
	// Open readies a device. report receives failures that belong to no job.
	Open func(ordinal int, shared []byte, report func(error)) (device.Device, error)
}

type worker struct {
	conn   *protocol.Conn[protocol.FromWorker, protocol.ToWorker]
	ops    op.Set
	shared []byte
	lanes  []chan job
	cache  *cache
	device device.Device

	// streams counts the goroutines that may have work on the device.
	streams sync.WaitGroup
	// broken is set by a sticky error.
	broken atomic.Bool

	mu      sync.Mutex
	cancels map[string]context.CancelFunc
	idle    *time.Timer
}

// Main serves the server that started this process, until the socket closes or a signal comes. It returns the exit status.
func Main(backend Backend) int {
	inherited := os.NewFile(protocol.SocketFD, "socket")
	socket, err := net.FileConn(inherited)
	if err != nil {
		fmt.Fprintln(os.Stderr, "This is a worker process, which linalgd starts by itself. Run `linalgd` or `linalgd doctor`.")
		return 2
	}
	// FileConn has made a copy, and the server sees the socket close only when both have.
	_ = inherited.Close()
	defer runtime.KeepAlive(latency.Ballast())
	w := &worker{
		conn: protocol.NewConn[protocol.FromWorker, protocol.ToWorker](socket.(*net.UnixConn)), ops: all.Ops(), cancels: map[string]context.CancelFunc{},
	}
	w.stopOnSignal()
	start, err := w.greet(backend)
	if err != nil {
		return w.exitStatus(err)
	}

	// The socket is read while the device opens, which can take long, so that a request to stop is seen at once.
	opened := make(chan bool, 1)
	go func() {
		err := w.open(backend, start)
		if err != nil {
			// The server answers by closing the socket.
			w.report(err)
		}
		opened <- err == nil
	}()
	status := w.exitStatus(w.serve())
	if err := w.stop(opened); err != nil {
		fmt.Fprintln(os.Stderr, "stopping:", err)
		return 1
	}
	return status
}

// exitStatus is 0 if err only says that the socket has closed, and reports any other.
func (w *worker) exitStatus(err error) int {
	if errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) || errors.Is(err, syscall.ECONNRESET) {
		return 0
	}
	w.report(err)
	w.conn.Flush()
	return 1
}

func (w *worker) report(err error) { w.conn.Send(protocol.FromWorker{Failure: problem.From(err)}) }

func (w *worker) reportBroken(why *problem.Problem) {
	w.broken.Store(true)
	w.conn.Send(protocol.FromWorker{Broken: why})
}

func (w *worker) greet(backend Backend) (*protocol.Start, error) {
	count, err := backend.Count()
	if err != nil {
		return nil, err
	}
	w.conn.Send(protocol.FromWorker{Hello: &protocol.Hello{Protocol: protocol.Version, Devices: count}})
	message, err := w.conn.Receive()
	if err != nil {
		return nil, err
	}
	if w.shared, err = storage.Map(os.NewFile(protocol.MemoryFD, "shared host memory"), message.Start.HostBytes); err != nil {
		return nil, err
	}
	w.cache = newCache(w.shared, w.report)
	for range message.Start.Streams {
		w.lanes = append(w.lanes, make(chan job, 1))
	}
	return message.Start, nil
}

// open readies the device and its streams, and tells the server.
func (w *worker) open(backend Backend, start *protocol.Start) error {
	opened, err := backend.Open(start.Ordinal, w.shared, w.report)
	if err != nil {
		return err
	}
	w.device = opened
	tested := make(chan error, len(w.lanes)+1)
	w.streams.Go(func() { w.onStream(tested, w.cache.tend) })
	for _, lane := range w.lanes {
		w.streams.Go(func() { w.onStream(tested, func(stream device.Stream) { w.drive(stream, lane) }) })
	}
	for range cap(tested) {
		err = cmp.Or(err, <-tested)
	}
	ready := &protocol.Ready{Info: w.device.Info()}
	if err == nil && start.Measure {
		<-w.cache.first(func(stream device.Stream) { ready.FlopsPerSecond, err = measureFlopRates(stream) })
	}
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.idle = time.AfterFunc(trimAfter, w.trim)
	w.mu.Unlock()
	w.conn.Send(protocol.FromWorker{Ready: ready})
	go w.beat(start.Heartbeat)
	return nil
}

func (w *worker) trim() {
	if err := w.device.Trim(); err != nil {
		w.report(err)
	}
}

// onStream gives work a stream of its own, and the thread that its context is current on.
func (w *worker) onStream(ready chan<- error, work func(device.Stream)) {
	runtime.LockOSThread()
	stream, err := w.device.NewStream()
	if err == nil {
		err = w.selfTest(stream)
	}
	if ready <- err; err == nil {
		work(stream)
	}
}

func (w *worker) serve() error {
	for {
		message, err := w.conn.Receive()
		if err != nil {
			return err
		}
		w.conn.ExpectSoon(message.Prefetch == nil)
		w.mu.Lock()
		switch run := message.Run; {
		case run != nil:
			ctx, cancel := context.WithCancel(context.Background())
			w.cancels[run.Job] = cancel
			w.idle.Stop()
			w.lanes[run.Stream] <- job{ctx, run, w.cache.dropped()}
			if len(w.cancels) == 1 {
				w.conn.Send(protocol.FromWorker{Started: true})
			}
		case message.Prefetch != nil:
			w.cache.prefetch(*message.Prefetch)
		case message.Drop != "":
			w.cache.drop(message.Drop)
			w.trimIfIdle()
		case w.cancels[message.Cancel] != nil:
			w.cancels[message.Cancel]()
		}
		w.mu.Unlock()
	}
}

func (w *worker) finish(id string, done *protocol.Done) {
	w.mu.Lock()
	w.cancels[id]()
	delete(w.cancels, id)
	w.trimIfIdle()
	w.mu.Unlock()
	w.conn.Send(protocol.FromWorker{Done: done})
}

func (w *worker) trimIfIdle() {
	if len(w.cancels) == 0 {
		w.idle.Reset(trimAfter)
	}
}
