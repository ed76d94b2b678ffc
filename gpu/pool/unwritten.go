package pool

// This file is what unwritten results mean for a task: whether it leaves its outputs unwritten, whether it takes its donated
// inputs, and which of its inputs have to be written before it can start on a device.

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/plan"
)

// donatesOn reports whether the task would take its donated inputs on a device. If something else is using one, the task leaves
// them alone, unless it can use the cache only by waiting for them.
func (t *taskState) donatesOn(d *device) bool {
	if len(t.Donation.IDs) == 0 || t.isRetry() {
		return false
	}
	work := t.Work
	work.CachedPeakBytes = t.Donation.CachedPeakBytes
	return d.usesCache(work) && (!d.usesCache(t.Work) || !slices.ContainsFunc(t.Donation.IDs, d.isInUse))
}

// isInUse reports whether a running task or a write is using the device's copy of a matrix.
func (d *device) isInUse(id string) bool {
	e := d.cache.entries[id]
	if v := d.log.values[id]; v != nil && v.list == &d.log.onDevice {
		return e.refs > 1
	}
	return e != nil && e.refs > 0
}

// workOn is the task's work if it started on a device now.
func (t *taskState) workOn(d *device) plan.Work {
	work := t.Work
	if t.donatesOn(d) {
		work.CachedPeakBytes = t.Donation.CachedPeakBytes
	}
	work = d.withEmulation(work)
	if t.leavesUnwrittenOn(d, work) {
		for _, bytes := range t.MayStayOnDevice {
			work.ToHostBytes -= bytes
		}
	}
	return work
}

// leavesUnwrittenOn reports whether the task would leave outputs unwritten. A retry does not, since a replay might fail as it did.
func (t *taskState) leavesUnwrittenOn(d *device, work plan.Work) bool {
	return len(t.MayStayOnDevice) > 0 && d.usesCache(work) && !t.isRetry() && !d.log.isOverfull()
}

// canHaveInputs reports whether no running task has taken one of the task's inputs, or is using one that it would take.
func (t *taskState) canHaveInputs(d *device) bool {
	for id := range t.Work.Stored {
		if d.cache.isTaken(id) {
			return false
		}
	}
	return !t.donatesOn(d) || !slices.ContainsFunc(t.Donation.IDs, d.isInUse)
}

// takeDonated gives a task that is starting the copies of its donated inputs. Those that are unwritten are then only in the log.
func (d *device) takeDonated(t *taskState) {
	for _, id := range t.Donation.IDs {
		d.cache.entries[id].taken = true
		if v := d.log.values[id]; v != nil && v.list == &d.log.onDevice {
			v.releaseCopy()
			v.moveTo(&d.log.donated)
		}
	}
}

// unwrittenInputs lists the unwritten matrices that a task reads on its device. It fails if one has no copy and cannot be recovered.
func (s *scheduler) unwrittenInputs(t *taskState) (inputs []*value, err error) {
	for id := range t.Work.Stored {
		if v := s.unwrittenValue(id); v != nil {
			if err := v.writeError(); err != nil {
				return nil, err
			}
			inputs = append(inputs, v)
		}
	}
	return inputs, nil
}

// mustBeWritten lists the unwritten inputs that the work could not use where they are, if it ran on this device.
func (d *device) mustBeWritten(work plan.Work, unwritten []*value) (inputs []*value) {
	for _, v := range unwritten {
		if v.device != d || v.entry == nil || !d.usesCache(work) {
			inputs = append(inputs, v)
		}
	}
	return inputs
}

// writeSeconds is the time that it takes to write some values. Counting it keeps a chain of jobs on one device.
func writeSeconds(values []*value) (seconds float64) {
	const perWrite = 200e-6
	for _, v := range values {
		seconds += perWrite + copySeconds(v.device, v.matrix.PackedBytes())
	}
	return seconds
}

// markArrays tells the worker which of a starting task's arrays are unwritten or donated.
func (p *Pool) markArrays(t *taskState) {
	for name, in := range t.Message.Inputs {
		in.Unwritten, in.Donated = p.unwrittenValue(in.ID) != nil, t.donates && slices.Contains(t.Donation.IDs, in.ID)
		t.Message.Inputs[name] = in
	}
	t.leavesUnwritten = t.leavesUnwritten && p.emptyingLogs == 0
	for i := range t.MayStayOnDevice {
		t.Message.Outputs[i].Unwritten = t.leavesUnwritten
	}
	if t.outcome.ToHostBytes = t.Work.ToHostBytes; t.leavesUnwritten {
		t.outcome.ToHostBytes = t.runWork.ToHostBytes
	}
}
