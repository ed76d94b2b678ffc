package storage

import (
	"iter"
	"os"
	"runtime"
)

// Prefault touches the shared host memory that the first jobs will use, which would otherwise cost them a page fault for every
// page. That is 32 MiB at the end of the arena, where small buffers go, and 2 GiB at its start, which is enough for a
// product of order 8192 in float64. It never takes more than half of the arena.
//
// It yields the offset and size of each piece when that is resident, so that a GPU can pin it. It only reads, so jobs may be
// using the same memory.
func (a *Arena) Prefault() iter.Seq2[int64, int64] {
	const pieceBytes, maxBytes = 32 << 20, 2 << 30
	return func(yield func(offset, size int64) bool) {
		prefault := func(offset, size int64) bool {
			var sum byte
			for at := offset; at < offset+size; at += int64(os.Getpagesize()) {
				sum += a.memory[at]
			}
			// Otherwise the compiler would drop the reads.
			runtime.KeepAlive(sum)
			return yield(offset, size)
		}
		atEnd := min(pieceBytes, a.Size()/16)
		atStart := min(maxBytes, a.Size()/2-atEnd)
		more := prefault(a.Size()-atEnd, atEnd)
		for offset := int64(0); more && offset < atStart; offset += pieceBytes {
			more = prefault(offset, min(pieceBytes, atStart-offset))
		}
	}
}
