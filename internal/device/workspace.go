package device

import "github.com/linalgd/linalgd/internal/matrix"

// PotrfWorkspace bounds the device memory that Potrf takes for itself.
func PotrfWorkspace(dtype matrix.DType, n int) int64 { return matrix.Bytes(dtype, n, min(n, 1024)) }

// GetrfWorkspace bounds the device memory that Getrf takes for itself.
func GetrfWorkspace(dtype matrix.DType, m, n int) int64 { return matrix.Bytes(dtype, m, min(n, 1024)) }
