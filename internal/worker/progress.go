package worker

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// progressInterval is how often a running job's step is sampled. A message for every step would slow a plan of many small ones.
const progressInterval = 100 * time.Millisecond

// reportProgress tells the pool of each new value of step, until stop is called.
func (w *worker) reportProgress(stream int, compiled *plan.Plan, step *atomic.Int64) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	reported := -1
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(progressInterval, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer == nil {
			return
		}
		if now := int(step.Load()); now != reported {
			reported = now
			w.conn.Send(protocol.FromWorker{Progress: &protocol.Progress{Stream: stream, Progress: compiled.ProgressAt(now)}})
		}
		timer.Reset(progressInterval)
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}
