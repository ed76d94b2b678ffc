package gemm

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// extent is the size of a product, or of a part of one: a rows×depth matrix times a depth×cols one.
type extent struct{ rows, cols, depth int }

// streamed is a product whose matrices stay in host memory. Its depth is 0 if it vanishes.
type streamed struct {
	product
	extent
	// dots is set for the diagonal alone. The result is then one column, and b is transposed, to be cut as a is.
	dots    bool
	args    op.Args
	dtype   array.DType
	a, b, c source
	// result is how the output lies in host memory: in C order.
	result device.Matrix
}

// source is an operand in host memory, as the product reads it. One that is not read has no name.
type source struct {
	name   string
	layout device.Matrix
	// These are set if a tile must be copied on the device before it is multiplied: to another dtype, or to undo its Trans.
	converts, rewrites bool
}

func (p product) streamed(args op.Args, dtype array.DType) *op.Streamed {
	s := streamed{product: p, extent: extent{rows: p.m, cols: p.n}, dots: args.Flag("diagonal", false), args: args, dtype: dtype}
	read := func(name string, layout device.Matrix) source {
		trans := layout.T().Trans
		return source{name, layout, layout.View.DType != dtype, name != "c" && (trans == device.Conjugate || s.dots && trans != device.NoTrans)}
	}
	a, b, c := args.Layout("a").Apply(p.transa), args.Layout("b").Apply(p.transb), p.oriented(args.Layout("c"))
	if s.dots {
		s.rows, s.cols = min(p.m, p.n), 1
		a, b, c = a.Slice(0, 0, s.rows, p.k), b.T().Slice(0, 0, s.rows, p.k), args.Layout("c")
	}
	if !p.vanishes() {
		s.depth, s.a, s.b = p.k, read("a", a), read("b", b)
	}
	if p.beta != 0 {
		s.c = read("c", c)
	}
	s.result = device.NewView(nil, dtype, s.cols, s.rows).Matrix().T()
	return &op.Streamed{Least: s.bytes(s.smallest()), MostShares: s.mostShares(), Overlaps: s.overlaps, Run: s.run}
}

// sidesOfB picks the rows and columns of b from the sides of a tile, or from its spans.
func sidesOfB[T any](s streamed, rows, cols, depth T) (T, T) {
	if s.dots {
		return rows, depth
	}
	return depth, cols
}

const shortestSide = 16

func (s streamed) smallest() extent {
	return extent{min(s.rows, shortestSide), min(s.cols, shortestSide), min(s.depth, shortestSide)}
}

// slots is how many tiles of a matrix are on the device at once: one is in use while the next is copied.
func slots(layout device.Matrix, rows, cols int) int {
	if allRows, allCols := layout.Dims(); rows == allRows && cols == allCols {
		return 1
	}
	return 2
}

// bytes is the device memory of a feed of rows×cols tiles.
func (o source) bytes(dtype array.DType, rows, cols int) int64 {
	if o.name == "" {
		return 0
	}
	total := array.Bytes(o.layout.View.DType, slots(o.layout, rows, cols), rows, cols)
	for _, copied := range []bool{o.converts, o.rewrites} {
		if copied {
			total += array.Bytes(dtype, rows, cols)
		}
	}
	return total
}

// audit plans the check of a block of the result, whose factors come in tiles of this depth.
func (s streamed) audit(block extent) check.Plan {
	return check.NewPlan(s.args, block.rows, block.cols, block.depth, block.rows, block.rows)
}

// bytes is the device memory that tiles of this size take, with the check of one of them.
func (s streamed) bytes(t extent) int64 {
	results := slots(s.result, t.rows, t.cols)
	if s.dots {
		results++
	}
	rowsOfB, colsOfB := sidesOfB(s, t.rows, t.cols, t.depth)
	return s.a.bytes(s.dtype, t.rows, t.depth) + s.b.bytes(s.dtype, rowsOfB, colsOfB) + s.c.bytes(s.dtype, t.rows, t.cols) +
		array.Bytes(s.dtype, results, t.rows, t.cols) + s.audit(t).Bytes
}

