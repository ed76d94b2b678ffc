package hermitian

// The first stage takes Bandwidth columns at a time. QR of the panel below the band gives Q = I − Y·Vᴴ, and the rest of the matrix becomes
//
//	Qᴴ·a·Q = a − V·Wᴴ − W·Vᴴ,   W = X − ½·V·(Yᴴ·X),   X = a·Y.
//
// An update of so low a rank runs at the speed of memory. So those of many panels are kept pending, and then made in one product.

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// maxPendingRank is the rank at which the pending updates are made. A higher rank makes that product faster, but every panel
// must subtract what is pending from its own columns and from X.
func maxPendingRank(n int) int { return 2 * device.Bandwidth * min(16, 2+n/1024) }

func bandWorkspace(args op.Args, n int) int64 {
	return args.Bytes(n, 2*maxPendingRank(n)+device.Bandwidth) + args.Bytes(maxPendingRank(n), device.Bandwidth)
}

// pendingUpdates is what is yet to be subtracted from the matrix: left·rightᴴ, where left = [V₁ W₁ V₂ W₂ …] and right = [W₁ V₁ W₂ V₂ …].
// Their rows are numbered as the matrix's are.
type pendingUpdates struct {
	x           *op.Exec
	left, right device.View
	rank        int
}

// reduceToBand reads a's lower triangle, and leaves the band there. Below the band are reflectors, as if Geqrf had factored all but
// a's first Bandwidth rows. It returns their tau.
func reduceToBand(x *op.Exec, a device.View) (tau device.View) {
	const b = device.Bandwidth
	n := a.Rows
	tau = x.New(n, 1)
	defer x.Scope()()
	pending := pendingUpdates{x: x, left: x.New(n, maxPendingRank(n)), right: x.New(n, maxPendingRank(n))}
	ys, products := x.New(n, b), x.New(maxPendingRank(n), b)
	x.Symmetrize(a)
	for j := 0; j+b < n; j += b {
		top, m, rank := j+b, n-j-b, pending.rank
		pending.subtract(a, j, j, n-j, b)
		v, w, y := pending.left.Slice(top, rank, m, b), pending.left.Slice(top, rank+b, m, b), ys.Slice(0, 0, m, b)
		x.Geqr2(a.Slice(top, j, m, b), tau.Slice(j, 0, b, 1), v, y)

		// X = (a − left·rightᴴ)·Y is formed in w.
		x.InnerProducts(w, a.Slice(top, top, m, m), y)
		if rank > 0 {
			inner := products.Slice(0, 0, rank, b)
			x.InnerProducts(inner, pending.right.Slice(top, 0, m, rank), y)
			x.Gemm(-1, pending.left.Slice(top, 0, m, rank).Matrix(), inner.Matrix(), 1, w)
		}
		inner := products.Slice(0, 0, b, b)
		x.InnerProducts(inner, y, w)
		x.Gemm(-0.5, v.Matrix(), inner.Matrix(), 1, w)
		x.Assign(pending.right.Slice(top, rank, m, b), w.Matrix())
		x.Assign(pending.right.Slice(top, rank+b, m, b), v.Matrix())

		if pending.rank += 2 * b; pending.rank == maxPendingRank(n) || m <= b {
			pending.subtractLower(a, top, m)
			x.Symmetrize(a.Slice(top, top, m, m))
			pending.rank = 0
		}
	}
	return tau
}

// subtract updates the rows×cols block of a whose first entry is (row, col).
func (p pendingUpdates) subtract(a device.View, row, col, rows, cols int) {
	if p.rank > 0 {
		left, right := p.left.Slice(row, 0, rows, p.rank), p.right.Slice(col, 0, cols, p.rank)
		p.x.Gemm(-1, left.Matrix(), right.Matrix().H(), 1, a.Slice(row, col, rows, cols))
	}
}

// subtractLower updates at least the lower triangle of the square of order m that starts at (first, first).
func (p pendingUpdates) subtractLower(a device.View, first, m int) {
	// A smaller product would not fill a GPU.
	const maxWholeOrder, alignment = 2048, 128
	if m <= maxWholeOrder {
		p.subtract(a, first, first, m, m)
		return
	}
	half := m / 2 / alignment * alignment
	p.subtractLower(a, first, half)
	p.subtract(a, first+half, first, m-half, half)
	p.subtractLower(a, first+half, m-half)
}
