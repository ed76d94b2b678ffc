//go:build linux && !static

package sharedlib_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/internal/platform/sharedlib"
)

// Many callers at once make the scheduler move them between threads.
func TestEachFailureNamesItsOwnCause(t *testing.T) {
	var callers sync.WaitGroup
	for i := range 32 {
		callers.Go(func() {
			absent := fmt.Sprintf("absent_%d_", i)
			for range 200 {
				for _, err := range []error{sharedlib.Bind(absent, nil), sharedlib.Bind("libm.so.6", map[string]any{absent: new(func())})} {
					if err == nil || !strings.Contains(err.Error(), absent) {
						t.Errorf("%s gave %q", absent, err)
						return
					}
				}
			}
		})
	}
	callers.Wait()
}
