// Package codec reads and writes arrays as npy, npz, JSON, CSV and Matrix Market. Elements and bulk text go only into
// memory that a Sink has admitted.
package codec

import (
	"errors"
	"io"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec/csv"
	"github.com/linalgd/linalgd/internal/problem"
)

// Format is the name of a format, as the parameter format gives it.
type Format string

// The formats.
const (
	NPY  Format = "npy"
	NPZ  Format = "npz"
	JSON Format = "json"
	CSV  Format = "csv"
	MTX  Format = "mtx"
)

// Formats lists the formats.
func Formats() []Format { return []Format{NPY, NPZ, JSON, CSV, MTX} }

// MediaType is the format's Content-Type.
func (f Format) MediaType() string {
	switch f {
	case JSON:
		return "application/json"
	case CSV:
		return "text/csv"
	case MTX:
		return "text/x-matrix-market"
	default:
		return "application/x-" + string(f)
	}
}

// HoldsSeveral reports whether one file can hold more than one array.
func (f Format) HoldsSeveral() bool { return f == NPZ || f == JSON }

// Sink receives what a body holds.
type Sink interface {
	// IsOperand tells an operand's name from a parameter's, and refuses any other.
	IsOperand(name string) (bool, error)
	SetParam(name, text string) error
	// Array admits an operand. The name is empty for a bare array. The reader must write every element.
	Array(name string, spec array.Spec) (array.Array, error)
	// Stored takes an operand that is a stored matrix.
	Stored(name, id string) error
	// Expect gives the length of a body whose arrays will show their sizes late. It is negative if unknown.
	Expect(bodyBytes int64) error
	// Scratch admits memory for a body that must be read whole, and Drop gives it back.
	Scratch(bytes int64) ([]byte, error)
	Drop([]byte)
	// Resize changes the size of scratch memory without moving it, if it can. Shrinking to a byte or more always can.
	Resize(scratch []byte, bytes int64) ([]byte, bool)
	// Warn takes a remark on how a file was read.
	Warn(api.Warning)
}

// Source is a body, or one part of a form.
type Source struct {
	io.Reader
	// Name is the operand that a part holds. It is empty for a whole body.
	Name string
	// AtMost bounds the length as it is sent, or is negative.
	AtMost int64
	// Gzip is shared by the parts of a request.
	Gzip *InflateLimit
	// CSV says how to read it, if it is CSV.
	CSV csv.Options
}

const (
	formatsHint = `Send npy, npz, CSV, Matrix Market or JSON such as {"a": [[4]]}. With curl, name a file as -X POST -T FILE or -F a=@FILE.`
)

// Read recognises the format from the content, since curl labels everything a form, and reads to the end.
func Read(src Source, sink Sink) (Format, error) {
	r, format, err := src.open()
	if err != nil {
		return "", inOperand(err, src.Name)
	}
	switch format {
	case NPY:
		return format, inOperand(readNPY(r, src.Name, sink), src.Name)
	case MTX:
		return format, inOperand(readMTX(r, src.Name, sink), src.Name)
	}
	asCSV := func(text []byte, name string, sink Sink) error { return readCSV(text, name, src.CSV, sink) }
	read := map[Format]func([]byte, string, Sink) error{JSON: readJSON, NPZ: readNPZ, CSV: asCSV}[format]
	return format, spooled(r, src.AtMost, sink, func(data []byte) error { return inOperand(read(data, src.Name, sink), src.Name) })
}

// spooled is for the formats that must be read whole.
func spooled(r io.Reader, atMost int64, sink Sink, read func(data []byte) error) error {
	if err := sink.Expect(atMost); err != nil {
		return err
	}
	whole, length, err := spool(r, atMost, sink)
	if err != nil {
		return err
	}
	defer sink.Drop(whole)
	return read(whole[:length])
}

// spool reads everything into scratch memory, of which length bytes are used.
func spool(r io.Reader, atMost int64, sink Sink) (whole []byte, length int, err error) {
	// One byte more than the bound lets the last read see the end.
	size := int64(16 << 10)
	if atMost >= 0 {
		size = min(atMost, array.MaxBytes) + 1
	}
	if whole, err = sink.Scratch(size); err != nil {
		return nil, 0, err
	}
	for {
		n, err := r.Read(whole[length:])
		length += n
		if errors.Is(err, io.EOF) {
			whole, _ = sink.Resize(whole, int64(length)+1)
			return whole, length, nil
		} else if err != nil {
			err = unreadable(err, "the data")
		} else if length == len(whole) {
			whole, err = enlarge(whole, sink)
		}
		if err != nil {
			sink.Drop(whole)
			return nil, 0, err
		}
	}
}

// enlarge grows full scratch memory a little where it is, or else moves it to twice the room.
func enlarge(whole []byte, sink Sink) ([]byte, error) {
	size := int64(len(whole))
	if larger, grown := sink.Resize(whole, size+size/8+4<<10); grown {
		return larger, nil
	}
	larger, err := sink.Scratch(2 * size)
	if err != nil {
		return whole, err
	}
	array.Copy(larger, whole)
	sink.Drop(whole)
	return larger, nil
}

func badFormat(format string, args ...any) *problem.Problem {
	return problem.New(problem.BadFormat, format, args...)
}

// unreadable describes an error from a reader. A problem, such as the client's hanging up, passes as it is.
func unreadable(err error, what string) error {
	if _, ok := errors.AsType[*problem.Problem](err); ok {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return badFormat("%s ends early", what).WithHint("The file may be cut short. With curl, send binary files with -T or --data-binary: -d alters them.")
	}
	return badFormat("%s cannot be read: %v", what, err)
}

// inOperand says in which operand a fault of format lies, unless that has been said.
func inOperand(err error, name string) error {
	if err == nil || name == "" {
		return err
	}
	p := problem.From(err)
	if p.Code == problem.BadFormat && p.Operand == "" {
		p.Operand, p.Detail = name, name+": "+p.Detail
	}
	return p
}
