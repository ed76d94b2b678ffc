package pool

import (
	"container/list"

	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// cache is the pool's record of the copies of stored matrices in one device's memory. The worker has the copies themselves,
// and drops one only when the pool tells it to. Pool.mu guards it.
type cache struct {
	// entries is keyed by the matrix's id.
	entries map[string]*cacheEntry
	// unused has the entries that no running task uses, the least recently used first.
	unused list.List
	// bytes is the size of all entries, and inUseBytes of those that running tasks use.
	bytes, inUseBytes int64
	// removed has the ids of the entries whose copies the worker has yet to be told to drop.
	removed []string
}

type cacheEntry struct {
	id    string
	bytes int64
	refs  int
	// element is its place in cache.unused, while refs is 0.
	element *list.Element
	// filled is set once the device has the copy, or is being sent it. Until then the entry only reserves the memory.
	filled bool
	// prefetching is set if the entry was made when its matrix's upload began, and so is sent each part as it arrives.
	prefetching bool
}

// acquire adds a reference to an entry, and creates the entry if there is none.
func (c *cache) acquire(id string, bytes int64) *cacheEntry {
	if c.entries == nil {
		c.entries = map[string]*cacheEntry{}
	}
	e := c.entries[id]
	if e == nil {
		e = &cacheEntry{id: id, bytes: bytes}
		c.entries[id] = e
		c.bytes += bytes
	} else if e.refs == 0 {
		c.unused.Remove(e.element)
	}
	if e.refs == 0 {
		c.inUseBytes += e.bytes
	}
	e.refs++
	return e
}

func (c *cache) release(e *cacheEntry) {
	e.refs--
	if e.refs == 0 {
		e.element = c.unused.PushBack(e)
		c.inUseBytes -= e.bytes
	}
}

// remove deletes an entry that has no references. sendDrops must follow before the pool is unlocked.
func (c *cache) remove(e *cacheEntry) {
	c.unused.Remove(e.element)
	delete(c.entries, e.id)
	c.bytes -= e.bytes
	c.removed = append(c.removed, e.id)
}

// evictDownTo removes unused entries, the least recently used first, until the cache and the running tasks together take at most
// limit bytes.
func (d *device) evictDownTo(limit int64) {
	for d.cache.unused.Len() > 0 && d.reservedBytes()+d.cache.bytes > limit {
		d.cache.remove(d.cache.unused.Front().Value.(*cacheEntry))
		d.evictions++
	}
}

// sendDrops tells the worker to free its copies of the entries that have been removed.
func (d *device) sendDrops() {
	for _, id := range d.cache.removed {
		d.process.Send(protocol.ToWorker{Drop: id})
	}
	d.cache.removed = nil
}

// DevicesCaching names the devices that have a copy of a stored matrix.
func (p *Pool) DevicesCaching(id string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := []string{}
	for _, d := range p.devices {
		if e := d.cache.entries[id]; e != nil && e.filled {
			names = append(names, d.Name)
		}
	}
	return names
}

// Evict drops every copy of a stored matrix that no task is using.
func (p *Pool) Evict(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range p.devices {
		if e := d.cache.entries[id]; e != nil && e.refs == 0 {
			d.cache.remove(e)
			d.sendDrops()
		}
	}
}
