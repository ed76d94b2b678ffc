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

// progressSampler tells the pool of each new step of one stream's job. Its timer outlasts a job, since setting one for each would wake
// the runtime's poller.
type progressSampler struct {
	mu sync.Mutex
	// report is nil between jobs.
	report     func()
	timerIsSet bool
}

// reportProgress reports each new value of step, until stop is called.
func (w *worker) reportProgress(stream int, compiled *plan.Plan, step *atomic.Int64) (stop func()) {
	sampler, reported := &w.samplers[stream], -1
	sampler.set(func() {
		if now := int(step.Load()); now != reported {
			reported = now
			w.conn.Send(protocol.FromWorker{Progress: &protocol.Progress{Stream: stream, Progress: compiled.ProgressAt(now)}})
		}
	})
	return func() { sampler.set(nil) }
}

func (s *progressSampler) set(report func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.report = report; report != nil && !s.timerIsSet {
		s.timerIsSet = true
		time.AfterFunc(progressInterval, s.sample)
	}
}

func (s *progressSampler) sample() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timerIsSet = s.report != nil; s.timerIsSet {
		s.report()
		time.AfterFunc(progressInterval, s.sample)
	}
}
