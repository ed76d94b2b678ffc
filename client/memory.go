package client

import (
	"strings"
	"unsafe"
)

// allocate returns memory for an array that is about to be received. It is not cleared: make would clear it on one thread, which for
// a large array takes longer than the download. strings.Builder is the standard library's one way to get such memory from the heap.
func allocate(bytes int64) []byte {
	if bytes < largeBytes {
		// This aligns it for any dtype.
		return NewArray(make([]uint64, (bytes+7)/8)).Data[:bytes:bytes]
	}
	var b strings.Builder
	b.Grow(int(bytes))
	b.WriteByte(0)
	data := unsafe.Slice(unsafe.StringData(b.String()), bytes)
	preferHugePages(data)
	return data
}

// prepare readies new memory for one part, while the job is still running. It takes the page faults, which cost more than receiving
// does, and clears what lies outside a triangle.
func (l layout) prepare(part span) {
	const pageBytes = 4 << 10
	for start, end := range l.Ranges(part.from, part.to) {
		for at := start; at < end; at += pageBytes {
			l.data[at] = 0
		}
		if !l.IsPacked() {
			continue
		}
		// A line may be cut between parts. The part that has its end at the diagonal clears the rest.
		line, size := start/l.lineBytes(), int64(l.DType.Size())
		first := line * l.lineBytes()
		if diagonal := first + line*size; l.StartsAtDiagonal() && start == diagonal {
			clear(l.data[first:diagonal])
		} else if !l.StartsAtDiagonal() && end == diagonal+size {
			clear(l.data[end : first+l.lineBytes()])
		}
	}
}
