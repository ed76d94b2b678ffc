package devicetest

import "github.com/linalgd/linalgd/internal/compute/device"

func (s *stream) ScaleToSingle(dst, src, sizes device.View) {
	s.later("ScaleToSingle", func() { s.inner.ScaleToSingle(dst, src, sizes) }, dst, src, sizes)
}

func (s *stream) AddCorrection(x, by, sizes device.View) {
	s.later("AddCorrection", func() { s.inner.AddCorrection(x, by, sizes) }, x, by, sizes)
}

func (s *stream) GemmBF16x3(c, a, b device.View, room device.Buffer) {
	// Writing all of the room shows if there is too little.
	used := device.NewView(room, c.DType, int(device.GemmBF16x3Workspace(c.DType, c.Rows, c.Cols, a.Cols))/c.DType.Size(), 1)
	s.later("GemmBF16x3", func() {
		s.inner.Fill(used, device.Full, 0)
		s.inner.GemmBF16x3(c, a, b, room)
	}, c, a, b)
}
