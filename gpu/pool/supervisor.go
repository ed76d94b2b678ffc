package pool

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 30 * time.Second
	// startsBeforeDown spares the jobs that are waiting for a worker whose start was only unlucky.
	startsBeforeDown = 3
	// libraryReserve is left free on a card, for the libraries' code, handles and workspaces.
	libraryReserve = 1 << 30
)

// supervise keeps a device's worker running until ctx ends. It sends the outcome of the first start to firstAttempt.
func (p *Pool) supervise(ctx context.Context, d *device, firstAttempt chan<- error) {
	for failures := 0; ; {
		workerCtx, terminate := context.WithCancel(ctx)
		tooSlow := time.AfterFunc(process.StartLimit, terminate)
		process, err := p.start(workerCtx, d)
		tooSlow.Stop()
		pause := min(shortestPause<<min(failures, 16), longestPause)
		if err != nil {
			failure := problem.From(err)
			failure.Device, err = d.Name, failure
			if ctx.Err() == nil {
				p.reportFault("worker failed to start", failure)
			}
			if failures++; firstAttempt != nil || failures >= startsBeforeDown {
				p.setState(d, api.Down, failure.Detail)
			}
		}
		if firstAttempt != nil {
			firstAttempt <- err
			firstAttempt = nil
		}
		if err == nil {
			failures, pause = 0, max(shortestPause, p.serve(ctx, d, process))
		}
		terminate()
		select {
		case <-ctx.Done():
			p.setState(d, api.Down, problem.Stopping().Detail)
			return
		case <-time.After(pause):
		}
		p.mu.Lock()
		d.restarts++
		p.mu.Unlock()
	}
}

func (p *Pool) setState(d *device, state, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d.state, d.lastError = state, why
	p.dispatch()
}

func (p *Pool) start(ctx context.Context, d *device) (*process.Process, error) {
	log := p.config.Log.With("device", d.Name)
	process, err := process.Start(ctx, d.Command, p.config.Host.File(), log)
	if err != nil {
		return nil, err
	}
	process.Send(protocol.ToWorker{Start: &protocol.Start{
		Ordinal: d.Ordinal, Streams: p.config.Streams, HostBytes: p.config.Host.Size(), Heartbeat: p.config.Watchdog / beats,
		Measure: d.flopRates == nil,
	}})
	ready, err := process.Expect(func(m protocol.FromWorker) bool { return m.Ready != nil })
	if err != nil {
		return nil, err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if first := d.info.Model == ""; first && ready.Ready.TotalBytes > 0 {
		asked := d.MemoryBytes
		if d.MemoryBytes = cardBudget(asked, ready.Ready.FreeBytes); d.MemoryBytes < asked {
			log.Warn("the card has less free memory than --device-memory", "using", array.FormatBytes(d.MemoryBytes))
		}
	}
	if d.flopRates == nil {
		d.flopRates = ready.Ready.FlopsPerSecond
	}
	d.state, d.info, d.process, d.terminationReason = api.Healthy, ready.Ready.Info, process, nil
	log.Info("worker ready", "pid", process.PID(), "model", d.info.Model, "memory", array.FormatBytes(d.MemoryBytes),
		"libraries", d.info.Libraries, "flop_rates", d.flopRates)
	p.dispatch()
	return process, nil
}

// cardBudget is the memory that jobs may hold on a card: what was asked for if that is free, or by default half of what
// is free, which leaves room for the node's other users.
func cardBudget(asked, free int64) int64 {
	// Never 0, which would mean that the limit is not known yet.
	half := max(1, free/2)
	if asked == 0 {
		return half
	}
	return min(asked, max(free-libraryReserve, half))
}

// serve takes a worker's messages until it ends, and then sees to the jobs that it held. It returns how long the device
// is set aside for.
func (p *Pool) serve(ctx context.Context, d *device, process *process.Process) time.Duration {
	var heard atomic.Bool
	var watchdog sync.WaitGroup
	watching, stopWatching := context.WithCancel(ctx)
	watchdog.Go(func() { p.watch(watching, d, &heard) })
	for {
		message, err := process.Receive()
		if err != nil {
			break
		}
		heard.Store(true)
		process.ExpectSoon(message.Started || message.Done != nil)
		p.handleMessage(d, message)
	}
	stopWatching()
	watchdog.Wait()
	p.setState(d, api.Starting, "its worker is ending")

	// Only a worker that has been reaped is sure to leave its jobs' memory alone.
	reaped := make(chan string)
	go func() { reaped <- process.Stop() }()
	select {
	case how := <-reaped:
		return p.handleWorkerExit(ctx, d, how)
	case <-time.After(protocol.StopGrace + 3*p.config.Watchdog):
		p.setState(d, api.Down, "its worker has been killed, but is stuck in the driver")
		return p.handleWorkerExit(ctx, d, <-reaped)
	}
}

func (p *Pool) handleMessage(d *device, message protocol.FromWorker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case d.terminationReason != nil && message.Done == nil:
	case message.Broken != nil:
		end := workerExit{Problem: message.Broken, cause: crashed}
		if call := end.CUDA; call != nil {
			end.cause = cmp.Or(call.Cause, call.Status)
		}
		d.terminateWorker(end)
	case message.Failure != nil:
		message.Failure.Device = d.Name
		p.reportFault("worker fault", message.Failure)
	case message.BytesWritten != nil:
		if t := d.streams[message.BytesWritten.Stream]; t.OnBytesWritten != nil {
			t.OnBytesWritten(message.BytesWritten.Output, message.BytesWritten.Bytes)
		}
	case message.Done != nil:
		p.handleDone(d, message.Done)
	}
}

