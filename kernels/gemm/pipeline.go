package gemm

import (
	"iter"
	"time"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// span is a range of rows, of columns or of the inner dimension.
type span struct{ first, length int }

func (s span) end() int { return s.first + s.length }

// cut yields the span in pieces, of which the last may be short. An empty span is one empty piece.
func (s span) cut(size int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for i := range pieces(s.length, size) {
			if !yield(span{s.first + i*size, min(size, s.length-i*size)}) {
				return
			}
		}
	}
}

// part is the terms of a block of the result that come from one range of the inner dimension.
type part struct{ rows, cols, inner span }

// steps yields the part in tiles. Each tile of the result is finished before the next, and each row of them before the
// next, so that a tile of a that is as deep as the product is copied only once.
func (p part) steps(tile extent) iter.Seq[part] {
	return func(yield func(part) bool) {
		for rows := range p.rows.cut(tile.rows) {
			for cols := range p.cols.cut(tile.cols) {
				for inner := range p.inner.cut(tile.depth) {
					if !yield(part{rows, cols, inner}) {
						return
					}
				}
			}
		}
	}
}

// pipeline multiplies tiles on the main track, while the next ones arrive on another and the last result leaves on a third.
type pipeline struct {
	streamed
	x                *op.Flow
	tile             extent
	left, right, old *feed
	results          ring
	// sum is the transpose of the tile of the result that is being made, which is that tile in C order.
	sum device.View
	// terms holds one step's dots, for the diagonal.
	terms device.Buffer
	// queued counts the steps since the last wait for every track.
	queued int
}

// mostQueued bounds the steps between waits, and with them the marks that the stream holds.
const mostQueued = 256

func (s streamed) run(x *op.Flow, budget int64) error {
	s = s.narrow(x.Share)
	tile, block := s.cut(budget)
	rowsOfB, colsOfB := sidesOfB(s, tile.rows, tile.cols, tile.depth)
	p := &pipeline{
		streamed: s, x: x, tile: tile, results: newRing(x, s.result, tile.rows, tile.cols),
		left: newFeed(x, s.a, tile.rows, tile.depth), right: newFeed(x, s.b, rowsOfB, colsOfB), old: newFeed(x, s.c, tile.rows, tile.cols),
	}
	if x.M, x.N, x.K = tile.rows, tile.cols, tile.depth; s.dots {
		x.N, p.terms = tile.rows, x.New(tile.rows, 1).Buffer
	}
	for rows := range (span{0, s.rows}).cut(block.rows) {
		for cols := range (span{0, s.cols}).cut(block.cols) {
			if err := p.compute(part{rows, cols, span{0, s.depth}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// compute makes any block of the result, leaves it in host memory and checks it.
func (p *pipeline) compute(block part) error {
	audit := p.beginAudit(block)
	defer audit.release()
	// The other tracks may not touch memory before the main one has allocated it.
	if err := p.settle(); err != nil {
		return err
	}
	// previous is the end of the arithmetic that a copy can hide behind. A back end that overlaps nothing has no marks.
	var previous device.Event
	for step := range block.steps(p.tile) {
		start := time.Now()
		arrived := p.load(step)
		if previous == nil {
			p.x.SyncEvent(arrived)
			p.x.Filling += time.Since(start)
		}
		var vacated device.Event
		if step.inner.first == 0 {
			vacated = p.results.vacated()
		}
		multiplied := p.multiply(step, arrived, audit)
		// The host follows the device one step behind what it has queued. That lets a cancellation take effect and other
		// jobs' copies pass between ours, and shows what the arithmetic waits for once the previous step has ended.
		p.x.SyncEvent(previous)
		p.await(arrived, &p.x.Filling)
		p.await(vacated, &p.x.Draining)
		previous = multiplied

		finished := step.inner.end() == p.depth
		pauses := p.queued >= mostQueued || finished && step.rows.end() == block.rows.end() && step.cols.end() == block.cols.end()
		if pauses {
			p.x.SyncEvent(multiplied)
		}
		if start = time.Now(); finished {
			p.store(step, multiplied)
		}
		if pauses {
			if err := p.settle(); err != nil {
				return err
			}
			previous = nil
		}
		if previous == nil {
			p.x.Draining += time.Since(start)
		}
	}
	return audit.judge()
}

// await waits for a mark, and adds the time to a total.
func (p *pipeline) await(mark device.Event, total *time.Duration) {
	start := time.Now()
	p.x.SyncEvent(mark)
	*total += time.Since(start)
}

// settle waits for every track, which ends the life of all marks.
func (p *pipeline) settle() error {
	for _, r := range []ring{p.left.ring, p.right.ring, p.old.ring, p.results} {
		clear(r.done)
	}
	p.queued = 0
	return p.x.Sync()
}

// load copies a step's tiles, and returns the point at which they are on the device.
func (p *pipeline) load(step part) device.Event {
	p.x.UseQueue(device.UploadQueue)
	p.left.load(p.x, step.rows, step.inner)
	rowsOfB, colsOfB := sidesOfB(p.streamed, step.rows, step.cols, step.inner)
	p.right.load(p.x, rowsOfB, colsOfB)
	p.old.load(p.x, step.rows, step.cols)
	p.queued++
	return p.x.RecordEvent()
}

// multiply adds a step's terms to the sum, and returns the point at which it has.
func (p *pipeline) multiply(step part, arrived device.Event, audit *blockAudit) device.Event {
	x, feeds := p.x, []*feed{p.left, p.right, p.old}
	x.UseQueue(device.MainQueue)
	x.WaitEvent(arrived)
	for _, f := range feeds {
		f.prepare(x)
	}
	if step.inner.first == 0 {
		p.sum = device.NewView(p.results.next(x), x.DType, step.cols.length, step.rows.length)
	}
	switch {
	case p.vanishes():
		x.Geam(p.sum, p.beta, p.old.transpose, 0, device.Matrix{})
	case p.dots:
		p.addDots(step)
	default:
		p.addProduct(step)
	}
	audit.take(step)
	multiplied := x.RecordEvent()
	for _, f := range feeds {
		f.busyUntil(multiplied)
	}
	return multiplied
}

func (p *pipeline) addProduct(step part) {
	earlier := complex128(1)
	if step.inner.first == 0 {
		earlier = 0
	}
	p.x.Gemm(p.alpha, p.right.transpose, p.left.transpose, earlier, p.sum)
	if p.beta != 0 && step.inner.end() == p.depth {
		p.x.Geam(p.sum, 1, p.sum.Matrix(), p.beta, p.old.transpose)
	}
}

func (p *pipeline) addDots(step part) {
	terms, earlier := device.NewView(p.terms, p.dtype, step.rows.length, 1), complex128(1)
	if step.inner.first == 0 {
		earlier = 0
	}
	p.x.ColumnDots(terms, p.left.transpose.View, p.right.transpose.View)
	p.x.Geam(p.sum, 1, terms.Matrix().T(), earlier, p.sum.Matrix())
	if step.inner.end() == p.depth {
		p.x.Geam(p.sum, p.alpha, p.sum.Matrix(), p.beta, p.old.transpose)
	}
}

func (p *pipeline) store(step part, multiplied device.Event) {
	p.x.UseQueue(device.DownloadQueue)
	p.x.WaitEvent(multiplied)
	p.x.Deliver(p.result.Slice(step.rows.first, step.cols.first, step.rows.length, step.cols.length).View, p.sum)
	p.results.busyUntil(p.x.RecordEvent())
	p.x.UseQueue(device.MainQueue)
}
