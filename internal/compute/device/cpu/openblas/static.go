//go:build static

package openblas

import "fmt"

// A program that can load libraries needs the C library's loader to start at all. With the tag static it loads nothing, so
// no function's address is ever known.

type sharedObject struct{}

func load(file string) (sharedObject, error) {
	return sharedObject{}, fmt.Errorf("%s: %w by a static build, which loads no library", file, ErrAbsent)
}

func (sharedObject) address(string) uintptr { return 0 }

func callAddress(uintptr, ...uintptr) uintptr { panic("a static build called a library") }

func callForText(uintptr) string { panic("a static build called a library") }
