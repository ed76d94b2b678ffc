package codec

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/linalgd/linalgd/internal/array"
)

// WriteMTX writes every element, column by column, which the format calls array storage. A vector is one column.
func WriteMTX(w io.Writer, a array.Array) error {
	rows, cols := a.Dims()
	out := bufio.NewWriterSize(w, textBufferBytes)
	_, err := fmt.Fprintf(out, "%%%%MatrixMarket matrix array %s general\n%d %d\n", mtxField(a), rows, cols)
	for i, count := 0, a.Len(); i < count && err == nil; i++ {
		_, err = out.Write(append(appendMTXValue(out.AvailableBuffer(), a, a.Index(i%rows, i/rows)), '\n'))
	}
	return out.Flush()
}

// mtxField is the banner's word for an array's elements. Readers take integer for int64, so an array with larger values needs
// SciPy's extension, unsigned-integer.
func mtxField(a array.Array) string {
	switch {
	case a.DType.IsComplex():
		return "complex"
	case a.DType.IsFloat():
		return "real"
	case a.DType == array.Uint64 && slices.ContainsFunc(array.Elements[uint64](a.Data), func(v uint64) bool { return v > math.MaxInt64 }):
		return "unsigned-integer"
	default:
		return "integer"
	}
}

func appendMTXValue(dst []byte, a array.Array, position int) []byte {
	if !a.DType.IsFloat() {
		return appendInteger(dst, a, position)
	}
	v := a.At(position)
	dst = strconv.AppendFloat(dst, real(v), 'g', -1, 64)
	if a.DType.IsComplex() {
		dst = strconv.AppendFloat(append(dst, ' '), imag(v), 'g', -1, 64)
	}
	if !array.IsFinite(v) {
		// Some readers refuse the plus sign of Go's "+Inf".
		return bytes.ReplaceAll(dst, []byte("+Inf"), []byte("Inf"))
	}
	return dst
}
