package devicetest

import "github.com/linalgd/linalgd/internal/compute/device"

func (s *stream) Demote(dst, src, sizes device.View) {
	s.later("Demote", func() { s.inner.Demote(dst, src, sizes) }, dst, src, sizes)
}

func (s *stream) Correct(x, by, sizes device.View) {
	s.later("Correct", func() { s.inner.Correct(x, by, sizes) }, x, by, sizes)
}

func (s *stream) SubtractRoughly(c, a, b device.View, room device.Buffer) {
	// Writing all of the room shows if there is too little.
	used := device.NewView(room, c.DType, int(device.RoughBytes(c.DType, c.Rows, c.Cols, a.Cols))/c.DType.Size(), 1)
	s.later("SubtractRoughly", func() {
		s.inner.Fill(used, device.Whole, 0)
		s.inner.SubtractRoughly(c, a, b, room)
	}, c, a, b)
}
