package getrf

import (
	"bytes"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/linalgd/linalgd/kernels/internal/span"
)

func TestSwapsGoOnFromAnyInterruptedMove(t *testing.T) {
	const rows, first = 40, 5
	random := rand.New(rand.NewPCG(1, 1))
	pivots, original := make([]int, 30), make([]byte, rows)
	for i := range original {
		original[i] = byte(i)
	}
	want := bytes.Clone(original)
	for i := first; i < len(pivots); i++ {
		pivots[i] = i + random.IntN(rows-i)
		want[i], want[pivots[i]] = want[pivots[i]], want[i]
	}
	moves := movesFor(pivots, first, rows)
	for made, interrupted := range moves {
		matrix, journal := bytes.Clone(original), swapJournal{done: make([]atomic.Int64, 1), spare: make([]byte, 1)}
		journal.moveRows(moves[:made], matrix, 1, 1, span.Of(0, 1))
		// The worker was lost in the middle of writing this row.
		if interrupted.to == spareRow {
			journal.spare[0] = 0xff
		} else {
			matrix[interrupted.to] = 0xff
		}
		if journal.moveRows(moves, matrix, 1, 1, span.Of(0, 1)); !bytes.Equal(matrix, want) {
			t.Fatalf("after %d of %d moves: got %v, want %v", made, len(moves), matrix, want)
		}
	}
}
