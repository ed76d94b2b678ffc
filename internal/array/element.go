package array

import (
	"math"
	"unsafe"
)

// Element is the Go type of each DType. A bool is held as a uint8, and is true unless it is 0.
type Element interface{ Integer | Float }

// Integer is the Go type of each integer dtype.
type Integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Float is the Go type of each of FloatTypes.
type Float interface {
	float32 | float64 | complex64 | complex128
}

// access reads and writes element i of one dtype as a complex128.
type access struct {
	load  func(data []byte, i int) complex128
	store func(data []byte, i int, v complex128)
}

func realAccess[T Integer | float32 | float64]() access {
	return access{
		func(data []byte, i int) complex128 { return complex(float64(Elements[T](data)[i]), 0) },
		func(data []byte, i int, v complex128) { Elements[T](data)[i] = T(real(v)) },
	}
}

func complexAccess[T complex64 | complex128]() access {
	return access{
		func(data []byte, i int) complex128 { return complex128(Elements[T](data)[i]) },
		func(data []byte, i int, v complex128) { Elements[T](data)[i] = T(v) },
	}
}

func boolAccess() access {
	return access{
		func(data []byte, i int) complex128 { return complex(float64(min(data[i], 1)), 0) },
		func(data []byte, i int, v complex128) {
			if data[i] = 0; v != 0 {
				data[i] = 1
			}
		},
	}
}

// Elements reinterprets aligned bytes, without a copy. Every supported machine is little-endian.
func Elements[T Element](data []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(zero)))
}

// Widen converts a floating element to complex128, which is exact.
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
