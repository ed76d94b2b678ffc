package main

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
)

// deliver writes a job's outputs to their targets. With --json it prints the job, which has the values if they have nowhere else to go.
func (a *app) deliver(ctx context.Context, targets []target, job api.Job, names []string, arrays map[string]client.Array) error {
	var outputs []array.Named
	for _, name := range names {
		if values, ok := arrays[name]; ok {
			outputs = append(outputs, named(name, values))
		}
	}
	if err := a.write(ctx, targets, outputs); err != nil || !a.json {
		return err
	} else if len(targets) > 0 || len(outputs) == 0 {
		return a.printJSON(job)
	}
	record, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return a.writeStream(ctx, "-", func(w io.Writer) error { return codec.WriteJSON(w, record, outputs) })
}

func named(name string, a client.Array) array.Named {
	return array.Named{Name: name, Array: array.Array{Spec: array.NewSpec(a.DType, a.Shape...).WithOrder(a.Fortran), Data: a.Data}}
}

// write replaces no file until every target has been written, so a failure leaves the earlier files as they were.
func (a *app) write(ctx context.Context, targets []target, outputs []array.Named) error {
	a.stderr.clearProgress()
	encoders := make([]func(io.Writer) error, len(targets))
	for i, t := range targets {
		var err error
		own := slices.DeleteFunc(slices.Clone(outputs), func(o array.Named) bool { return t.output != "" && t.output != o.Name })
		if encoders[i], err = a.encoder(t, own); err != nil {
			return err
		}
	}
	var files []*renameio.PendingFile
	for i, t := range targets {
		if t.isStream {
			continue
		}
		file, err := renameio.NewPendingFile(t.path,
			renameio.WithTempDir(filepath.Dir(t.path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
		if err == nil {
			defer file.Cleanup() //nolint:errcheck // It fails only if the temporary file has gone.
			// A full disk may show only in Sync.
			files, err = append(files, file), cmp.Or(encode(ctx, file, encoders[i]), file.Sync())
		}
		if err != nil {
			return fmt.Errorf("%s cannot be written: %w", t.path, cause(err))
		}
	}
	for i, t := range targets {
		if t.isStream {
			if err := a.writeStream(ctx, t.path, encoders[i]); err != nil {
				return err
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, file := range files {
		if err := file.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) writeStream(ctx context.Context, path string, encoder func(io.Writer) error) error {
	_, err := interruptibly(ctx, func() (_ struct{}, err error) {
		stream := a.stdout
		if path != "-" {
			if stream, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
				return struct{}{}, err
			}
			defer stream.Close()
		}
		return struct{}{}, encode(ctx, stream, encoder)
	})
	return err
}

func encode(ctx context.Context, w io.Writer, encoder func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(contextWriter{ctx, w}, 64<<10)
	if err := encoder(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// contextWriter lets Ctrl-C end a long write.
type contextWriter struct {
	ctx context.Context
	io.Writer
}

func (w contextWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Writer.Write(data)
}

// encoder checks that a target's format can hold some arrays, and gives the function that writes them.
func (a *app) encoder(t target, arrays []array.Named) (func(io.Writer) error, error) {
	var names []string
	for _, each := range arrays {
		names = append(names, each.Name)
	}
	batch := slices.IndexFunc(arrays, func(each array.Named) bool { return len(each.Shape) > 2 })
	switch {
	case len(arrays) == 0:
		return nil, usagef("there is no output %s", t.output)
	case t.format == "" && batch < 0 && (len(arrays) == 1 || a.isTerminal(t)):
		t.format = codec.CSV
	case t.format == "":
		t.format = codec.JSON
	case len(arrays) > 1 && !t.format.HoldsSeveral():
		return nil, tooMany(t, names)
	case batch >= 0 && (t.format == codec.CSV || t.format == codec.MTX):
		return nil, usagef("%s holds one matrix, but the result is %s. Write npy, npz or json", t.format, arrays[batch].Spec)
	}
	return func(w io.Writer) error {
		if !t.gzipped {
			return writeArrays(w, t.format, arrays)
		}
		zipped := gzip.NewWriter(w)
		return cmp.Or(writeArrays(zipped, t.format, arrays), zipped.Close())
	}, nil
}

// writeArrays writes a file that the server can read again. The exception is several arrays as CSV, which is only for a terminal.
func writeArrays(w io.Writer, format codec.Format, arrays []array.Named) error {
	writeOne := map[codec.Format]func(io.Writer, array.Array) error{
		codec.NPY: codec.WriteNPY, codec.MTX: codec.WriteMTX, codec.CSV: codec.WriteCSV, codec.JSON: codec.WriteJSONArray,
	}[format]
	if format == codec.NPZ {
		return codec.WriteNPZ(w, arrays)
	} else if len(arrays) == 1 {
		return writeOne(w, arrays[0].Array)
	}
	first, next, end := "# %s\n", "\n# %s\n", ""
	if format == codec.JSON {
		first, next, end = "{%q: ", ",%q: ", "}\n"
	}
	for _, each := range arrays {
		if _, err := fmt.Fprintf(w, first, each.Name); err != nil {
			return err
		} else if err := writeOne(w, each.Array); err != nil {
			return err
		}
		first = next
	}
	_, err := io.WriteString(w, end)
	return err
}
