package gemm

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// ring is buffers that tiles take in turn.
type ring struct {
	buffers []device.Buffer
	// done has, for each, the point after which its last tile is of no more use.
	done []device.Event
	turn int
}

func newRing(x *op.Flow, layout device.Matrix, rows, cols int) ring {
	r := ring{done: make([]device.Event, slots(layout, rows, cols))}
	for range r.done {
		r.buffers = append(r.buffers, x.NewOf(layout.View.DType, rows, cols).Buffer)
	}
	return r
}

// next takes a buffer, for which the current track waits.
func (r *ring) next(x *op.Flow) device.Buffer {
	r.turn = (r.turn + 1) % len(r.buffers)
	x.WaitEvent(r.done[r.turn])
	return r.buffers[r.turn]
}

// vacated is the point that next will wait for.
func (r *ring) vacated() device.Event { return r.done[(r.turn+1)%len(r.done)] }

// busyUntil notes a use of the buffer that was taken last.
func (r *ring) busyUntil(mark device.Event) {
	if len(r.done) > 0 {
		r.done[r.turn] = mark
	}
}

// feed brings the tiles of one operand to the device. That of an operand which is not read does nothing.
type feed struct {
	source
	ring
	converted, rewritten device.Buffer

	// window is where in host memory the current tile is from.
	window device.View
	// tile is in the product's dtype once it is prepared, and transpose is then tileᵀ in a form that can be multiplied.
	tile, transpose device.Matrix
	prepared        bool
}

func newFeed(x *op.Flow, o source, rows, cols int) *feed {
	f := &feed{source: o, prepared: true}
	if o.name != "" {
		f.ring = newRing(x, o.layout, rows, cols)
	}
	if o.converts {
		f.converted = x.New(rows, cols).Buffer
	}
	if o.rewrites {
		f.rewritten = x.New(rows, cols).Buffer
	}
	return f
}

// load copies a tile, unless it is the current one.
func (f *feed) load(x *op.Flow, rows, cols span) {
	if f.name == "" {
		return
	}
	if wanted := f.layout.Slice(rows.first, cols.first, rows.length, cols.length); wanted.View != f.window {
		f.tile = device.Matrix{View: x.Fetch(f.next(x), f.name, wanted.View), Trans: wanted.Trans}
		f.window, f.prepared = wanted.View, false
	}
}

// prepare readies a tile that has arrived.
func (f *feed) prepare(x *op.Flow) {
	if f.prepared {
		return
	}
	if f.converts {
		converted := device.NewView(f.converted, x.DType, f.window.Rows, f.window.Cols)
		x.Copy(converted, f.tile.View)
		f.tile.View = converted
	}
	if f.transpose, f.prepared = f.tile.T(), true; f.rewrites {
		rows, cols := f.transpose.Dims()
		plain := device.NewView(f.rewritten, x.DType, rows, cols)
		x.Geam(plain, 1, f.transpose, 0, device.Matrix{})
		f.transpose = plain.Matrix()
	}
}
