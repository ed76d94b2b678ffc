package pool

import (
	"cmp"
	"context"
	"time"

	"github.com/linalgd/linalgd/internal/launch"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
	"github.com/linalgd/linalgd/internal/wire"
)

const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 30 * time.Second
	// libraryReserve is left free on a card, for the libraries' code, handles and workspaces.
	libraryReserve = 1 << 30
)

// supervise keeps a device's worker running until ctx ends. It sends the outcome of the first start to firstAttempt.
func (p *Pool) supervise(ctx context.Context, d *device, firstAttempt chan<- error) {
	for pause := shortestPause; ; {
		workerCtx, kill := context.WithCancel(ctx)
		tooSlow := time.AfterFunc(launch.StartLimit, kill)
		process, err := p.start(workerCtx, d)
		tooSlow.Stop()
		if err != nil {
			failure := problem.From(err)
			failure.Device, err = d.Name, failure
			if ctx.Err() == nil {
				p.report("worker failed to start", failure)
			}
			p.retire(d, record.Down, failure)
		}
		if firstAttempt != nil {
			firstAttempt <- err
			firstAttempt = nil
		}
		if err == nil {
			p.serve(ctx, d, process)
			pause = shortestPause
		}
		kill()

		select {
		case <-ctx.Done():
			p.retire(d, record.Down, problem.Stopping())
			return
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
		p.mu.Lock()
		d.restarts++
		p.mu.Unlock()
	}
}

func (p *Pool) start(ctx context.Context, d *device) (*launch.Process, error) {
	log := p.config.Log.With("device", d.Name)
	process, err := launch.Start(ctx, d.Command, p.config.Host.File(), log)
	if err != nil {
		return nil, err
	}
	process.Send(wire.ToWorker{Start: &wire.Start{Ordinal: d.Ordinal, Streams: p.config.Streams, HostBytes: p.config.Host.Size()}})
	ready, err := process.Expect(func(m wire.FromWorker) bool { return m.Ready != nil })
	if err != nil {
		return nil, err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if first := d.info.Model == ""; first && ready.Ready.TotalBytes > 0 {
		asked := d.MemoryBytes
		if d.MemoryBytes = cardBudget(asked, ready.Ready.FreeBytes); d.MemoryBytes < asked {
			log.Warn("the card has less free memory than --device-memory", "using", matrix.FormatBytes(d.MemoryBytes))
		}
	}
	d.state, d.info, d.process = record.Healthy, *ready.Ready, process
	log.Info("worker ready", "pid", process.PID(), "model", d.info.Model, "memory", matrix.FormatBytes(d.MemoryBytes), "libraries", d.info.Libraries)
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

// serve takes a worker's messages until it ends or its device breaks, and then fails the jobs that it held.
func (p *Pool) serve(ctx context.Context, d *device, process *launch.Process) {
	var broken *problem.Problem
	for broken == nil {
		message, err := process.Receive()
		if err != nil {
			break
		}
		if process.ExpectSoon(message.Landed == nil); message.Failure != nil {
			message.Failure.Device = d.Name
			p.report("worker fault", message.Failure)
		} else if landed := message.Landed; landed != nil {
			p.land(d, landed)
		} else if done := message.Done; done != nil {
			if done.Broken {
				broken = new(*done.Problem)
			}
			p.finish(d, done)
		}
	}
	p.mu.Lock()
	d.state = record.Starting
	p.mu.Unlock()

	// Only a worker that has been reaped is sure to leave its jobs' memory alone.
	ending := process.Stop()
	if ctx.Err() != nil {
		p.retire(d, record.Down, problem.Stopping())
		return
	}
	failure := problem.New(problem.DeviceError, "the worker of %s ended: %s", d.Name, ending).WithHint("It is being started again: retry.")
	if broken != nil {
		failure.Detail, failure.CUDA = "the worker of "+d.Name+" was stopped after a fault that broke its device: "+broken.Detail, broken.CUDA
	}
	p.config.Log.Error("worker ended", "device", d.Name, "pid", process.PID(), "detail", failure.Detail)
	p.retire(d, record.Starting, failure)
}

func (p *Pool) land(d *device, landed *wire.Landed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := d.streams[landed.Stream]; t.Landed != nil {
		t.Landed(landed.Output, landed.Bytes)
	}
}

func (p *Pool) finish(d *device, done *wire.Done) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := d.streams[done.Stream]
	d.drop(d.vacate(t, done.Kept)...)
	done.Run.Timing.Queue = t.outcome.Timing.Queue
	t.outcome.Run = done.Run
	if done.Problem == nil {
		p.rates.learn(d, t.Work, done.Run)
		t.end(nil)
	} else {
		p.fail(t, done.Problem)
	}
	if done.Broken {
		d.state = record.Starting
	}
	p.dispatch()
}

// retire records that a device has no worker, and fails the tickets that were running on it.
func (p *Pool) retire(d *device, state string, why *problem.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d.state, d.process, d.lastError = state, nil, why.Detail
	for t := range d.running() {
		p.fail(t, why)
	}
	clear(d.streams)
	d.cache = cache{}
	p.dispatch()
}

// fail ends a running ticket. A fault is reported from here if the job's caller has left, so that none goes unseen.
func (p *Pool) fail(t *ticket, why *problem.Problem) {
	if t.abandoned && why.IsFault() {
		late := problem.From(why)
		late.Job, late.Op, late.Device, late.Stream = t.Message.Job, cmp.Or(late.Op, t.Work.Op), t.outcome.Device, &t.outcome.Stream
		p.report("cancelled job failed", late)
	}
	t.end(why)
}

func (p *Pool) report(event string, why *problem.Problem) {
	p.config.Metrics.Fault(why)
	why.Log(p.config.Log, event)
}
