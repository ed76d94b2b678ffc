package pool

import (
	"iter"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/api"
	backend "github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// device is the pool's state of one GPU or CPU device, which outlasts its workers. Pool.mu guards it.
type device struct {
	process.Device
	// state is one of the API's, such as api.Healthy.
	state string
	info  backend.Info
	// rates is what its first worker measured.
	rates backend.Rates
	// process is its worker, or nil between workers.
	process   *process.Process
	restarts  int
	lastError string
	faults    faultHistory
	// terminationReason is set if the pool has told the worker to exit.
	terminationReason *workerExit
	// streams has the task that each stream is running, or nil.
	streams   []*taskState
	cache     cache
	evictions int
	log       replayLog
	// preparations has what its worker has been asked to compile.
	preparations preparations

	// Each pass of the scheduler sets these. queued counts the waiting tasks that would finish soonest on this device, and
	// queuedSeconds adds up their expected times. retryQueued is set if one is a retry, which needs the device to itself.
	queued        int
	queuedSeconds float64
	retryQueued   bool
	// firstQueued is the first of those tasks, if it has a stream to run on, so that it may be waiting for memory.
	firstQueued *taskState
	// tenantSeconds is the time for which each tenant's tasks have held its streams, apart from those that are running.
	tenantSeconds map[string]float64
}

func (d *device) running() iter.Seq[*taskState] {
	return func(yield func(*taskState) bool) {
		for _, t := range d.streams {
			if t != nil && !yield(t) {
				return
			}
		}
	}
}

func (d *device) hasFreeStream() bool { return slices.Contains(d.streams, nil) }

func (d *device) busyStreams() (count int) {
	for range d.running() {
		count++
	}
	return count
}

// candidates lists the devices of a selection that can run the work, now or once they are free. The selection is "auto", a
// kind or a name. Quarantined devices are listed only if there are no others.
func candidates(devices []*device, selection string, work plan.Work) ([]*device, error) {
	if selection == "auto" {
		selection = process.CPU
		if slices.ContainsFunc(devices, func(d *device) bool { return d.Kind == process.GPU }) {
			selection = process.GPU
		}
	}
	var usable, quarantined []*device
	var largestTooSmall, down *device
	for _, d := range devices {
		switch {
		case d.Kind != selection && d.Name != selection:
		// MemoryBytes is 0 until a GPU's first worker has started.
		case d.MemoryBytes > 0 && d.MemoryBytes < minDeviceBytes(work):
			if largestTooSmall == nil || d.MemoryBytes > largestTooSmall.MemoryBytes {
				largestTooSmall = d
			}
		case d.state == api.Down:
			down = d
		case d.state == api.Quarantined:
			quarantined = append(quarantined, d)
		default:
			usable = append(usable, d)
		}
	}

	switch {
	case len(usable) > 0:
		return usable, nil
	case len(quarantined) > 0:
		return quarantined, nil
	case down != nil:
		return nil, problem.New(problem.NoDevice, "%s is down: %s", down.Name, down.lastError).
			WithHint("It is tried again in the background. Retry, or run `linalgd doctor` on this node.")
	case largestTooSmall != nil:
		return nil, largestTooSmall.tooLargeError(work)
	}
	names := make([]string, len(devices))
	for i, d := range devices {
		names[i] = d.Name
	}
	absent := problem.New(problem.NoDevice, "this server has no %s; its devices are %s", selection, strings.Join(names, ", ")).
		WithHint("Leave out device, or ask another server.")
	absent.Retryable = false
	return nil, absent
}
