package outofcore

// This file moves tiles between host and device. Uploads and downloads have queues of their own, and the host runs a few tiles ahead of
// the arithmetic, so that all three overlap.

import (
	"time"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

const (
	// ringBuffers allows for two tiles in use at once, each with a converted copy.
	ringBuffers = 5
	// maxQueued bounds the tiles between syncs, and with them the events that the stream holds.
	maxQueued = 256
)

// Pipeline is one share of a stage in progress.
type Pipeline struct {
	*op.TiledExec
	Layout
	BLAS *ozaki.BLAS

	ring *ring
	// zeros is allocated at its first use.
	zeros device.Buffer
}

// ring is the buffers that tiles use in turn. It wraps the stream, since it must forget its events at any Sync.
type ring struct {
	device.Stream
	slots [ringBuffers]slot
	// taken counts the buffers that have been taken, and queued those since the last Sync.
	taken, queued int
}

type slot struct {
	buffer device.Buffer
	// uploaded is when its latest tile has arrived, and free when that is no longer needed.
	uploaded, free device.Event
}

func (r *ring) Sync() error {
	for i := range r.slots {
		r.slots[i].uploaded, r.slots[i].free = nil, nil
	}
	r.queued = 0
	return r.Stream.Sync()
}

// newPipeline allocates the ring.
func newPipeline(x *op.TiledExec, l Layout) *Pipeline {
	r := &ring{Stream: x.Stream}
	x.Stream = r
	for i := range r.slots {
		r.slots[i].buffer = x.New(l.capacity, 1).Buffer
	}
	// The other queues may not touch memory before the main one has allocated it.
	allocated := x.RecordEvent()
	for i := range r.slots {
		r.slots[i].free = allocated
	}
	return &Pipeline{TiledExec: x, Layout: l, BLAS: ozaki.New(x.Exec, l.scratch), ring: r}
}

// reportTiles says in the step's record that tiles of M×K multiply blocks of N columns.
func (p *Pipeline) reportTiles() {
	p.M, p.N, p.K = min(p.TileSize, p.Rows), min(p.Width, p.Cols), min(p.TileSize, p.Rows)
}

// take waits for the ring's next buffer to be free. That keeps the host only a few tiles ahead, so a cancellation takes effect soon.
func (p *Pipeline) take() *slot {
	r := p.ring
	if r.queued++; r.queued > maxQueued {
		// The stream keeps any failure.
		_ = p.Sync()
	}
	r.taken++
	s := &r.slots[r.taken%ringBuffers]
	p.SyncEvent(s.free)
	// The arithmetic has finished with that tile. If the one after it has yet to arrive, the arithmetic is waiting.
	start := time.Now()
	p.SyncEvent(r.slots[(r.taken+1)%ringBuffers].uploaded)
	p.UploadWait += time.Since(start)
	s.uploaded = nil
	return s
}

// Use brings a tile of a matrix in host memory to the device, in the dtype to compute in and not conjugated. use queues its work on it.
func (p *Pipeline) Use(window device.Matrix, use func(tile device.Matrix)) {
	s := p.take()
	p.UseQueue(device.UploadQueue)
	p.WaitEvent(s.free)
	start := time.Now()
	tile := p.Fetch(s.buffer, window.View)
	// Where there are no events, as on the CPU, the copy has just been made.
	if s.uploaded = p.RecordEvent(); s.uploaded == nil {
		p.UploadWait += time.Since(start)
	}
	p.UseQueue(device.MainQueue)
	p.WaitEvent(s.uploaded)
	if tile.DType != p.DType {
		// Taking a buffer may forget the events, so the first is released only after that.
		first, raw := s, tile
		s = p.take()
		p.WaitEvent(s.free)
		tile = device.NewView(s.buffer, p.DType, raw.Rows, raw.Cols)
		p.Copy(tile, raw)
		first.free = p.RecordEvent()
	}
	if window.Conjugated() {
		p.Conjugate(tile)
	}
	use(device.Matrix{View: tile, Trans: window.Trans &^ device.Conjugate})
	s.free = p.RecordEvent()
}

// forEachTile cuts a matrix in host memory into tiles whose lines are as long as can be, which copy fastest.
func (p *Pipeline) forEachTile(host device.Matrix, visit func(rows, cols span.Span)) {
	length := min(host.View.Rows, p.capacity)
	if host.View.Empty() {
		return
	}
	for lines := range span.Of(0, host.View.Cols).Split(p.capacity / length) {
		for along := range span.Of(0, host.View.Rows).Split(length) {
			if host.Transposed() {
				visit(lines, along)
			} else {
				visit(along, lines)
			}
		}
	}
}

// NewBlock allocates a matrix whose rows are contiguous if byRows is set, and otherwise its columns.
func (p *Pipeline) NewBlock(rows, cols int, byRows bool) device.Matrix {
	if byRows {
		return p.New(cols, rows).Matrix().T()
	}
	return p.New(rows, cols).Matrix()
}

// Load copies a matrix from host memory to one on the device.
func (p *Pipeline) Load(dst, host device.Matrix) {
	p.forEachTile(host, func(rows, cols span.Span) {
		p.Use(span.Block(host, rows, cols), func(tile device.Matrix) { p.Assign(span.Block(dst, rows, cols).View, tile.Apply(dst.Trans)) })
	})
}

// Store copies a matrix to host memory, once the work that has been queued so far is done. It must not change before Sync.
func (p *Pipeline) Store(host, src device.Matrix) {
	if host.Trans == src.Trans {
		p.download(host.View, src.View)
		return
	}
	p.forEachTile(host, func(rows, cols span.Span) {
		s, window := p.take(), span.Block(host, rows, cols).View
		p.WaitEvent(s.free)
		tile := device.NewView(s.buffer, p.DType, window.Rows, window.Cols)
		p.Assign(tile, span.Block(src, rows, cols).Apply(host.Trans))
		s.free = p.download(window, tile)
	})
}

// StoreZeros clears a matrix in host memory.
func (p *Pipeline) StoreZeros(host device.Matrix) {
	if p.zeros == nil {
		zeros := p.New(p.capacity, 1)
		p.Fill(zeros, device.Full, 0)
		p.zeros = zeros.Buffer
	}
	p.forEachTile(host, func(rows, cols span.Span) {
		window := span.Block(host, rows, cols).View
		p.download(window, device.NewView(p.zeros, p.DType, window.Rows, window.Cols))
	})
}

func (p *Pipeline) download(window, src device.View) (done device.Event) {
	if src.Empty() {
		return nil
	}
	ready, start := p.RecordEvent(), time.Now()
	p.UseQueue(device.DownloadQueue)
	p.WaitEvent(ready)
	p.TiledExec.Store(window, src)
	if done = p.RecordEvent(); done == nil {
		p.DownloadWait += time.Since(start)
	}
	p.UseQueue(device.MainQueue)
	return done
}

// Drain is Sync, and counts the time by which the downloads outlast the arithmetic.
func (p *Pipeline) Drain() error {
	if err := p.SyncMainQueue(); err != nil {
		return err
	}
	start := time.Now()
	err := p.Sync()
	p.DownloadWait += time.Since(start)
	return err
}

// scope returns a function that waits for every queue, and frees all that has been allocated since.
func (p *Pipeline) scope() (release func()) {
	freeAllExcept, zeros := p.Scope(), p.zeros
	return func() {
		// The stream keeps any failure.
		_ = p.Sync()
		freeAllExcept(device.View{Buffer: p.BLAS.Scratch()})
		p.zeros = zeros
	}
}
