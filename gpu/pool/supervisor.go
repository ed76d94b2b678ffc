package pool

// Each device has a supervisor: a goroutine that starts its worker, handles the worker's messages, and starts another when it ends.

import (
	"context"
	"slices"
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
	// The wait before a worker is started again doubles with each failure, from the first of these up to the second.
	minRestartPause = 50 * time.Millisecond
	maxRestartPause = 30 * time.Second
	// startsBeforeDown is how many restarts must fail before the device is down, which fails the jobs that wait for it.
	startsBeforeDown = 3
	// libraryReserve is left free on a card, beyond what the worker's streams have taken when it is ready. It is for code that
	// is loaded later, and for whatever the libraries allocate by themselves.
	libraryReserve = 1 << 30
)

// supervise keeps a device's worker running until ctx ends. It sends the outcome of the first start to firstAttempt.
func (p *Pool) supervise(ctx context.Context, d *device, firstAttempt chan<- error) {
	for failures := 0; ; {
		workerCtx, terminate := context.WithCancel(ctx)
		tooSlow := time.AfterFunc(process.StartLimit, terminate)
		worker, err := p.start(workerCtx, d)
		tooSlow.Stop()
		pause := min(minRestartPause<<min(failures, 16), maxRestartPause)
		if err != nil {
			failure := problem.From(err)
			failure.Device = d.Name
			err = failure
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
			failures = 0
			pause = max(minRestartPause, p.serve(ctx, d, worker))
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

// start starts a worker, waits until it is ready, and puts the device in service.
func (p *Pool) start(ctx context.Context, d *device) (*process.Process, error) {
	log := p.config.Log.With("device", d.Name)
	worker, err := process.Start(ctx, d.Command, p.config.Host.File(), log)
	if err != nil {
		return nil, err
	}
	worker.Send(protocol.ToWorker{Start: &protocol.Start{
		Ordinal: d.Ordinal, Streams: p.config.Streams, HostBytes: p.config.Host.Size(), Heartbeat: p.config.Watchdog / heartbeatsPerTimeout,
		Measure: d.rates.Flops == nil,
	}})
	ready, err := worker.Expect(func(m protocol.FromWorker) bool { return m.Ready != nil })
	if err != nil {
		return nil, err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if first := d.info.Model == ""; first && ready.Ready.TotalBytes > 0 {
		asked := d.MemoryBytes
		d.MemoryBytes = cardBudget(asked, ready.Ready.FreeBytes)
		if d.MemoryBytes < asked {
			log.Warn("the card has less free memory than --device-memory", "using", array.FormatBytes(d.MemoryBytes))
		}
	}
	if d.rates.Flops == nil {
		d.rates = ready.Ready.Rates
	}
	d.state, d.terminationReason = api.Healthy, nil
	d.process, d.info = worker, ready.Ready.Info
	d.preparations.reset(ready.Ready.Compiles)
	log.Info("worker ready", "pid", worker.PID(), "model", d.info.Model, "memory", array.FormatBytes(d.MemoryBytes),
		"libraries", d.info.Libraries, "flop_rates", d.rates.Flops, "int8_rate", d.rates.Int8Ops, "memory_rate", d.rates.Bytes)
	p.resumeReplays()
	p.dispatch()
	return worker, nil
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

// serve handles a worker's messages until it ends, and then deals with the jobs that it was running. It returns how long the
// device is quarantined for, or 0.
func (p *Pool) serve(ctx context.Context, d *device, worker *process.Process) time.Duration {
	var heardFrom atomic.Bool
	var background sync.WaitGroup
	serving, stopServing := context.WithCancel(ctx)
	background.Go(func() { p.watch(serving, d, &heardFrom) })
	background.Go(func() { p.pinAhead(serving, d, worker) })
	for {
		message, err := worker.Receive()
		if err != nil {
			break
		}
		heardFrom.Store(true)
		// Another message is likely to follow a job's start or end at once, so the reader polls before it sleeps.
		worker.ExpectSoon(message.Started || message.Done != nil)
		p.handleMessage(d, message)
	}
	stopServing()
	background.Wait()
	p.setState(d, api.Starting, "its worker is ending")

	// Until it has been reaped, the worker may still write to its jobs' memory, so those jobs cannot end yet.
	reaped := make(chan string)
	go func() { reaped <- worker.Stop() }()
	select {
	case how := <-reaped:
		return p.handleWorkerExit(ctx, d, how)
	case <-time.After(protocol.StopGrace + 3*p.config.Watchdog):
		p.setState(d, api.Down, "its worker has been killed, but is stuck in the driver")
		return p.handleWorkerExit(ctx, d, <-reaped)
	}
}

// pinAhead has a new GPU worker pin the host memory that the first jobs will use, which would otherwise make a first large
// job five times as slow as the next. Every worker pins the same pages, so more cards take no more memory. A server with no
// GPU touches none.
func (p *Pool) pinAhead(ctx context.Context, d *device, worker *process.Process) {
	if d.Kind != process.GPU {
		return
	}
	for offset, bytes := range p.config.Host.Prefault() {
		if ctx.Err() != nil {
			return
		}
		worker.Send(protocol.ToWorker{Pin: &protocol.Range{Offset: offset, Bytes: bytes}})
	}
}

// handleWorkerExit records that a device's worker has been reaped. how is its exit status, in words.
func (p *Pool) handleWorkerExit(ctx context.Context, d *device, how string) (quarantine time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() {
		for _, v := range slices.Concat(valuesOf(&d.log.writing), valuesOf(&d.log.onDevice)) {
			v.markLost()
		}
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
	// The job that met the fault first need not have caused it, so its step and op are left out.
	shared := problem.From(end.Problem)
	shared.Device, shared.Step, shared.Op, shared.Hint = d.Name, nil, "", ""
	shared.Log(p.config.Log.With("pid", d.process.PID(), "cause", end.cause, "jobs", jobs), "worker ended")
	p.config.Metrics.WorkerEnded(d.Name, end.cause)
	// If a job is found to have caused the fault, it is counted with that job's failure and not here.
	if jobFailed := p.requeueOrFailRunning(d, end); !jobFailed && !end.deviceAtFault {
		p.config.Metrics.Fault(shared)
	}

	d.state, d.lastError = api.Starting, end.summary()
	quarantine = d.faults.quarantineTime(p.config.Watchdog / heartbeatsPerTimeout)
	if quarantine > 0 {
		d.state = api.Quarantined
		p.config.Log.Error("device set aside", "device", d.Name, "faults", len(d.faults), "retest_in", quarantine.String())
	}
	return quarantine
}

func (p *Pool) reportFault(event string, why *problem.Problem) {
	p.config.Metrics.Fault(why)
	why.Log(p.config.Log, event)
}
