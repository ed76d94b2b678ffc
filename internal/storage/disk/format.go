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

// A file is as docs/formats.md describes it: a preamble, a header, the elements and their checksum.
const (
	magic         = "LINALGD\n"
	latestVersion = 2
	longestHeader = 4 << 10
	checksumBytes = 4
)

type preamble struct {
	Magic                           [len(magic)]byte
	Version, HeaderBytes, HeaderCRC uint32
}

// header is the stored form, which must not change when the program's own types do.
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

// flaw is something wrong with a file's contents, as opposed to a failure to get at them.
type flaw string

func (f flaw) Error() string { return string(f) }

func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func encode(w io.Writer, e Entry, data []byte) error {
	h := header{ID: e.ID, DType: e.DType.String(), Shape: append([]int{}, e.Shape...), Order: "C", Triangle: string(e.Triangle), Created: e.Created.UTC()}
	if e.IsFortran() {
		h.Order = "F"
	}
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	p := preamble{[len(magic)]byte([]byte(magic)), oldestVersion(e.Spec), uint32(len(text)), checksum(0, text)}
	start, _ := binary.Append(nil, binary.LittleEndian, p)
	if _, err := w.Write(append(start, text...)); err != nil {
		return err
	}
	var sum uint32
	for _, piece := range array.Chunks(data) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
		sum = checksum(sum, piece)
	}
	return binary.Write(w, binary.LittleEndian, sum)
}

// decodeHeader reads all that comes before the elements, in a file of this size.
func decodeHeader(r io.Reader, size int64) (e Entry, err error) {
	var p preamble
	switch err := binary.Read(r, binary.LittleEndian, &p); {
	case err != nil:
		return e, short(err)
	case string(p.Magic[:]) != magic:
		return e, flaw("it does not start as a matrix's file does")
	case p.Version < 1 || p.Version > latestVersion:
		return e, flaw(fmt.Sprintf("it has format version %d, but this release reads 1 to %d; a later release may have written it",
			p.Version, latestVersion))
	case p.HeaderBytes > longestHeader:
		return e, flaw("its header's length is not valid")
	}
	text := make([]byte, p.HeaderBytes)
	if _, err := io.ReadFull(r, text); err != nil {
		return e, short(err)
	}
	var h header
	if checksum(0, text) != p.HeaderCRC {
		return e, flaw("its header does not match its checksum")
	} else if json.Unmarshal(text, &h) != nil || !h.valid() {
		return e, flaw("its header does not describe a matrix")
	}
	dtype, _ := array.ParseDType(h.DType)
	e = Entry{ID: h.ID, Created: h.Created, Packing: array.Packing{
		Spec: array.Spec{DType: dtype, Shape: h.Shape}.WithOrder(h.Order == "F"), Triangle: array.Triangle(h.Triangle),
	}}
	if want := int64(binary.Size(p)+len(text)+checksumBytes) + e.PackedBytes(); size != want {
		return Entry{}, flaw(fmt.Sprintf("it has %d bytes, but its header calls for %d", size, want))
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

const wrongChecksum = flaw("its elements do not match their checksum")

func decodeData(r io.Reader, into []byte) error {
	var sum, stored uint32
	for _, piece := range array.Chunks(into) {
		if _, err := io.ReadFull(r, piece); err != nil {
			return short(err)
		}
		sum = checksum(sum, piece)
	}
	if err := binary.Read(r, binary.LittleEndian, &stored); err != nil {
		return short(err)
	} else if sum != stored {
		return wrongChecksum
	}
	return nil
}

func short(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return flaw("it ends early")
	}
	return err
}
