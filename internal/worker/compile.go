package worker

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// observeCompiles returns a context under which a stream that waits for a kernel to compile keeps the pool informed, so that
// its watchdog does not take the wait for a hang. The pool hears when the wait begins, at every heartbeat, and when it ends.
func (w *worker) observeCompiles(ctx context.Context) context.Context {
	report := func() {
		w.compileReports.Add(1)
		w.conn.Send(protocol.FromWorker{Compiling: true})
	}
	return device.WithCompileObserver(ctx, func(finished <-chan struct{}) {
		defer report()
		for {
			report()
			select {
			case <-time.After(w.heartbeat):
			case <-finished:
				return
			case <-ctx.Done():
				return
			}
		}
	})
}
