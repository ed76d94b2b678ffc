package gemm

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// This file has the device buffers of a tiled product. Each matrix has two, so that one tile is copied while another is in use.

// ring is the buffers that a matrix's tiles use in turn.
type ring struct {
	buffers []device.Buffer
	// free has, for each buffer, the event after which its last tile is no longer needed.
	free    []device.Event
	current int
}

func newRing(x *op.TiledExec, layout device.Matrix, rows, cols int) ring {
	r := ring{free: make([]device.Event, bufferCount(layout, rows, cols))}
	for range r.free {
		r.buffers = append(r.buffers, x.NewOf(layout.View.DType, rows, cols).Buffer)
	}
	return r
}

// bufferCount is 2, or 1 if a single rows×cols tile is the whole matrix.
func bufferCount(layout device.Matrix, rows, cols int) int {
	if allRows, allCols := layout.Dims(); rows == allRows && cols == allCols {
		return 1
	}
	return 2
}

// next takes the next buffer, and has the current queue wait until it is free.
func (r *ring) next(x *op.TiledExec) device.Buffer {
	r.current = (r.current + 1) % len(r.buffers)
	x.WaitEvent(r.free[r.current])
	return r.buffers[r.current]
}

// nextFree is the event that next will wait for.
func (r *ring) nextFree() device.Event { return r.free[(r.current+1)%len(r.free)] }

// busyUntil notes that the current buffer is in use until an event.
func (r *ring) busyUntil(event device.Event) {
	if len(r.free) > 0 {
		r.free[r.current] = event
	}
}

// hostOperand is an operand in host memory, with its Trans applied. One that the product does not read has no name.
type hostOperand struct {
	name   string
	layout device.Matrix
	// These are set if a tile must be copied on the device before it is multiplied: to another dtype, or to carry out its Trans.
	converts, rearranges bool
}

// bytes is the device memory of the operand's tileLoader, for rows×cols tiles.
func (o hostOperand) bytes(dtype array.DType, rows, cols int) int64 {
	if o.name == "" {
		return 0
	}
	total := array.Bytes(o.layout.View.DType, bufferCount(o.layout, rows, cols), rows, cols)
	for _, copied := range []bool{o.converts, o.rearranges} {
		if copied {
			total += array.Bytes(dtype, rows, cols)
		}
	}
	return total
}

// tileLoader brings the tiles of one operand to the device. For an operand that is not read, it does nothing.
type tileLoader struct {
	hostOperand
	ring
	// These hold the copies that converts and rearranges call for.
	converted, rearranged device.Buffer

	// window is where in host memory the current tile comes from.
	window device.View
	// Once prepared, tile is in the product's dtype, and transposed is tileᵀ in a form that BLAS can multiply.
	tile, transposed device.Matrix
	prepared         bool
}

func newTileLoader(x *op.TiledExec, o hostOperand, rows, cols int) *tileLoader {
	l := &tileLoader{hostOperand: o, prepared: true}
	if o.name != "" {
		l.ring, l.layout.View.Buffer = newRing(x, o.layout, rows, cols), x.HostOperand(o.name).View.Buffer
	}
	if o.converts {
		l.converted = x.New(rows, cols).Buffer
	}
	if o.rearranges {
		l.rearranged = x.New(rows, cols).Buffer
	}
	return l
}

// load copies a tile to the device, unless it is the current one.
func (l *tileLoader) load(x *op.TiledExec, rows, cols span.Span) {
	if l.name == "" {
		return
	}
	if wanted := span.Block(l.layout, rows, cols); wanted.View != l.window {
		l.tile = device.Matrix{View: x.Fetch(l.next(x), wanted.View), Trans: wanted.Trans}
		l.window, l.prepared = wanted.View, false
	}
}

// prepare converts and rearranges a tile that has arrived, if it needs that.
func (l *tileLoader) prepare(x *op.TiledExec) {
	if l.prepared {
		return
	}
	if l.converts {
		converted := device.NewView(l.converted, x.DType, l.window.Rows, l.window.Cols)
		x.Copy(converted, l.tile.View)
		l.tile.View = converted
	}
	l.transposed, l.prepared = l.tile.T(), true
	if l.rearranges {
		rows, cols := l.transposed.Dims()
		plain := device.NewView(l.rearranged, x.DType, rows, cols)
		x.Assign(plain, l.transposed)
		l.transposed = plain.Matrix()
	}
}
