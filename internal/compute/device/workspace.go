package device

import "github.com/linalgd/linalgd/internal/array"

// The server prices a job before it has chosen a device, so it cannot ask a library how much workspace a call will take.
// These functions bound that, with the pivots and the status that the back end allocates beside it.

// PotrfWorkspace bounds the device memory, in bytes, that LAPACK.Potrf takes for an n×n matrix.
func PotrfWorkspace(dtype array.DType, n int) int64 {
	return array.Bytes(dtype, n, min(n, 256))
}

// GetrfWorkspace bounds the device memory, in bytes, that LAPACK.Getrf takes for an m×n matrix.
func GetrfWorkspace(dtype array.DType, m, n int) int64 {
	return array.Bytes(dtype, max(m, n), min(m, n, 512))
}
