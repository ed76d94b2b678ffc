//go:build static

package sharedlib

import "fmt"

// Bind always fails, since this build has no loader.
func Bind(file string, _ map[string]any) error {
	return fmt.Errorf("a static build cannot load %s", file)
}
