package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/linalgd/linalgd/client"
)

var (
	namedPattern = regexp.MustCompile(`(?s)^([A-Za-z_][\w.]*)=(.*)$`)
	// storedPattern matches what can be an id or a name.
	storedPattern = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
)

// splitNamed splits NAME=VALUE, unless a file has that whole name.
func splitNamed(word string) (name, value string, ok bool) {
	parts := namedPattern.FindStringSubmatch(word)
	if _, err := os.Stat(word); parts == nil || err == nil {
		return "", word, false
	}
	return parts[1], parts[2], true
}

// inputs are the files that a command has opened.
type inputs struct {
	open      []*os.File
	usedStdin bool
	// paths has each operand's file, for messages.
	paths map[string]string
}

func (in *inputs) close() {
	for _, file := range in.open {
		file.Close()
	}
}

func (in *inputs) note(operand, path string) {
	if in.paths == nil {
		in.paths = map[string]string{}
	}
	in.paths[operand] = displayName(path)
}

// describe says which files were taken for these operands, as the end of a sentence.
func (in *inputs) describe(operands []string) string {
	if len(operands) == 0 {
		return ""
	}
	each := make([]string, len(operands))
	for i, name := range operands {
		each[i] = name + " from " + in.paths[name]
	}
	return ", and has " + strings.Join(each, ", ")
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// withFileName starts a message about an operand with the name of its file. The server names no operand if there is only one file.
func (in *inputs) withFileName(operand, message string) string {
	for name, path := range in.paths {
		if name == operand || operand == "" && len(in.paths) == 1 {
			return path + ": " + message
		}
	}
	return message
}

// operand finds what a word stands for: standard input, a file, or else a stored matrix. @NAME is never a file.
func (a *app) operand(ctx context.Context, c *client.Client, word string) (any, error) {
	if name, forced := strings.CutPrefix(word, "@"); forced && storedPattern.MatchString(name) {
		return c.Describe(ctx, name)
	}
	file, err := a.openFile(ctx, word)
	if !errors.Is(err, fs.ErrNotExist) || !storedPattern.MatchString(word) {
		return file, err
	}
	stored, err := c.Describe(ctx, word)
	if errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrBadRequest) {
		if word == "true" || word == "false" {
			return nil, usagef("%s is not an operand; write a flag's value as in --verify=%[1]s", word)
		}
		return nil, fmt.Errorf("%s is neither a file nor a stored matrix", word)
	}
	return stored, err
}

// openFile opens a file, or "-". A pipe is first read to its end, since a request may have to be sent again.
func (a *app) openFile(ctx context.Context, path string) (client.File, error) {
	source := a.stdin
	if path == "" {
		return client.File{}, usagef("an operand is empty, where a file or a stored matrix should be")
	} else if path != "-" {
		opened, err := interruptibly(ctx, func() (*os.File, error) { return os.Open(path) })
		if err != nil {
			return client.File{}, err
		}
		source, a.inputs.open = opened, append(a.inputs.open, opened)
	} else if a.inputs.usedStdin {
		return client.File{}, usagef("standard input can be only one of the operands")
	}
	a.inputs.usedStdin = a.inputs.usedStdin || path == "-"
	info, err := source.Stat()
	switch {
	case err != nil:
		return client.File{}, err
	case info.IsDir():
		return client.File{}, fmt.Errorf("%s is a folder", path)
	case info.Mode().IsRegular() && info.Size() > 0:
		// The shell may have read the start of standard input already.
		start, err := source.Seek(0, io.SeekCurrent)
		return client.File{Data: io.NewSectionReader(source, start, info.Size()-start), Size: info.Size() - start}, err
	}
	file, err := a.inputs.spool(ctx, source)
	if err == nil && file.Size == 0 {
		err = fmt.Errorf("%s is empty", displayName(path))
	}
	return file, err
}

// spool keeps all that a pipe gives: in memory, or if it is much, in a temporary file.
func (in *inputs) spool(ctx context.Context, pipe io.Reader) (client.File, error) {
	const maxInMemory = 64 << 20
	start, err := interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(pipe, maxInMemory)) })
	if err != nil || len(start) < maxInMemory {
		return client.File{Data: bytes.NewReader(start), Size: int64(len(start))}, err
	}
	spool, err := os.CreateTemp("", "linalg")
	if err != nil {
		return client.File{}, err
	}
	in.open = append(in.open, spool)
	if err := os.Remove(spool.Name()); err != nil {
		return client.File{}, err
	}
	size, err := interruptibly(ctx, func() (int64, error) { return io.Copy(spool, io.MultiReader(bytes.NewReader(start), pipe)) })
	return client.File{Data: spool, Size: size}, err
}

// interruptibly lets Ctrl-C end the wait for a call that may block on a pipe or a terminal.
func interruptibly[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
