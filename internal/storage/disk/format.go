package disk

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/array"
)

// A file has four parts: a preamble of fixed size, a JSON header, the elements, and their checksum. Numbers are little-endian, and
// checksums are CRC-32C. docs/formats.md describes it for operators.
const (
	magic          = "LINALGD\n"
	latestVersion  = 2
	maxHeaderBytes = 4 << 10
	checksumBytes  = 4
)

type preamble struct {
	Magic                           [len(magic)]byte
	Version, HeaderBytes, HeaderCRC uint32
}

// header is separate from Entry, so that a change to the program's types cannot change the format.
type header struct {
	ID       string    `json:"id"`
	DType    string    `json:"dtype"`
	Shape    []int     `json:"shape"`
	Order    string    `json:"order"`
	Triangle string    `json:"triangle,omitempty"`
	Created  time.Time `json:"created"`
}

// oldestVersion is the first format version that can hold an array. Version 2 has the layout of version 1, and adds dtypes and
// axes. Files are written in the oldest version, so that an operator can go back to a release that reads only version 1.
func oldestVersion(spec array.Spec) uint32 {
	if (spec.DType.IsFloat() || spec.DType == array.Int32) && len(spec.Shape) <= 3 {
		return 1
	}
	return 2
}

// damageError is something wrong with a file's contents, as opposed to an I/O error.
type damageError string

func (f damageError) Error() string { return string(f) }

func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func encodeHeader(w io.Writer, e Entry) error {
	h := header{
		ID: e.ID, DType: e.DType.String(), Shape: append([]int{}, e.Shape...), Order: e.Order(),
		Triangle: string(e.Triangle), Created: e.Created.UTC(),
	}
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	p := preamble{[len(magic)]byte([]byte(magic)), oldestVersion(e.Spec), uint32(len(text)), checksum(0, text)}
	start, _ := binary.Append(nil, binary.LittleEndian, p)
	_, err = w.Write(append(start, text...))
	return err
}

func encodeData(w io.Writer, data []byte) error {
	var sum uint32
	for _, chunk := range array.Chunks(data) {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		sum = checksum(sum, chunk)
	}
	return binary.Write(w, binary.LittleEndian, sum)
}

// decodeHeader reads all that comes before the elements, in a file of this size. size is negative if it is not known.
func decodeHeader(r io.Reader, size int64) (e Entry, err error) {
	var p preamble
	switch err := binary.Read(r, binary.LittleEndian, &p); {
	case err != nil:
		return e, truncationAsDamage(err)
	case string(p.Magic[:]) != magic:
		return e, damageError("it does not start as a matrix's file does")
	case p.Version < 1 || p.Version > latestVersion:
		return e, damageError(fmt.Sprintf("it has format version %d, but this release reads 1 to %d; a later release may have written it",
			p.Version, latestVersion))
	case p.HeaderBytes > maxHeaderBytes:
		return e, damageError("its header's length is not valid")
	}
	text := make([]byte, p.HeaderBytes)
	if _, err := io.ReadFull(r, text); err != nil {
		return e, truncationAsDamage(err)
	}
	var h header
	if checksum(0, text) != p.HeaderCRC {
		return e, damageError("its header does not match its checksum")
	} else if json.Unmarshal(text, &h) != nil || !h.valid() {
		return e, damageError("its header does not describe a matrix")
	}
	dtype, _ := array.ParseDType(h.DType)
	e = Entry{ID: h.ID, Created: h.Created, Packing: array.Packing{
		Spec: array.Spec{DType: dtype, Shape: h.Shape}.WithOrder(h.Order == "F"), Triangle: array.Triangle(h.Triangle),
	}}
	if want := int64(binary.Size(p)+len(text)+checksumBytes) + e.PackedBytes(); size >= 0 && size != want {
		return Entry{}, damageError(fmt.Sprintf("it has %d bytes, but its header calls for %d", size, want))
	}
	return e, nil
}

func (h header) valid() bool {
	triangle := array.Triangle(h.Triangle)
	dtype, isDType := array.ParseDType(h.DType)
	isShape := h.Shape != nil && len(h.Shape) <= array.MaxAxes && !slices.ContainsFunc(h.Shape, func(n int) bool { return n < 0 })
	canBePacked := dtype.IsFloat() && len(h.Shape) == 2 && h.Shape[0] == h.Shape[1]
	return isDType && isShape && (h.Order == "C" || h.Order == "F") &&
		(triangle == "" || canBePacked && (triangle == array.Lower || triangle == array.Upper))
}

const errWrongChecksum = damageError("its elements do not match their checksum")

// DecodeData fills into with the elements that follow a header, and verifies their checksum.
func DecodeData(r io.Reader, into []byte) error {
	var sum uint32
	for _, chunk := range array.Chunks(into) {
		if _, err := io.ReadFull(r, chunk); err != nil {
			return truncationAsDamage(err)
		}
		sum = checksum(sum, chunk)
	}
	return verifyChecksum(r, sum)
}

// copyData is DecodeData into a file.
func copyData(w io.Writer, r io.Reader, bytes int64) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if _, err := io.CopyBuffer(io.MultiWriter(w, sum), io.LimitReader(r, bytes), make([]byte, min(bytes+1, 1<<20))); err != nil {
		return err
	}
	if err := verifyChecksum(r, sum.Sum32()); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

func verifyChecksum(r io.Reader, sum uint32) error {
	var stored uint32
	if err := binary.Read(r, binary.LittleEndian, &stored); err != nil {
		return truncationAsDamage(err)
	} else if sum != stored {
		return errWrongChecksum
	}
	return nil
}

func truncationAsDamage(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damageError("it ends early")
	}
	return err
}
