// Package disk keeps persisted matrices, one file each, at FOLDER/matrices/TENANT/ID.matrix. There is no index, so damage to one
// file cannot affect another.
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

const (
	matrixSuffix = ".matrix"
	// unfinishedSuffix is added to the name of a file while it is being written.
	unfinishedSuffix = ".unfinished"
)

// Entry describes one persisted matrix.
type Entry struct {
	Tenant, ID string
	array.Packing
	Created time.Time
	// Err is set if the file's header could not be read. Then only Tenant and ID are known.
	Err error
}

// Dir is a data folder, which one server at a time may have open.
type Dir struct {
	matrices string
	lock     *os.File
	report   func(*problem.Problem)
}

// Open locks a data folder, and creates it if necessary. report is called for each failure to write or read a matrix.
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

// Close unlocks the folder.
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
		files, listErr := os.ReadDir(filepath.Join(d.matrices, folder.Name()))
		err = errors.Join(err, listErr)
		for _, file := range files {
			if id, isMatrix := strings.CutSuffix(file.Name(), matrixSuffix); isMatrix {
				e := Entry{Tenant: folder.Name(), ID: id}
				e.Err = d.read(e, func(found Entry, _ *os.File) error {
					e.Packing, e.Created = found.Packing, found.Created
					return nil
				})
				entries = append(entries, e)
			} else if strings.HasSuffix(file.Name(), unfinishedSuffix) {
				// If this fails, the file only wastes space.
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

func (d *Dir) path(e Entry) string { return filepath.Join(d.matrices, e.Tenant, e.ID+matrixSuffix) }

// Write returns once the file would survive a power cut. Until then it has another name, and after a failure it is gone.
func (d *Dir) Write(e Entry, data []byte) error {
	path := d.path(e)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = writeFile(path+unfinishedSuffix, e, data)
	}
	if err == nil {
		err = os.Rename(path+unfinishedSuffix, path)
	}
	if err == nil {
		err = errors.Join(syncFolder(filepath.Dir(path)), syncFolder(d.matrices))
	}
	if err != nil {
		// The failure may have come before or after the rename.
		_, _ = os.Remove(path+unfinishedSuffix), os.Remove(path)
	}
	return d.toProblem(err, e, "written")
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

// Read fills into with a matrix's elements, and verifies their checksum. After an error, into must not be used.
func (d *Dir) Read(e Entry, into []byte) error {
	return d.readUnchanged(e, func(file *os.File) error { return decodeData(file, into) })
}

// readUnchanged is read, but fails if the header no longer describes the same array as e.
func (d *Dir) readUnchanged(e Entry, use func(*os.File) error) error {
	return d.read(e, func(found Entry, file *os.File) error {
		if !reflect.DeepEqual(found.Packing, e.Packing) {
			return damageError("its header has changed")
		}
		return use(file)
	})
}

// read opens a matrix's file, and calls use with what its header says and with the file positioned at the first element.
func (d *Dir) read(e Entry, use func(Entry, *os.File) error) error {
	file, err := os.Open(d.path(e))
	if errors.Is(err, fs.ErrNotExist) {
		err = damageError("it is missing")
	}
	if err != nil {
		return d.toProblem(err, e, "read")
	}
	defer file.Close() //nolint:errcheck // Nothing has been written.
	var found Entry
	info, err := file.Stat()
	if err == nil {
		found, err = decodeHeader(file, info.Size())
	}
	if err == nil && found.ID != e.ID {
		err = damageError("it holds another matrix")
	}
	if err == nil {
		err = use(found, file)
	}
	return d.toProblem(err, e, "read")
}

// Remove returns once the file would not come back after a power cut.
func (d *Dir) Remove(e Entry) error {
	err := os.Remove(d.path(e))
	if err == nil {
		err = syncFolder(filepath.Dir(d.path(e)))
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return d.toProblem(err, e, "removed")
}

// toProblem reports an error and converts it to a Problem. action is "read", "written" or "removed". The message leaves out
// the server's paths, since clients see it.
func (d *Dir) toProblem(err error, e Entry, action string) error {
	if err == nil {
		return nil
	}
	errno, fromSystem := errors.AsType[unix.Errno](err)
	if fromSystem {
		err = errno
	}
	p := problem.New(problem.DiskError, "the file of %s could not be %s: %v", e.ID, action, err).
		WithHint("Ask the operator to look at --data-dir.")
	if _, isDamaged := errors.AsType[damageError](err); isDamaged {
		p = problem.New(problem.Damaged, "the file of %s is damaged: %v", e.ID, err).
			WithHint("No other matrix is affected. Delete this one and store it again, or ask the operator to restore its file.")
	} else if errno == unix.ENOSPC || errno == unix.EDQUOT || errno == unix.EFBIG {
		p = problem.New(problem.DiskFull, "there is no room in --data-dir for %s: %v", array.FormatBytes(e.PackedBytes()), err).
			WithHint("Nothing of it was persisted. Delete persisted matrices, or store it without persist.")
	}
	d.report(p)
	return p
}
