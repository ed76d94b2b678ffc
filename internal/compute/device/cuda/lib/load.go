// Package lib loads cuBLAS, cuSOLVER, NVRTC and a few driver calls at run time, so that one binary serves CUDA 12 and
// 13. It needs neither a card nor a header.
package lib

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// Handle is a pointer that a library owns, and Pointer an address on the device. Neither is Go memory.
type (
	Handle  uintptr
	Pointer uint64
)

// Toolkit is the libraries of one CUDA release.
type Toolkit struct {
	BLAS   *BLAS
	Solver *Solver
	NVRTC  *NVRTC
}

// release is the file names of one major version of CUDA.
type release struct{ blas, solver, nvrtc string }

var releases = map[int]release{
	12: {"libcublas.so.12", "libcusolver.so.11", "libnvrtc.so.12"},
	13: {"libcublas.so.13", "libcusolver.so.12", "libnvrtc.so.13"},
}

// Folders lists where libraries are looked for, in order. The empty name stands for the dynamic loader's own search.
func Folders() []string {
	var folders []string
	under := func(root string) {
		if root != "" {
			folders = append(folders, filepath.Join(root, "lib64"), filepath.Join(root, "lib"))
		}
	}
	under(os.Getenv("CUDA_HOME"))
	under(os.Getenv("CUDA_PATH"))
	folders = append(folders, "")
	under(os.Getenv("CONDA_PREFIX"))
	under("/usr/local/cuda")
	under("/opt/cuda")
	if self, err := os.Executable(); err == nil {
		// Where `make run` puts them on a machine without a toolkit, seen from bin/.
		under(filepath.Join(filepath.Dir(self), "..", ".tools", "cuda-libraries"))
	}
	return folders
}

// Load opens the first of these major versions whose libraries are all in one folder.
func Load(majors []int, folders []string) (*Toolkit, error) {
	var reasons []string
	for _, major := range majors {
		var reason error
		for _, folder := range folders {
			toolkit, err := loadFrom(folder, releases[major])
			if err == nil {
				return toolkit, nil
			}
			if reason == nil || errors.Is(reason, os.ErrNotExist) {
				reason = err
			}
		}
		reasons = append(reasons, fmt.Sprintf("CUDA %d: %v", major, reason))
	}
	return nil, problem.New(problem.NoDevice, "cuBLAS, cuSOLVER and NVRTC could not be loaded (%s)", strings.Join(reasons, "; ")).
		WithHint("Install the CUDA %d toolkit, or conda-forge's libcublas, libcusolver and cuda-nvrtc with cuda-version=%d, "+
			"and set CUDA_HOME or LD_LIBRARY_PATH to where they are.", majors[0], majors[0])
}

func loadFrom(folder string, r release) (toolkit *Toolkit, err error) {
	if folder != "" {
		for _, name := range []string{r.nvrtc, r.blas, r.solver} {
			if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
				return nil, fmt.Errorf("%s: %w", name, os.ErrNotExist)
			}
		}
	}
	toolkit = &Toolkit{}
	if toolkit.NVRTC, err = OpenNVRTC(filepath.Join(folder, r.nvrtc)); err != nil {
		return nil, err
	}
	if toolkit.BLAS, err = openBLAS(filepath.Join(folder, r.blas)); err != nil {
		return nil, err
	}
	if toolkit.Solver, err = openSolver(filepath.Join(folder, r.solver)); err != nil {
		return nil, err
	}
	return toolkit, nil
}

// version reads major.minor.patch through a library's GetProperty call.
func version[S Status](call string, property func(which int32, value *int32) S) (string, *problem.Call) {
	var parts [3]int32
	for i := range parts {
		if failed := Check(call, property(int32(i), &parts[i])); failed != nil {
			return "", failed
		}
	}
	return fmt.Sprintf("%d.%d.%d", parts[0], parts[1], parts[2]), nil
}
