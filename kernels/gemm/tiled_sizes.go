package gemm

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// This file chooses the tiles of a tiled product. It estimates the time of each size of tile from a simple model of a
// GPU, and takes the fastest that fits in the budget of device memory. A step multiplies a rows×depth tile of a by a
// depth×cols tile of b. The probes are the vectors with which the result is checked.

const minTileSide = 16

func (s tiledProduct) smallestTile() size {
	return size{min(s.rows, minTileSide), min(s.cols, minTileSide), min(s.depth, minTileSide)}
}

// blockCheckPlan plans the check of a block of the result, whose factors come in tiles of the block's depth.
func (s tiledProduct) blockCheckPlan(block size) check.Plan {
	return check.NewPlan(s.args, block.rows, block.cols, block.depth, block.rows, block.rows)
}

// bytes is the device memory that tiles of this size take, with the check of one of them.
func (s tiledProduct) bytes(t size) int64 {
	results := bufferCount(s.result, t.rows, t.cols)
	if s.diagonal {
		results++
	}
	rowsOfB, colsOfB := sidesOfB(s, t.rows, t.cols, t.depth)
	return s.a.bytes(s.dtype, t.rows, t.depth) + s.b.bytes(s.dtype, rowsOfB, colsOfB) + s.c.bytes(s.dtype, t.rows, t.cols) +
		array.Bytes(s.dtype, results, t.rows, t.cols) + s.blockCheckPlan(t).Bytes
}

// chooseTiles picks the tiles that should be fastest within a budget, and the blocks of the result that are checked at once.
// A block is the whole result, unless that is so long and thin that its probes would not fit.
func (s tiledProduct) chooseTiles(budget int64) (tile, block size) {
	// A 32nd of the budget is kept for the probes of the check.
	const probesShare = 32
	tile = s.smallestTile()
	best, widths, depths := s.seconds(tile), tileSides(s.cols), tileSides(s.depth)
	mustEmulate := s.emulation.Bytes > 0 && s.args.RequiresOzaki()
	for _, rows := range tileSides(s.rows) {
		for _, cols := range widths {
			// The search counts in the job's time, so it skips a shape whose arithmetic alone, at its best depth, is too slow.
			if deepest := (size{rows, cols, s.depth}); s.steps(deepest)*s.multiplySeconds(deepest) >= best {
				continue
			}
			for _, depth := range depths {
				t := size{rows, cols, depth}
				if seconds := s.seconds(t); seconds < best && s.bytes(t) <= budget-budget/probesShare && (!mustEmulate || s.canEmulate(t)) {
					tile, best = t, seconds
				}
			}
		}
	}
	spare := budget - s.bytes(tile) + s.blockCheckPlan(tile).Bytes
	for block = (size{s.rows, s.cols, tile.depth}); s.blockCheckPlan(block).Bytes > spare; {
		if down, across := tileCount(block.rows, tile.rows), tileCount(block.cols, tile.cols); down > across {
			block.rows = down / 2 * tile.rows
		} else {
			block.cols = across / 2 * tile.cols
		}
	}
	return tile, block
}

// reserveScratch takes the scratch memory for emulated products from a budget, unless the tiles that are then left would not gain from it.
func (s tiledProduct) reserveScratch(granted op.Emulation, budget int64) op.Emulation {
	s.emulation = op.Emulation{Bytes: min(granted.Bytes, budget/3, budget-s.bytes(s.smallestTile())), Rates: granted.Rates}
	if s.emulation.Bytes > 0 {
		if tile, _ := s.chooseTiles(budget - s.emulation.Bytes); s.args.RequiresOzaki() && s.canEmulate(tile) || s.speedup(tile) > 1 {
			return s.emulation
		}
	}
	return op.Emulation{}
}

// stepShape is the shape of the transposed product that a step computes, with tiles of this size.
func (s tiledProduct) stepShape(t size) ozaki.Shape {
	return ozaki.Shape{M: t.cols, N: t.rows, K: t.depth, Part: device.Full, IsPiece: t.depth < s.depth}
}

// lowParts is the layout of what rounding has lost of a tile's sums. It is empty unless those are emulated, in several steps.
func (s tiledProduct) lowParts(t size) device.View {
	if s.emulation.Bytes == 0 || t.depth == s.depth {
		return device.View{}
	}
	return device.NewView(nil, device.LowPartType(s.dtype), span.RoundUp(t.cols, device.ColumnMultiple), t.rows)
}

// stepEmulation is what the low parts leave of the scratch memory. Taking them from the tiles instead would cost more time.
func (s tiledProduct) stepEmulation(t size) op.Emulation {
	low := s.lowParts(t)
	return op.Emulation{Bytes: s.emulation.Bytes - array.Bytes(device.LowPartType(s.dtype), low.Rows, low.Cols), Rates: s.emulation.Rates}
}

