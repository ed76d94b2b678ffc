package cuda

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// The compiler needs no card, so CI runs these tests with the NVRTC that `make check-kernels` fetches.
func compiler(t *testing.T) *lib.NVRTC {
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

func TestKernelsCompileWithEveryEntryPoint(t *testing.T) {
	const unknownFutureCard = 999
	for capability, clusters := range map[int]bool{70: false, 90: true, unknownFutureCard: false} {
		image, failed := compiler(t).Compile("kernels.cu", kernelSource(clusters), capability)
		if failed != nil {
			t.Fatalf("capability %d: %+v", capability, failed)
		}
		if isMachineCode := bytes.HasPrefix(image, []byte("\x7fELF")); isMachineCode == (capability == unknownFutureCard) {
			t.Errorf("capability %d: machine code = %v", capability, isMachineCode)
		}
		for _, key := range kernelKeys(clusters) {
			if !bytes.Contains(image, []byte(key.String())) {
				t.Errorf("capability %d: no %s", capability, key)
			}
		}
	}
}

func TestCompileErrorCarriesTheLog(t *testing.T) {
	_, failed := compiler(t).Compile("broken.cu", "__global__ void f() { undeclared(); }", 90)
	if failed == nil || failed.Status != "NVRTC_ERROR_COMPILATION" || !strings.Contains(failed.Args["log"].(string), "undeclared") {
		t.Fatalf("got %+v", failed)
	}
}

func TestDamagedCacheIsCompiledAgain(t *testing.T) {
	nvrtc, folder := compiler(t), t.TempDir()
	compile := func() []byte {
		image, failed := nvrtc.CompileCached(folder, "small.cu", "__global__ void f() {}", 90)
		if failed != nil {
			t.Fatalf("%+v", failed)
		}
		return image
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
}
