package gemm

import (
	"iter"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// This file multiplies matrices that stay in host memory, a tile at a time: C[i,j] = Σₗ A[i,l]·B[l,j]. One term of that
// sum is a step. Three queues overlap: one uploads the next step's tiles, one multiplies, and one downloads finished tiles.

// size is that of a product or of a part of one: a rows×depth matrix times a depth×cols one.
type size struct{ rows, cols, depth int }

// tiledProduct is a product whose matrices stay in host memory. Its depth is 0 if alpha or k is. With diagonal=true
// the result is one column, and b is transposed so that it is tiled as a is.
type tiledProduct struct {
	product
	size
	a, b, c hostOperand
	// result is how the output lies in host memory: in C order.
	result device.Matrix
	// emulation is the scratch memory that has been set aside from the budget, if any, with the device's rates.
	emulation op.Emulation
}

func (p product) tiled() *op.Tiled {
	if p.m == 0 || p.n == 0 {
		return nil
	}
	t := newTiledProduct(p)
	return &op.Tiled{MinBytes: t.bytes(t.smallestTile()), MaxPartitions: t.maxPartitions(), IsFaster: t.tilesAreFaster, Run: t.runTiles}
}

func newTiledProduct(p product) tiledProduct {
	t := tiledProduct{product: p, size: size{rows: p.m, cols: p.n}}
	a, b, c := p.args.HostLayout("a").Apply(p.transa), p.args.HostLayout("b").Apply(p.transb), p.asResult(p.args.HostLayout("c"))
	if p.diagonal {
		t.rows, t.cols = min(p.m, p.n), 1
		a, b, c = a.Slice(0, 0, t.rows, p.k), b.T().Slice(0, 0, t.rows, p.k), p.args.HostLayout("c")
	}
	if !p.isZero() {
		t.depth, t.a, t.b = p.k, p.hostFactor("a", a), p.hostFactor("b", b)
	}
	if p.beta != 0 {
		t.c = hostOperand{name: "c", layout: c, converts: c.View.DType != p.dtype}
	}
	t.result = device.NewView(nil, p.dtype, t.cols, t.rows).Matrix().T()
	return t
}

// hostFactor describes a or b. Gemm cannot conjugate without transposing, and ColumnDots takes only plain views.
func (p product) hostFactor(name string, layout device.Matrix) hostOperand {
	trans := layout.T().Trans
	return hostOperand{name, layout, layout.View.DType != p.dtype, trans == device.Conjugate || p.diagonal && trans != device.NoTrans}
}

// sidesOfB picks b's rows and columns from a product's three dimensions, which may be lengths or spans.
func sidesOfB[T any](t tiledProduct, rows, cols, depth T) (T, T) {
	if t.diagonal {
		return rows, depth
	}
	return depth, cols
}

// region is a part of the product: A[rows, inner]·B[inner, cols].
type region struct{ rows, cols, inner span.Span }

// steps yields the region in tiles. Each tile of the result is finished before the next, and each row of tiles before
// the next, so that a tile of a that is as deep as the product is copied only once.
func (r region) steps(tile size) iter.Seq[region] {
	// A product of depth 0 still has one step for each tile, which gives beta·c.
	pieces := []span.Span{r.inner}
	if r.inner.Len() > 0 {
		pieces = slices.Collect(r.inner.Split(tile.depth))
	}
	return func(yield func(region) bool) {
		for rows := range r.rows.Split(tile.rows) {
			for cols := range r.cols.Split(tile.cols) {
				for _, inner := range pieces {
					if !yield(region{rows, cols, inner}) {
						return
					}
				}
			}
		}
	}
}

// pipeline is a tiled product in progress.
type pipeline struct {
	tiledProduct
	x                            *op.TiledExec
	blas                         *ozaki.BLAS
	tile                         size
	tilesOfA, tilesOfB, tilesOfC *tileLoader
	// results is the device buffers that the result's tiles use in turn.
	results ring
	// sum is the tile of the result that is being made. It is transposed, and so in C order.
	sum device.View
	// low has the low parts of sum, if there are any.
	low device.View
	// isNative is set once a step of this tile has been native. BLAS does not update the low parts, so the tile's
	// later steps must be native too.
	isNative bool
	// dots holds one step's dot products, for the diagonal.
	dots device.Buffer
	// queued counts the steps since the last sync.
	queued int
}

// maxQueued bounds the steps between syncs, and with them the events that the stream holds.
const maxQueued = 256

func (t tiledProduct) runTiles(x *op.TiledExec, budget int64) error {
	t.result.View.Buffer = op.HostMatrix(x.HostOutput("c").Data, t.dtype, t.rows, t.cols).View.Buffer
	t = t.partition(x.Partition)
	t.emulation = t.reserveScratch(x.Emulation, budget)
	tile, block := t.chooseTiles(budget - t.emulation.Bytes)
	rowsOfB, colsOfB := sidesOfB(t, tile.rows, tile.cols, tile.depth)
	p := &pipeline{
		tiledProduct: t, x: x, tile: tile, blas: ozaki.New(x.Exec, t.stepEmulation(tile).Bytes),
		results:  newRing(x, t.result, tile.rows, tile.cols),
		tilesOfA: newTileLoader(x, t.a, tile.rows, tile.depth),
		tilesOfB: newTileLoader(x, t.b, rowsOfB, colsOfB),
		tilesOfC: newTileLoader(x, t.c, tile.rows, tile.cols),
	}
	x.M, x.N, x.K = tile.rows, tile.cols, tile.depth
	if t.diagonal {
		x.N, p.dots = tile.rows, x.New(tile.rows, 1).Buffer
	}
	if low := t.lowParts(tile); !low.Empty() {
		p.low = x.NewOf(low.DType, low.Rows, low.Cols)
	}
	for rows := range span.Of(0, t.rows).Split(block.rows) {
		for cols := range span.Of(0, t.cols).Split(block.cols) {
			if err := p.computeBlock(region{rows, cols, span.Of(0, t.depth)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// computeBlock makes a block of the result, leaves it in host memory and checks it.
func (p *pipeline) computeBlock(block region) error {
	check := p.beginTiledCheck(block)
	defer check.release()
	// The other queues may not touch memory before the main one has allocated it.
	if err := p.sync(); err != nil {
		return err
	}
	// previous is the end of the previous step's arithmetic, which this step's copies overlap. It is nil if there is none
	// in flight, as always on the CPU. All of a copy's time then counts as waiting.
	var previous device.Event
	for step := range block.steps(p.tile) {
		start := time.Now()
		uploaded := p.upload(step)
		if previous == nil {
			p.x.SyncEvent(uploaded)
			p.x.UploadWait += time.Since(start)
		}
		var resultFree device.Event
		if step.inner.Start == 0 {
			resultFree = p.results.nextFree()
		}
		// The host stays only one step ahead of the device. That lets a cancellation take effect, lets other jobs' copies
		// pass between ours, and shows what the arithmetic waits for once the previous step has ended.
		awaitCopies := func() {
			p.x.SyncEvent(previous)
			p.timeWait(uploaded, &p.x.UploadWait)
			p.timeWait(resultFree, &p.x.DownloadWait)
		}
		// An emulated product waits for its own proof, so the waits for the copies must be timed before it.
		if p.emulation.Bytes > 0 {
			awaitCopies()
		}
		multiplied := p.multiply(step, uploaded, check)
		awaitCopies()
		previous = multiplied

		endsTile := step.inner.End == p.depth
		endsBlock := endsTile && step.rows.End == block.rows.End && step.cols.End == block.cols.End
		syncs := endsBlock || p.queued >= maxQueued
		if syncs {
			p.x.SyncEvent(multiplied)
		}
		start = time.Now()
		if endsTile {
			p.download(step, multiplied)
		}
		if syncs {
			if err := p.sync(); err != nil {
				return err
			}
			previous = nil
		}
		if previous == nil {
			p.x.DownloadWait += time.Since(start)
		}
	}
	return check.c.Verify(check.equation)
}

// timeWait waits for an event, and adds the time to a total.
func (p *pipeline) timeWait(event device.Event, total *time.Duration) {
	start := time.Now()
	p.x.SyncEvent(event)
	*total += time.Since(start)
}

// sync waits for every queue. No event is valid after that, so the rings forget theirs.
func (p *pipeline) sync() error {
	for _, r := range []ring{p.tilesOfA.ring, p.tilesOfB.ring, p.tilesOfC.ring, p.results} {
		clear(r.free)
	}
	p.queued = 0
	return p.x.Sync()
}

// upload queues the copies of a step's tiles, and returns the event at which they are on the device.
func (p *pipeline) upload(step region) device.Event {
	p.x.UseQueue(device.UploadQueue)
	p.tilesOfA.load(p.x, step.rows, step.inner)
	rowsOfB, colsOfB := sidesOfB(p.tiledProduct, step.rows, step.cols, step.inner)
	p.tilesOfB.load(p.x, rowsOfB, colsOfB)
	p.tilesOfC.load(p.x, step.rows, step.cols)
	p.queued++
	return p.x.RecordEvent()
}

// multiply queues adding a step's terms to the sum, and returns the event at which that is done.
func (p *pipeline) multiply(step region, uploaded device.Event, check *tiledCheck) device.Event {
	x, loaders := p.x, []*tileLoader{p.tilesOfA, p.tilesOfB, p.tilesOfC}
	x.UseQueue(device.MainQueue)
	x.WaitEvent(uploaded)
	for _, l := range loaders {
		l.prepare(x)
	}
	a, b, oldC := p.tilesOfA.transposed, p.tilesOfB.transposed, p.tilesOfC.transposed
	// The first step of a tile overwrites the sum, and the later ones add to it.
	keep, isLast := complex128(1), step.inner.End == p.depth
	if step.inner.Start == 0 {
		keep, p.sum = 0, device.NewView(p.results.next(x), x.DType, step.cols.Len(), step.rows.Len())
		p.isNative = false
	}
	switch {
	case p.isZero():
		x.Geam(p.sum, p.beta, oldC, 0, device.Matrix{})
	case p.diagonal:
		dots := device.NewView(p.dots, p.dtype, step.rows.Len(), 1)
		x.ColumnDots(dots, a.View, b.View)
		x.Geam(p.sum, 1, dots.Matrix().T(), keep, p.sum.Matrix())
		if isLast {
			x.Geam(p.sum, p.alpha, p.sum.Matrix(), p.beta, oldC)
		}
	default:
		shape := p.stepShape(p.tile)
		shape.M, shape.N, shape.K = step.cols.Len(), step.rows.Len(), step.inner.Len()
		if p.isNative || !p.blas.Try(shape, p.alpha, b, a, keep, p.sum, p.low) {
			p.isNative = true
			x.Gemm(p.alpha, b, a, keep, p.sum)
		}
		if isLast && p.beta != 0 {
			x.Geam(p.sum, 1, p.sum.Matrix(), p.beta, oldC)
		}
	}
	check.add(step)
	multiplied := x.RecordEvent()
	for _, l := range loaders {
		l.busyUntil(multiplied)
	}
	return multiplied
}

// download queues the copy of a finished tile to the output.
func (p *pipeline) download(step region, multiplied device.Event) {
	p.x.UseQueue(device.DownloadQueue)
	p.x.WaitEvent(multiplied)
	p.x.Store(span.Block(p.result, step.rows, step.cols).View, p.sum)
	p.results.busyUntil(p.x.RecordEvent())
	p.x.UseQueue(device.MainQueue)
}
