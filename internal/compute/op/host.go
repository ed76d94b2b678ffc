package op

// A matrix in host memory is a device.Matrix whose Buffer is a hostMemory. So it is sliced and transposed like any other, but only the
// functions in this file can read or write it.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

type hostMemory struct {
	data    []byte
	packing array.Packing
}

// HostLayout is how an operand lies in host memory. It has no Buffer, and serves to plan tiles.
func (a Args) HostLayout(operand string) device.Matrix {
	m, _ := device.MatrixOf(array.Array{Spec: a.Operands[operand]})
	return m
}

// HostOperand is an operand in host memory, in its own dtype. A vector is one column.
func (x *TiledExec) HostOperand(name string) device.Matrix {
	m, source := x.Args.HostLayout(name), x.HostInput(name, 0)
	packing := array.Packing{Spec: x.Args.Operands[name], Triangle: x.run.inputs[name].Triangle}
	m.View.Buffer = &hostMemory{source.Data[source.Offset*source.DType.Size():], packing}
	return m
}

// HostMatrix lays a matrix in C order over host memory, such as an output's.
func HostMatrix(data []byte, dtype array.DType, rows, cols int) device.Matrix {
	m, _ := device.MatrixOf(array.Array{Spec: array.NewSpec(dtype, rows, cols), Buffer: &hostMemory{data: data}})
	return m
}

// HostEntry reads one entry of a matrix in host memory that is not conjugated.
func HostEntry(m device.Matrix, row, col int) complex128 {
	v := m.Slice(row, col, 1, 1).View
	memory, size := v.Buffer.(*hostMemory), int64(v.DType.Size())
	data := memory.data
	if memory.packing.IsPacked() {
		for data = range memory.packing.Unpacked(data, int64(v.Offset)*size, int64(v.Offset+1)*size) {
			v.Offset = 0
		}
	}
	return array.Array{Spec: array.Spec{DType: v.DType}, Data: data}.At(v.Offset)
}

// Fetch copies a window of a matrix in host memory into a buffer, in the matrix's own dtype.
func (x *TiledExec) Fetch(into device.Buffer, window device.View) device.View {
	tile, size := device.NewView(into, window.DType, window.Rows, window.Cols), window.DType.Size()
	source := window.Buffer.(*hostMemory)
	if !source.packing.IsPacked() {
		x.UploadTile(tile, source.data[window.Offset*size:], window.Stride)
		x.ToDeviceBytes += array.Bytes(tile.DType, tile.Rows, tile.Cols)
		return tile
	}

	// The columns of a packed triangle are not evenly spaced, so each is a copy of its own.
	x.Fill(tile, device.Full, 0)
	top, left := window.Offset%window.Stride, window.Offset/window.Stride
	for col := left; col < left+tile.Cols; col++ {
		from, to := top, min(top+tile.Rows, col+1)
		if source.packing.StartsAtDiagonal() {
			from, to = max(top, col), top+tile.Rows
		}
		start := col * window.Stride
		for kept := range source.packing.Unpacked(source.data, int64((start+from)*size), int64((start+to)*size)) {
			x.UploadTile(tile.Slice(from-top, col-left, to-from, 1), kept, to-from)
			x.ToDeviceBytes += int64(len(kept))
		}
	}
	return tile
}

// Store copies a tile to a window of a HostMatrix.
func (x *TiledExec) Store(window, tile device.View) {
	x.DownloadTile(window.Buffer.(*hostMemory).data[window.Offset*window.DType.Size():], window.Stride, tile)
}
