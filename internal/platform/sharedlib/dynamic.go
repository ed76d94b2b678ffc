//go:build !static

// Package sharedlib calls into C libraries that are loaded at run time.
package sharedlib

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Bind loads a library. symbols maps the name of each C function to a pointer to the func variable that is to call it.
func Bind(file string, symbols map[string]any) error {
	// dlerror is thread-local, so it must be called on the thread where dlopen or dlsym failed.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	library, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	for name, function := range symbols {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return err
		}
		purego.RegisterFunc(function, address)
	}
	return nil
}
