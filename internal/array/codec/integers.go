package codec

// Exact access to the elements of bool and integer arrays. Array.At and Array.Set pass through float64, which rounds beyond 2⁵³.
// Here an element is a uint64 in two's complement: for a signed dtype, int64(bits) is its value.

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/linalgd/linalgd/internal/array"
)

// integerBytes is the little-endian memory of one element.
func integerBytes(a array.Array, position int) []byte {
	size := a.DType.Size()
	return a.Data[(a.Offset+position)*size:][:size]
}

func integerAt(a array.Array, position int) (value uint64) {
	for i, b := range integerBytes(a, position) {
		value |= uint64(b) << (8 * i)
	}
	switch a.DType.Kind() {
	case array.BoolKind:
		return min(value, 1)
	case array.SignedKind:
		unusedBits := 64 - 8*a.DType.Size()
		return uint64(int64(value<<unusedBits) >> unusedBits)
	default:
		return value
	}
}

func setInteger(a array.Array, position int, value uint64) {
	element := integerBytes(a, position)
	for i := range element {
		element[i] = byte(value >> (8 * i))
	}
}

// appendInteger appends an element in decimal. A bool is 0 or 1.
func appendInteger(dst []byte, a array.Array, position int) []byte {
	if a.DType.Kind() == array.SignedKind {
		return strconv.AppendInt(dst, int64(integerAt(a, position)), 10)
	}
	return strconv.AppendUint(dst, integerAt(a, position), 10)
}

func integerRange(dtype array.DType) (lowest int64, highest uint64) {
	unusedBits := 64 - 8*dtype.Size()
	switch dtype.Kind() {
	case array.BoolKind:
		return 0, 1
	case array.SignedKind:
		return math.MinInt64 >> unusedBits, math.MaxInt64 >> unusedBits
	default:
		return 0, math.MaxUint64 >> unusedBits
	}
}

// parseInteger converts text that is known to be a valid number, such as 12, 12.0 or 1.2e1. If the dtype cannot hold it exactly,
// reason says so, in words that follow the text in a message.
func parseInteger(text []byte, dtype array.DType) (value uint64, reason string) {
	lowest, highest := integerRange(dtype)
	magnitude, isWhole := parseMagnitude(bytes.TrimLeft(text, "+-"))
	switch isNegative := text[0] == '-'; {
	case isWhole && !isNegative && magnitude <= highest:
		return magnitude, ""
	case isWhole && isNegative && magnitude <= -uint64(lowest):
		return -magnitude, ""
	default:
		return 0, fmt.Sprintf("is not a whole number from %d to %d, as %s needs", lowest, highest, dtype)
	}
}

// parseMagnitude gives the value of an unsigned decimal number, if it is whole and under 2⁶⁴. It works on the digits, because
// rounding to float64 would turn 2⁶³-1 into 2⁶³, and 1e-400 into the whole number 0.
func parseMagnitude(text []byte) (magnitude uint64, ok bool) {
	var exponent int64
	isExponentLetter := func(c byte) bool { return c == 'e' || c == 'E' || c == 'd' || c == 'D' }
	if at := slices.IndexFunc(text, isExponentLetter); at >= 0 {
		// An exponent that is out of range reads as the nearest int32.
		exponent, _ = strconv.ParseInt(string(text[at+1:]), 10, 32)
		text = text[:at]
	}
	beforePoint, _, _ := bytes.Cut(text, []byte("."))
	wholeDigits := int64(len(beforePoint)) + exponent
	// The exponent may call for more digits than the text has. Those are zeros.
	for i := 0; i < len(text) || wholeDigits > 0 && magnitude > 0; i++ {
		var digit uint64
		if i == len(beforePoint) && i < len(text) {
			continue
		} else if i < len(text) {
			digit = uint64(text[i] - '0')
		}
		if digit > 9 || wholeDigits <= 0 && digit > 0 {
			return 0, false
		}
		if wholeDigits > 0 {
			overflow, tens := bits.Mul64(magnitude, 10)
			if overflow > 0 || tens > math.MaxUint64-digit {
				return 0, false
			}
			magnitude = tens + digit
			wholeDigits--
		}
	}
	return magnitude, true
}
