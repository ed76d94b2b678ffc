package cpu

import "github.com/linalgd/linalgd/internal/compute/device"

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

func (*stream) SyncEvent(device.Event) {}
