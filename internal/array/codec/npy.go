package codec

// NumPy's npy format: the magic string, a version, the length of the header, the header, and then the raw elements.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// NPYMagic starts every npy file.
	NPYMagic          = "\x93NUMPY"
	maxNPYHeaderBytes = 64 << 10
)

// The header is a Python dict, such as {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3)}, with its keys in any order.
var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

// readNPY reads the elements straight into the sink's memory.
func readNPY(r io.Reader, name string, sink Sink) error {
	descr, spec, err := readNPYHeader(r)
	if err != nil {
		return err
	}
	into, err := sink.Array(name, spec)
	if err != nil {
		return err
	}
	if err := readNPYElements(r, descr, into); err != nil {
		return readError(err, fmt.Sprintf("the npy data (%s)", spec))
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); err == nil {
		return badFormat("more bytes follow the npy data (%s)", spec).WithHint("Send one array a file, or use numpy.savez.")
	} else if !errors.Is(err, io.EOF) {
		return readError(err, "the npy data")
	}
	return nil
}

// readNPYElements fills an array from elements of the type descr, such as "<f8" or ">i2".
func readNPYElements(r io.Reader, descr string, into array.Array) error {
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	if strings.HasSuffix(descr, "f2") {
		return readFloat16(r, into, order)
	}
	// The two parts of a complex element are swapped separately.
	numberBytes := into.DType.Size()
	if into.DType.IsComplex() {
		numberBytes /= 2
	}
	for _, chunk := range array.Chunks(into.Data) {
		if _, err := io.ReadFull(r, chunk); err != nil {
			return err
		}
		if order == binary.BigEndian {
			for number := range slices.Chunk(chunk, numberBytes) {
				slices.Reverse(number)
			}
		}
	}
	return nil
}

// readNPYHeader gives the file's element type, and the array that will hold its elements.
func readNPYHeader(r io.Reader) (string, array.Spec, error) {
	header, err := readNPYHeaderText(r)
	if err != nil {
		return "", array.Spec{}, err
	}
	descr, order, shape := npyDescr.FindStringSubmatch(header), npyOrder.FindStringSubmatch(header), npyShape.FindStringSubmatch(header)
	if descr == nil || order == nil || shape == nil {
		return "", array.Spec{}, badFormat("the npy header %s lacks descr, fortran_order or shape", problem.Quote(header))
	}
	dtype, err := parseDescr(descr[1])
	if err != nil {
		return "", array.Spec{}, err
	}
	spec := array.NewSpec(dtype)
	for field := range strings.FieldsFuncSeq(shape[1], func(r rune) bool { return r == ',' || r == ' ' }) {
		// Python 2 wrote long integers as 2L.
		length, err := strconv.ParseUint(strings.TrimSuffix(field, "L"), 10, 63)
		if err != nil {
			return "", spec, badFormat("the npy shape %s is not valid", problem.Quote(shape[1]))
		}
		spec.Shape = append(spec.Shape, int(length))
	}
	if len(spec.Shape) > array.MaxAxes {
		return "", spec, badFormat("the npy shape has %d axes, but an array has at most %d axes", len(spec.Shape), array.MaxAxes)
	}
	return descr[1], spec.WithOrder(order[1] == "True"), nil
}

// parseDescr finds the dtype that stores elements of the type descr. descr is empty if the header has a list of record fields.
func parseDescr(descr string) (array.DType, error) {
	code := strings.TrimLeft(descr, "<>|=")
	for _, dtype := range array.DTypes() {
		if code == dtype.NPYCode() {
			return dtype, nil
		}
	}
	const hint = "Convert it first, as with array.astype(float)."
	switch {
	case code == "f2":
		return array.Float32, nil
	case descr == "":
		return 0, badFormat("the npy file holds records, not numbers").WithHint(hint)
	case strings.HasPrefix(code, "O"):
		return 0, badFormat("the npy file holds pickled Python objects, which are never loaded").WithHint(hint)
	default:
		return 0, badFormat("the npy dtype %s is not a boolean, an integer, float16 to float64, complex64 or complex128",
			problem.Quote(descr)).WithHint(hint)
	}
}

func readNPYHeaderText(r io.Reader) (string, error) {
	start := make([]byte, len(NPYMagic)+2)
	if _, err := io.ReadFull(r, start); err != nil {
		return "", readError(err, "the npy header")
	}
	if string(start[:len(NPYMagic)]) != NPYMagic {
		return "", badFormat("data that starts with %s is not npy", problem.Quote(start))
	}
	major := start[len(NPYMagic)]
	width, known := map[byte]int{1: 2, 2: 4, 3: 4}[major] // The bytes that hold the header's length
	if !known {
		return "", badFormat("npy version %d is not one of 1 to 3", major)
	}
	var length [4]byte
	if _, err := io.ReadFull(r, length[:width]); err != nil {
		return "", readError(err, "the npy header")
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxNPYHeaderBytes {
		return "", badFormat("the npy header has %d bytes, over the limit of %d", size, maxNPYHeaderBytes)
	}
	header := make([]byte, size)
	if _, err := io.ReadFull(r, header); err != nil {
		return "", readError(err, "the npy header")
	}
	return string(header), nil
}

// NPYHeader is all of an npy file that comes before the elements. Like NumPy's, it is padded to a multiple of 64 bytes.
func NPYHeader(spec array.Spec) []byte {
	byteOrder := "<"
	if spec.DType.Size() == 1 {
		byteOrder = "|"
	}
	order, shape := "False", joinInts(spec.Shape, ", ")
	if spec.IsFortran() {
		order = "True"
	}
	if len(spec.Shape) == 1 {
		shape += ","
	}
	dict := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': %s, 'shape': (%s), }", byteOrder, spec.DType.NPYCode(), order, shape)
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
	for _, chunk := range array.Chunks(a.Data) {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}
