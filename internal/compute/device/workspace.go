package device

import "github.com/linalgd/linalgd/internal/array"

// The server works out a job's memory before it has chosen a device, so it cannot ask a library how much workspace a call will take.
// The bounds here come from measuring cuSOLVER 12.0.4 on compute capability 9.0, in each dtype. For Cholesky and LU it asks for
// one 4-byte counter for each 32×32 tile of the matrix, and a little more. A library that asks for more than the bound still gets
// it, from the memory that the pool leaves free on each card.

// ScratchBytes is the device memory that each stream of a GPU keeps for its primitives, and charges to no job.
// A workspace that fits in it costs a job nothing. Cholesky's and LU's do, up to an order of about 43,000.
const ScratchBytes = 8 << 20

// PotrfWorkspace bounds the bytes that LAPACK.Potrf allocates for an n×n matrix, its info included.
func PotrfWorkspace(_ array.DType, n int) int64 { return beyondScratch(tileCounterBytes(n, n) + 1<<10) }

// GetrfWorkspace bounds the bytes that LAPACK.Getrf allocates for an m×n matrix, its 64-bit pivots and info included.
func GetrfWorkspace(dtype array.DType, m, n int) int64 {
	// The library has a list of pivots of its own, and buffers in which it searches for them.
	pivots, buffers := array.Bytes(array.Int64, 2, min(m, n)), array.Bytes(dtype, 16<<10)+512<<10
	return beyondScratch(tileCounterBytes(m, n) + pivots + buffers)
}

// GeqrfWorkspace bounds the bytes that Geqrf allocates for an m×n matrix. Here and below, the bound is the larger of a GPU's need and
// the CPU's. gonum has only double precision, so it works on a copy of a float32 matrix.
func GeqrfWorkspace(dtype array.DType, m, n int) int64 {
	bytes := array.Bytes(dtype, 19, m) + array.Bytes(dtype, 2048, n) + array.Bytes(dtype, 770<<10)
	if dtype == array.Float32 {
		bytes += array.Bytes(array.Float64, m, n)
	}
	return beyondScratch(bytes)
}

// SyevdWorkspace is the same for Syevd and Syevdx at order n.
func SyevdWorkspace(dtype array.DType, n int) int64 { return squaresAndPanel(dtype, 4, n) }

// GesvdWorkspace is the same for Gesvd. cuSOLVER takes three matrices, and LAPACK's divide and conquer up to five.
func GesvdWorkspace(dtype array.DType, n int) int64 { return squaresAndPanel(dtype, 6, n) }

// GeevWorkspace is the same for Geev.
func GeevWorkspace(dtype array.DType, n int) int64 { return squaresAndPanel(dtype, 4, n) }

func squaresAndPanel(dtype array.DType, squares, n int) int64 {
	return beyondScratch(array.Bytes(dtype, squares, n, n) + array.Bytes(dtype, 320, n) + array.Bytes(dtype, 192<<10))
}

func tileCounterBytes(m, n int) int64 {
	tiles := func(length int) int { return length/32 + min(1, length%32) }
	return array.Bytes(array.Int32, tiles(m), tiles(n))
}

// beyondScratch is what a back end allocates for a workspace: nothing if the stream's scratch holds it, and otherwise all of it.
func beyondScratch(bytes int64) int64 {
	if bytes <= ScratchBytes {
		return 0
	}
	return min(bytes, array.MaxBytes)
}
