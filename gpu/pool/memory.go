package pool

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// This file works out the device memory that a task needs, and reserves it. A task runs in one of three ways:
//
//   - with the cache: its stored operands and outputs stay on the device for later tasks;
//   - without the cache, if it fits only by overwriting its operands;
//   - tiled: its matrices pass through a fixed budget of memory a tile at a time, because they do not fit or that is faster.
//
// work.Stored and work.Stores give the bytes of the stored operands and outputs, by id. work.PeakBytes is the need without the
// cache, and work.CachedPeakBytes the need with it, beside the stored operands.

// maxTileBudget caps the memory for a product's tiles. At this size a tile takes far longer to multiply than to copy.
const maxTileBudget = 8 << 30

// minDeviceBytes is the memory of the smallest device that can run the work.
func minDeviceBytes(work plan.Work) int64 {
	return min(work.PeakBytes, cmp.Or(work.MinTiledBytes, work.PeakBytes))
}

func (d *device) tooLargeError(work plan.Work) error {
	p := problem.New(problem.TooLarge, "the job needs %s of device memory, but --device-memory is %s on %s",
		array.FormatBytes(minDeviceBytes(work)), array.FormatBytes(d.MemoryBytes), d.Name)
	p.NeededBytes = minDeviceBytes(work)
	hint := "Send a smaller job, or raise --device-memory."
	if len(work.Savings) > 0 {
		hint += " To need less, " + strings.Join(work.Savings, ", or ") + "."
	}
	isTooLarge := func(bytes int64) bool { return bytes > d.MemoryBytes }
	if work.MinTiledBytes == 0 && slices.ContainsFunc(slices.Collect(maps.Values(work.Stored)), isTooLarge) {
		hint += " A stored operand is larger than the device, so only a streamed step can read it. To use a part of it, download that part."
	}
	return p.WithHint("%s", hint)
}

// mustTile reports whether the work fits on the device only if it is tiled.
func (d *device) mustTile(work plan.Work) bool {
	return work.PeakBytes > d.MemoryBytes && work.MinTiledBytes > 0
}

// tileBudget is the memory for the work's tiles, or 0 if it is not tiled.
func (d *device) tileBudget(work plan.Work) int64 {
	switch {
	case d.mustTile(work):
		return max(work.MinTiledBytes, min(d.bytesForOneJob(), cmp.Or(work.MaxTiledBytes, maxTileBudget)))
	// One device's share of a product that several compute is always tiled. Other work gains from tiles only because copies
	// overlap with products, and on a CPU they cannot.
	case work.IsShare || work.PrefersTiles && d.Kind == process.GPU:
		return max(work.MinTiledBytes, min(work.PeakBytes, maxTileBudget))
	default:
		return 0
	}
}

// withEmulation grants the work memory with which to emulate its products, if that is faster on this device. It gets only what the device
// has beyond the work's own needs, so a job that fits natively still fits. Tiles take theirs from their budget.
func (d *device) withEmulation(work plan.Work) plan.Work {
	if work.EmulationBytes == nil {
		return work
	}
	bytes := work.EmulationBytes(d.rates)
	if !d.mustTile(work) {
		needed := work.PeakBytes
		if d.usesCache(work) {
			needed = max(needed, cachedBytes(work))
		}
		bytes = max(0, min(bytes, d.bytesForOneJob()-needed))
		work.PeakBytes += bytes
		work.CachedPeakBytes += bytes
	}
	if bytes > 0 {
		work.Emulation = op.Emulation{Bytes: bytes, Rates: d.rates}
	}
	return work
}

// bytesForOneJob is the most that a job takes if it could do with less. An eighth of the device is left for small jobs to run beside it.
func (d *device) bytesForOneJob() int64 { return d.MemoryBytes - d.MemoryBytes/8 }

// recopiedBytes estimates the extra bytes that tiling copies to the device. The budget holds six t×t tiles, two each of
// a, b and c, and each element that is copied takes part in t flops.
func (d *device) recopiedBytes(work plan.Work) int64 {
	// A stage counts its own copies.
	if !d.mustTile(work) || work.Stages != nil {
		return 0
	}
	elementBytes := float64(work.DType.Size())
	t := math.Sqrt(float64(d.tileBudget(work)) / 6 / elementBytes)
	return int64(min(elementBytes*work.Flops/t, array.MaxBytes))
}

