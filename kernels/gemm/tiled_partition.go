package gemm

import (
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// This file divides a tiled product among devices. Each device makes one block of the result, from the rows of a and the
// columns of b that the block needs.

func (t tiledProduct) maxPartitions() int { return max(1, max(t.rows, t.cols)/minTileSide) }

// partition is the smaller product that makes one device's block. The blocks form a grid of down×across, chosen so that
// the devices together copy the least of a and b.
func (t tiledProduct) partition(part op.Partition) tiledProduct {
	if part.Of <= 1 {
		return t
	}
	var down, across int
	for d := 1; d <= min(part.Of, t.rows); d++ {
		if a := part.Of / d; a*d == part.Of && a <= t.cols && (down == 0 || a*t.rows+d*t.cols <= across*t.rows+down*t.cols) {
			down, across = d, a
		}
	}
	rows, cols, inner := nthPiece(t.rows, part.Index/across, down), nthPiece(t.cols, part.Index%across, across), span.Of(0, t.depth)
	t.rows, t.cols = rows.Len(), cols.Len()
	t.a, t.b, t.c = t.a.slice(rows, inner), t.b.slice(sidesOfB(t, rows, cols, inner)), t.c.slice(rows, cols)
	t.result = span.Block(t.result, rows, cols)
	return t
}

// nthPiece is piece i of a length that is split into count nearly equal pieces.
func nthPiece(length, i, count int) span.Span {
	return span.Of(length*i/count, length*(i+1)/count)
}

func (o hostOperand) slice(rows, cols span.Span) hostOperand {
	// An operand that is not read has no name.
	if o.name != "" {
		o.layout = span.Block(o.layout, rows, cols)
	}
	return o
}
