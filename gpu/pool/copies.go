package pool

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// DevicesCaching names the devices that have a copy of a stored matrix.
func (p *Pool) DevicesCaching(id string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := []string{}
	for _, d := range p.devices {
		if r := d.cache.copies[id]; r != nil && r.confirmed {
			names = append(names, d.Name)
		}
	}
	return names
}

// Evict drops every copy of a matrix that no job holds.
func (p *Pool) Evict(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range p.devices {
		if r := d.cache.copies[id]; r != nil && r.users == 0 {
			d.cache.remove(r)
			d.dropCopies(id)
		}
	}
}

func (d *device) dropCopies(ids ...string) {
	for _, id := range ids {
		d.process.Send(protocol.ToWorker{Drop: id})
	}
}

// Prefetch sets memory aside for an upload on the least busy device of a selection, if any has room. Idle devices are
// taken in order, so that the operands of one job come together.
func (p *Pool) Prefetch(selection string, m *storage.Matrix) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A prefetch is only a hint: without a device, the job that uses the matrix says what is wrong.
	candidates, _ := p.candidates(selection, api.Work{})
	var best *device
	var least float64
	for _, d := range candidates {
		load := d.backlog
		for t := range d.running() {
			load += t.remaining(time.Now())
		}
		if d.state == api.Healthy && m.Bytes() <= d.room() && (best == nil || load < least) {
			best, least = d, load
		}
	}
	if best == nil {
		return
	}
	r := best.cache.use(m.ID, m.Bytes())
	r.prefetching = true
	best.dropCopies(best.evict(best.MemoryBytes)...)
	best.cache.release(r)
}

// PrefetchRange has a stretch of an upload copied to the device that is prefetching it, if one still is.
func (p *Pool) PrefetchRange(m *storage.Matrix, from, to int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range p.devices {
		if r := d.cache.copies[m.ID]; r != nil && r.prefetching {
			r.confirmed = true
			d.cache.idle.MoveToBack(r.place)
			in := protocol.Input{Packing: m.Packing, Location: protocol.Location{Offset: p.config.Host.Offset(m.Data), ID: m.ID}}
			d.process.Send(protocol.ToWorker{Prefetch: &protocol.Prefetch{Input: in, From: from, To: to}})
			p.config.Metrics.Prefetched(d.Name, to-from)
		}
	}
}
