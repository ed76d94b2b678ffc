package storage

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// sharedFile makes the file behind the memory that the server shares with its workers. Here it is an unlinked temporary file.
func sharedFile(bytes int64) (*os.File, error) {
	file, err := os.CreateTemp("", "linalgd")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(bytes)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// MemoryLimit is the machine's memory.
func MemoryLimit() (int64, error) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	return int64(bytes), err
}
