// Package disk keeps matrices in FOLDER/matrices/TENANT, one file each. That is ID.matrix for a persisted matrix, and ID.temporary for
// any other, as a stopping server leaves them. What can change, such as a name, is beside it in ID.json. There is no index, so damage
// to one matrix cannot affect another.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	persistedSuffix = ".matrix"
	temporarySuffix = ".temporary"
	metadataSuffix  = ".json"
	// unfinishedSuffix is added to the name of a file while it is being written.
	unfinishedSuffix = ".unfinished"
)

// Entry describes one matrix on disk.
type Entry struct {
	Tenant, ID string
	array.Packing
	Created time.Time
	// Temporary is set if it is not persisted.
	Temporary bool
	// Metadata is nil if it has none that can be read.
	Metadata *Metadata
	// Err is set if the file's header could not be read, or only its metadata is there. Packing and Created are then unknown.
	Err error
}

// Dir is a data folder, which one server at a time may have open.
type Dir struct {
	matrices string
	lock     *os.File
	report   func(tenant string, p *problem.Problem)
}

// Open locks a data folder, and creates it if necessary. report is called for each failure to write or read a matrix.
func Open(path string, report func(tenant string, p *problem.Problem)) (_ *Dir, err error) {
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
		err = syncPath(path)
	}
	if err != nil {
		return nil, fmt.Errorf("--data-dir %s: %w", path, errors.Join(err, d.Close()))
	}
	return d, nil
}

// Close unlocks the folder.
func (d *Dir) Close() error { return d.lock.Close() }

// Entries reads the header and the metadata of every matrix, and lists them, the oldest first. It removes what a crash left
// unfinished, so it must come before any Write.
func (d *Dir) Entries() ([]Entry, error) {
	folders, err := os.ReadDir(d.matrices)
	var entries []Entry
	for _, folder := range folders {
		if tenant.ValidName(folder.Name()) && !folder.Type().IsRegular() {
			found, listErr := d.entriesOf(folder.Name())
			entries, err = append(entries, found...), errors.Join(err, listErr)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Created.Compare(b.Created) })
	return entries, nil
}

func (d *Dir) entriesOf(tenant string) (entries []Entry, err error) {
	files, err := os.ReadDir(filepath.Join(d.matrices, tenant))
	suffixesOf := map[string][]string{}
	for _, file := range files {
		if suffix := filepath.Ext(file.Name()); suffix == unfinishedSuffix {
			// If this fails, the file only wastes space.
			_ = os.Remove(filepath.Join(d.matrices, tenant, file.Name()))
		} else if suffix == persistedSuffix || suffix == temporarySuffix || suffix == metadataSuffix {
			id := strings.TrimSuffix(file.Name(), suffix)
			suffixesOf[id] = append(suffixesOf[id], suffix)
		}
	}
	for id, suffixes := range suffixesOf {
		e := Entry{Tenant: tenant, ID: id, Temporary: !slices.Contains(suffixes, persistedSuffix)}
		if slices.Contains(suffixes, metadataSuffix) {
			e.Metadata = d.readMetadata(e)
		}
		if e.Temporary && !slices.Contains(suffixes, temporarySuffix) {
			e.Err = fs.ErrNotExist
		} else {
			e.Err = d.read(e, func(found Entry, _ *os.File) error {
				e.Packing, e.Created = found.Packing, found.Created
				return nil
			})
		}
		entries = append(entries, e)
	}
	return entries, err
}

func (d *Dir) path(e Entry) string {
	if e.Temporary {
		return d.pathWith(e, temporarySuffix)
	}
	return d.pathWith(e, persistedSuffix)
}

func (d *Dir) pathWith(e Entry, suffix string) string {
	return filepath.Join(d.matrices, e.Tenant, e.ID+suffix)
}

// Write writes a matrix's file, or gives up when ctx ends. After a failure there is none. Unless the matrix is temporary, the file
// would survive a power cut once Write has returned.
func (d *Dir) Write(ctx context.Context, e Entry, data []byte) error {
	return d.write(ctx, e, func(w io.Writer) error { return encodeData(w, data) })
}

func (d *Dir) write(ctx context.Context, e Entry, writeData func(io.Writer) error) error {
	err := replaceFile(d.path(e), !e.Temporary, func(file io.Writer) error {
		if err := encodeHeader(file, e); err != nil {
			return err
		}
		return writeData(cancellableWriter{ctx, file})
	})
	if err == nil {
		return nil
	}
	// The failure may have come after the rename.
	_ = os.Remove(d.path(e))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return d.toProblem(err, e, "written")
}

// SetTemporary makes a persisted matrix's file temporary, or the other way round.
func (d *Dir) SetTemporary(e Entry, temporary bool) error {
	from := d.path(e)
	e.Temporary = temporary
	err := syncPath(from)
	if err == nil {
		err = renameDurably(from, d.path(e))
	}
	return d.toProblem(err, e, "written")
}

// Read fills into with a matrix's elements, and verifies their checksum. After an error, into must not be used.
func (d *Dir) Read(e Entry, into []byte) error {
	return d.readUnchanged(e, func(file *os.File) error { return DecodeData(file, into) })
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

// Remove removes a matrix's files. Once it has returned, a persisted matrix would not come back after a power cut.
func (d *Dir) Remove(e Entry) error {
	err := os.Remove(d.path(e))
	if err == nil && !e.Temporary {
		err = syncPath(filepath.Dir(d.path(e)))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return d.toProblem(err, e, "removed")
	}
	// Most have none, and the next server removes any that is left.
	_ = os.Remove(d.pathWith(e, metadataSuffix))
	return nil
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
	d.report(e.Tenant, p)
	if p.Code == problem.Damaged && e.Temporary {
		// Such a file is not flushed as it is written, so a power cut can spoil it.
		return problem.New(problem.Gone, "the matrix %s was lost in a restart, since its file is not whole: %v", e.ID, err).
			WithHint("Send it again.")
	}
	return p
}
