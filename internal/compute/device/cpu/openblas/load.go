// Package openblas finds OpenBLAS at run time and calls its BLAS and LAPACK, without cgo.
package openblas

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// maxCallers is how many threads may be in the library at once. Each takes a buffer from a table that may have as few as
// 50, some of which the library's own threads hold, and older releases end the process when it is full.
const maxCallers = 16

// After a call the library's threads spin while they wait for the next, by default for some 25 ms. That takes the cores
// from our own threads. 2²² cycles is about a millisecond, which still bridges the gaps between the calls of a
// factorization. The library reads the variable once, as it is loaded.
const spinVariable, spinLog2Cycles = "OPENBLAS_THREAD_TIMEOUT", "22"

// ErrAbsent says that there was nothing to load.
var ErrAbsent = errors.New("not found")

// Library is a loaded OpenBLAS, which any number of goroutines may call.
type Library struct {
	// Version is the release, with the kernels that it chose for this processor and its number of threads. It also
	// says so if the library has no LAPACK.
	Version string
	// MaxInt bounds every dimension and stride.
	MaxInt int
	// HasLAPACK is false for a build that has only BLAS.
	HasLAPACK bool

	// lookUp finds a symbol, under the prefix and suffix of this build. It gives 0 if there is none.
	lookUp func(symbol string) uintptr
	// addresses has each routine that has been looked up, by name.
	addresses sync.Map
	// callers is a semaphore for the threads that are in the library.
	callers chan struct{}
}

// address finds a Fortran routine such as "dgemm". It is 0 if the library lacks it.
func (l *Library) address(routine string) uintptr {
	address, known := l.addresses.Load(routine)
	if !known {
		address = l.lookUp(routine + "_")
		l.addresses.Store(routine, address)
	}
	return address.(uintptr)
}

// linuxNames has the threaded builds first, because the plain name is the serial build on Fedora, RHEL and their like. On
// Debian, Arch, Alpine and conda-forge it is the threaded one, or the one that the administrator chose.
var linuxNames = []string{
	// Fedora's: p is pthreads, o is OpenMP, and 64 is the width of an integer.
	"libopenblasp.so.0", "libopenblasp64.so.0", "libopenblasp64_.so.0",
	"libopenblaso.so.0", "libopenblaso64.so.0", "libopenblaso64_.so.0",
	// openSUSE's.
	"libopenblas_pthreads.so.0", "libopenblas_openmp.so.0",
	"libopenblas.so.0", "libopenblas64.so.0", "libopenblas64_.so.0",
}

// Candidates lists the files that are tried, in order. A name without a folder is left to the dynamic loader's search.
func Candidates(getenv func(string) string) []string {
	names, folders := linuxNames, []string{""}
	if prefix := getenv("CONDA_PREFIX"); prefix != "" {
		folders = append(folders, filepath.Join(prefix, "lib"))
	}
	if runtime.GOOS == "darwin" {
		names = []string{"libopenblas.0.dylib"}
		folders = append(folders, "/opt/homebrew/opt/openblas/lib", "/usr/local/opt/openblas/lib")
	}
	if self, err := os.Executable(); err == nil {
		// Where `make openblas` puts it, seen from bin/.
		folders = append(folders, filepath.Join(filepath.Dir(self), "..", ".tools", "openblas", "lib"))
	}
	var files []string
	for _, folder := range folders {
		for _, name := range names {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}

// Find loads the first usable file. If there is none, the error is that of the first file that exists, or else ErrAbsent.
func Find(files []string) (*Library, error) {
	reason := ErrAbsent
	for _, file := range files {
		library, err := Open(file)
		if err == nil {
			return library, nil
		}
		if errors.Is(reason, ErrAbsent) && !errors.Is(err, ErrAbsent) {
			reason = err
		}
	}
	return nil, reason
}

// Open loads one file, whose integers may have 32 or 64 bits.
func Open(file string) (*Library, error) {
	// An OpenMP build keeps a number of threads for each calling thread. Only OMP_NUM_THREADS sets it for all of them.
	for name, value := range map[string]string{spinVariable: spinLog2Cycles, "OMP_NUM_THREADS": strconv.Itoa(runtime.GOMAXPROCS(0))} {
		if _, chosen := os.LookupEnv(name); chosen {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	loaded, err := load(file)
	if err != nil {
		return nil, err
	}
	// Builds that must coexist with another rename their symbols: those in SciPy's, NumPy's and Julia's packages.
	for _, prefix := range []string{"", "scipy_"} {
		for _, suffix := range []string{"", "64_"} {
			if loaded.address(prefix+"openblas_get_config"+suffix) == 0 {
				continue
			}
			library, err := bind(func(name string) uintptr { return loaded.address(prefix + name + suffix) })
			if err != nil {
				return nil, fmt.Errorf("%s %w", file, err)
			}
			return library, nil
		}
	}
	return nil, fmt.Errorf("%s is not OpenBLAS: it has no openblas_get_config", file)
}

// bind checks that the library has what package cpu cannot do without, and sets its number of threads.
func bind(lookUp func(symbol string) uintptr) (*Library, error) {
	var missing []string
	need := func(name string) uintptr {
		found := lookUp(name)
		if found == 0 {
			missing = append(missing, name)
		}
		return found
	}
	for routine := range strings.FieldsSeq("sgemm dgemm cgemm zgemm strsm dtrsm ctrsm ztrsm ssyrk dsyrk cherk zherk") {
		need(routine + "_")
	}
	getConfig, getCore, getParallel := need("openblas_get_config"), need("openblas_get_corename"), need("openblas_get_parallel")
	getThreads, setThreads := need("openblas_get_num_threads"), need("openblas_set_num_threads")
	if len(missing) > 0 {
		return nil, fmt.Errorf("lacks %s", strings.Join(missing, ", "))
	}

	l := &Library{MaxInt: math.MaxInt32, HasLAPACK: lookUp("dgeqrf_") != 0, lookUp: lookUp}
	// The library counts the machine's cores, where Go also heeds the cgroup's limit.
	threads := min(int(int32(callAddress(getThreads))), runtime.GOMAXPROCS(0))
	callAddress(setThreads, uintptr(threads))
	l.callers = make(chan struct{}, maxCallers)
	if int32(callAddress(getParallel)) == 0 {
		// A build without threads may have no locks either.
		l.callers = make(chan struct{}, 1)
	}

	config := callForText(getConfig)
	if strings.Contains(config, "USE64BITINT") {
		l.MaxInt = math.MaxInt
	}
	release, _, _ := strings.Cut(strings.TrimPrefix(config, "OpenBLAS "), " ")
	unit := "threads"
	if threads == 1 {
		unit = "thread"
	}
	l.Version = fmt.Sprintf("%s (%s, %d %s)", release, callForText(getCore), threads, unit)
	if !l.HasLAPACK {
		l.Version += " without LAPACK"
	}
	return l, nil
}
