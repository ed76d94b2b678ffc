package cpu

// Copies within device memory, which may also change the dtype or gather the elements of a strided array.

import (
	"fmt"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (s *stream) Copy(dst, src device.View) {
	if s.failed() || dst.Empty() {
		return
	}
	if dst.Contiguous() {
		// The columns of a view are the rows of an array in C order.
		spec := array.Spec{DType: src.DType, Shape: []int{dst.Cols, dst.Rows}, Strides: []int{src.Stride, 1}, Offset: src.Offset}
		s.CopyStrided(dst.Slice(0, 0, dst.Rows*dst.Cols, 1), array.Array{Spec: spec, Buffer: src.Buffer}, 0)
		return
	}
	convert := converterFor(dst.DType, src.DType)
	to, toSize := bytesOf(dst), dst.DType.Size()
	from, fromSize := bytesOf(src), src.DType.Size()
	parallelFor(s.ctx, dst.Cols, dst.Rows, func(left, right int) {
		for j := left; j < right; j++ {
			convert(to[j*dst.Stride*toSize:], from[j*src.Stride*fromSize:][:dst.Rows*fromSize])
		}
	})
}

func (s *stream) CopyStrided(dst device.View, src array.Array, first int) {
	if s.failed() || dst.Empty() {
		return
	}
	layout, convert := src.Coalesced(), converterFor(dst.DType, src.DType)
	to, toSize := bytesOf(dst), dst.DType.Size()
	from, fromSize := src.Buffer.(*buffer).data, src.DType.Size()
	if len(layout.Shape) == 1 && layout.Strides[0] == 1 {
		from = from[(layout.Offset+first)*fromSize:]
		parallelFor(s.ctx, dst.Rows, 1, func(start, end int) { convert(to[start*toSize:], from[start*fromSize:end*fromSize]) })
		return
	}
	gather := gathererFor(fromSize)
	parallelFor(s.ctx, dst.Rows, 1, func(start, end int) {
		if dst.DType == src.DType {
			gather(to[start*toSize:end*toSize], from, layout, first+start)
			return
		}
		const blockLength = 2048 // few enough elements to stay in the cache until they are converted
		block := make([]byte, min(blockLength, end-start)*fromSize)
		for ; start < end; start += blockLength {
			block = block[:min(blockLength, end-start)*fromSize]
			gather(block, from, layout, first+start)
			convert(to[start*toSize:], block)
		}
	})
}

// gathererFor chooses gatherElements by the size of an element, since it moves only bits.
func gathererFor(size int) func(dst, src []byte, layout array.Spec, first int) {
	switch size {
	case 1:
		return gatherElements[uint8]
	case 2:
		return gatherElements[uint16]
	case 4:
		return gatherElements[uint32]
	case 8:
		return gatherElements[uint64]
	case 16:
		return gatherElements[complex128]
	}
	panic(fmt.Sprintf("no dtype has %d bytes", size))
}

// gatherElements fills dst with the elements of src in C order, from element number first on. layout is coalesced.
func gatherElements[T array.Element](dst, src []byte, layout array.Spec, first int) {
	to, from := array.Elements[T](dst), array.Elements[T](src)
	shape, strides, last := layout.Shape, layout.Strides, len(layout.Shape)-1
	var index [array.MaxAxes]int
	position := layout.Offset
	for axis := last; axis >= 0; axis-- {
		index[axis] = first % shape[axis]
		position += index[axis] * strides[axis]
		first /= shape[axis]
	}
	for step := strides[last]; len(to) > 0; {
		row := to[:min(len(to), shape[last]-index[last])]
		for i := range row {
			row[i] = from[position+i*step]
		}
		to = to[len(row):]
		// Go to the start of the next row, carrying from axis to axis as an odometer does.
		for axis := last; axis > 0; axis-- {
			position += strides[axis-1] - index[axis]*strides[axis]
			index[axis] = 0
			if index[axis-1]++; index[axis-1] < shape[axis-1] {
				break
			}
		}
	}
}

// converter converts all the elements of src into the start of dst.
type converter func(dst, src []byte)

// converterFor panics unless the dtypes are equal, or to is a floating type that loses no imaginary part.
func converterFor(to, from array.DType) converter {
	switch {
	case to == from:
		return func(dst, src []byte) { copy(dst[:len(src)], src) }
	case to == array.Complex128 && from == array.Complex64:
		return convertComplex[complex128, complex64]
	case to == array.Complex64 && from == array.Complex128:
		return convertComplex[complex64, complex128]
	case to == array.Float32:
		return realConverter[float32](from, 1)
	case to == array.Float64:
		return realConverter[float64](from, 1)
	case to == array.Complex64:
		return realConverter[float32](from, 2)
	case to == array.Complex128:
		return realConverter[float64](from, 2)
	}
	panic(fmt.Sprintf("cannot convert %s to %s", from, to))
}

// realConverter converts a dtype that is not complex. An element of the result is made of parts numbers of type To: one
// if it is real, and two if it is complex.
func realConverter[To float32 | float64](from array.DType, parts int) converter {
	var convert func(dst []To, src []byte, parts int)
	switch from {
	case array.Bool:
		convert = convertBool[To]
	case array.Int8:
		convert = convertReal[To, int8]
	case array.Int16:
		convert = convertReal[To, int16]
	case array.Int32:
		convert = convertReal[To, int32]
	case array.Int64:
		convert = convertReal[To, int64]
	case array.Uint8:
		convert = convertReal[To, uint8]
	case array.Uint16:
		convert = convertReal[To, uint16]
	case array.Uint32:
		convert = convertReal[To, uint32]
	case array.Uint64:
		convert = convertReal[To, uint64]
	case array.Float32:
		convert = convertReal[To, float32]
	case array.Float64:
		convert = convertReal[To, float64]
	default:
		panic(fmt.Sprintf("cannot convert %s as a real dtype", from))
	}
	return func(dst, src []byte) {
		to := array.Elements[To](dst)[:len(src)/from.Size()*parts]
		if parts == 2 {
			clear(to)
		}
		convert(to, src, parts)
	}
}

func convertBool[To float32 | float64](dst []To, src []byte, parts int) {
	for i, v := range src {
		dst[i*parts] = [2]To{0, 1}[(uint(v)+255)>>8]
	}
}

func convertReal[To float32 | float64, From array.Integer | float32 | float64](dst []To, src []byte, parts int) {
	for i, v := range array.Elements[From](src) {
		dst[i*parts] = To(v)
	}
}

func convertComplex[To, From complex64 | complex128](dst, src []byte) {
	to := array.Elements[To](dst)
	for i, v := range array.Elements[From](src) {
		to[i] = To(v)
	}
}
