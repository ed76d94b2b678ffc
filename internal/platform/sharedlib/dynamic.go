//go:build !static

// Package sharedlib calls into C libraries that are loaded at run time.
package sharedlib

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Bind loads a library and binds each symbol to the function variable that it maps to.
func Bind(file string, symbols map[string]any) error {
	// The loader keeps the cause of a failure with the thread that had it.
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
