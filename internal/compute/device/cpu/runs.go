package cpu

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Generic code that asks for the type of each entry is several times slower than memory. So passes over a matrix work on
// runs of a column, which they convert to double precision at once.

// runLength is the most entries that are converted at a time, so that they stay in the cache and off the heap.
const runLength = 256

func elements[T array.Float](v device.View) []T { return array.Elements[T](bytesOf(v)) }

func column[T array.Float](v device.View, j int) []T { return elements[T](v)[j*v.Stride:][:v.Rows] }

// regions are the parts that are each one run of any column.
func regions() [3]device.Part {
	return [3]device.Part{device.StrictUpper, device.Diagonal, device.StrictLower}
}

// inPart narrows a range of the rows of column j to a part, which may not be both sides without the diagonal.
func inPart(part device.Part, j, from, to int) (int, int) {
	onDiagonal := int(part & device.Diagonal / device.Diagonal)
	if part&device.StrictUpper == 0 {
		from = max(from, j+1-onDiagonal)
	}
	if part&device.StrictLower == 0 {
		to = min(to, j+onDiagonal)
	}
	return from, to
}

// widen converts a run into the start of room, and returns that.
func widen[T array.Float](room []complex128, run []T, conjugate bool) []complex128 {
	room = room[:len(run)]
	switch run := any(run).(type) {
	case []float32:
		for i, v := range run {
			room[i] = complex(float64(v), 0)
		}
	case []float64:
		for i, v := range run {
			room[i] = complex(v, 0)
		}
	case []complex64:
		for i, v := range run {
			room[i] = complex128(v)
		}
	case []complex128:
		copy(room, run)
	}
	if conjugate {
		for i, v := range room {
			room[i] = cmplx.Conj(v)
		}
	}
	return room
}

// widenReal is widen for a run of a real type. The result may be the run itself.
func widenReal[T array.Float](room []float64, run []T) []float64 {
	if doubles, ok := any(run).([]float64); ok {
		return doubles
	}
	room = room[:len(run)]
	for i, v := range any(run).([]float32) {
		room[i] = float64(v)
	}
	return room
}

// narrow rounds values into the start of run. A real type drops the imaginary parts.
func narrow[T array.Float](run []T, values []complex128) {
	switch run := any(run[:len(values)]).(type) {
	case []float32:
		for i, v := range values {
			run[i] = float32(real(v))
		}
	case []float64:
		for i, v := range values {
			run[i] = real(v)
		}
	case []complex64:
		for i, v := range values {
			run[i] = complex64(v)
		}
	case []complex128:
		copy(run, values)
	}
}
