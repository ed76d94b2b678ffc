package getrf

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// blocked is a right-looking LU of a matrix whose rows are contiguous. A panel's pivots count from its own first row.
type blocked struct {
	device.Stream
	a          device.Matrix
	rows, cols int
	pivots     device.View
	// room, if set, lets Main's products be rough.
	room device.Buffer
}

// span is the columns from start up to end.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// factorBlocked factors f.lu in place. The function that it returns sets the pivots, after Sync.
func factorBlocked(x *op.Exec, f factors, width int, rough bool) func() {
	b := blocked{Stream: x.Stream, a: f.lu, pivots: x.NewOf(array.Int32, len(f.pivots), 1)}
	b.rows, b.cols = f.lu.Dims()
	if rough {
		room := x.NewOf(array.Int32, int(device.GemmBF16x3Workspace(x.DType, b.cols, b.rows, min(width, len(f.pivots)))/4), 1)
		defer x.Release(room)
		b.room = room.Buffer
	}
	b.factor(width)
	host := array.NewArray(array.NewSpec(array.Int32, len(f.pivots)))
	x.Download(host.Data, b.pivots)
	x.Release(b.pivots)
	return func() {
		for i, row := range array.Elements[int32](host.Data) {
			f.pivots[i] = i/width*width + int(row)
		}
	}
}

// factor looks one panel ahead. A panel is a chain of small steps that leaves most of the device idle, so each is
// factored on a helper track while Main applies the one before it to the rest of the matrix.
func (b blocked) factor(width int) {
	ahead := b
	ahead.room = nil
	var last span
	for {
		next := span{last.end, min(last.end+width, b.pivots.Rows)}
		ready := b.RecordEvent()
		b.UseQueue(device.LookAheadQueue)
		b.WaitEvent(ready)
		ahead.update(last, next)
		ahead.factorPanel(next)
		factored := b.RecordEvent()

		b.UseQueue(device.MainQueue)
		b.update(last, span{next.end, b.cols})
		b.swap(last, span{0, last.start})
		b.WaitEvent(factored)
		if last = next; last.len() == 0 {
			return
		}
	}
}

// from is the given columns, from one row down.
func (b blocked) from(row int, columns span) device.Matrix {
	return b.a.Slice(row, columns.start, b.rows-row, columns.len())
}

func (b blocked) pivotsOf(panel span) device.View {
	return b.pivots.Slice(panel.start, 0, panel.len(), 1)
}

func (b blocked) factorPanel(panel span) {
	width := device.Getf2Width(b.a.View.DType)
	for start := panel.start; start < panel.end; start += width {
		strip := span{start, min(start+width, panel.end)}
		b.Getf2(b.from(panel.start, panel), start-panel.start, b.pivotsOf(panel))
		b.subtract(strip, span{strip.end, panel.end})
	}
}

// update applies a factored panel to columns on its right.
func (b blocked) update(panel, columns span) {
	if panel.len() == 0 || columns.len() == 0 {
		return
	}
	b.swap(panel, columns)
	b.TrsmUnitLower(b.block(panel, panel), b.block(panel, columns))
	b.subtract(panel, columns)
}

func (b blocked) swap(panel, columns span) {
	if columns.len() > 0 {
		b.Laswp(b.from(panel.start, columns), b.pivotsOf(panel))
	}
}

func (b blocked) block(rows, columns span) device.Matrix {
	return b.a.Slice(rows.start, columns.start, rows.len(), columns.len())
}

// subtract takes the product of some factored columns of L and their rows of U from what lies below those rows.
func (b blocked) subtract(factored, columns span) {
	// The views hold the transposes, so U comes first.
	below, u, l := b.from(factored.end, columns).View, b.block(factored, columns).View, b.from(factored.end, factored).View
	switch {
	case below.Empty():
	case b.room != nil:
		b.GemmBF16x3(below, u, l, b.room)
	default:
		b.Gemm(-1, u.Matrix(), l.Matrix(), 1, below)
	}
}
