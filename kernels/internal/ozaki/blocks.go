package ozaki

// This file cuts a product into tiles that fit in the scratch memory. That holds the norms, the low parts of any sums that are made in
// pieces, the planes of a block of a, those of a narrow block of b, and those of their product. The integer sums are exact, so only the
// depth of the blocks affects the result's bits.

import (
	"iter"
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// Shape is that of an M×K matrix times a K×N one, of whose product only Part is wanted.
type Shape struct {
	M, N, K int
	Part    device.Part
	// IsPiece is set if the product is one piece of a longer sum, whose low parts the caller holds.
	IsPiece bool
}

// Fits reports whether a product can be emulated in this much scratch memory.
func Fits(dtype array.DType, budget int64, shape Shape) bool {
	_, ok := planBlocks(shape, dtype, budget)
	return ok
}

// blocks is a product's shape, with the size of its tiles and the planes that each entry takes.
type blocks struct {
	Shape
	dtype                     array.DType
	rows, cols, depth, planes int
}

const (
	// maxRows keeps within the grid of a GPU.
	maxRows = 1 << 19
	// alignment is where each part of the scratch memory starts.
	alignment = 256
)

// planBlocks chooses blocks for the usual number of moduli. ok is false if the budget is too small.
func planBlocks(shape Shape, dtype array.DType, budget int64) (b blocks, ok bool) {
	if budget <= 0 || min(shape.M, shape.N, shape.K) == 0 {
		return b, false
	}
	for count := span.Pieces(shape.K, device.MaxOzakiDepth); ; count *= 2 {
		depth := span.Pieces(shape.K, count)
		// A cut needs memory for low parts, so it is kept only if the tiles still gain rows.
		cut, fits := blocks{Shape: shape, dtype: dtype, depth: depth}.withModuli(usualModuli(dtype, depth), budget)
		if fits && cut.rows > b.rows {
			b, ok = cut, true
		}
		// Tiles that are far deeper than they are wide would spend their time converting the factors again and again.
		if ok && (b.rows >= b.M || 4*b.rows >= b.depth) || depth <= device.DepthMultiple {
			return b, ok
		}
	}
}

// withModuli gives the largest tiles of the same depth that fit in a budget, with this many moduli.
func (b blocks) withModuli(count int, budget int64) (_ blocks, ok bool) {
	// A narrow tile wastes less beyond a triangle's diagonal.
	widest := 2048
	if b.Part != device.Full && b.N < 8*widest {
		widest /= 2
	}
	b.planes, b.cols = count*parts(b.dtype), evenSide(b.N, widest)
	for b.rows = evenSide(b.M, maxRows); b.bytes() > budget; {
		switch {
		case b.rows > device.ColumnMultiple && b.rows >= 4*b.cols || b.rows > b.cols && b.cols <= 1024:
			b.rows = evenSide(b.M, b.rows-max(device.ColumnMultiple, b.rows/8))
		case b.cols > device.ColumnMultiple:
			b.cols = evenSide(b.N, max(device.ColumnMultiple, b.cols/2))
		default:
			return b, false
		}
	}
	return b, true
}

// evenSide is the side of the fewest equal tiles that cover a length, with none much longer than longest.
func evenSide(length, longest int) int {
	unit := device.ColumnMultiple
	if longest >= 512 && length >= 1024 {
		unit = 128
	}
	return span.RoundUp(span.Pieces(length, span.Pieces(length, longest/unit*unit)), unit)
}

func (b blocks) paddedDepth() int { return span.RoundUp(b.depth, device.DepthMultiple) }

func (b blocks) normBytes() int64 {
	return int64(span.RoundUp(int(array.Bytes(array.Float64, b.M+b.N, span.Pieces(b.K, b.depth))), alignment))
}

// holdsLowParts reports whether the scratch memory has the low parts of the sums, for one block of rows at a time.
func (b blocks) holdsLowParts() bool { return b.depth < b.K && !b.IsPiece }

func (b blocks) lowPartBytes() int64 {
	if !b.holdsLowParts() {
		return 0
	}
	return int64(span.RoundUp(int(array.Bytes(device.LowPartType(b.dtype), b.rows, b.N)), alignment))
}

// bytes is the scratch memory that the blocks take.
func (b blocks) bytes() int64 {
	factors := array.Bytes(array.Int8, b.planes, b.rows+b.cols, b.paddedDepth())
	return b.normBytes() + b.lowPartBytes() + factors + array.Bytes(array.Int32, b.planes, b.rows, b.cols)
}

// norms is where the norms of one block of the inner dimension lie: those of the rows of the left factor, and the columns of the right.
func (p product) norms(inner span.Span) (rowNorms, columnNorms device.View) {
	all := device.NewView(p.scratch, array.Float64, p.M+p.N, span.Pieces(p.K, p.depth))
	return all.Slice(0, inner.Start/p.depth, p.M, 1), all.Slice(p.M, inner.Start/p.depth, p.N, 1)
}

// lowParts is where the low parts of a tile's sums lie. It is empty if the sums are made in one piece.
func (p product) lowParts(t tile) device.View {
	if p.IsPiece {
		return span.Block(p.low.Matrix(), t.rows, t.cols).View
	}
	if !p.holdsLowParts() {
		return device.View{}
	}
	all := device.NewView(p.scratch, device.LowPartType(p.dtype), p.rows, p.N)
	all.Offset = int(p.normBytes()) / all.DType.Size()
	return all.Slice(t.rows.Start%p.rows, t.cols.Start, t.rows.Len(), t.cols.Len())
}

// planeViews lays the first planes of the two factors' blocks, and of their product, over the scratch memory.
func (p product) planeViews(planes int) (a, b, c device.View) {
	start := int(p.normBytes() + p.lowPartBytes())
	next := func(dtype array.DType, rows, cols int) device.View {
		v := device.NewView(p.scratch, dtype, rows, cols)
		v.Offset, v.BatchStride = start/dtype.Size(), rows*cols
		start += planes * rows * cols * dtype.Size()
		return v
	}
	return next(array.Int8, p.paddedDepth(), p.rows), next(array.Int8, p.paddedDepth(), p.cols), next(array.Int32, p.rows, p.cols)
}

// tile is a part of the product, for one block of the inner dimension.
type tile struct {
	rows, cols, inner span.Span
	// residues has the planes of the integer product.
	residues, rowNorms, columnNorms device.View
}

// wantedRows narrows the rows of a block to those that Part has in some columns.
func (s Shape) wantedRows(rows, cols span.Span) span.Span {
	top, bottom := 0, math.MaxInt
	if s.Part&device.StrictUpper == 0 {
		top = cols.Start
	} else if s.Part&device.StrictLower == 0 {
		bottom = cols.End
	}
	return span.Of(max(rows.Start, top), min(rows.End, bottom))
}

// tiles has convert fill the planes of each block of the factors, and yields their integer products.
func (p product) tiles(planes int, convert func(dst device.View, factor device.Matrix, norms device.View)) iter.Seq[tile] {
	left, right, sums := p.planeViews(planes)
	padded := func(s span.Span) int { return span.RoundUp(s.Len(), device.ColumnMultiple) }
	return func(yield func(tile) bool) {
		for block := range span.Of(0, p.M).Split(p.rows) {
			for inner := range span.Of(0, p.K).Split(p.depth) {
				rowNorms, columnNorms := p.norms(inner)
				convert(left.Slice(0, 0, left.Rows, padded(block)), span.Block(p.a, inner, block), span.Entries(rowNorms, block))
				for cols := range span.Of(0, p.N).Split(p.cols) {
					rows := p.wantedRows(block, cols)
					if rows.Len() == 0 {
						continue
					}
					t := tile{rows: rows, cols: cols, inner: inner, residues: sums.Slice(0, 0, rows.Len(), cols.Len())}
					t.rowNorms, t.columnNorms = span.Entries(rowNorms, rows), span.Entries(columnNorms, cols)
					a, b := left.Slice(0, rows.Start-block.Start, left.Rows, padded(rows)), right.Slice(0, 0, right.Rows, padded(cols))
					convert(b, span.Block(p.b, inner, cols), t.columnNorms)
					p.GemmInt8(sums.Slice(0, 0, a.Cols, b.Cols), a, b, planes)
					if !yield(t) {
						return
					}
				}
			}
		}
	}
}
