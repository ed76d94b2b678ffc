//go:build cuda

package cuda

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// staging is a stream's own pinned memory. Copies to and from the Go heap pass through it, because the card may read or
// write it after the call has returned.
type staging struct {
	memory []byte
	used   int
}

func (st *staging) allocate(d driver) *problem.Call {
	const size = 2 << 20
	var start unsafe.Pointer
	if failed := d.result("cuMemHostAlloc", d.MemHostAlloc(&start, size, 0), "bytes", size); failed != nil {
		return failed
	}
	st.memory = unsafe.Slice((*byte)(start), size)
	return nil
}

// stage takes up to size bytes of staging memory, which stay taken until the next wait.
func (s *stream) stage(size int) []byte {
	size = min(size, len(s.staging.memory))
	if s.staging.used+size > len(s.staging.memory) {
		s.wait()
	}
	s.staging.used += size
	return s.staging.memory[s.staging.used-size : s.staging.used]
}

// more reports whether a copy has another piece to send. It lets the last one land first, because the copy engine serves
// one stream for as long as that has work, and other jobs would wait for the whole matrix.
func (s *stream) more(done, total int) bool {
	if done > 0 && done < total {
		s.wait()
	}
	return done < total && !s.stopped()
}

func (s *stream) Upload(dst device.View, src []byte) {
	for done := 0; s.more(done, len(src)); {
		send := func(piece []byte) {
			err := cu.MemcpyHtoDAsync(cu.DevicePtr(address(dst))+cu.DevicePtr(done), unsafe.Pointer(&piece[0]), int64(len(piece)), s.queue)
			s.driverCall("cuMemcpyHtoDAsync", err, "bytes", len(piece))
			done += len(piece)
		}
		if rest := src[done:]; !s.host.withFirstSlab(rest, send) {
			staged := s.stage(len(rest))
			copy(staged, rest)
			send(staged)
		}
	}
}

func (s *stream) Download(dst []byte, src device.View) {
	for done := 0; s.more(done, len(dst)); {
		receive := func(piece []byte) {
			err := cu.MemcpyDtoHAsync(unsafe.Pointer(&piece[0]), cu.DevicePtr(address(src))+cu.DevicePtr(done), int64(len(piece)), s.queue)
			s.driverCall("cuMemcpyDtoHAsync", err, "bytes", len(piece))
			done += len(piece)
		}
		if rest := dst[done:]; !s.host.withFirstSlab(rest, receive) {
			staged := s.stage(len(rest))
			receive(staged)
			s.afterWait = append(s.afterWait, func() { copy(rest, staged) })
		}
	}
}
