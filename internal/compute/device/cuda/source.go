// Package cuda is the GPU back end: cuBLAS and cuSOLVER for the arithmetic, and a few kernels of our own for layout,
// scans and checks. All but the kernels' source needs the build tag cuda, since importing the driver ends a process
// without a GPU.
package cuda

import (
	_ "embed"
	"fmt"

	"github.com/linalgd/linalgd/internal/array"
)

var (
	//go:embed kernels.cu
	layoutSource string
	//go:embed probe.cu
	probeSource string
	//go:embed elect.cu
	electionSource string
	//go:embed eliminate.cu
	eliminationSource string
	//go:embed refine.cu
	refinementSource string
	//go:embed members.cu
	membersSource string
)

// kernelSource has, with clusters, kernels that need compute capability 9.0 and NVRTC 12.1.
func kernelSource(clusters bool) string {
	source := "#define FOR_EACH_DTYPE(F)"
	for _, dtype := range array.DTypes() {
		source += fmt.Sprintf(" F(%d, %s)", int(dtype), dtype.CName())
	}
	source += "\n" + layoutSource + probeSource + electionSource + eliminationSource + refinementSource + membersSource
	if clusters {
		return "#define CLUSTERS 1\n" + source
	}
	return source
}

// kernelKey is an entry point of the source.
type kernelKey struct {
	name  string
	dtype array.DType
}

func (k kernelKey) String() string { return k.name + "_" + k.dtype.String() }

func kernelKeys(clusters bool) (keys []kernelKey) {
	names := []string{
		"copy", "copy_strided", "fill", "shift", "add", "transpose", "mirror", "asymmetry", "gather", "pack", "scan", "norm1", "column_dots",
		"project_rows", "project_columns", "project_rows_paired", "project_columns_paired", "eliminate", "swap_rows",
		"fill_each", "shift_each", "add_each", "column_dots_each", "measure_each", "trsm_each", "permute_each", "potrf_each", "getrf_each",
		"asymmetry_each", "project_rows_each", "project_columns_each", "project_rows_paired_each", "project_columns_paired_each",
	}
	if clusters {
		names = append(names, "eliminate_in_cluster")
	}
	for _, name := range names {
		for _, dtype := range array.FloatTypes() {
			keys = append(keys, kernelKey{name, dtype})
		}
	}
	for _, dtype := range []array.DType{array.Float64, array.Complex128} {
		keys = append(keys, kernelKey{"demote", dtype}, kernelKey{"correct", dtype})
	}
	keys = append(keys, kernelKey{"split", array.Float32}, kernelKey{"split", array.Complex64})
	for _, name := range []string{"draw", "total", "compare", "gaps_each"} {
		keys = append(keys, kernelKey{name, array.Complex128})
	}
	return keys
}
