package devicetest

import (
	"fmt"

	"github.com/linalgd/linalgd/internal/compute/device"
)

func requireRoom(v device.View, host []byte, stride int) {
	if !v.Empty() && (stride < v.Rows || len(host) < ((v.Cols-1)*stride+v.Rows)*v.DType.Size()) {
		panic(fmt.Sprintf("%d host bytes with stride %d against a %dx%d %s tile", len(host), stride, v.Rows, v.Cols, v.DType))
	}
}

func (s *stream) UploadTile(dst device.View, src []byte, stride int) {
	requireRoom(dst, src, stride)
	s.later("UploadTile", func() { s.inner.UploadTile(dst, src, stride) }, dst)
}

func (s *stream) DownloadTile(dst []byte, stride int, src device.View) {
	requireRoom(src, dst, stride)
	for j := range src.Cols {
		column := device.HostColumn(dst, stride, src, j)
		for i := range column {
			column[i] = 0xff
		}
	}
	s.later("DownloadTile", func() { s.inner.DownloadTile(dst, stride, src) }, src)
}

// SyncEvent does not wait, so that a kernel which leans on it in place of Await goes wrong.
func (*stream) SyncEvent(device.Event) {}
