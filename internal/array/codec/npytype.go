package codec

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// storedType is an element type of an npy file.
type storedType struct {
	// kind is NumPy's letter: b, i, u, f or c.
	kind byte
	// width is the bytes of one real number. A complex element is two.
	width     int
	bigEndian bool
}

var widths = map[string]int{
	"b1": 1, "i1": 1, "i2": 2, "i4": 4, "i8": 8, "u1": 1, "u2": 2, "u4": 4, "u8": 8, "f2": 2, "f4": 4, "f8": 8, "c8": 4, "c16": 8,
}

func parseDescr(descr string) (storedType, error) {
	code := strings.TrimLeft(descr, "<>|=")
	const hint = "Convert it first, as with array.astype(float)."
	switch width, known := widths[code]; {
	case known:
		return storedType{code[0], width, descr[0] == '>'}, nil
	case descr == "":
		return storedType{}, badFormat("the npy file holds records, not numbers").WithHint(hint)
	case strings.HasPrefix(code, "O"):
		return storedType{}, badFormat("the npy file holds pickled Python objects, which are never loaded").WithHint(hint)
	default:
		return storedType{}, badFormat("the npy dtype %s is not a boolean, an integer, float16 to float64, complex64 or complex128",
			problem.Quote(descr)).WithHint(hint)
	}
}

// dtype is the type that the elements are computed in.
func (t storedType) dtype() array.DType {
	switch {
	case t.kind == 'c' && t.width == 4:
		return array.Complex64
	case t.kind == 'c':
		return array.Complex128
	case t.kind == 'f' && t.width <= 4:
		return array.Float32
	default:
		return array.Float64
	}
}

// read fills an array of t.dtype(). Elements that need converting pass through one small buffer.
func (t storedType) read(r io.Reader, into array.Array) error {
	if (t.kind == 'c' || t.kind == 'f' && t.width > 2) && !t.bigEndian {
		for _, piece := range array.Chunks(into.Data) {
			if _, err := io.ReadFull(r, piece); err != nil {
				return err
			}
		}
		return nil
	}
	reals := array.Array{Spec: array.Spec{DType: array.Float64}, Data: into.Data}
	if into.DType.IsSingle() {
		reals.DType = array.Float32
	}
	count := len(reals.Data) / reals.DType.Size()
	buffer := make([]byte, min(count*t.width, 64<<10))
	for done := 0; done < count; {
		chunk := buffer[:min(len(buffer), (count-done)*t.width)]
		if _, err := io.ReadFull(r, chunk); err != nil {
			return err
		}
		for element := range slices.Chunk(chunk, t.width) {
			reals.Set(done, complex(t.value(element), 0))
			done++
		}
	}
	return nil
}

func (t storedType) value(element []byte) float64 {
	var bits uint64
	for i, b := range element {
		if t.bigEndian {
			bits = bits<<8 | uint64(b)
		} else {
			bits |= uint64(b) << (8 * i)
		}
	}
	switch unused := 64 - 8*t.width; {
	case t.kind == 'b':
		return float64(min(bits, 1))
	case t.kind == 'u':
		return float64(bits)
	case t.kind == 'i':
		return float64(int64(bits<<unused) >> unused)
	case t.width == 2:
		return half(uint16(bits))
	case t.width == 4:
		return float64(math.Float32frombits(uint32(bits)))
	default:
		return math.Float64frombits(bits)
	}
}

// half decodes IEEE binary16.
func half(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	default:
		return math.NaN()
	}
}
