package getrf

// The last stage of a streamed LU makes each block's row swaps in the blocks of L before it. That only moves memory, so the host's threads
// do it, in place. They keep a journal, with which another worker can go on if this one is lost.

import (
	"sync"
	"sync/atomic"

	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/outofcore"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// A block is cut into at most maxStrips strips of columns, one for each thread. Their widths are multiples of stripMultiple.
const maxStrips, stripMultiple = 16, 16

// swapJournal is in the host workspace.
type swapJournal struct {
	// done counts the moves that have been made in the strip that starts at each multiple of stripMultiple.
	done []atomic.Int64
	// spare is a row of the matrix's width.
	spare []byte
}

func newSwapJournal(args op.Args, w *outofcore.Workspace) swapJournal {
	m, n := args.Operands["a"].Dims()
	return swapJournal{
		done:  outofcore.Take[atomic.Int64](w, span.Pieces(min(m, n), stripMultiple)),
		spare: outofcore.Take[byte](w, int(args.Bytes(min(m, n)))),
	}
}

// spareRow stands for swapJournal.spare in a move.
const spareRow = -1

// move copies one row to another.
type move struct{ to, from int }

// movesFor makes the swaps of pivots[first:] by following the cycles of their permutation. A move's source stays as it is until the next
// move, so one that was interrupted can be made again.
func movesFor(pivots []int, first, rows int) (moves []move) {
	source := make([]int, rows)
	for i := range source {
		source[i] = i
	}
	for i := first; i < len(pivots); i++ {
		source[i], source[pivots[i]] = source[pivots[i]], source[i]
	}
	for start := first; start < rows; start++ {
		if source[start] == start {
			continue
		}
		moves = append(moves, move{spareRow, start})
		row := start
		for source[row] != start {
			moves = append(moves, move{row, source[row]})
			row, source[row] = source[row], row
		}
		moves, source[row] = append(moves, move{row, spareRow}), row
	}
	return moves
}

// moveRows makes the moves that are left, in one strip of a matrix in C order whose entries have this size.
func (j swapJournal) moveRows(moves []move, matrix []byte, cols, size int, strip span.Span) {
	piece := func(row int) []byte {
		if row == spareRow {
			return j.spare[strip.Start*size : strip.End*size]
		}
		return matrix[(row*cols+strip.Start)*size:][:strip.Len()*size]
	}
	done := &j.done[strip.Start/stripMultiple]
	for _, m := range moves[done.Load():] {
		copy(piece(m.to), piece(m.from))
		done.Add(1)
	}
}

// swapStage finishes L, and then runs report. The first block's stage has cleared the journal.
func swapStage(l outofcore.Layout, report func(p *outofcore.Pipeline) error) op.Stage {
	return outofcore.PassStage(l, 1, func(p *outofcore.Pipeline) error {
		state, _ := hostStateOf(p.TiledExec)
		for _, block := range l.Blocks() {
			// A cancellation takes effect between blocks.
			if err := p.Sync(); err != nil {
				return err
			}
			if block.End >= len(state.pivots) {
				break
			}
			moves := movesFor(state.pivots, block.End, l.Rows)
			var threads sync.WaitGroup
			for strip := range block.Split(span.RoundUp(span.Pieces(block.Len(), maxStrips), stripMultiple)) {
				threads.Go(func() { state.journal.moveRows(moves, state.lu, l.Cols, p.DType.Size(), strip) })
			}
			threads.Wait()
		}
		return report(p)
	})
}
