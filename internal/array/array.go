package array

import (
	"fmt"
	"strconv"
	"strings"
)

// Spec is an array's type, shape and order.
type Spec struct {
	DType DType `json:"dtype"`
	Shape []int `json:"shape"`
	// Fortran is true when the first index runs fastest.
	Fortran bool `json:"fortran,omitempty"`
}

// NewSpec describes an array in C order.
func NewSpec(dtype DType, shape ...int) Spec {
	return Spec{DType: dtype, Shape: append([]int{}, shape...)}
}

// Len is the number of elements, which saturates like Bytes.
func (s Spec) Len() int { return int(product(1, s.Shape)) }

// Bytes is the size of the elements.
func (s Spec) Bytes() int64 { return Bytes(s.DType, s.Shape...) }

// Dims gives the rows and columns of an array of at most two axes. A vector is one column.
func (s Spec) Dims() (rows, cols int) {
	switch len(s.Shape) {
	case 0:
		return 1, 1
	case 1:
		return s.Shape[0], 1
	default:
		return s.Shape[0], s.Shape[1]
	}
}

// Index is the position of an entry among the elements of an array of at most two axes.
func (s Spec) Index(row, col int) int {
	rows, cols := s.Dims()
	if s.Fortran {
		return row + col*rows
	}
	return row*cols + col
}

// Strides gives the distance, in elements, between neighbours along each axis.
func (s Spec) Strides() []int {
	strides, step := make([]int, len(s.Shape)), 1
	for k := range s.Shape {
		axis := len(s.Shape) - 1 - k
		if s.Fortran {
			axis = k
		}
		strides[axis], step = step, step*s.Shape[axis]
	}
	return strides
}

// String gives, for instance, "64x64 float64".
func (s Spec) String() string { return fmt.Sprintf("%s %s", FormatShape(s.Shape), s.DType) }

// FormatShape gives "2x3", "5-vector" or "scalar".
func FormatShape(shape []int) string {
	switch len(shape) {
	case 0:
		return "scalar"
	case 1:
		return fmt.Sprintf("%d-vector", shape[0])
	}
	parts := make([]string, len(shape))
	for i, n := range shape {
		parts[i] = strconv.Itoa(n)
	}
	return strings.Join(parts, "x")
}

// Array is a Spec with its elements.
type Array struct {
	Spec
	Data []byte
}

// NewArray makes an array of zeros on the Go heap.
func NewArray(spec Spec) Array { return Array{spec, make([]byte, spec.Bytes())} }

// At returns the element at a position in memory.
func (a Array) At(i int) complex128 {
	switch a.DType {
	case Float32:
		return complex(float64(Elements[float32](a.Data)[i]), 0)
	case Float64:
		return complex(Elements[float64](a.Data)[i], 0)
	case Complex64:
		return complex128(Elements[complex64](a.Data)[i])
	case Complex128:
		return Elements[complex128](a.Data)[i]
	default:
		return complex(float64(Elements[int32](a.Data)[i]), 0)
	}
}

// Set rounds v into a position in memory.
func (a Array) Set(i int, v complex128) {
	switch a.DType {
	case Float32:
		Elements[float32](a.Data)[i] = float32(real(v))
	case Float64:
		Elements[float64](a.Data)[i] = real(v)
	case Complex64:
		Elements[complex64](a.Data)[i] = complex64(v)
	case Complex128:
		Elements[complex128](a.Data)[i] = v
	default:
		Elements[int32](a.Data)[i] = int32(real(v))
	}
}

// Member is the array at one index of the first axis. It shares a's memory unless that is in Fortran order.
func (a Array) Member(i int) Array {
	one := Array{Spec: Spec{DType: a.DType, Shape: a.Shape[1:], Fortran: a.Fortran}}
	if !a.Fortran {
		one.Data = a.Data[int64(i)*one.Bytes():][:one.Bytes()]
		return one
	}
	one = NewArray(one.Spec)
	for j := range one.Len() {
		one.Set(j, a.At(i+j*a.Shape[0]))
	}
	return one
}

// Named is an array with the name of its operand or output.
type Named struct {
	Name string
	Array
}
