package main

// This file looks into a file just enough to tell which operands it holds. The server does the reading, and reports any fault in it.

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// content reads a file, undoing gzip if it has that.
func content(file client.File) (r io.Reader, isGzip bool) {
	if inflated, err := gzip.NewReader(io.NewSectionReader(file.Data, 0, file.Size)); err == nil {
		return inflated, true
	}
	return io.NewSectionReader(file.Data, 0, file.Size), false
}

func startsWith(file client.File, prefix string) bool {
	r, _ := content(file)
	start := make([]byte, len(prefix))
	_, _ = io.ReadFull(r, start)
	return bytes.Equal(start, []byte(prefix))
}

// mayBeJSON is false for the formats that are sure to be one array.
func mayBeJSON(file client.File) bool {
	return !startsWith(file, codec.NPYMagic) && !startsWith(file, "PK") && !startsWith(file, "%%")
}

// npzOperands names the operands that an npz file has, or none if it is another kind of file.
func (a *app) npzOperands(ctx context.Context, o op.Op, file client.File) (names []string, err error) {
	if !startsWith(file, "PK") {
		return nil, nil
	}
	// An archive's directory is at its end.
	if r, isGzip := content(file); isGzip {
		if file, err = a.inputs.spool(ctx, r); err != nil {
			return nil, err
		}
	}
	if archive, err := zip.NewReader(file.Data, file.Size); err == nil && codec.CheckIsNPZ(archive) == nil {
		names = memberOperands(o, archive)
	}
	return names, nil
}

func memberOperands(o op.Op, archive *zip.Reader) (names []string) {
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			return nil
		}
		// numpy.savez calls its unnamed arrays arr_0, arr_1 and so on.
		for i, operand := range o.OperandNames() {
			if name == fmt.Sprint("arr_", i) {
				name = operand
			}
		}
		names = append(names, name)
	}
	return names
}
