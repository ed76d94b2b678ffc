package client

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
)

// decodeArrays reads an npz file, or an npy file as the array with this name. size is negative if it is unknown.
func decodeArrays(r io.Reader, name string, size int64) (map[string]Array, error) {
	arrays := arraySink{}
	_, err := codec.Read(codec.Source{Reader: r, Name: name, MaxBytes: size, Gzip: &codec.InflateLimit{}}, arrays)
	return arrays, err
}

// arraySink is a codec.Sink on the Go heap. A binary file has only arrays, so most of its methods have nothing to do.
type arraySink map[string]Array

func (s arraySink) Array(name string, spec array.Spec) (array.Array, error) {
	data := allocate(spec.Bytes())
	s[name] = Array{DType: spec.DType, Shape: spec.Shape, Fortran: spec.IsFortran(), Data: data}
	return array.Array{Spec: spec, Data: data}, nil
}

func (arraySink) Scratch(bytes int64) ([]byte, error) { return allocate(bytes), nil }

func (arraySink) Resize(scratch []byte, bytes int64) ([]byte, bool) {
	return scratch[:min(bytes, int64(len(scratch)))], bytes <= int64(len(scratch))
}

func (arraySink) Role(string) (codec.Role, error) { return codec.Operand, nil }
func (arraySink) SetParam(_, _ string) error      { return nil }
func (arraySink) Stored(_, _ string) error        { return nil }
func (arraySink) Expect(int64) error              { return nil }
func (arraySink) Drop([]byte)                     {}
func (arraySink) Warn(api.Warning)                {}

// findLargeNPY turns each large npy file whose elements need no converting into an array, so that it travels in parts too.
func (a arguments) findLargeNPY() {
	const version1, headerAt = codec.NPYMagic + "\x01\x00", 10
	for name, file := range a.files {
		if file.Size < largeBytes || name == "" {
			continue
		}
		start := make([]byte, 4<<10)
		if _, err := file.Data.ReadAt(start, 0); err != nil || !bytes.HasPrefix(start, []byte(version1)) {
			continue
		}
		header := start[:min(len(start), headerAt+int(binary.LittleEndian.Uint16(start[len(version1):])))]
		var probe specSink
		_, _ = codec.Read(codec.Source{Reader: bytes.NewReader(header), MaxBytes: -1}, &probe)
		spec := probe.spec
		if spec.DType != 0 && int64(len(header))+spec.Bytes() == file.Size &&
			bytes.Contains(header, []byte("'<"+spec.DType.NPYCode()+"'")) {
			a.arrays[name] = layout{Packing: array.Packing{Spec: spec}, file: &file}
			delete(a.files, name)
		}
	}
}

// specSink stops a reader once it has the header.
type specSink struct {
	arraySink
	spec array.Spec
}

func (s *specSink) Array(_ string, spec array.Spec) (array.Array, error) {
	s.spec = spec
	return array.Array{}, errors.ErrUnsupported
}
