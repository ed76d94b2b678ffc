//go:build linux && !static

package openblas_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas/openblastest"
)

func damagedFile(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "libopenblas.so.0")
	if err := os.WriteFile(file, []byte("no library"), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFindTellsAbsentFromUnusable(t *testing.T) {
	absent, damaged := []string{filepath.Join(t.TempDir(), "libopenblas.so.0"), "libnothing-of-the-kind.so"}, damagedFile(t)
	if _, err := openblas.Find(absent); !errors.Is(err, openblas.ErrAbsent) {
		t.Errorf("absent files gave %v", err)
	}
	for file, want := range map[string]string{damaged: damaged, "libm.so.6": "libm.so.6 is not OpenBLAS"} {
		_, err := openblas.Find(slices.Concat(absent, []string{file}, absent))
		if err == nil || errors.Is(err, openblas.ErrAbsent) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", file, err)
		}
	}
}

// Many callers at once make the scheduler move them between threads.
func TestAbsentIsAbsentOnAnyThread(t *testing.T) {
	var callers sync.WaitGroup
	for i := range 32 {
		callers.Go(func() {
			for range 200 {
				if _, err := openblas.Open(fmt.Sprintf("libabsent%d.so", i)); !errors.Is(err, openblas.ErrAbsent) {
					t.Errorf("an absent file gave %q", err)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestFindPassesOverWhatItCannotUse(t *testing.T) {
	library, err := openblas.Find([]string{damagedFile(t), openblastest.File(t)})
	if err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`^\d+\.\d+\S* \(\w+, (1 thread|([2-9]|\d\d+) threads)\)$`).MatchString(library.Version) {
		t.Errorf("the version is %q", library.Version)
	}
}

// Each library here is a stand-in, whose core is named after its file and whose integers are wide if its name says so.
func TestThreadedBuildIsFoundBeforeTheSerialOne(t *testing.T) {
	source := `const char *openblas_get_config(void) { return "OpenBLAS 0.3.29 " WIDTH; }
		const char *openblas_get_corename(void) { return NAME; }
		int openblas_get_num_threads(void) { return 1; }
		int openblas_get_parallel(void) { return 0; }`
	for name := range strings.FieldsSeq("openblas_set_num_threads sgemm_ dgemm_ cgemm_ zgemm_ strsm_ dtrsm_ ctrsm_ ztrsm_ " +
		"ssyrk_ dsyrk_ cherk_ zherk_") {
		source += "\nvoid " + name + "(void) {}"
	}
	prefix := t.TempDir()
	if err := os.Mkdir(filepath.Join(prefix, "lib"), 0o700); err != nil {
		t.Fatal(err)
	}
	files := slices.DeleteFunc(openblas.Candidates(func(string) string { return prefix }), func(file string) bool {
		return !strings.HasPrefix(file, prefix)
	})
	// Each is better than those before it.
	for _, name := range []string{"libopenblas", "libopenblas_pthreads", "libopenblaso", "libopenblasp64", "libopenblasp"} {
		width, largest := "", math.MaxInt32
		if strings.HasSuffix(name, "64") {
			width, largest = "USE64BITINT", math.MaxInt
		}
		compile := exec.Command("cc", "-shared", "-fPIC", fmt.Sprintf("-DNAME=%q", name), fmt.Sprintf("-DWIDTH=%q", width),
			"-o", filepath.Join(prefix, "lib", name+".so.0"), "-xc", "-")
		compile.Stdin = strings.NewReader(source)
		if out, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		library, err := openblas.Find(files)
		if err != nil || library.Version != "0.3.29 ("+name+", 1 thread) without LAPACK" || library.MaxInt != largest {
			t.Fatalf("with %s installed, got %+v and %v", name, library, err)
		}
		err = openblas.Routines[float64]{Library: library}.Geqrf(openblas.Matrix[float64]{}, nil)
		if library.HasLAPACK || !errors.Is(err, openblas.ErrNoLAPACK) {
			t.Errorf("geqrf from a library without LAPACK gave %v", err)
		}
	}
}
