package cpu

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// pieceEntries is about how many entries a thread takes at a time, and so how often it sees whether ctx has ended.
	pieceEntries = 64 << 10
	// piecesPerThread is the least work for which it pays to wake a thread.
	piecesPerThread = 2
)

// parallelFor cuts count items, of entriesEach matrix entries each, into pieces and calls work for each piece, on several
// threads if there is enough to do. The pieces do not depend on the number of threads.
func parallelFor(ctx context.Context, count, entriesEach int, work func(from, to int)) {
	parallelRanges(ctx, count, max(1, pieceEntries/max(1, entriesEach)), work)
}

// parallelRanges is parallelFor with step items in each piece.
func parallelRanges(ctx context.Context, count, step int, work func(from, to int)) {
	if count <= step {
		work(0, count)
		return
	}
	var taken atomic.Int64
	takePieces := func() {
		for ctx.Err() == nil {
			from := int(taken.Add(int64(step))) - step
			if from >= count {
				return
			}
			work(from, min(from+step, count))
		}
	}

	var helpers sync.WaitGroup
	var panicked atomic.Pointer[any]
	for range min(runtime.GOMAXPROCS(0), count/step/piecesPerThread) - 1 {
		helpers.Go(func() {
			// A panic on the caller's goroutine fails one job. Here it would end the worker.
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			takePieces()
		})
	}
	// Even after a panic, no helper may outlive the buffers.
	defer func() {
		helpers.Wait()
		if panicked.Load() != nil {
			panic(*panicked.Load())
		}
	}()
	takePieces()
}
