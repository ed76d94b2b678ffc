package outofcore

// A factorization has a stage for each block column. The stage's first share finishes that block. Each other share takes one of the next
// blocks, applies the finished columns to it, and leaves it in the result, from where a later stage goes on.

import (
	"errors"
	"unsafe"

	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// Workspace cuts a job's host workspace into vectors. Without memory, it only adds up their sizes.
type Workspace struct {
	Memory []byte
	Bytes  int64
}

// Take gives the next vector of a workspace. T must have no pointers.
func Take[T any](w *Workspace, length int) []T {
	const alignment = 64
	start := int64(span.RoundUp(int(w.Bytes), alignment))
	w.Bytes = start + int64(length)*int64(unsafe.Sizeof(*new(T)))
	if w.Memory == nil || length == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&w.Memory[start:w.Bytes][0])), length)
}

// MaxBlocks bounds the blocks of any layout with these columns.
func MaxBlocks(cols int) int { return span.Pieces(cols, minTileSize) }

// Update is one share's work on a block column.
type Update struct {
	// Number is the block's place among Blocks.
	Number int
	Blocks []span.Span
	// Columns is the block's own, and Applied the finished columns to apply to it. If those start at 0, the block comes from the operand.
	// Otherwise it is in the result, with all earlier columns applied.
	Columns, Applied span.Span
	// Finishes is set if the block is then to be factored.
	Finishes bool
}

// ErrRefused is what an update returns if it has met an entry that the operand may not have.
var ErrRefused = errors.New("the operand has an entry that is refused")

// Factorization is the algorithm for a block column.
type Factorization struct {
	// ColumnsApplied has, for each block, how many columns have been applied to its copy in the result. It is 0 while there is none.
	ColumnsApplied func(x *op.TiledExec) []int64
	// Update does the work, checks it and waits for it.
	Update func(p *Pipeline, u Update) error
	// Validate reads the whole operand, and gives the error that it would get if it fitted on the device.
	Validate func(p *Pipeline) error
	// Cost estimates a block's real operations and the entries that it copies to the device.
	Cost func(columns span.Span) (flops, entries float64)
}

// Stages gives a stage for each block of a layout.
func (f Factorization) Stages(l Layout) (stages []op.Stage) {
	blocks := l.Blocks()
	for i, columns := range blocks {
		flops, entries := f.Cost(columns)
		stage := l.stage(flops, entries, func(x *op.TiledExec) error {
			freeAllExcept, stream := x.Scope(), x.Stream
			err := f.runShare(newPipeline(x, l), blocks, i)
			if !isRefusal(err) {
				return err
			}
			freeAllExcept()
			x.Stream = stream
			return diagnose(err, f.Validate(newPipeline(x, l.withoutBlock())))
		})
		stage.BytesOnFailure = l.args.Bytes(2, l.Rows, l.Cols)
		// The devices start a round of blocks together, and finish it before they start another. A block that is new to the round has
		// every finished column to catch up on, so stages are balanced only if all of their blocks are new, or none.
		stage.Shares = func(available int) int {
			if i == 0 {
				return 1
			}
			return min(available-i%available, len(blocks)-i)
		}
		stages = append(stages, stage)
	}
	return stages
}

func (f Factorization) runShare(p *Pipeline, blocks []span.Span, stage int) error {
	columnsApplied, number := f.ColumnsApplied(p.TiledExec), stage+p.Partition.Index
	p.reportTiles()
	if stage == 0 {
		clear(columnsApplied[:len(blocks)])
	}
	u := Update{
		Number: number, Blocks: blocks, Columns: blocks[number], Applied: span.Of(0, blocks[stage].Start), Finishes: number == stage,
	}
	// A share that has been done before, in whole or in part, starts again from the operand.
	if applied := int(columnsApplied[number]); applied < u.Applied.End {
		u.Applied.Start = applied
	}
	columnsApplied[number] = 0

	update := func() error {
		defer p.scope()()
		return f.Update(p, u)
	}
	var err error
	isKept := false
	if u.Applied.Start > 0 {
		isKept, err = p.Resume(update)
	}
	if !isKept {
		// A second run would start here, and must choose the same methods.
		p.BLAS.Reset()
		u.Applied.Start = 0
		err = update()
	}
	switch {
	case err == nil && !u.Finishes:
		columnsApplied[number] = int64(u.Applied.End)
	case errors.Is(err, ErrRefused) && !u.Finishes:
		// The block's own stage will meet it again, unless an earlier one has failed.
		return nil
	}
	return err
}
