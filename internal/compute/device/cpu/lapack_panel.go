package cpu

// The parts of the blocked LU that a GPU runs. The CPU never chooses that algorithm, and has them so that it can be tested
// without a GPU. Their matrices are transposed views, so a row is contiguous.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// PanelWidth is 0, which chooses Getrf over the blocked LU, since no two primitives overlap here.
func (*stream) PanelWidth(int, int) int { return 0 }

func (s *stream) Getf2(panel device.Matrix, first int, pivots device.View) {
	rows, cols := panel.Dims()
	width := min(device.Getf2Width(panel.View.DType), cols-first)
	end, swaps := first+width, make([]int, width)
	s.onColumnMajorCopy(panel.Slice(first, first, rows-first, width), func(strip device.View) { s.Getrf(strip, swaps, new(int)) })
	if s.failed() {
		return
	}
	for i, row := range swaps {
		array.Elements[int32](bytesOf(pivots))[first+i] = int32(first + row)
		swapContiguousRows(panel.Slice(0, 0, rows, first), first+i, first+row)
		swapContiguousRows(panel.Slice(0, end, rows, cols-end), first+i, first+row)
	}
	s.TrsmRight(panel.Slice(first, first, width, width).T(), device.StrictUpper, panel.Slice(first, end, width, cols-end).View)
}

func (s *stream) Laswp(a device.Matrix, pivots device.View) {
	if s.failed() || pivots.Empty() {
		return
	}
	for i, row := range array.Elements[int32](bytesOf(pivots))[:pivots.Rows] {
		swapContiguousRows(a, i, int(row))
	}
}

func swapContiguousRows(a device.Matrix, i, j int) {
	if a.View.Empty() {
		return
	}
	length := a.View.Rows * a.View.DType.Size()
	one, other := bytesOf(a.View.Slice(0, i, 0, 0))[:length], bytesOf(a.View.Slice(0, j, 0, 0))[:length]
	for k := range one {
		one[k], other[k] = other[k], one[k]
	}
}

// onColumnMajorCopy lets work change a by way of a column-major copy.
func (s *stream) onColumnMajorCopy(a device.Matrix, work func(device.View)) {
	rows, cols := a.Dims()
	dtype := a.View.DType
	copied := device.NewView(s.Alloc(array.Bytes(dtype, rows, cols)), dtype, rows, cols)
	defer s.Free(copied.Buffer)
	s.Geam(copied, 1, a, 0, device.Matrix{})
	work(copied)
	s.Geam(a.View, 1, copied.Matrix().Apply(a.Trans), 0, device.Matrix{})
}
