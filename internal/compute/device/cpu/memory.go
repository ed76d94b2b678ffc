package cpu

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// minMappedBytes is the size from which a buffer is mapped, so that Free can return it at once. On the Go heap, the
// garbage collector would let the process grow to twice its budget.
const minMappedBytes = 256 << 10

// maxSpareBytes bounds the freed mappings that a stream keeps for its next buffers. A batch allocates the same workspace for
// each of its groups, and the page faults of a new mapping would take longer than the arithmetic.
const maxSpareBytes = 32 << 20

// buffer is this back end's device.Buffer.
type buffer struct{ data []byte }

// bytesOf is the memory from a view's first entry on.
func bytesOf(v device.View) []byte { return v.Buffer.(*buffer).data[v.Offset*v.DType.Size():] }

func (s *stream) Alloc(bytes int64) device.Buffer {
	if s.failed() {
		return &buffer{}
	}
	if bytes < minMappedBytes {
		return &buffer{make([]byte, bytes)}
	}
	if i := slices.IndexFunc(s.spares, func(spare []byte) bool { return int64(len(spare)) == bytes }); i >= 0 {
		data := s.spares[i]
		s.spares = slices.Delete(s.spares, i, i+1)
		return &buffer{data}
	}
	data, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		s.err = problem.New(problem.Busy, "the CPU worker could not map %d bytes: %v", bytes, err).
			WithHint("Retry later. The operator may lower --device-memory.")
		return &buffer{}
	}
	preferHugePages(data)
	return &buffer{data}
}

func (s *stream) Free(b device.Buffer) {
	held := b.(*buffer)
	switch size := len(held.data); {
	case size > maxSpareBytes:
		s.unmap(held.data)
	case size >= minMappedBytes:
		s.trimSpares(maxSpareBytes - size)
		s.spares = append(s.spares, held.data)
	}
	held.data = nil
}

// trimSpares keeps as many of the newest spare mappings as fit in this many bytes.
func (s *stream) trimSpares(bytes int) {
	for i, spare := range slices.Backward(s.spares) {
		if bytes -= len(spare); bytes < 0 {
			s.unmap(spare)
			s.spares = slices.Delete(s.spares, i, i+1)
		}
	}
}

func (s *stream) unmap(mapping []byte) {
	if err := unix.Munmap(mapping); err != nil && s.err == nil {
		s.err = fmt.Errorf("unmapping a buffer: %w", err)
	}
}

func (s *stream) Upload(dst device.View, src []byte) {
	if !s.failed() && len(src) > 0 {
		s.copyBytes(bytesOf(dst)[:len(src)], src)
	}
}

func (s *stream) Download(dst []byte, src device.View) {
	if !s.failed() && len(dst) > 0 {
		s.copyBytes(dst, bytesOf(src)[:len(dst)])
	}
}

// copyBytes uses several threads, which also share the page faults of new memory.
func (s *stream) copyBytes(dst, src []byte) {
	const block = 4096
	parallelFor(s.ctx, (len(src)+block-1)/block, block/8, func(from, to int) {
		copy(dst[from*block:], src[from*block:min(to*block, len(src))])
	})
}

func (s *stream) UploadTile(dst device.View, src []byte, stride int) {
	for j := range dst.Cols {
		s.Upload(dst.Slice(0, j, dst.Rows, 1), device.HostColumn(src, stride, dst, j))
	}
}

func (s *stream) DownloadTile(dst []byte, stride int, src device.View) {
	for j := range src.Cols {
		s.Download(device.HostColumn(dst, stride, src, j), src.Slice(0, j, src.Rows, 1))
	}
}
