//go:build cuda

package cuda

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// poisonedCard overwrites the result of an int8 product before cuBLAS computes it. initcheck 2025.3 does not see the stores of cuBLAS's
// int8 kernels for Hopper, and would report each read of them. A residue that cuBLAS really left out would make the product wrong.
type poisonedCard struct{ *Device }

type poisonedStream struct{ *stream }

func (d poisonedCard) NewStream() (device.Stream, error) {
	s, err := d.Device.NewStream()
	if err != nil {
		return nil, err
	}
	return poisonedStream{s.(*stream)}, nil
}

func (s poisonedStream) GemmInt8(c, a, b device.View, planes int) {
	// Fill takes only floats. As an int32, a float32 of 1 is more than any sum of residues.
	floats := c
	floats.DType = array.Float32
	for plane := range planes {
		s.Fill(floats.Member(plane), device.Full, 1)
	}
	s.stream.GemmInt8(c, a, b, planes)
}
