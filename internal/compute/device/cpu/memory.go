package cpu

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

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
	if data := s.spares.take(int(bytes)); data != nil {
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
	if len(held.data) >= minMappedBytes {
		s.err = cmp.Or(s.err, s.spares.keep(held.data, maxSpareBytes))
	}
	held.data = nil
}

// spareMappings has mappings that have been freed, the newest last. A stream shares it with the threads that split its batch.
type spareMappings struct {
	mu   sync.Mutex
	list [][]byte
}

// take returns a mapping of exactly this size, or nil.
func (m *spareMappings) take(bytes int) (mapping []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.list, func(spare []byte) bool { return len(spare) == bytes }); i >= 0 {
		mapping = m.list[i]
		m.list = slices.Delete(m.list, i, i+1)
	}
	return mapping
}

// keep adds a mapping, unless it is nil. It then keeps as many of the newest as fit in limit bytes, and unmaps the others.
func (m *spareMappings) keep(mapping []byte, limit int) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if mapping != nil {
		m.list = append(m.list, mapping)
	}
	for i, spare := range slices.Backward(m.list) {
		if len(spare) <= limit {
			limit -= len(spare)
			continue
		}
		m.list = slices.Delete(m.list, i, i+1)
		if failure := unix.Munmap(spare); failure != nil {
			err = fmt.Errorf("unmapping a buffer: %w", failure)
		}
	}
	return err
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
