package disk

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/array"
)

// Mapping is a matrix's file, mapped into memory. It uses the kernel's page cache, so it does not count against --host-memory.
type Mapping struct {
	dir   *Dir
	entry Entry
	// whole is the entire file, and data the part of it that is the matrix's elements.
	whole, data []byte
}

// Map maps a matrix's file, and verifies its checksum.
func (d *Dir) Map(e Entry) (*Mapping, error) {
	m := &Mapping{dir: d, entry: e}
	err := d.readUnchanged(e, func(file *os.File) error {
		start, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		end := start + e.PackedBytes()
		if m.whole, err = unix.Mmap(int(file.Fd()), 0, int(end)+checksumBytes, unix.PROT_READ, unix.MAP_SHARED); err != nil {
			return err
		}
		m.data = m.whole[start:end]
		return catchFault(func() error {
			var sum uint32
			for _, chunk := range array.Chunks(m.data) {
				sum = checksum(sum, chunk)
			}
			if sum != binary.LittleEndian.Uint32(m.whole[end:]) {
				return errWrongChecksum
			}
			return nil
		})
	})
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Read calls read with the elements, which only the calling goroutine may access. If the disk fails meanwhile, read is aborted and
// Read returns an error.
func (m *Mapping) Read(read func(data []byte)) error {
	return m.dir.toProblem(catchFault(func() error {
		read(m.data)
		return nil
	}), m.entry, "read")
}

// Close unmaps the file. No Read may be in progress.
func (m *Mapping) Close() {
	// This fails only if nothing was mapped.
	_ = unix.Munmap(m.whole)
}

// catchFault turns the SIGBUS of a file that has been truncated, or whose disk has failed, into an error.
func catchFault(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errors.New("a part of it could not be accessed")
		default:
			panic(cause)
		}
	}()
	return read()
}
