// Package pool leases a device and a stream to each job, and starts, watches and restarts the workers that hold them.
package pool

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/internal/worker/protocol"
	"github.com/linalgd/linalgd/metrics"
)

// Config is what a pool is made of.
type Config struct {
	Devices []process.Device
	// Streams is the number on each device.
	Streams int
	// Watchdog is how long a worker may be silent. Zero means ten seconds.
	Watchdog time.Duration
	Host     *storage.Arena
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// Pool is the devices of one server.
type Pool struct {
	config      Config
	stop        context.CancelFunc
	supervisors sync.WaitGroup

	mu sync.Mutex
	scheduler
}

// Task is a job that is ready to run.
type Task struct {
	Message protocol.Run
	Work    api.Work
	// Device is auto, a kind or a name.
	Device string
	// Tenant is whose turn it takes.
	Tenant string
	// Memory is retained for as long as a worker may touch it, which can be after Run has returned.
	Memory *storage.Account
	// These, if set, follow the task's progress, and are called with the pool locked. Restarted undoes Landed.
	Restarted      func()
	Started        func(Outcome)
	OnBytesWritten func(output int, bytes int64)
}

// Outcome is where a task ran and how. Device is empty if it never left the queue.
type Outcome struct {
	Device   string
	Stream   int
	Attempts int
	// Devices names all that have a share of a task that was spread. Attempts is then the most that any share took.
	Devices []string
	api.Run
}

// Start starts a worker for each device and waits for them, or for ctx. It fails only if none starts: the others are
// tried again in the background.
func Start(ctx context.Context, config Config) (*Pool, error) {
	config.Watchdog = cmp.Or(config.Watchdog, 10*time.Second)
	life, stop := context.WithCancel(context.Background())
	p := &Pool{config: config, stop: stop, scheduler: scheduler{calibration: calibration{}}}
	for _, spec := range config.Devices {
		p.devices = append(p.devices, &device{Device: spec, state: api.Starting, streams: make([]*taskState, config.Streams)})
		config.Metrics.ExpectWorker(spec.Name, []string{killed, crashed, silent, hung, failedChecks}, []string{retryWorkerEnded, retryFailedCheck, retryOutOfMemory})
	}
	attempts := make(chan error, len(p.devices))
	for _, d := range p.devices {
		p.supervisors.Go(func() { p.supervise(life, d, attempts) })
	}

	unwatch := context.AfterFunc(ctx, stop)
	var failures []error
	for range p.devices {
		if err := <-attempts; err != nil {
			failures = append(failures, err)
		}
	}
	if !unwatch() {
		p.Close()
		return nil, context.Cause(ctx)
	}
	if len(failures) == len(p.devices) {
		p.Close()
		return nil, failures[0]
	}
	return p, nil
}

// Close stops the workers, and fails the tasks that are left.
func (p *Pool) Close() {
	p.stop()
	p.supervisors.Wait()
}

// Check refuses work that no device of this selection could take.
func (p *Pool) Check(selection string, work api.Work) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := p.candidates(selection, work)
	return err
}

// Run queues a task and waits for it. When ctx ends, or one share of the task fails, it cancels what is left and returns
// at once.
func (p *Pool) Run(ctx context.Context, task Task) (Outcome, error) {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	t := &taskState{Task: task, queued: time.Now(), failed: stopWaiting, done: make(chan struct{})}
	task.Memory.Retain()
	p.mu.Lock()
	p.enqueue(t)
	p.dispatch()
	p.mu.Unlock()

	t.await(waiting.Done())
	p.mu.Lock()
	outcome, err := p.verdict(ctx, t)
	running := p.withdraw(t)
	p.mu.Unlock()

	// Letting go of a stored matrix may call Forget, so it is never done with the pool locked.
	if running {
		go func() {
			t.await(nil)
			task.Memory.Release()
		}()
	} else {
		task.Memory.Release()
	}
	return outcome, err
}

