// Package worker is the process that holds one device and runs the jobs that the pool sends to its streams.
//
// The main goroutine reads the pool's messages. Each stream has a goroutine of its own, which runs one job at a time. One
// more stream serves the cache of stored matrices, and another copies unwritten results from that cache to host memory.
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

// pinner is a device that copies faster from host memory that it has pinned.
type pinner interface{ PinAhead(offset, bytes int64) }

type worker struct {
	conn *protocol.Conn[protocol.FromWorker, protocol.ToWorker]
	ops  op.Set
	// shared is the host memory that the server shares.
	shared    []byte
	heartbeat time.Duration
	device    device.Device
	cache     *cache
	writes    *writeQueue
	// inboxes has a channel for each stream, through which it gets its next job.
	inboxes  []chan job
	samplers []progressSampler

	// ctx is the parent of every job's context. It ends when the worker begins to stop.
	ctx       context.Context
	cancelAll context.CancelFunc
	// streams counts the goroutines that may have work on the device.
	streams sync.WaitGroup
	// broken is set by a sticky error: one that ruins the device for this process.
	broken atomic.Bool
	// compileReports counts the Compiling messages that have been sent.
	compileReports atomic.Int64

	mu sync.Mutex
	// running has the function that cancels each job that has not ended, by the job's id.
	running   map[string]context.CancelFunc
	trimTimer *time.Timer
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
		conn: protocol.NewConn[protocol.FromWorker, protocol.ToWorker](socket.(*net.UnixConn)), ops: all.Ops().WithCache(),
		running: map[string]context.CancelFunc{},
	}
	w.ctx, w.cancelAll = context.WithCancel(context.Background())
	w.stopOnSignal()
	start, err := w.handshake(backend)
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

// handshake sends Hello, and sets the worker up as Start says.
func (w *worker) handshake(backend Backend) (*protocol.Start, error) {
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
	w.heartbeat = message.Start.Heartbeat
	w.cache, w.writes = newCache(w.shared, w.report), newWriteQueue()
	for range message.Start.Streams {
		w.inboxes = append(w.inboxes, make(chan job, 1))
	}
	w.samplers = make([]progressSampler, message.Start.Streams)
	return message.Start, nil
}

// open readies the device and its streams, and tells the server.
func (w *worker) open(backend Backend, start *protocol.Start) error {
	opened, err := backend.Open(start.Ordinal, w.shared, w.report)
	if err != nil {
		return err
	}
	w.device = opened
	tested := make(chan error, len(w.inboxes)+2)
	w.startStream(0, tested, func(stream device.Stream) { w.cache.run(w.observeCompiles(w.ctx), stream) })
	w.startStream(len(w.inboxes)+1, tested, w.runWrites)
	for i, inbox := range w.inboxes {
		w.startStream(i+1, tested, func(stream device.Stream) { w.runJobs(stream, inbox) })
	}
	for range cap(tested) {
		err = cmp.Or(err, <-tested)
	}
	ready := &protocol.Ready{Info: w.device.Info()}
	_, ready.Compiles = opened.(device.Compiler)
	if err == nil && start.Measure {
		<-w.cache.runNext(func(stream device.Stream) { ready.Rates, err = measureRates(stream, ready.Info) })
	}
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.trimTimer = time.AfterFunc(trimAfter, w.trim)
	w.mu.Unlock()
	w.conn.Send(protocol.FromWorker{Ready: ready})
	go w.sendHeartbeats()
	go w.reportCompilations()
	return nil
}

func (w *worker) trim() {
	if err := w.device.Trim(); err != nil {
		w.report(err)
	}
}

// startStream makes a stream on a thread of its own, since a CUDA context is current on one thread. It sends the outcome of
// the stream's self-test to tested and, if that passed, runs work.
func (w *worker) startStream(number int, tested chan<- error, work func(device.Stream)) {
	w.streams.Go(func() {
		runtime.LockOSThread()
		stream, err := w.device.NewStream()
		if err == nil {
			err = selfTest(w.ctx, w.ops, stream, number)
		}
		tested <- err
		if err == nil {
			work(stream)
		}
	})
}

// serve handles the pool's messages until the socket closes.
func (w *worker) serve() error {
	for {
		message, err := w.conn.Receive()
		if err != nil {
			return err
		}
		w.conn.ExpectSoon(message.Prefetch == nil && message.Pin == nil)
		w.mu.Lock()
		switch run := message.Run; {
		case run != nil:
			ctx, cancel := context.WithCancel(device.WithTenant(w.ctx, run.Tenant))
			w.running[run.Job] = cancel
			w.trimTimer.Stop()
			memoryFreed := w.cache.pendingFrees()
			w.cache.drop(run.Drop...)
			w.inboxes[run.Stream] <- job{w.observeCompiles(ctx), run, memoryFreed}
			if len(w.running) == 1 {
				w.conn.Send(protocol.FromWorker{Started: true})
			}
		case message.Write != nil:
			w.writes.add(*message.Write)
		case message.CancelWrite != "":
			w.writes.cancel(message.CancelWrite)
		case message.Prefetch != nil:
			w.cache.prefetch(*message.Prefetch)
		case message.Drop != "":
			w.cache.drop(message.Drop)
			w.scheduleTrim()
		case message.Prepare != nil:
			go w.prepareKernels(message.Prepare)
		case message.Pin != nil:
			if card, ok := w.device.(pinner); ok {
				card.PinAhead(message.Pin.Offset, message.Pin.Bytes)
			}
		case w.running[message.Cancel] != nil:
			w.running[message.Cancel]()
		}
		w.mu.Unlock()
	}
}

func (w *worker) finish(id string, done *protocol.Done) {
	w.mu.Lock()
	w.running[id]()
	delete(w.running, id)
	w.scheduleTrim()
	w.mu.Unlock()
	w.conn.Send(protocol.FromWorker{Done: done})
}

// scheduleTrim starts the wait for trimAfter again. w.mu must be held.
func (w *worker) scheduleTrim() {
	if len(w.running) == 0 {
		w.trimTimer.Reset(trimAfter)
	}
}
