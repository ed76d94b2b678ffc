package gemm

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// tiledCheck checks one block of a tiled product: c·x = alpha·a·(b·x) + beta·c₀·x, for a random x. Each side is linear
// in each matrix, so it is summed from the tiles as they pass through the device, and nothing is copied for the check.
// x, and any product with it, is called a probe. A step multiplies one tile of a by one tile of b.
type tiledCheck struct {
	p        *pipeline
	c        *check.Check
	block    region
	equation check.Equation
	// bx is b·x, for one tile's range of the inner dimension. With diagonal=true it is all ones, as x is.
	bx device.View
}

func (p *pipeline) beginTiledCheck(block region) *tiledCheck {
	c := p.blockCheckPlan(size{block.rows.Len(), block.cols.Len(), p.tile.depth}).Begin(p.x.Exec)
	t := &tiledCheck{p: p, c: c, block: block, equation: p.equation(), bx: c.NewProbe(p.tile.depth)}
	if p.diagonal && c.Active() {
		p.x.Fill(c.X, device.Full, 1)
		p.x.Fill(t.bx, device.Full, 1)
	} else if !p.isZero() && p.alphaSize() > 1 {
		t.equation.MayOverflow = t.mayOverflow
	}
	t.equation.Expected, t.equation.Actual = c.NewProbe(block.rows.Len()), c.NewProbe(block.rows.Len())
	return t
}

// sliceProbe takes a probe with an entry for each index of whole, and gives the entries for a piece of whole.
func sliceProbe(probe device.View, whole, piece span.Span) device.View {
	return span.Entries(probe, piece.Within(whole))
}

// add adds the tiles of a step that has just been multiplied.
func (t *tiledCheck) add(step region) {
	p, c := t.p, t.c
	if !c.Active() {
		return
	}
	x, expected := sliceProbe(c.X, t.block.cols, step.cols), sliceProbe(t.equation.Expected, t.block.rows, step.rows)
	bx, oldC := sliceProbe(t.bx, step.inner, step.inner), check.Scaled(p.beta, p.tilesOfC.tile)
	switch {
	case p.isZero():
	case p.diagonal:
		rows := check.Scaled(p.alpha, p.tilesOfA.tile)
		rows.Elementwise = new(p.tilesOfB.tile)
		c.Accumulate(expected, rows, bx)
	default:
		t.addProduct(step, expected, bx, x)
	}
	if p.beta != 0 && step.inner.Start == 0 {
		c.Accumulate(expected, oldC, x)
	}
	if step.inner.End == p.depth {
		c.Accumulate(sliceProbe(t.equation.Actual, t.block.rows, step.rows), check.Matrix(p.sum.Matrix().T()), x)
	}
}

// addProduct adds alpha·a·(b·x) to expected.
func (t *tiledCheck) addProduct(step region, expected, bx, x device.View) {
	p, c := t.p, t.c
	a, b := p.factorTerms(p.tilesOfA.tile, p.tilesOfB.tile)
	if step.inner.Len() < p.depth {
		p.x.Fill(bx, device.Full, 0)
		c.Accumulate(bx, b, x)
		c.Accumulate(expected, a, bx)
		return
	}
	// Tiles of the full depth need to be read only once each: the first row of steps gives all of b·x, which the other rows share.
	if step.rows.Start == t.block.rows.Start {
		c.Accumulate(bx, b, x)
	}
	if step.cols.End == t.block.cols.End {
		c.Accumulate(expected, a, bx)
	}
}

// mayOverflow copies the factors in once more, to scan them. It is called only for a result that is not finite. Scanning
// beforehand would make every product wait for its scan's result, which queues behind the tiles that are being downloaded.
func (t *tiledCheck) mayOverflow() bool {
	p := t.p
	for step := range t.block.steps(p.tile) {
		var a, b device.ScanResult
		p.tilesOfA.load(p.x, step.rows, step.inner)
		p.tilesOfB.load(p.x, step.inner, step.cols)
		p.tilesOfA.prepare(p.x)
		p.tilesOfB.prepare(p.x)
		p.x.Scan(p.tilesOfA.tile, device.Full, &a)
		p.x.Scan(p.tilesOfB.tile, device.Full, &b)
		// If the stream fails, it keeps the failure, which then becomes the job's error in place of a failed check.
		if p.sync() != nil || p.alphaMayOverflow(a, b) {
			return true
		}
	}
	return false
}

func (t *tiledCheck) release() {
	if t.c.Active() {
		t.p.x.Release(t.c.X)
	}
}
