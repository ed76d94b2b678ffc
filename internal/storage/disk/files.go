package disk

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// replaceFile writes a file under another name and then renames it, so that a killed process leaves the old file or the new one. If
// durable is set, the new one also survives a power cut.
func replaceFile(path string, durable bool, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path+unfinishedSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = write(file); err == nil && durable {
		err = file.Sync()
	}
	switch err = errors.Join(err, file.Close()); {
	case err == nil && durable:
		err = renameDurably(file.Name(), path)
	case err == nil:
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// renameDurably flushes the file's folder, and the one above it too, since a tenant's folder may be new.
func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(syncPath(filepath.Dir(to)), syncPath(filepath.Dir(filepath.Dir(to))))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// cancellableWriter fails once its context has ended.
type cancellableWriter struct {
	ctx context.Context
	io.Writer
}

func (w cancellableWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}
