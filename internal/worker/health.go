package worker

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// checkDevice waits for a stream that has nothing queued. If even that fails, the device is of no more use to this process.
func checkDevice(stream device.Stream) error {
	stream.Begin(context.Background(), device.NormalPriority)
	return stream.Sync()
}

// sendHeartbeats tells the pool that the worker is alive, for ever. An idle worker has no job that would reveal a fault
// of the device, so it checks for one before each heartbeat.
func (w *worker) sendHeartbeats() {
	for range time.Tick(w.heartbeat) {
		if w.isIdle() {
			// The cache has a stream that no job uses.
			<-w.cache.runNext(func(stream device.Stream) {
				// A job that has come since can say more about the fault.
				if err := checkDevice(stream); err != nil && w.isIdle() {
					w.reportBroken(problem.From(err))
				}
			})
		}
		w.conn.Send(protocol.FromWorker{Heartbeat: true})
	}
}

func (w *worker) isIdle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.running) == 0
}
