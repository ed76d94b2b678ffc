//go:build cuda

package cuda

// The primitives of device.Indexing, whose kernels are in indexing.cu.

import (
	"math/rand/v2"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// columnOf is a view that starts at an array's first element and has a row for each. Its dtype is one of sizeTypes.
func columnOf(a array.Array) device.View {
	types := sizeTypes()
	dtype := types[slices.IndexFunc(types, func(d array.DType) bool { return d.Size() == a.DType.Size() })]
	column := device.NewView(a.Buffer, dtype, a.Len(), 1)
	column.Offset = a.Offset
	return column
}

func (s *stream) Gather(dst, src, offsets array.Array) { s.move(dst, src, offsets, false) }

// Scatter first removes all but the last of equal offsets, since threads write in no fixed order.
func (s *stream) Scatter(dst, src, offsets array.Array, workspace device.Buffer) {
	if workspace != nil && dst.Len() > 0 {
		list, table, seed := columnOf(offsets), device.NewView(workspace, array.Uint8, 1, 1), rand.Uint64()
		list.DType = array.Int64
		s.zero(address(table), int(device.ScatterWorkspace(list.Rows)))
		s.launch("insert_offsets", threadPerRow(list), list, pointer(table), seed)
		s.launch("mark_repeats", threadPerRow(list), list, pointer(table), seed)
	}
	s.move(dst, src, offsets, true)
}

func (s *stream) move(dst, src, offsets array.Array, isScatter bool) {
	if dst.Len() == 0 {
		return
	}
	specs := array.CoalesceTogether(dst.Spec, src.Spec, offsets.BroadcastTo(dst.Shape))
	// The kernel's last parameter is the struct MoveAxes: the number of axes, and then a length and three strides for each.
	params := make([]uint64, 0, 4+4*array.MaxAxes)
	params = append(params, pointer(columnOf(src)), pointer(columnOf(offsets)), flag(isScatter), uint64(len(specs[0].Shape)))
	for axis, length := range slices.Backward(specs[0].Shape) {
		params = append(params, uint64(length))
		for _, spec := range specs {
			params = append(params, uint64(spec.Strides[axis]))
		}
	}
	column := columnOf(dst)
	s.launch("move_by_offsets", threadPerRow(column), column, params[:cap(params)]...)
}

// rangeStep is RANGE_STEP in indexing.cu.
const rangeStep = 4 * tile

// Nonzero gives each warp a range of the mask. The counts of the earlier ranges tell it where in dst to write.
func (s *stream) Nonzero(dst, mask array.Array, count *int) {
	flags, positions := columnOf(mask), columnOf(dst)
	positions.DType = array.Int64
	blocks := min(max(1, ceilDiv(flags.Rows, warps*rangeStep)), s.maxBlocks)
	span := uint64(ceilDiv(flags.Rows, blocks*warps*rangeStep) * rangeStep)
	result := make([]byte, 8)
	s.withScratch(8*(1+blocks*warps), func(scratch device.View) {
		total, counts := scratch.Slice(0, 0, 8, 1), pointer(scratch)+8
		l := shape(blocks, 1, lib.Independent)
		s.launchAs(l, "count_nonzero", flags, span, counts)
		s.launchAs(l, "list_nonzero", flags, span, counts, pointer(positions), uint64(dst.Len()), pointer(total))
		s.launch("fill_unlisted", threadPerRow(positions), positions, pointer(total))
		s.Download(result, total)
		s.afterWait = append(s.afterWait, func() { *count = int(array.Elements[int64](result)[0]) })
	})
}
