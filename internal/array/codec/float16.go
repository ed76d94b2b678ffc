package codec

// There is no float16 dtype. A file's float16 (IEEE binary16) elements are stored as float32, which holds each of them exactly.

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
)

const maxFloat16 = 65504

// readFloat16 fills a float32 array, through one small buffer.
func readFloat16(r io.Reader, into array.Array, order binary.ByteOrder) error {
	const batchLength = 32 << 10
	buffer := make([]byte, 2*min(into.Len(), batchLength))
	for batch := range slices.Chunk(array.Elements[float32](into.Data), batchLength) {
		if _, err := io.ReadFull(r, buffer[:2*len(batch)]); err != nil {
			return err
		}
		for i := range batch {
			batch[i] = float32(decodeFloat16(order.Uint16(buffer[2*i:])))
		}
	}
	return nil
}

// decodeFloat16 takes a sign bit, 5 bits of exponent and 10 of fraction.
func decodeFloat16(bits uint16) float64 {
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

// roundToFloat16 keeps 11 significant bits, and none below 2⁻²⁴. It reports whether a finite x is too large for float16.
func roundToFloat16(x float64) (rounded float64, overflows bool) {
	_, exponent := math.Frexp(x)
	lastBit := max(exponent-11, -24)
	rounded = math.Ldexp(math.RoundToEven(math.Ldexp(x, -lastBit)), lastBit)
	return rounded, math.Abs(rounded) > maxFloat16 && !math.IsInf(x, 0)
}