func (p *Pool) handleDone(d *device, done *protocol.Done) {
	t := d.streams[done.Stream]
	d.dropCopies(d.release(t, done.Cached)...)
	done.Run.Timing.Queue = t.outcome.Timing.Queue
	if t.outcome.Run = done.Run; done.Problem == nil {
		p.calibration.observe(d, t.Work, done.Run)
		d.faults.clearAttributed()
		t.end(nil)
	} else {
		p.retryOrFail(t, done.Problem)
	}
	p.dispatch()
}

// handleWorkerExit records that a device's worker has been reaped, having ended as how says.
func (p *Pool) handleWorkerExit(ctx context.Context, d *device, how string) (rest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() {
		clear(d.streams)
		d.process, d.cache = nil, cache{}
		p.dispatch()
	}()
	if ctx.Err() != nil {
		for t := range d.running() {
			t.end(problem.Stopping())
		}
		return 0
	}

	end := workerExit{Problem: problem.New(problem.DeviceError, "the worker of %s ended: %s", d.Name, how), cause: crashed}
	if d.terminationReason != nil {
		end = *d.terminationReason
	} else if d.process.WasKilled() {
		end.cause = killed
	}
	var jobs []string
	for t := range d.running() {
		jobs = append(jobs, t.Message.Job)
	}
	// Whichever job met the fault first may only have been standing by.
	shared := problem.From(end.Problem)
	shared.Device, shared.Step, shared.Op, shared.Hint = d.Name, nil, "", ""
	shared.Log(p.config.Log.With("pid", d.process.PID(), "cause", end.cause, "jobs", jobs), "worker ended")
	p.config.Metrics.WorkerEnded(d.Name, end.cause)
	// The fault of a job that is blamed is counted as that job's.
	if convicted := p.requeueOrFailRunning(d, end); !convicted && !end.deviceAtFault {
		p.config.Metrics.Fault(shared)
	}

	d.state, d.lastError = api.Starting, end.summary()
	if rest = d.faults.quarantineTime(p.config.Watchdog / beats); rest > 0 {
		d.state = api.Quarantined
		p.config.Log.Error("device set aside", "device", d.Name, "faults", len(d.faults), "retest_in", rest.String())
	}
	return rest
}

func (p *Pool) reportFault(event string, why *problem.Problem) {
	p.config.Metrics.Fault(why)
	why.Log(p.config.Log, event)
}