// usesCache reports whether the work would run with the cache.
func (d *device) usesCache(work plan.Work) bool {
	return cachedBytes(work) <= d.MemoryBytes && d.tileBudget(work) == 0
}

// cachedBytes is the memory that the work needs with the cache, its stored operands included.
func cachedBytes(work plan.Work) int64 {
	bytes := work.CachedPeakBytes
	for _, size := range work.Stored {
		bytes += size
	}
	return bytes
}

// bytesWithoutCache is the memory that the work needs if it leaves nothing on the device.
func (d *device) bytesWithoutCache(work plan.Work) int64 {
	return cmp.Or(d.tileBudget(work), work.PeakBytes)
}

// uncachedBytes is the size of the work's stored operands that would have to be copied to the device.
func (d *device) uncachedBytes(work plan.Work) (bytes int64) {
	usesCache := d.usesCache(work)
	for id, size := range work.Stored {
		if !usesCache || d.cache.entries[id] == nil {
			bytes += size
		}
	}
	return bytes
}

// reservedBytes is the memory outside the cache: that of the running tasks, and the scratch memory for writing one triangle at a time.
func (d *device) reservedBytes() (bytes int64) {
	for _, scratch := range d.log.triangles {
		bytes = max(bytes, scratch)
	}
	for t := range d.running() {
		bytes += t.reservedBytes
	}
	return bytes
}

// availableBytes is the memory that would be free if every unused copy were evicted. An unwritten result counts as in use.
func (d *device) availableBytes() int64 {
	return d.MemoryBytes - d.reservedBytes() - d.cache.inUseBytes
}

func (d *device) fitsNow(work plan.Work) bool { return d.neededBytes(work) <= d.availableBytes() }

// neededBytes is how much of availableBytes the work would take.
func (d *device) neededBytes(work plan.Work) int64 {
	if !d.usesCache(work) {
		return d.bytesWithoutCache(work)
	}
	needed := work.CachedPeakBytes
	for id, size := range work.Stored {
		if e := d.cache.entries[id]; e == nil || e.refs == 0 {
			needed += size
		}
	}
	return needed
}

// reserveMemory gives its memory to a task that fits now and has a stream, and evicts cached copies to make up for it.
func (d *device) reserveMemory(t *taskState) {
	t.usesCache = d.usesCache(t.runWork)
	if t.usesCache {
		t.reservedBytes = t.runWork.CachedPeakBytes
		for id, size := range t.Work.Stored {
			d.cache.acquire(id, size)
		}
		if t.donates {
			d.takeDonated(t)
		}
	} else {
		t.reservedBytes = d.bytesWithoutCache(t.runWork)
	}
	// A task that is being retried after a failed allocation gets all the room there is.
	if t.ranOutOfMemory {
		d.evictDownTo(0)
	} else {
		d.evictDownTo(d.MemoryBytes)
	}
}

// release frees a task's stream and memory. cached names the task's matrices of which the worker now has a copy. An operand that
// was never copied, as when the task failed early, loses its entry, and so does one that was donated.
func (d *device) release(t *taskState, cached []string) {
	d.streams[t.outcome.Stream] = nil
	d.chargeTenant(t)
	if !t.usesCache {
		return
	}
	for id := range t.Work.Stored {
		e := d.cache.entries[id]
		e.filled = !e.taken && (e.filled || slices.Contains(cached, id))
		if v := d.log.values[id]; v != nil && v.list == &d.log.donated {
			// Its owner could not be expected to free it before now.
			v.moveTo(&d.log.donated)
		}
		d.cache.release(e)
		if !e.filled && e.refs == 0 {
			d.cache.remove(e)
		}
	}
	// The outputs that stayed on the device join the cache.
	for id, size := range t.Work.Stores {
		if slices.Contains(cached, id) {
			e := d.cache.acquire(id, size)
			e.filled = true
			d.cache.release(e)
		}
	}
}
