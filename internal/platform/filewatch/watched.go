// Package filewatch keeps a value that is read from files, and reads it again when they change.
package filewatch

import (
	"os"
	"sync"
	"time"
)

// settling is longer than the grain of any file system's clock. A file that is younger may change and keep its time.
const settling = 2 * time.Second

// Value is the last that was read without an error. The files are looked at on each use, which costs a microsecond or
// two, so a change takes effect at once and a link that is swapped, as in a Kubernetes secret, is followed.
type Value[T any] struct {
	paths  []string
	read   func() (T, error)
	report func(error)

	mu      sync.Mutex
	value   T
	seen    []os.FileInfo
	settled bool
	failure string
}

// New reads the value for the first time. report is told of each new way in which a later reading fails.
func New[T any](read func() (T, error), report func(error), paths ...string) (_ *Value[T], err error) {
	v := &Value[T]{paths: paths, read: read, report: report, seen: make([]os.FileInfo, len(paths))}
	v.changed()
	v.value, err = read()
	return v, err
}

// Get returns the value as the files have it now.
func (v *Value[T]) Get() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	// A failure may be mended without a change to the file, as by chown.
	if !v.changed() && v.failure == "" {
		return v.value
	}
	if value, err := v.read(); err == nil {
		v.value, v.failure = value, ""
	} else if err.Error() != v.failure {
		v.failure = err.Error()
		v.report(err)
	}
	return v.value
}

func (v *Value[T]) changed() bool {
	changed := !v.settled
	v.settled = true
	for i, path := range v.paths {
		// A file that cannot be found is for read to explain.
		before := v.seen[i]
		now, _ := os.Stat(path)
		if v.seen[i] = now; now == nil || before == nil {
			changed = changed || now != before
		} else if !os.SameFile(before, now) || !before.ModTime().Equal(now.ModTime()) || before.Size() != now.Size() {
			changed = true
		}
		if now != nil && time.Since(now.ModTime()).Abs() < settling {
			v.settled = false
		}
	}
	return changed
}
