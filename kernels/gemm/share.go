package gemm

import "github.com/linalgd/linalgd/internal/compute/op"

func (s streamed) mostShares() int { return max(1, max(s.rows, s.cols)/shortestSide) }

// narrow is the product that makes one share of the result. The shares form the grid whose blocks need the least of a and b.
func (s streamed) narrow(share op.Partition) streamed {
	if share.Of <= 1 {
		return s
	}
	var down, across int
	for d := 1; d <= min(share.Of, s.rows); d++ {
		if a := share.Of / d; a*d == share.Of && a <= s.cols && (down == 0 || a*s.rows+d*s.cols <= across*s.rows+down*s.cols) {
			down, across = d, a
		}
	}
	rows, cols, inner := nthOf(s.rows, share.Index/across, down), nthOf(s.cols, share.Index%across, across), span{0, s.depth}
	s.rows, s.cols = rows.length, cols.length
	s.a, s.b, s.c = s.a.slice(rows, inner), s.b.slice(sidesOfB(s, rows, cols, inner)), s.c.slice(rows, cols)
	s.result = s.result.Slice(rows.first, cols.first, rows.length, cols.length)
	return s
}

// nthOf is piece i of a length that is cut into nearly equal pieces.
func nthOf(length, i, count int) span {
	first := length * i / count
	return span{first, length*(i+1)/count - first}
}

func (o source) slice(rows, cols span) source {
	if o.name != "" {
		o.layout = o.layout.Slice(rows.first, cols.first, rows.length, cols.length)
	}
	return o
}
