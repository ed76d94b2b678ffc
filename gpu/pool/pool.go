// Package pool runs jobs on a server's devices, each of which has one worker process with a few streams.
//
// Run puts a Task in one queue. The scheduler starts it on the device where it should finish first, once that has a free
// stream and enough memory. The pool keeps the books of each device's memory, including its cached copies of stored
// matrices, so a worker only allocates and frees what it is told to. A large product may be split across idle devices, and
// so may each stage of a factorization that no device can hold.
//
// A supervisor goroutine for each device starts its worker, reads its messages, and restarts it if it exits or hangs. The
// tasks that it was running are retried one at a time, which shows whether one of them is the cause. A device that keeps
// failing is quarantined.
//
// A job may leave its stored outputs on its device, to be written to host memory later or never. Until then the pool can run
// the job again, so a worker's end loses nothing. replay_log.go describes that.
//
// One lock, Pool.mu, guards all of this state. Unexported functions expect it to be held unless they take it themselves.
package pool

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/latency"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/internal/worker/protocol"
	"github.com/linalgd/linalgd/metrics"
)

// Config is a pool's devices and dependencies.
type Config struct {
	Devices []process.Device
	// Streams is how many jobs each device may run at once.
	Streams int
	// Watchdog is how long a worker may go without a heartbeat. Zero means ten seconds.
	Watchdog time.Duration
	// WriteAfter is how long a result stays unwritten if nothing needs it in host memory. Zero means one second.
	WriteAfter time.Duration
	// Host is the memory that the server shares with its workers.
	Host    *storage.Arena
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Pool is the devices of one server.
type Pool struct {
	config      Config
	stop        context.CancelFunc
	supervisors sync.WaitGroup
	// poller is for Run, which waits for its task.
	poller latency.Poller

	// mu guards the scheduler, with every device and taskState in it.
	mu sync.Mutex
	scheduler
	// emptyingLogs counts the callers who are waiting for every result to be written. New jobs write their own meanwhile.
	emptyingLogs int
	// dispatched, if set, is closed by the next dispatch.
	dispatched chan struct{}
}

// Start starts a worker for each device, and waits until each is ready or has failed, or ctx ends. It returns an error only
// if none starts. Those that failed are retried in the background.
func Start(ctx context.Context, config Config) (*Pool, error) {
	config.Watchdog = cmp.Or(config.Watchdog, 10*time.Second)
	config.WriteAfter = cmp.Or(config.WriteAfter, time.Second)
	poolCtx, stop := context.WithCancel(context.Background())
	p := &Pool{config: config, stop: stop, scheduler: scheduler{calibration: calibration{}}}
	for _, spec := range config.Devices {
		d := &device{Device: spec, state: api.Starting, streams: make([]*taskState, config.Streams), log: newReplayLog(config)}
		p.devices = append(p.devices, d)
		config.Metrics.InitWorkerSeries(spec.Name, []string{killed, crashed, silent, hung, failedChecks},
			[]string{retryWorkerEnded, retryFailedCheck, retryOutOfMemory, retryInputOverwritten})
		config.Metrics.InitReplaySeries(spec.Name, writeCauses(), []string{replaySucceeded, replayFailed, replayAbandoned})
		config.Metrics.InitCompilationSeries(spec.Name)
	}
	firstStarts := make(chan error, len(p.devices))
	for _, d := range p.devices {
		p.supervisors.Go(func() { p.supervise(poolCtx, d, firstStarts) })
	}

	// ctx can stop the pool only until Start returns.
	detach := context.AfterFunc(ctx, stop)
	var failures []error
	for range p.devices {
		if err := <-firstStarts; err != nil {
			failures = append(failures, err)
		}
	}
	if !detach() {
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

// Check returns an error if no device of a selection, such as "auto", "gpu" or "gpu0", could run the work.
func (p *Pool) Check(selection string, work plan.Work) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := candidates(p.devices, selection, work)
	return err
}

// dispatch sends the workers every task that can start now, and starts the writes and replays that the others are waiting for.
// Call it after any change to the queue, a device or a log.
func (p *Pool) dispatch() {
	for again := true; again; {
		again = false
		for _, t := range p.schedule(time.Now()) {
			p.send(t)
		}
		for _, v := range p.awaitedInputs {
			v.requestWrite(causeJob)
		}
		for _, d := range p.devices {
			if d.firstQueued != nil {
				d.writeToMakeRoom(d.firstQueued)
			}
			again = p.advanceReplay(d) || again
		}
	}
	if p.dispatched != nil {
		close(p.dispatched)
		p.dispatched = nil
	}
}

// send gives its worker a task that the scheduler has started.
func (p *Pool) send(t *taskState) {
	d, message := t.device, &t.Message
	message.Stream, message.UseCache, message.Exclusive = t.outcome.Stream, t.usesCache, t.isRetry()
	message.Plan.Budget, message.Seed = d.tileBudget(t.runWork), rand.Uint64()
	message.Plan.Emulation = t.runWork.Emulation
	p.markArrays(t)
	d.sendLargeDrops()
	message.Drop = d.cache.takeRemoved()
	d.process.Send(protocol.ToWorker{Run: message})
	if t.replay == nil {
		t.Started(t.combinedOutcome())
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
			Streams: len(d.streams), BusyStreams: d.busyStreams(), Queued: d.queued,
			MemoryLimit: d.MemoryBytes, MemoryUsed: d.reservedBytes(), MemoryCached: d.cache.bytes, Evictions: d.evictions,
		}
		if d.process != nil {
			described[i].PID = d.process.PID()
		}
	}
	return described
}
