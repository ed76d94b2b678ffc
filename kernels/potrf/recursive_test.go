package potrf

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

func TestOnlyALargeFactorizationTriesEmulation(t *testing.T) {
	h200 := device.Rates{Flops: map[array.DType]float64{array.Float32: 50e12, array.Float64: 60e12}, Int8Ops: 1450e12, Bytes: 4e12}
	for _, c := range []struct {
		dtype    array.DType
		n        int
		emulates bool
	}{
		{array.Float64, 20480, false}, {array.Float64, 32768, true},
		{array.Float32, 12000, false}, {array.Float32, 16384, true},
	} {
		args := op.Args{Dims: map[string]int{"n": c.n}, DType: c.dtype}
		if bytes := emulationBytes(args, h200); (bytes > 0) != c.emulates {
			t.Errorf("%+v: it asks for %d bytes", c, bytes)
		}
	}
}
