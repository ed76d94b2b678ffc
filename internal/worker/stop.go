package worker

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// stopOnSignal makes a signal do what the server's closing of the socket does. A service manager may signal every process.
func (w *worker) stopOnSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	// What a worker prints goes to the server, whose death must not end a clean stop.
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		fmt.Fprintln(os.Stderr, "stopping on the signal:", <-signals)
		_ = w.conn.Close()
	}()
}

// stop cancels the jobs, waits until nothing is in flight, and releases the device. opened says whether open succeeded.
func (w *worker) stop(opened <-chan bool) error {
	// The server kills a worker that takes too long, but it may have died itself.
	time.AfterFunc(protocol.StopGrace, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
	// The jobs are to run again on the next worker, so the server must not hear that they were cancelled.
	_ = w.conn.Close()
	if w.broken.Load() {
		// A fault has ruined the CUDA context and ended all its work already, and jobs are waiting for the next worker.
		return nil
	}
	w.cancelAll()
	isOpen := <-opened
	for _, inbox := range w.inboxes {
		close(inbox)
	}
	w.cache.stop()
	w.streams.Wait()
	if !isOpen {
		// The server has been told why.
		return nil
	}
	w.trimTimer.Stop()
	if closer, ok := w.device.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