func (s tiledProduct) canEmulate(t size) bool {
	return ozaki.Fits(s.dtype, s.stepEmulation(t).Bytes, s.stepShape(t))
}

// speedup is how many times faster emulation makes a step.
func (s tiledProduct) speedup(t size) float64 {
	return ozaki.Speedup(s.dtype, s.stepEmulation(t), s.stepShape(t))
}

// tilesAreFaster reports whether tiles should beat whole copies by more than the model's error: 15%, and 5 ms.
func (s tiledProduct) tilesAreFaster(budget int64) bool {
	const minGain, minSeconds = 0.15, 5e-3
	whole := s.seconds(s.size)
	if whole < minSeconds {
		return false
	}
	tile, _ := s.chooseTiles(budget)
	return whole-s.seconds(tile) >= max(minGain*whole, minSeconds)
}

// tileSides lists the sides that split a length into nearly equal pieces. They are multiples of the blocks that BLAS works in.
func tileSides(length int) []int {
	all := []int{length}
	for parts := 2; all[len(all)-1] > minTileSide; parts += (parts + 2) / 3 {
		side, unit := span.Pieces(length, parts), minTileSide
		if side >= 1024 {
			unit = 128
		}
		if side = span.RoundUp(side, unit); side < all[len(all)-1] {
			all = append(all, side)
		}
	}
	return all
}

// tileCount is how many tiles with this side it takes to cover a length. A depth of 0 takes one.
func tileCount(length, side int) int { return max(1, span.Pieces(length, max(1, side))) }

// The rates of a data-centre GPU. They serve only to compare tilings with each other and with whole copies.
const (
	flopsPerSecond, bytesPerSecond = 50e12, 40e9
	secondsPerStep                 = 50e-6
	// In a copy that is not contiguous, each column costs as much as this many more bytes.
	bytesPerLine = 2048
	// Reading and writing the result costs as much as extraDepth more depth. The processors that idle at a product's end
	// cost as much as extraEntries more entries.
	extraDepth, extraEntries = 64, 1 << 20
	// Copies slow each other and other jobs' down, so even those that are overlapped count for this much of their time.
	contention = 0.25
)

// seconds estimates the time with tiles of this size: the longest of uploads, arithmetic and downloads, plus what cannot overlap.
func (s tiledProduct) seconds(t size) float64 {
	down, across, deep := float64(tileCount(s.rows, t.rows)), float64(tileCount(s.cols, t.cols)), float64(tileCount(s.depth, t.depth))
	steps, multiply := s.steps(t), s.multiplySeconds(t)
	a, b := s.a.seconds(t.rows, t.depth), s.b.seconds(sidesOfB(s, t.rows, t.cols, t.depth))
	c, out := s.c.seconds(t.rows, t.cols), copySeconds(s.result, t.rows, t.cols)

	loadsOfA, loadsOfB, stalls := steps, steps, 0.0
	if deep == 1 && !s.diagonal {
		// A tile of a then stays for a whole row of the result, and the copy of the next can overlap only one step.
		if loadsOfA = down; across == 1 {
			loadsOfB = 1
		} else {
			stalls = (down - 1) * max(0, a+b+c-multiply)
		}
	}
	inbound := (loadsOfA-1)*a + (loadsOfB-1)*b + (down*across-1)*c
	return a + b + c + max(inbound, (steps-1)*multiply+stalls, (down*across-1)*out) + multiply + out + contention*inbound
}

func (s tiledProduct) steps(t size) float64 {
	return float64(tileCount(s.rows, t.rows)) * float64(tileCount(s.cols, t.cols)) * float64(tileCount(s.depth, t.depth))
}

// multiplySeconds estimates the arithmetic of one step.
func (s tiledProduct) multiplySeconds(t size) float64 {
	entries := float64(t.rows) * float64(t.cols)
	seconds := op.Flops(s.dtype, 2*(entries+min(entries, extraEntries))*float64(t.depth+extraDepth)) / flopsPerSecond
	// Smaller tiles gain nothing from emulation on a large GPU, and pricing them all would slow the search.
	if min(t.rows, t.cols, t.depth) >= 1024 {
		seconds /= s.speedup(t)
	}
	return secondsPerStep + seconds
}

func (o hostOperand) seconds(rows, cols int) float64 {
	if o.name == "" {
		return 0
	}
	return copySeconds(o.layout, rows, cols)
}

func copySeconds(layout device.Matrix, rows, cols int) float64 {
	window := layout.Slice(0, 0, rows, cols).View
	bytes := float64(array.Bytes(window.DType, rows, cols))
	if !window.Contiguous() {
		bytes += bytesPerLine * float64(window.Cols)
	}
	return bytes / bytesPerSecond
}
