// Package cuda is the GPU back end: cuBLAS and cuSOLVER for the arithmetic, and a few kernels of our own for layout and
// scans. All but the kernels' source needs the build tag cuda, since importing the driver ends a process without a GPU.
package cuda

import _ "embed"

//go:embed kernels.cu
var kernelSource string

// kernelNames are the entry points of kernelSource, each of which has a dtype's name appended.
var kernelNames = []string{"copy", "fill", "shift", "add", "transpose", "mirror", "asymmetry", "gather", "pack", "scan", "norm1", "column_dots"}
