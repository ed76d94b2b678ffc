// Package openblastest tells tests which OpenBLAS to use.
package openblastest

import (
	"os"
	"testing"
)

// File is the library that `make test` has fetched. Without one the test is skipped.
func File(t *testing.T) string {
	t.Helper()
	file := os.Getenv("LINALGD_TEST_OPENBLAS")
	if file == "" {
		t.Skip("LINALGD_TEST_OPENBLAS names no library; `make test` sets it")
	}
	return file
}
