package pool

import (
	"container/list"
	"slices"

	"github.com/linalgd/linalgd/api"
)

// cache is the pool's account of one device's copies of stored matrices. The worker keeps and drops what it is told to.
type cache struct {
	copies map[string]*resident
	// idle has the copies that no running job uses, the least recently used first.
	idle list.List
	// bytes is the size of all the copies, and inUse that of the others.
	bytes, inUse int64
}

type resident struct {
	id    string
	bytes int64
	users int
	place *list.Element
	// confirmed is set once the device has it, or is being sent it. Until then it is room set aside for a job to fill.
	confirmed bool
	// prefetching is set if the copy began with its matrix's upload, and so may take the parts as they come.
	prefetching bool
}

// use adds a user to a copy, which it makes room for in the account if there is none.
func (c *cache) use(id string, bytes int64) *resident {
	r := c.copies[id]
	if r == nil {
		if r = (&resident{id: id, bytes: bytes}); c.copies == nil {
			c.copies = map[string]*resident{}
		}
		c.copies[id], c.bytes = r, c.bytes+bytes
	} else if r.users == 0 {
		c.idle.Remove(r.place)
	}
	if r.users++; r.users == 1 {
		c.inUse += r.bytes
	}
	return r
}

func (c *cache) release(r *resident) {
	if r.users--; r.users == 0 {
		r.place, c.inUse = c.idle.PushBack(r), c.inUse-r.bytes
	}
}

// remove takes an idle copy out of the account.
func (c *cache) remove(r *resident) {
	c.idle.Remove(r.place)
	delete(c.copies, r.id)
	c.bytes -= r.bytes
}

// leased is the memory that running jobs hold outside the cache.
func (d *device) leased() (bytes int64) {
	for t := range d.running() {
		bytes += t.bytes
	}
	return bytes
}

// keeps reports whether work should use the cache. Work that fits only by overwriting its operands does without.
func (d *device) keeps(work api.Work) bool {
	bytes := work.CachedPeakBytes
	for _, size := range work.Stored {
		bytes += size
	}
	return bytes <= d.MemoryBytes && d.budget(work) == 0
}

// lacks is the bytes of the work's stored operands that would have to be copied to the device.
func (d *device) lacks(work api.Work) (bytes int64) {
	keeps := d.keeps(work)
	for id, size := range work.Stored {
		if !keeps || d.cache.copies[id] == nil {
			bytes += size
		}
	}
	return bytes
}

// room is the memory that is free, or would be without the idle copies.
func (d *device) room() int64 { return d.MemoryBytes - d.leased() - d.cache.inUse }

func (d *device) fitsNow(work api.Work) bool {
	if !d.keeps(work) {
		return d.holds(work) <= d.room()
	}
	needed := work.CachedPeakBytes
	for id, size := range work.Stored {
		if r := d.cache.copies[id]; r == nil || r.users == 0 {
			needed += size
		}
	}
	return needed <= d.room()
}

// lease gives a ticket that fits now a stream and its memory.
func (d *device) lease(t *taskState) {
	stream := slices.Index(d.streams, nil)
	if t.shunned == d {
		// It is alone, so every stream is free.
		stream = (t.outcome.Stream + 1) % len(d.streams)
	}
	t.attempts++
	d.streams[stream], t.device, t.outcome = t, d, Outcome{Device: d.Name, Stream: stream, Attempts: t.attempts}
	if t.bytes, t.keeps = d.holds(t.Work), d.keeps(t.Work); t.keeps {
		t.bytes = t.Work.CachedPeakBytes
		for id, size := range t.Work.Stored {
			d.cache.use(id, size)
		}
	}
	room := d.MemoryBytes
	if t.ranOut {
		room = 0
	}
	t.evicted = d.evict(room)
}

// evict removes the least recently used copies until the rest and the running jobs fit in room, and returns their ids.
func (d *device) evict(room int64) (ids []string) {
	for d.cache.idle.Len() > 0 && d.leased()+d.cache.bytes > room {
		r := d.cache.idle.Front().Value.(*resident)
		d.cache.remove(r)
		ids, d.evictions = append(ids, r.id), d.evictions+1
	}
	return ids
}

// release ends a ticket's lease. kept names the copies that the worker has of its matrices. It returns the ids of those
// that the ticket was to load and did not.
func (d *device) release(t *taskState, kept []string) (unfilled []string) {
	if d.streams[t.outcome.Stream] = nil; !t.keeps {
		return nil
	}
	for id := range t.Work.Stored {
		r := d.cache.copies[id]
		r.confirmed = r.confirmed || slices.Contains(kept, id)
		if d.cache.release(r); !r.confirmed && r.users == 0 {
			d.cache.remove(r)
			unfilled = append(unfilled, id)
		}
	}
	for id, size := range t.Work.Stores {
		if slices.Contains(kept, id) {
			r := d.cache.use(id, size)
			r.confirmed = true
			d.cache.release(r)
		}
	}
	return unfilled
}
