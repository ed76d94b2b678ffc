// Package outofcore has what the factorizations and solves share when their matrices stay in host memory. See op.Staged.
//
// The device holds one block column at a time. The columns that are already factored pass through it in square tiles, each of which is
// copied while earlier ones are multiplied. That is a left-looking algorithm: a block is computed from the operand and the finished
// blocks alone, so it can always be computed again.
//
// A probe is a random vector, or a product with one: a check compares the probes of an equation's two sides.
package outofcore

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

const (
	minTileSize, maxTileSize = 16, 8192
	// tileBuffers counts the ring's, one of zeros, and one in which to compare a tile with its mirror image.
	tileBuffers = ringBuffers + 2
	// maxProbes is the most probes that a block's check makes.
	maxProbes = 4
)

// Layout is how a Rows×Cols matrix is cut to fit a budget of device memory.
type Layout struct {
	args       op.Args
	Rows, Cols int
	// TileSize is the order of a square tile. Width is that of a block column, and a multiple of TileSize.
	TileSize, Width int
	// capacity is the entries that a tile's buffer holds. If that is more than TileSize², tiles off the diagonal are longer.
	capacity int
	// scratch is the part of budget that is for emulated products.
	budget, scratch int64
	// scansOffset, in the layout of right sides, is where the host workspace has the scans of the solution's blocks.
	scansOffset int64
}

func smallestLayout(args op.Args, rows, cols int) Layout {
	return Layout{args: args, Rows: rows, Cols: cols, TileSize: minTileSize, Width: minTileSize, capacity: minTileSize * minTileSize}
}

// usefulWidth is a block in which each tile takes far longer to multiply than to copy. A wider one would leave less for devices to share.
// A short block is wider, so that a stage is still worth its overhead.
func usefulWidth(rows int) int { return max(16384, 1<<28/rows) }

// Staged declares the staged path of an operation on a rows×cols matrix, or gives nil if that is empty. stages gets the matrix's layout,
// and that of the right sides b if there are any.
func Staged(args op.Args, rows, cols int, hostBytes int64, stages func(l, sides Layout) []op.Stage) *op.Staged {
	if rows == 0 || cols == 0 {
		return nil
	}
	k := args.Dims["k"]
	least, most := memoryRange(args, rows, max(cols, k))
	w := Workspace{Bytes: hostBytes}
	takeScans(&w, k)
	return &op.Staged{MinBytes: least, MaxBytes: most, HostBytes: w.Bytes, Stages: func(budget int64, emulation op.Emulation) []op.Stage {
		sides := newLayout(args, rows, k, budget, emulation)
		sides.scansOffset = hostBytes
		return stages(newLayout(args, rows, cols, budget, emulation), sides)
	}}
}

// memoryRange gives the least device memory with which a rows×cols matrix can be streamed, and the most that is of any use.
func memoryRange(args op.Args, rows, cols int) (least, most int64) {
	least = smallestLayout(args, rows, cols).bytes()
	// There is half a block to spare for emulation, and enough that tiles of half the largest side count as small.
	block, side := args.Bytes(rows, min(cols, usefulWidth(rows))), min(rows, maxTileSize/2)
	return least, least + block/2*3 + args.Bytes(8*tileBuffers, side, side)
}

// newLayout chooses the largest tiles that leave most of the budget to a block column several tiles wide.
func newLayout(args op.Args, rows, cols int, budget int64, emulation op.Emulation) Layout {
	l := smallestLayout(args, rows, cols)
	spare := budget - l.bytes()
	if emulation.Bytes = min(emulation.Bytes, spare/6); emulation.Bytes > 0 {
		emulated := l.within(budget, emulation.Bytes)
		update := ozaki.Shape{M: min(cols, emulated.Width), N: emulated.TileSize, K: emulated.TileSize, Part: device.Full}
		// A narrower block costs more copies, which a small gain would not repay.
		if args.RequiresOzaki() || ozaki.Speedup(args.DType, emulation, update) > 1.2 {
			return emulated
		}
	}
	return l.within(budget, 0)
}

// within widens the smallest layout.
func (l Layout) within(budget, scratch int64) Layout {
	l.budget, l.scratch = budget, scratch
	least := min(1<<24, int((budget-l.bytes())/64)/l.args.DType.Size())
	for l.TileSize = maxTileSize; ; l.TileSize /= 2 {
		l.capacity, l.Width = max(l.TileSize*l.TileSize, least), l.TileSize
		// The search doubles its step, since a short matrix may have millions of tiles across.
		for step := l.TileSize; step >= l.TileSize; {
			wider := l
			if wider.Width += step; l.Width < l.Cols && wider.bytes() <= budget {
				l, step = wider, 2*step
			} else {
				step /= 2
			}
		}
		isBalanced := l.bytes() <= budget && l.args.Bytes(tileBuffers, l.capacity) <= budget/7 && l.Width >= min(3*l.TileSize, l.Cols)
		if l.TileSize == minTileSize || isBalanced && l.TileSize < 2*l.Rows {
			l.Width = min(l.Width, span.RoundUp(usefulWidth(l.Rows), l.TileSize))
			return l
		}
	}
}

// withoutBlock has the largest tiles for a pass that holds no block column.
func (l Layout) withoutBlock() Layout { return newLayout(l.args, l.Rows, 1, l.budget, op.Emulation{}) }

// stage prices a stage that copies so many entries to the device.
func (l Layout) stage(flops, entries float64, run func(x *op.TiledExec) error) op.Stage {
	return op.Stage{
		Flops: op.Flops(l.args.DType, flops), Bytes: l.args.Bytes(int(entries)), Tiles: int(entries) / (l.TileSize * l.TileSize), Run: run,
	}
}

// bytes is the most device memory that a stage holds.
func (l Layout) bytes() int64 {
	dtype, width := l.args.DType, min(l.Width, l.Cols)
	library := max(device.GetrfWorkspace(dtype, l.Rows, width), device.PotrfWorkspace(dtype, width))
	// A diagonal, and pivots or a permutation.
	vectors := l.args.Bytes(2, l.Rows) + array.Bytes(array.Int32, 2, l.Rows)
	block, tiles := l.args.Bytes(l.Rows, width), l.args.Bytes(tileBuffers, l.capacity)
	return block + tiles + l.CheckPlan(l.Rows, width).Bytes + library + vectors + l.scratch
}

// CheckPlan plans the check of a block.
func (l Layout) CheckPlan(rows, cols int) check.Plan {
	lengths := make([]int, maxProbes)
	for i := range lengths {
		lengths[i] = rows
	}
	return check.NewPlan(l.args, rows, cols, lengths...)
}

// Blocks lists the block columns. Any narrow one comes first. A late block reads many tiles, and must be wide to hide their copies.
func (l Layout) Blocks() (blocks []span.Span) {
	first := (span.Pieces(l.Cols, l.TileSize)-1)%(l.Width/l.TileSize)*l.TileSize + l.TileSize
	if l.Cols > 0 {
		blocks = append(blocks, span.Of(0, min(first, l.Cols)))
	}
	for block := range span.Of(first, l.Cols).Split(l.Width) {
		blocks = append(blocks, block)
	}
	return blocks
}
