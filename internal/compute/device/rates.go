package device

import "github.com/linalgd/linalgd/internal/array"

// Rates is how fast a device is, as its first worker measured. All are per second.
type Rates struct {
	// Flops has the real operations of a product in each dtype.
	Flops map[array.DType]float64 `json:"flops"`
	// Int8Ops is the same for GemmInt8, and Bytes the speed of the device's memory. Both are 0 on a CPU.
	Int8Ops float64 `json:"int8_ops,omitempty"`
	Bytes   float64 `json:"bytes,omitempty"`
}