// verdict is how a task ends when the wait for it does. A failure has the device and stream of the share that met it.
func (p *Pool) verdict(ctx context.Context, t *taskState) (outcome Outcome, err error) {
	outcome = t.whole()
	for _, part := range t.parts() {
		switch {
		case part.err == nil:
		case err == nil:
			err, outcome.Device, outcome.Stream = part.err, part.outcome.Device, part.outcome.Stream
		case problem.From(part.err).IsFault():
			p.reportFault("another share of the job failed", part.attribute(problem.From(part.err)))
		}
	}
	if err == nil && slices.ContainsFunc(t.parts(), func(part *taskState) bool { return !part.ended }) {
		err = context.Cause(ctx)
	}
	return outcome, err
}

// withdraw cancels the tickets of a task that have not ended, and reports whether a worker still has any.
func (p *Pool) withdraw(t *taskState) (running bool) {
	queued := len(p.waiting)
	for _, part := range t.parts() {
		if part.ended {
			continue
		}
		if place := slices.Index(p.waiting, part); place >= 0 {
			p.waiting = slices.Delete(p.waiting, place, place+1)
			part.end(context.Canceled)
		} else {
			part.abandoned, running = true, true
			part.device.process.Send(protocol.ToWorker{Cancel: part.Message.Job})
		}
	}
	if len(p.waiting) < queued {
		p.dispatch()
	}
	return running
}

// dispatch starts what can start, and fails what no longer has a device. It is called, locked, after every change.
func (p *Pool) dispatch() {
	for _, t := range p.schedule(time.Now()) {
		t.Message.Stream, t.Message.UseCache, t.Message.Exclusive = t.outcome.Stream, t.keeps, t.alone()
		t.Message.Plan.Budget = t.device.budget(t.Work)
		t.device.dropCopies(t.evicted...)
		t.device.process.Send(protocol.ToWorker{Run: &t.Message})
		if t.Started != nil {
			t.Started(t.whole())
		}
	}
}

// Devices describes the devices as they are now.
func (p *Pool) Devices() []api.Device {
	p.mu.Lock()
	defer p.mu.Unlock()
	described := make([]api.Device, len(p.devices))
	for i, d := range p.devices {
		described[i] = api.Device{
			Name: d.Name, Kind: d.Kind, State: d.state, Restarts: d.restarts, LastError: d.lastError,
			Model: d.info.Model, UUID: d.info.UUID, Libraries: d.info.Libraries,
			Streams: len(d.streams), Queued: d.queued, MemoryLimit: d.MemoryBytes,
			MemoryUsed: d.leased(), MemoryCached: d.cache.bytes, Evictions: d.evictions,
		}
		if d.process != nil {
			described[i].PID = d.process.PID()
		}
		for range d.running() {
			described[i].BusyStreams++
		}
	}
	return described
}

// candidates lists the devices of a selection that can take this work, now or once they are free.
func (s *scheduler) candidates(selection string, work api.Work) ([]*device, error) {
	if selection == "auto" {
		selection = process.CPU
		if slices.ContainsFunc(s.devices, func(d *device) bool { return d.Kind == process.GPU }) {
			selection = process.GPU
		}
	}
	var usable, resting []*device
	var largest, down *device
	for _, d := range s.devices {
		switch {
		case d.Kind != selection && d.Name != selection:
		// A GPU that has never started has no limit yet.
		case d.MemoryBytes > 0 && d.MemoryBytes < fewestBytes(work):
			if largest == nil || d.MemoryBytes > largest.MemoryBytes {
				largest = d
			}
		case d.state == api.Down:
			down = d
		case d.state == api.Quarantined:
			resting = append(resting, d)
		default:
			usable = append(usable, d)
		}
	}

	switch {
	case len(usable) > 0:
		return usable, nil
	case len(resting) > 0:
		return resting, nil
	case down != nil:
		return nil, problem.New(problem.NoDevice, "%s is down: %s", down.Name, down.lastError).
			WithHint("It is tried again in the background. Retry, or run `linalgd doctor` on this node.")
	case largest != nil:
		return nil, largest.tooSmallFor(work)
	}
	names := make([]string, len(s.devices))
	for i, d := range s.devices {
		names[i] = d.Name
	}
	absent := problem.New(problem.NoDevice, "this server has no %s; its devices are %s", selection, strings.Join(names, ", ")).
		WithHint("Leave out device, or ask another server.")
	absent.Retryable = false
	return nil, absent
}
