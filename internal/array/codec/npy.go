package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// NPYMagic starts every npy file.
	NPYMagic       = "\x93NUMPY"
	npyHeaderLimit = 64 << 10
)

// The header is a Python dict with these three keys, in any order.
var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

// readNPY reads elements straight into the sink's memory when they are stored as they are computed.
func readNPY(r io.Reader, name string, sink Sink) error {
	stored, spec, err := readNPYHeader(r)
	if err != nil {
		return err
	}
	array, err := sink.Array(name, spec)
	if err != nil {
		return err
	}
	if err := stored.read(r, array); err != nil {
		return unreadable(err, fmt.Sprintf("the npy data (%s)", spec))
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); err == nil {
		return badFormat("more bytes follow the npy data (%s)", spec).WithHint("Send one array a file, or use numpy.savez.")
	} else if !errors.Is(err, io.EOF) {
		return unreadable(err, "the npy data")
	}
	return nil
}

func readNPYHeader(r io.Reader) (storedType, array.Spec, error) {
	header, err := readNPYHeaderText(r)
	if err != nil {
		return storedType{}, array.Spec{}, err
	}
	descr, order, shape := npyDescr.FindStringSubmatch(header), npyOrder.FindStringSubmatch(header), npyShape.FindStringSubmatch(header)
	if descr == nil || order == nil || shape == nil {
		return storedType{}, array.Spec{}, badFormat("the npy header %s lacks descr, fortran_order or shape", problem.Quote(header))
	}
	stored, err := parseDescr(descr[1])
	if err != nil {
		return stored, array.Spec{}, err
	}
	spec := array.NewSpec(stored.dtype())
	for field := range strings.FieldsFuncSeq(shape[1], func(r rune) bool { return r == ',' || r == ' ' }) {
		// Python 2 wrote long integers as 2L.
		n, err := strconv.ParseUint(strings.TrimSuffix(field, "L"), 10, 63)
		if err != nil || len(spec.Shape) == MaxAxes {
			return stored, spec, badFormat("the npy shape %s is not valid", problem.Quote(shape[1]))
		}
		spec.Shape = append(spec.Shape, int(n))
	}
	return stored, spec.WithOrder(order[1] == "True"), nil
}

func readNPYHeaderText(r io.Reader) (string, error) {
	start := make([]byte, len(NPYMagic)+2)
	if _, err := io.ReadFull(r, start); err != nil {
		return "", unreadable(err, "the npy header")
	}
	if string(start[:len(NPYMagic)]) != NPYMagic {
		return "", badFormat("data that starts with %s is not npy", problem.Quote(start))
	}
	var length [4]byte
	width := len(length)
	switch major := start[len(NPYMagic)]; major {
	case 1:
		width = 2
	case 2, 3:
	default:
		return "", badFormat("npy version %d is not one of 1 to 3", major)
	}
	if _, err := io.ReadFull(r, length[:width]); err != nil {
		return "", unreadable(err, "the npy header")
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > npyHeaderLimit {
		return "", badFormat("the npy header has %d bytes, over the limit of %d", size, npyHeaderLimit)
	}
	header := make([]byte, size)
	if _, err := io.ReadFull(r, header); err != nil {
		return "", unreadable(err, "the npy header")
	}
	return string(header), nil
}

// NPYHeader is all that comes before the elements, padded as NumPy pads it.
func NPYHeader(spec array.Spec) []byte {
	kind := map[array.DType]string{array.Float32: "f", array.Float64: "f", array.Complex64: "c", array.Complex128: "c", array.Int32: "i"}
	order, shape := "False", joinInts(spec.Shape, ", ")
	if spec.IsFortran() {
		order = "True"
	}
	if len(spec.Shape) == 1 {
		shape += ","
	}
	dict := fmt.Sprintf("{'descr': '<%s%d', 'fortran_order': %s, 'shape': (%s), }", kind[spec.DType], spec.DType.Size(), order, shape)
	const preamble, block = len(NPYMagic) + 4, 64
	dict += strings.Repeat(" ", block-1-(preamble+len(dict))%block) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(NPYMagic+"\x01\x00"), uint16(len(dict))), dict...)
}

func joinInts(values []int, separator string) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = strconv.Itoa(v)
	}
	return strings.Join(parts, separator)
}

// NPYSize is the length of what WriteNPY writes.
func NPYSize(spec array.Spec) int64 { return int64(len(NPYHeader(spec))) + spec.Bytes() }

// WriteNPY writes an array straight from its memory.
func WriteNPY(w io.Writer, a array.Array) error {
	if _, err := w.Write(NPYHeader(a.Spec)); err != nil {
		return err
	}
	for _, piece := range array.Chunks(a.Data) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
