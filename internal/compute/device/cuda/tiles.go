//go:build cuda

package cuda

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

func (s *stream) UploadTile(dst device.View, src []byte, stride int) {
	s.copyTile(dst, src, stride, func(c *lib.Copy2D, card, host lib.Side) { c.To, c.From = card, host }, s.Upload)
}

func (s *stream) DownloadTile(dst []byte, stride int, src device.View) {
	s.copyTile(src, dst, stride, func(c *lib.Copy2D, card, host lib.Side) { c.To, c.From = host, card },
		func(column device.View, host []byte) { s.Download(host, column) })
}

// copyTile issues a copy for each rectangle of a tile that lies in one slab, in the direction that aim gives it. Outside
// shared memory, each column goes through staged.
func (s *stream) copyTile(v device.View, host []byte, stride int, aim func(c *lib.Copy2D, card, host lib.Side), staged func(device.View, []byte)) {
	if v.Empty() {
		return
	}
	size := v.DType.Size()
	c, cardPitch := cursor{width: v.Rows * size, lines: v.Cols, pitch: stride * size}, v.Stride*size
	if v.Contiguous() && stride == v.Rows {
		c = cursor{width: c.width * c.lines, lines: 1, pitch: c.width * c.lines}
	}
	issue := func(piece []byte) {
		card := lib.Side{Kind: lib.DeviceMemory, Device: address(v) + lib.Pointer(c.line*cardPitch+c.done), Pitch: cardPitch}
		shared := lib.Side{Kind: lib.HostMemory, Host: unsafe.Pointer(&piece[0]), Pitch: c.pitch}
		var rectangle lib.Copy2D
		if rectangle.Width, rectangle.Height = c.advance(len(piece)); rectangle.Height == 1 {
			// The driver refuses a pitch of 2 GiB even where it has no use for it.
			card.Pitch, shared.Pitch = rectangle.Width, rectangle.Width
		}
		aim(&rectangle, card, shared)
		const call = "cuMemcpy2DAsync"
		args := []any{"width", rectangle.Width, "height", rectangle.Height, "srcPitch", rectangle.From.Pitch, "dstPitch", rectangle.To.Pitch}
		s.record(call, s.result(call, s.Memcpy2DAsync(&rectangle, s.handle()), args...), args)
	}
	for c.line < c.lines && !s.stopped() {
		if !s.host.withFirstSlab(c.rest(host), issue) {
			for j := range v.Cols {
				staged(v.Slice(0, j, v.Rows, 1), device.HostColumn(host, stride, v, j))
			}
			return
		}
	}
}

func (s *stream) SyncEvent(mark device.Event) {
	if mark != nil && !s.stopped() {
		event := mark.(cu.Event)
		s.succeeded(s.check("cuEventSynchronize", event.Synchronize()))
	}
}
