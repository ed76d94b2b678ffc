package array

import (
	"math"
	"unsafe"
)

// Element is the Go type of each DType.
type Element interface {
	Float | int32
}

// Float is the Go type of each compute type.
type Float interface {
	float32 | float64 | complex64 | complex128
}

// Elements reinterprets aligned bytes, without a copy. Every supported machine is little-endian.
func Elements[T Element](data []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(zero)))
}

// Widen converts any element to complex128, which is exact.
func Widen[T Float](v T) complex128 {
	switch x := any(v).(type) {
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case complex64:
		return complex128(x)
	default:
		return any(v).(complex128)
	}
}

// Narrow rounds to T. A real type drops the imaginary part.
func Narrow[T Float](v complex128) T {
	var out T
	switch p := any(&out).(type) {
	case *float32:
		*p = float32(real(v))
	case *float64:
		*p = real(v)
	case *complex64:
		*p = complex64(v)
	case *complex128:
		*p = v
	}
	return out
}

// IsFinite reports whether neither part is NaN or infinite.
func IsFinite(v complex128) bool {
	return math.Abs(real(v)) <= math.MaxFloat64 && math.Abs(imag(v)) <= math.MaxFloat64
}
