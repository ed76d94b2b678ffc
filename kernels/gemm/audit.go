package gemm

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// blockAudit is the check of a block of a streamed product. The probes are linear in each matrix, so they are summed
// from the tiles as those pass through the device, and nothing is copied for the check.
type blockAudit struct {
	p     *pipeline
	c     *check.Check
	block part
	claim check.Claim
	// inner is b·x, for a tile's range of the inner dimension. For the diagonal it is all ones, as x is.
	inner device.View
}

func (p *pipeline) beginAudit(block part) *blockAudit {
	c := p.audit(extent{block.rows.length, block.cols.length, p.tile.depth}).Begin(p.x.Exec)
	a := &blockAudit{p: p, c: c, block: block, claim: p.claim(p.dtype), inner: c.Zero(p.tile.depth)}
	if p.dots && c.Active() {
		a.claim = p.diagonalClaim()
		p.x.Fill(c.X, device.Full, 1)
		p.x.Fill(a.inner, device.Full, 1)
	} else if !p.vanishes() && p.magnifies(p.dtype) {
		a.claim.MayOverflow = a.mayOverflow
	}
	a.claim.Given, a.claim.Found = c.Zero(block.rows.length), c.Zero(block.rows.length)
	return a
}

// within is the entries of a probe of whole that go with a piece of it.
func within(probe device.View, whole, piece span) device.View {
	return probe.Slice(piece.first-whole.first, 0, piece.length, probe.Cols)
}

// take adds the tiles of a step that has just been multiplied.
func (a *blockAudit) take(step part) {
	p, c := a.p, a.c
	if !c.Active() {
		return
	}
	x, given := within(c.X, a.block.cols, step.cols), within(a.claim.Given, a.block.rows, step.rows)
	inner, old := within(a.inner, step.inner, step.inner), p.oldTerm(p.dtype, p.old.tile)
	switch {
	case p.vanishes():
	case p.dots:
		rows := check.Scaled(p.alpha, p.left.tile)
		rows.Elementwise, old.Scale = new(p.right.tile), p.beta
		c.Add(given, rows, inner)
	default:
		a.takeFactors(step, given, inner, x)
	}
	if p.beta != 0 && step.inner.first == 0 {
		c.Add(given, old, x)
	}
	if step.inner.end() == p.depth {
		c.Add(within(a.claim.Found, a.block.rows, step.rows), check.Whole(p.sum.Matrix().T()), x)
	}
}

// takeFactors adds alpha·a(bx) to given.
func (a *blockAudit) takeFactors(step part, given, inner, x device.View) {
	p, c := a.p, a.c
	left, right := p.factorTerms(p.dtype, p.left.tile, p.right.tile)
	if step.inner.length < p.depth {
		p.x.Fill(inner, device.Full, 0)
		c.Add(inner, right, x)
		c.Add(given, left, inner)
		return
	}
	// Tiles of the full depth are each read once: the first row of them gives all of b·x, which the other rows share.
	if step.rows.first == a.block.rows.first {
		c.Add(inner, right, x)
	}
	if step.cols.end() == a.block.cols.end() {
		c.Add(given, left, inner)
	}
}

func (a *blockAudit) judge() error { return a.c.Judge(a.claim) }

// mayOverflow streams the factors once more to scan them. It is asked only of a result that is not finite, and scanning
// beforehand would have each product wait for its survey to get past the outbound tiles.
func (a *blockAudit) mayOverflow() bool {
	p := a.p
	for step := range a.block.steps(p.tile) {
		var left, right device.ScanResult
		p.left.load(p.x, step.rows, step.inner)
		p.right.load(p.x, step.inner, step.cols)
		p.left.prepare(p.x)
		p.right.prepare(p.x)
		p.x.Scan(p.left.tile, device.Full, &left)
		p.x.Scan(p.right.tile, device.Full, &right)
		// The stream keeps a failure, which is then the job's in place of a failed check.
		if p.settle() != nil || p.overflows(p.dtype, left, right) {
			return true
		}
	}
	return false
}

func (a *blockAudit) release() {
	if a.c.Active() {
		a.p.x.Release(a.c.X)
	}
}
