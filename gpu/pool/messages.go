package pool

// This file handles the messages that a worker sends while it serves.

import (
	"cmp"
	"time"

	"github.com/linalgd/linalgd/internal/worker/protocol"
)

func (p *Pool) handleMessage(d *device, message protocol.FromWorker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case message.Done != nil:
		p.handleDone(d, message.Done)
	case message.Written != nil:
		p.handleWritten(d, message.Written)
	case message.Replayed != nil:
		p.handleReplayed(d.streams[message.Replayed.Stream])
	case d.terminationReason != nil:
		// The worker is being ended, so only the work that it still finishes matters.
	case message.Writing:
		d.log.writeProgress = time.Now()
	case message.Broken != nil:
		end := workerExit{Problem: message.Broken, cause: crashed}
		if call := end.CUDA; call != nil {
			end.cause = cmp.Or(call.Cause, call.Status)
		}
		d.terminateWorker(end)
	case message.Failure != nil:
		message.Failure.Device = d.Name
		p.reportFault("worker fault", message.Failure)
	case message.Prepared != nil:
		d.preparations.handle(message.Prepared)
	case message.Compilation != nil:
		p.config.Metrics.CompilationEnded(d.Name, *message.Compilation)
	case message.Compiling:
		d.restartTimeLimits()
	case message.Progress != nil:
		p.noteStep(d.streams[message.Progress.Stream], message.Progress.Progress)
	case message.BytesWritten != nil:
		written := message.BytesWritten
		d.streams[written.Stream].OnBytesWritten(written.Output, written.Bytes)
	}
}

func (p *Pool) handleDone(d *device, done *protocol.Done) {
	t := d.streams[done.Stream]
	d.release(t, done.Cached)
	d.sendLargeDrops()
	done.Run.Timing.Queue = t.outcome.Timing.Queue
	t.outcome.Run = done.Run
	switch {
	case t.replay != nil && done.Problem != nil:
		t.end(done.Problem)
	case t.replay != nil:
		t.end(nil)
	case done.NeedsInputs && !t.cancelled:
		p.requeue(t, retryInputOverwritten)
	case done.Problem != nil:
		p.retryOrFail(t, done.Problem)
	default:
		if !done.Compiled {
			p.calibration.observe(d, t.runWork, done.Run)
		}
		d.faults.clearAttributed()
		// Nobody will see the outputs of a cancelled job.
		if t.leavesUnwritten && !t.cancelled {
			d.logJob(t, done.Checksum)
			p.writeOldValues(d)
		}
		t.end(nil)
	}
	d.cutLogIfFull()
	p.dispatch()
}
