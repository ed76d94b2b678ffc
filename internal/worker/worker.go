// Package worker is the process that holds one device and runs the jobs that the pool sends to its streams.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/latency"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/store"
	"github.com/linalgd/linalgd/internal/wire"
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
	conn   *wire.Conn[wire.FromWorker, wire.ToWorker]
	ops    op.Set
	shared []byte
	lanes  []chan job
	cache  *cache
	device device.Device

	mu      sync.Mutex
	cancels map[string]context.CancelFunc
	idle    *time.Timer
}

// Main serves the server that started this process until it closes the socket, and returns the exit status.
func Main(backend Backend) int {
	socket, err := net.FileConn(os.NewFile(wire.SocketFD, "socket"))
	if err != nil {
		fmt.Fprintln(os.Stderr, "This is a worker process, which linalgd starts by itself. Run `linalgd` or `linalgd doctor`.")
		return 2
	}
	defer runtime.KeepAlive(latency.Ballast())
	w := &worker{conn: wire.NewConn[wire.FromWorker, wire.ToWorker](socket.(*net.UnixConn)), ops: all.Ops(), cancels: map[string]context.CancelFunc{}}
	if err = w.start(backend); err == nil {
		err = w.serve()
	}
	if errors.Is(err, io.EOF) {
		return 0
	}
	w.report(err)
	w.conn.Flush()
	return 1
}

func (w *worker) report(err error) { w.conn.Send(wire.FromWorker{Failure: problem.From(err)}) }

func (w *worker) start(backend Backend) error {
	count, err := backend.Count()
	if err != nil {
		return err
	}
	w.conn.Send(wire.FromWorker{Hello: &wire.Hello{Protocol: wire.Protocol, Devices: count}})
	message, err := w.conn.Receive()
	if err != nil {
		return err
	}
	start := message.Start
	if w.shared, err = store.Map(os.NewFile(wire.MemoryFD, "shared host memory"), start.HostBytes); err != nil {
		return err
	}
	if w.device, err = backend.Open(start.Ordinal, w.shared, w.report); err != nil {
		return err
	}

	w.cache = newCache(w.shared, w.report)
	ready := make(chan error, start.Streams+1)
	go w.onStream(ready, w.cache.tend)
	for range start.Streams {
		lane := make(chan job, 1)
		w.lanes = append(w.lanes, lane)
		go w.onStream(ready, func(stream device.Stream) { w.drive(stream, lane) })
	}
	for range cap(ready) {
		if err := <-ready; err != nil {
			return err
		}
	}
	w.idle = time.AfterFunc(trimAfter, w.trim)
	w.conn.Send(wire.FromWorker{Ready: new(w.device.Info())})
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
				w.conn.Send(wire.FromWorker{Began: true})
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

func (w *worker) finish(id string, done *wire.Done) {
	w.mu.Lock()
	w.cancels[id]()
	delete(w.cancels, id)
	w.trimIfIdle()
	w.mu.Unlock()
	w.conn.Send(wire.FromWorker{Done: done})
}

func (w *worker) trimIfIdle() {
	if len(w.cancels) == 0 {
		w.idle.Reset(trimAfter)
	}
}
