// Package filewatch keeps a value that is read from files, and reads it again when they change.
package filewatch

import (
	"os"
	"sync"
	"time"
)

// mtimeResolution is coarser than any file system's timestamps. A file that was modified more recently than this could
// change again and keep the same timestamp, so it is read every time.
const mtimeResolution = 2 * time.Second

// Value is the last value that was read without an error. Get calls stat on the files each time, which takes a microsecond
// or two. So a change takes effect at once, even if it is made by swapping a symbolic link, as Kubernetes updates a secret.
type Value[T any] struct {
	paths  []string
	read   func() (T, error)
	report func(error)

	mu    sync.Mutex
	value T
	// seen is the last stat of each file, and recent is set if any was then within mtimeResolution of being modified.
	seen   []os.FileInfo
	recent bool
	// failure is the error of the last read, or "".
	failure string
}

// New reads the value for the first time. When a later read fails, report is called, once for each different error.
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
	// After a failure, always try again: chown can fix one without changing the file's size or timestamp.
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
	changed := v.recent
	v.recent = false
	for i, path := range v.paths {
		before := v.seen[i]
		// If the file is missing, read will report that.
		now, _ := os.Stat(path)
		v.seen[i] = now
		if now == nil || before == nil {
			changed = changed || now != before
		} else if !os.SameFile(before, now) || !before.ModTime().Equal(now.ModTime()) || before.Size() != now.Size() {
			changed = true
		}
		if now != nil && time.Since(now.ModTime()).Abs() < mtimeResolution {
			v.recent = true
		}
	}
	return changed
}
