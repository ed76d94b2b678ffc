//go:build !static

package openblas

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/ebitengine/purego"
)

// sharedObject is a loaded file. It is never closed, since its threads keep running.
type sharedObject uintptr

func load(file string) (sharedObject, error) {
	// dlerror is thread-local, so it must be called on the thread where dlopen failed.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err == nil {
		return sharedObject(handle), nil
	}
	// Only the error's text tells a missing file from a missing dependency of it. These are glibc's and macOS's messages.
	if text := err.Error(); strings.HasPrefix(text, file+": cannot open shared object file: No such file") ||
		strings.Contains(text, file+"' (no such file)") {
		return 0, fmt.Errorf("%s: %w", file, ErrAbsent)
	}
	return 0, fmt.Errorf("loading %s: %w", file, err)
}

// address is 0 for a symbol that is not there.
func (o sharedObject) address(name string) uintptr {
	address, err := purego.Dlsym(uintptr(o), name)
	if err != nil {
		return 0
	}
	return address
}

// callAddress calls a C function. The caller must keep what the arguments point to alive, and off the stack.
func callAddress(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

func callForText(function uintptr) string {
	var get func() string
	purego.RegisterFunc(&get, function)
	return get()
}
