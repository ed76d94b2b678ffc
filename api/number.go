package api

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
)

// Float is a number whose JSON form spells NaN and the infinities as strings.
type Float float64

// AppendFloat appends the JSON form of x: the shortest text that reads back as the same float64.
func AppendFloat(dst []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, `"NaN"`...)
	case math.IsInf(x, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(dst, `"-Infinity"`...)
	case x == 0 && math.Signbit(x):
		// Python, among others, reads -0 as an integer, which has no sign.
		return append(dst, "-0.0"...)
	case size == 0 || size >= 1e-5 && size < 1e15:
		return strconv.AppendFloat(dst, x, 'f', -1, 64)
	default:
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	}
}

// MarshalJSON implements json.Marshaler.
func (f Float) MarshalJSON() ([]byte, error) { return AppendFloat(nil, float64(f)), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (f *Float) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	*f = Float(x)
	return err
}

// Scalar is a number in JSON, or {"real", "imag"} when its type is complex.
type Scalar struct {
	Value     complex128
	IsComplex bool
}

type complexParts struct {
	Real Float `json:"real"`
	Imag Float `json:"imag"`
}

// MarshalJSON implements json.Marshaler.
func (s Scalar) MarshalJSON() ([]byte, error) {
	if s.IsComplex {
		return json.Marshal(complexParts{Float(real(s.Value)), Float(imag(s.Value))})
	}
	return AppendFloat(nil, real(s.Value)), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Scalar) UnmarshalJSON(text []byte) error {
	var parts complexParts
	var target any = &parts.Real
	if s.IsComplex = bytes.HasPrefix(text, []byte("{")); s.IsComplex {
		target = &parts
	}
	err := json.Unmarshal(text, target)
	s.Value = complex(float64(parts.Real), float64(parts.Imag))
	return err
}

// MarshalBinary implements encoding.BinaryMarshaler, for encodings that have no complex numbers.
func (s Scalar) MarshalBinary() ([]byte, error) { return s.MarshalJSON() }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (s *Scalar) UnmarshalBinary(data []byte) error { return s.UnmarshalJSON(data) }