// cut chooses the tiles that should be fastest within a budget, and the blocks of the result that are checked at once.
// A block is the whole result, unless that is so long and thin that its probes would not fit.
func (s streamed) cut(budget int64) (tile, block extent) {
	const probesShare = 32
	tile = s.smallest()
	best, widths, depths := s.seconds(tile), sides(s.cols), sides(s.depth)
	for _, rows := range sides(s.rows) {
		for _, cols := range widths {
			// The search is part of the job's time, and most tiles lose by their arithmetic alone, which is least at full depth.
			if deepest := (extent{rows, cols, s.depth}); s.steps(deepest)*s.multiplySeconds(deepest) >= best {
				continue
			}
			for _, depth := range depths {
				t := extent{rows, cols, depth}
				if seconds := s.seconds(t); seconds < best && s.bytes(t) <= budget-budget/probesShare {
					tile, best = t, seconds
				}
			}
		}
	}
	spare := budget - s.bytes(tile) + s.audit(tile).Bytes
	for block = (extent{s.rows, s.cols, tile.depth}); s.audit(block).Bytes > spare; {
		if down, across := pieces(block.rows, tile.rows), pieces(block.cols, tile.cols); down > across {
			block.rows = down / 2 * tile.rows
		} else {
			block.cols = across / 2 * tile.cols
		}
	}
	return tile, block
}

// overlaps reports whether tiles should beat whole copies by more than the estimates can be trusted to.
func (s streamed) overlaps(budget int64) bool {
	const leastShare, leastSeconds = 0.15, 5e-3
	whole := s.seconds(s.extent)
	if whole < leastSeconds {
		return false
	}
	tile, _ := s.cut(budget)
	return whole-s.seconds(tile) >= max(leastShare*whole, leastSeconds)
}

// sides lists ways to cut a length into nearly equal parts, which are multiples of the blocks that BLAS works in.
func sides(length int) []int {
	all := []int{length}
	for parts := 2; all[len(all)-1] > shortestSide; parts += (parts + 2) / 3 {
		side, unit := pieces(length, parts), shortestSide
		if side >= 1024 {
			unit = 128
		}
		if side = pieces(side, unit) * unit; side < all[len(all)-1] {
			all = append(all, side)
		}
	}
	return all
}

// pieces is how many of this size it takes to cover a length.
func pieces(length, size int) int {
	if length == 0 {
		return 1
	}
	return (length + size - 1) / size
}

// The rates of a data-centre card. They only compare tilings with each other, and with none.
const (
	flopsPerSecond, bytesPerSecond = 50e12, 40e9
	secondsPerStep                 = 50e-6
	// A copy with gaps pays for each line as for this many more bytes.
	bytesPerLine = 2048
	// A product pays for reading and writing its result as for this much more depth, and for the processors that idle at
	// its end as for this many more entries.
	extraDepth, extraEntries = 64, 1 << 20
	// Copies slow each other and other jobs' down, so even those that are overlapped count for this much of their time.
	crowding = 0.25
)

// seconds estimates the time with tiles of this size: that of the busiest track, and of what nothing overlaps.
func (s streamed) seconds(t extent) float64 {
	down, across, deep := float64(pieces(s.rows, t.rows)), float64(pieces(s.cols, t.cols)), float64(pieces(s.depth, t.depth))
	steps, multiply := s.steps(t), s.multiplySeconds(t)
	a, b := s.a.seconds(t.rows, t.depth), s.b.seconds(sidesOfB(s, t.rows, t.cols, t.depth))
	c, out := s.c.seconds(t.rows, t.cols), copySeconds(s.result, t.rows, t.cols)

	loadsOfA, loadsOfB, stalls := steps, steps, 0.0
	if deep == 1 && !s.dots {
		// A tile of a then stays for a whole row of the result, and the next has only one product to hide behind.
		if loadsOfA = down; across == 1 {
			loadsOfB = 1
		} else {
			stalls = (down - 1) * max(0, a+b+c-multiply)
		}
	}
	inbound := (loadsOfA-1)*a + (loadsOfB-1)*b + (down*across-1)*c
	return a + b + c + max(inbound, (steps-1)*multiply+stalls, (down*across-1)*out) + multiply + out + crowding*inbound
}

func (s streamed) steps(t extent) float64 {
	return float64(pieces(s.rows, t.rows)) * float64(pieces(s.cols, t.cols)) * float64(pieces(s.depth, t.depth))
}

// multiplySeconds estimates the arithmetic of one step.
func (s streamed) multiplySeconds(t extent) float64 {
	entries := float64(t.rows) * float64(t.cols)
	return secondsPerStep + op.Flops(s.dtype, 2*(entries+min(entries, extraEntries))*float64(t.depth+extraDepth))/flopsPerSecond
}

func (o source) seconds(rows, cols int) float64 {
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
