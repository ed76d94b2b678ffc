// Package cuda is the GPU back end. cuBLAS and cuSOLVER do most of the arithmetic, and the kernels in the folder kernels do
// the rest. Each interface of package device is implemented in the file of the same name.
//
// Whatever calls the driver needs the build tag cuda, since importing gorgonia.org/cu ends a process that has no GPU.
package cuda

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

//go:embed kernels
var kernelFolder embed.FS

// kernelKey names one instance of a kernel template. The dtype is the template's last argument, and any others are part of
// the name, as in "multiply_probe<true,false>".
type kernelKey struct {
	name  string
	dtype array.DType
}

// expression is the instance's name in C++.
func (k kernelKey) expression() string {
	if start, hasArguments := strings.CutSuffix(k.name, ">"); hasArguments {
		return fmt.Sprintf("linalgd::%s,%s>", start, k.dtype.CName())
	}
	return fmt.Sprintf("linalgd::%s<%s>", k.name, k.dtype.CName())
}

// kernelGroup is kernels that are in one file and are used with the same dtypes.
type kernelGroup struct {
	file   string
	dtypes []array.DType
	names  []string
}

// sizeTypes has one dtype of each size, for the kernels that treat elements as bits.
func sizeTypes() []array.DType {
	return []array.DType{array.Uint8, array.Uint16, array.Uint32, array.Uint64, array.Complex128}
}

// kernelGroups lists every kernel, roughly in the order in which a new worker comes to need them.
func kernelGroups() []kernelGroup {
	floats, probe := array.FloatTypes(), []array.DType{array.Complex128}
	variants := func(name string) []string {
		return []string{name + "<false,false>", name + "<true,false>", name + "<false,true>", name + "<true,true>"}
	}
	return []kernelGroup{
		{"arrays.cu", floats, []string{"fill", "add_diagonal", "scan", "transpose", "find_asymmetry", "norm1"}},
		{"probe.cu", probe, []string{"random_probe", "compare_probes", "add_partial_sums"}},
		{"probe.cu", floats, append(variants("multiply_probe"), "compare_product<false>", "compare_product<true>", "compare_partial_sums")},
		{"blas.cu", floats, []string{"geam", "column_dots"}},
		{"arrays.cu", floats, []string{"copy", "gather_rows", "symmetrize", "pack_triangle", "copy_strided"}},
		{"getf2.cu", floats, []string{"getf2", "getf2_cluster", "laswp"}},
		{"arrays.cu", []array.DType{array.Float64, array.Complex128}, []string{"scale_to_single", "add_correction"}},
		{"blas.cu", []array.DType{array.Float32, array.Complex64}, []string{"split_bf16x3"}},
		{"batched.cu", probe, []string{"compare_probes_batched"}},
		{"batched.cu", floats, append(variants("multiply_probe_batched"), "fill_batched", "add_diagonal_batched", "geam_batched",
			"find_asymmetry_batched", "column_dots_batched", "reduce_batched", "trsm_batched", "laswp_batched", "multiply_probe_by_rows")},
		{"norm.cu", floats, []string{"norm_f", "relative_norm"}},
		{"random.cu", device.RandomTypes(device.Uniform), []string{"random_uniform", "random_normal"}},
		{"random.cu", device.RandomTypes(device.UniformIntegers), []string{"random_integers"}},
		{"integers.cu", []array.DType{array.Uint32, array.Uint64}, []string{"integer_gemm"}},
		{"batched_lapack.cu", floats, []string{"potrf_batched", "getrf_batched"}},
		{"indexing.cu", sizeTypes(), []string{"move_by_offsets"}},
		{"indexing.cu", []array.DType{array.Int64}, []string{"insert_offsets", "mark_repeats", "fill_unlisted"}},
		{"indexing.cu", []array.DType{array.Uint8}, []string{"count_nonzero", "list_nonzero"}},
		{"sorting.cu", sizeTypes(), []string{"sort_tiles", "split_runs", "merge_runs", "search_sorted"}},
		{"batched_decompositions.cu", floats, []string{"qr_batched", "eigh_batched", "svd_batched"}},
		{"ozaki.cu", floats, []string{"column_norms", "magnitudes", "residues", "reconstruct<false>", "reconstruct<true>"}},
		{"ozaki.cu", []array.DType{array.Int32}, []string{"min_entry"}},
		{"geqr2.cu", floats, []string{"geqr2"}},
		{"inner_products.cu", floats, []string{"inner_products", "add_inner_products"}},
		{"hb2st.cu", floats, []string{"hb2st"}},
		{"tridiagonal.cu", []array.DType{array.Float64}, []string{"stebz", "secular_roots", "exact_weights", "secular_norms"}},
		{"tridiagonal.cu", []array.DType{array.Float32, array.Float64}, []string{"secular_vectors", "rotate_rows"}},
		{"unmtr_hb2st.cu", floats, []string{"block_reflectors", "apply_block_reflectors"}},
	}
}

// keys lists the group's instances that a card with these features launches.
func (g kernelGroup) keys(uses features) (keys []kernelKey) {
	for _, name := range g.names {
		for _, dtype := range g.dtypes {
			if uses.launches(name) {
				keys = append(keys, kernelKey{name, dtype})
			}
		}
	}
	return keys
}

// commonKernels lists what is compiled before any job asks for it: all that float64 jobs use, and then all that float32 jobs use.
func commonKernels(uses features) []kernelKey {
	var double, single []kernelKey
	for _, group := range kernelGroups() {
		for _, key := range group.keys(uses) {
			// The kernels that are only for complex128 work on the vectors that check results, in every job.
			if key.dtype == array.Float64 || group.dtypes[0] == array.Complex128 || key.name == "min_entry" {
				double = append(double, key)
			} else if key.dtype == array.Float32 {
				single = append(single, key)
			}
		}
	}
	return append(double, single...)
}

// includeOf is the source that defines a kernel.
func includeOf(name string) string {
	groups := kernelGroups()
	group := groups[slices.IndexFunc(groups, func(g kernelGroup) bool { return slices.Contains(g.names, name) })]
	return fmt.Sprintf("#include %q", group.file)
}

// newProgram is what NVRTC needs to compile some kernels that source defines. It puts them in a namespace, by which a
// profiler or sanitizer can tell them from the libraries'.
func newProgram(source string, keys ...kernelKey) lib.Program {
	dtypes := "#define FOR_EACH_DTYPE(F)"
	for _, dtype := range array.DTypes() {
		dtypes += fmt.Sprintf(" F(%d, %s)", int(dtype), dtype.CName())
	}
	program := lib.Program{
		Source:  dtypes + "\nnamespace linalgd {\n" + source + "\n}\nusing linalgd::Complex;\n",
		Headers: map[string]string{},
	}
	// Reading embedded files cannot fail.
	files, _ := fs.Glob(kernelFolder, "kernels/*")
	for _, file := range files {
		text, _ := kernelFolder.ReadFile(file)
		program.Headers[path.Base(file)] = string(text)
	}
	for _, key := range keys {
		program.Kernels = append(program.Kernels, key.expression())
	}
	return program
}
