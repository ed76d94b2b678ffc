package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

func (d *Dir) jobsPath() string { return filepath.Join(filepath.Dir(d.matrices), "jobs.json") }

// WriteJobs leaves the records of jobs for the next server.
func (d *Dir) WriteJobs(write func(io.Writer) error) error {
	return replaceFile(d.jobsPath(), false, write)
}

// TakeJobs calls read with what WriteJobs wrote, if anything, and removes that.
func (d *Dir) TakeJobs(read func(io.Reader) error) error {
	file, err := os.Open(d.jobsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(read(file), file.Close(), os.Remove(file.Name()))
}
