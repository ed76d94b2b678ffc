package cuda

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// The compiler needs no card, so CI runs these tests with the NVRTC that `make check-kernels` fetches.
func openNVRTC(t *testing.T) *lib.NVRTC {
	path := os.Getenv("LINALGD_TEST_NVRTC")
	if path == "" {
		t.Skip("LINALGD_TEST_NVRTC does not name a libnvrtc")
	}
	nvrtc, err := lib.OpenNVRTC(path)
	if err != nil {
		t.Fatal(err)
	}
	return nvrtc
}

// Each file is compiled alone, as a worker compiles it, but with all its kernels at once, which is much faster.
func TestEveryKernelCompiles(t *testing.T) {
	const unknownFutureCard = 999
	everything := features{blockedLU: true, bfloat16: true}
	for capability, clusterSize := range map[int]int{volta: 0, hopper: maxClusterSize, unknownFutureCard: 0} {
		everything.clusterSize, everything.twoStage = clusterSize, capability == hopper
		byFile := map[string][]kernelKey{}
		for _, group := range kernelGroups() {
			byFile[group.file] = append(byFile[group.file], group.keys(everything)...)
		}
		maps.DeleteFunc(byFile, func(_ string, keys []kernelKey) bool { return len(keys) == 0 })
		for file, keys := range byFile {
			t.Run(fmt.Sprint(capability, "/", file), func(t *testing.T) {
				t.Parallel()
				image, failed := openNVRTC(t).Compile(newProgram(includeOf(keys[0].name), keys...), capability)
				if failed != nil {
					t.Fatalf("%+v", failed)
				}
				if isMachineCode := bytes.HasPrefix(image.Code, []byte("\x7fELF")); isMachineCode == (capability == unknownFutureCard) {
					t.Errorf("machine code = %v", isMachineCode)
				}
				for i, key := range keys {
					if !bytes.Contains(image.Code, []byte(image.Symbols[i])) {
						t.Errorf("there is no %s", key.expression())
					}
				}
			})
		}
	}
}

func TestEveryKernelIsListed(t *testing.T) {
	definition := regexp.MustCompile(`(?m)^(?:template <.*>\s)?(?:\w*KERNEL|__global__ void __launch_bounds__\(.*?\))\s(\w+)\(`)
	defined, listed := map[string]string{}, map[string]string{}
	for file, text := range newProgram("").Headers {
		for _, match := range definition.FindAllStringSubmatch(text, -1) {
			defined[match[1]] = file
		}
	}
	for _, group := range kernelGroups() {
		for _, name := range group.names {
			template, _, _ := strings.Cut(name, "<")
			listed[template] = group.file
		}
	}
	if !maps.Equal(defined, listed) {
		t.Errorf("the files define\n%v\nbut the list has\n%v", defined, listed)
	}
}

func TestCompileErrorCarriesTheLog(t *testing.T) {
	_, failed := openNVRTC(t).Compile(lib.Program{Source: "__global__ void f() { undeclared(); }"}, hopper)
	if failed == nil || failed.Status != "NVRTC_ERROR_COMPILATION" || !strings.Contains(failed.Args["log"].(string), "undeclared") {
		t.Fatalf("got %+v", failed)
	}
}

func TestCacheNoticesDamageAndChangedSource(t *testing.T) {
	nvrtc, folder := openNVRTC(t), t.TempDir()
	program := newProgram(includeOf("fill"), kernelKey{"fill", array.Float32})
	compile := func() []byte {
		image, failed := nvrtc.CompileCached(folder, program, hopper)
		if failed != nil {
			t.Fatalf("%+v", failed)
		}
		return append(image.Code, image.Symbols[0]...)
	}
	first := compile()
	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	if len(files) != 1 || !bytes.Equal(compile(), first) {
		t.Fatalf("the cache holds %v, or gave another image", files)
	}
	if err := os.Truncate(files[0], 100); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(compile(), first) {
		t.Error("a damaged file was used")
	}
	program.Headers["common.cuh"] = strings.Replace(program.Headers["common.cuh"], "WARPS = 8", "WARPS = 4", 1)
	if bytes.Equal(compile(), first) {
		t.Error("the image of other source was used")
	}
}
