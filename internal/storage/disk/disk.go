// Package disk keeps persisted matrices, a file each, in a folder for each tenant. There is no index, so no fault of one
// file can reach another.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

const suffix, unfinished = ".matrix", ".unfinished"

// Entry is a matrix's file.
type Entry struct {
	Tenant, ID string
	array.Packing
	Created time.Time
	// Err is why nothing but its tenant and id is known.
	Err error
}

// Dir is a data folder, which one server at a time may have open.
type Dir struct {
	matrices string
	lock     *os.File
	report   func(*problem.Problem)
}

// Open takes a folder, which it makes if it must. report is told of each failure to write or read a matrix.
func Open(path string, report func(*problem.Problem)) (_ *Dir, err error) {
	d := &Dir{matrices: filepath.Join(path, "matrices"), report: report}
	if err = os.MkdirAll(d.matrices, 0o700); err == nil {
		d.lock, err = os.OpenFile(filepath.Join(path, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	if err = unix.Flock(int(d.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = errors.New("another linalgd is using it")
	} else if err == nil {
		err = syncFolder(path)
	}
	if err != nil {
		return nil, fmt.Errorf("--data-dir %s: %w", path, errors.Join(err, d.Close()))
	}
	return d, nil
}

// Close lets another server have the folder.
func (d *Dir) Close() error { return d.lock.Close() }

// Entries reads the header of every file, and lists them, the oldest first. It removes what a crash left unfinished, so
// it must come before any Write.
func (d *Dir) Entries() ([]Entry, error) {
	folders, err := os.ReadDir(d.matrices)
	var entries []Entry
	for _, folder := range folders {
		if !tenant.ValidName(folder.Name()) || folder.Type().IsRegular() {
			continue
		}
		files, unread := os.ReadDir(filepath.Join(d.matrices, folder.Name()))
		err = errors.Join(err, unread)
		for _, file := range files {
			if id, isMatrix := strings.CutSuffix(file.Name(), suffix); isMatrix {
				e := Entry{Tenant: folder.Name(), ID: id}
				e.Err = d.read(e, func(found Entry, _ *os.File) error {
					e.Packing, e.Created = found.Packing, found.Created
					return nil
				})
				entries = append(entries, e)
			} else if strings.HasSuffix(file.Name(), unfinished) {
				// One that stays only takes room.
				_ = os.Remove(filepath.Join(d.matrices, folder.Name(), file.Name()))
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Created.Compare(b.Created) })
	return entries, nil
}

func (d *Dir) path(e Entry) string { return filepath.Join(d.matrices, e.Tenant, e.ID+suffix) }

// Write returns once the file would survive a power cut. Until then it has another name, and after a failure it is gone.
func (d *Dir) Write(e Entry, data []byte) error {
	path := d.path(e)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = writeFile(path+unfinished, e, data)
	}
	if err == nil {
		err = os.Rename(path+unfinished, path)
	}
	if err == nil {
		err = errors.Join(syncFolder(filepath.Dir(path)), syncFolder(d.matrices))
	}
	if err != nil {
		// At most one of the two is there.
		_, _ = os.Remove(path+unfinished), os.Remove(path)
	}
	return d.explain(err, e, "written")
}

func writeFile(path string, e Entry, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = encode(file, e, data); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Read fills into with a matrix's elements, which are not to be used if it fails.
func (d *Dir) Read(e Entry, into []byte) error {
	return d.readUnchanged(e, func(file *os.File) error { return decodeData(file, into) })
}

func (d *Dir) readUnchanged(e Entry, use func(*os.File) error) error {
	return d.read(e, func(found Entry, file *os.File) error {
		if !reflect.DeepEqual(found.Packing, e.Packing) {
			return flaw("its header has changed")
		}
		return use(file)
	})
}

// read gives use the entry that the file has, and the file at its first element.
func (d *Dir) read(e Entry, use func(Entry, *os.File) error) error {
	file, err := os.Open(d.path(e))
	if errors.Is(err, fs.ErrNotExist) {
		err = flaw("it is missing")
	}
	if err != nil {
		return d.explain(err, e, "read")
	}
	defer file.Close() //nolint:errcheck // Nothing has been written.
	var found Entry
	info, err := file.Stat()
	if err == nil {
		found, err = decodeHeader(file, info.Size())
	}
	if err == nil && found.ID != e.ID {
		err = flaw("it holds another matrix")
	}
	if err == nil {
		err = use(found, file)
	}
	return d.explain(err, e, "read")
}

// Remove returns once the file would not come back after a power cut.
func (d *Dir) Remove(e Entry) error {
	err := os.Remove(d.path(e))
	if err == nil {
		err = syncFolder(filepath.Dir(d.path(e)))
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return d.explain(err, e, "removed")
}

// explain makes a problem of a failure, and nil of nil. It leaves out the paths, which are no business of a caller's.
func (d *Dir) explain(err error, e Entry, participle string) error {
	if err == nil {
		return nil
	}
	errno, fromSystem := errors.AsType[unix.Errno](err)
	if fromSystem {
		err = errno
	}
	p := problem.New(problem.DiskError, "the file of %s could not be %s: %v", e.ID, participle, err).WithHint("Ask the operator to look at --data-dir.")
	if _, flawed := errors.AsType[flaw](err); flawed {
		p = problem.New(problem.Damaged, "the file of %s is damaged: %v", e.ID, err).
			WithHint("No other matrix is affected. Delete this one and store it again, or ask the operator to restore its file.")
	} else if errno == unix.ENOSPC || errno == unix.EDQUOT || errno == unix.EFBIG {
		p = problem.New(problem.DiskFull, "there is no room in --data-dir for %s: %v", array.FormatBytes(e.PackedBytes()), err).
			WithHint("Nothing of it was persisted. Delete persisted matrices, or store it without persist.")
	}
	d.report(p)
	return p
}
