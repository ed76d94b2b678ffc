package array

import (
	"iter"
	"runtime"
)

// Chunks yields data in pieces of 1 MiB, for work that the runtime cannot interrupt, such as a copy. Done whole, that
// would hold up the garbage collector, and with it every other request, for a tenth of a second a gigabyte.
func Chunks(data []byte) iter.Seq2[int, []byte] {
	const size = 1 << 20
	return func(yield func(offset int, piece []byte) bool) {
		for offset := 0; offset < len(data); offset += size {
			if offset > 0 {
				runtime.Gosched()
			}
			if !yield(offset, data[offset:min(offset+size, len(data))]) {
				return
			}
		}
	}
}

// Copy copies all of src, in pieces.
func Copy(dst, src []byte) {
	for offset, piece := range Chunks(src) {
		copy(dst[offset:], piece)
	}
}
