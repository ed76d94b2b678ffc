package lib

import (
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
)

func TestMissingLibrariesSayWhatToInstall(t *testing.T) {
	_, err := Load([]int{13, 12}, []string{t.TempDir()})
	p := problem.From(err)
	if !strings.Contains(p.Detail, "libnvrtc.so.13") || !strings.Contains(p.Detail, "libnvrtc.so.12") ||
		!strings.Contains(p.Hint, "Install the CUDA 13 toolkit") {
		t.Errorf("got %+v", p)
	}
}

func TestStatusesPrintWithoutTheirLibraries(t *testing.T) {
	if Check("f", BLASStatus(0)) != nil {
		t.Error("success is a failure")
	}
	for want, got := range map[string]*problem.Call{
		"CUSOLVER_STATUS_INTERNAL_ERROR": Check("f", SolverStatus(7), "n", 64),
		"CUBLAS_STATUS_INVALID_VALUE":    Check("f", BLASStatus(7), "n", 64),
		"NVRTC_ERROR_99":                 Check("f", NVRTCStatus(99), "n", 64),
	} {
		if got.Status != want || got.Args["n"] != 64 {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
