package codec

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// jsonType is the dtype that a JSON array declares.
type jsonType struct {
	name     string
	computed array.DType
	// An integer type holds the whole numbers from min to max. Other types have a max of 0.
	min int64
	max uint64
}

var jsonTypes = []jsonType{
	{"float16", array.Float32, 0, 0},
	{"float32", array.Float32, 0, 0},
	{"float64", array.Float64, 0, 0},
	{"complex64", array.Complex64, 0, 0},
	{"complex128", array.Complex128, 0, 0},
	{"bool", array.Float64, 0, 1},
	{"int8", array.Float64, math.MinInt8, math.MaxInt8},
	{"int16", array.Float64, math.MinInt16, math.MaxInt16},
	{"int32", array.Float64, math.MinInt32, math.MaxInt32},
	{"int64", array.Float64, math.MinInt64, math.MaxInt64},
	{"uint8", array.Float64, 0, math.MaxUint8},
	{"uint16", array.Float64, 0, math.MaxUint16},
	{"uint32", array.Float64, 0, math.MaxUint32},
	{"uint64", array.Float64, 0, math.MaxUint64},
}

func parseDType(name string) (jsonType, error) {
	for _, t := range jsonTypes {
		if t.name == name {
			return t, nil
		}
	}
	return jsonType{}, badFormat("the dtype %s is not float32, float64, complex64, complex128, float16, bool or an integer type such as int32",
		problem.Quote(name))
}

// fit gives the value that a number has in this type, or says why the type cannot hold it. word is the number's text.
func (t *jsonType) fit(word []byte, value float64) (_ float64, complaint string) {
	switch {
	case t.max > 0:
		size, whole := magnitude(word, value)
		// Negating as unsigned is exact even for the least int64.
		if !whole || value >= 0 && size > t.max || value < 0 && size > -uint64(t.min) {
			return 0, fmt.Sprintf("is not a whole number from %d to %d, as %s needs", t.min, t.max, t.name)
		}
		if size == 0 {
			// Integers have no -0.
			return 0, ""
		}
	case t.name == "float16" && !math.IsInf(value, 0):
		// It has 11 significant bits, and none below 2^-24.
		_, exponent := math.Frexp(value)
		last := max(exponent-11, -24)
		if value = math.Ldexp(math.RoundToEven(math.Ldexp(value, -last)), last); math.Abs(value) > 65504 {
			return 0, "is too large for float16"
		}
	case t.computed.Overflows(value):
		return 0, "is too large for " + t.name
	}
	return value, ""
}

// magnitude is |value|, if that is a whole number under 2^64. Long numbers are judged by their text, because rounding to float64
// makes 2^63 of 2^63-1, and a whole number of 1e-400.
func magnitude(word []byte, value float64) (_ uint64, whole bool) {
	value = math.Abs(value)
	if value != math.Trunc(value) || value > 0x1p64 {
		return 0, false
	}
	if len(word) <= 15 && (word[len(word)-1] > '9' || !bytes.ContainsAny(word, "eE")) {
		return uint64(value), true
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(string(word)), "e")
	significant := strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
	if value == 0 {
		return 0, significant == ""
	}
	// Rounding changes the count of digits only by carrying, as from 99…9 to 100…0.
	rounded := strconv.FormatFloat(value, 'f', 0, 64)
	zeros := len(rounded) - len(significant)
	if rounded[0] == '1' && significant[0] == '9' {
		zeros--
	}
	if zeros < 0 {
		return 0, false
	}
	size, err := strconv.ParseUint(significant+strings.Repeat("0", zeros), 10, 64)
	return size, err == nil
}
