//go:build cuda

package cuda

// The primitives of device.Arrays, whose kernels are in arrays.cu. launch takes a kernel's name, its grid, a view, and then one
// 64-bit word for each other parameter. launchReduction also passes the kernel's result words to deliver, at the next wait.

import (
	"math"
	"slices"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// maxStridedAxes is MAX_AXES in arrays.cu: the axes of a batch, and the two of a matrix.
const maxStridedAxes = array.MaxAxes + 2

func (s *stream) Copy(dst, src device.View) {
	if dst.DType != src.DType || !dst.Contiguous() || !src.Contiguous() {
		s.launch("copy", blockPerTile(dst), dst, pointer(src), uint64(src.Stride), uint64(src.DType))
	} else if bytes := array.Bytes(dst.DType, dst.Rows, dst.Cols); bytes > 0 && !s.stopped() {
		err := cu.MemcpyDtoDAsync(cu.DevicePtr(address(dst)), cu.DevicePtr(address(src)), bytes, s.queue)
		s.driverCall("cuMemcpyDtoDAsync", err, "bytes", bytes)
	}
}

func (s *stream) CopyStrided(dst device.View, src array.Array, first int) {
	if dst.Empty() {
		return
	}
	spec := src.Coalesced()
	start := pointer(device.View{Buffer: src.Buffer, DType: src.DType, Offset: spec.Offset})
	// The kernel's last parameter is the struct Axes: the number of axes, and then a length and a stride for each.
	params := append(make([]uint64, 0, 4+2*maxStridedAxes), start, uint64(src.DType), uint64(first), uint64(len(spec.Shape)))
	for axis, length := range slices.Backward(spec.Shape) {
		params = append(params, uint64(length), uint64(spec.Strides[axis]))
	}
	s.launch("copy_strided", threadPerRow(dst), dst, params[:cap(params)]...)
}

func (s *stream) Fill(dst device.View, part device.Part, value float64) {
	s.launch("fill", blockPerTile(dst), dst, uint64(part), float(value))
}

func (s *stream) AddDiagonal(a device.View, shift complex128, makeReal bool) {
	s.launch("add_diagonal", grid{blockPerTile(a.Diagonal()).y, 1}, a, float(real(shift)), float(imag(shift)), flag(makeReal))
}

func (s *stream) Transpose(a device.View, part device.Part) {
	s.launch("transpose", blockPerTilePair(a), a, uint64(part))
}

func (s *stream) Symmetrize(a device.View) { s.launch("symmetrize", blockPerTilePair(a), a) }

func (s *stream) GatherRows(dst, src, rows device.View) {
	s.launch("gather_rows", blockPerTile(dst), dst, pointer(src), uint64(src.Stride), pointer(rows))
}

func (s *stream) Trttp(a device.View, part device.Part, packed device.View, first int) {
	s.packTriangle(a, part, packed, first, false)
}

func (s *stream) Tpttr(a device.View, part device.Part, packed device.View, first int) {
	s.packTriangle(a, part, packed, first, true)
}

func (s *stream) packTriangle(a device.View, part device.Part, packed device.View, first int, unpack bool) {
	s.launch("pack_triangle", threadPerRow(packed), a, uint64(part), pointer(packed), uint64(first), uint64(packed.Rows), flag(unpack))
}

func (s *stream) ScaleToSingle(dst, src, scales device.View) {
	s.launch("scale_to_single", blockPerColumn(src), src, pointer(dst), uint64(dst.Stride), pointer(scales))
}

func (s *stream) AddCorrection(x, correction, scales device.View) {
	s.launch("add_correction", blockPerColumn(x), x, pointer(correction), uint64(correction.Stride), pointer(scales))
}

// decodePosition reads the word in which a search leaves its result: the complement of row·cols + col, or 0 if it found nothing.
func decodePosition(word uint64, cols int) device.Position {
	if word == 0 {
		return device.Position{}
	}
	return device.Position{Found: true, Row: int(^word) / cols, Col: int(^word) % cols}
}

func (s *stream) Scan(a device.Matrix, part device.Part, out *device.ScanResult) {
	_, cols := a.Dims()
	rowStep, colStep := cols, 1
	if a.Transposed() {
		rowStep, colStep = 1, cols
	}
	deliver := func(words []uint64) {
		*out = device.ScanResult{
			NonFinite: decodePosition(words[0], cols), MaxAbs: math.Float64frombits(words[1]), NonZero: a.PartOfView(device.Part(words[2])),
		}
	}
	s.launchReduction(deliver, "scan", blockPerTile(a.View), a.View, uint64(a.PartOfView(part)), uint64(rowStep), uint64(colStep))
}

func (s *stream) FindAsymmetry(a device.View, shift, tolerance float64, out *device.Position) {
	deliver := func(words []uint64) { *out = decodePosition(words[0], a.Cols) }
	s.launchReduction(deliver, "find_asymmetry", blockPerTilePair(a), a, float(shift), float(tolerance))
}

func (s *stream) Norm1(a device.View, out *float64) {
	s.launchReduction(func(words []uint64) { *out = math.Float64frombits(words[0]) }, "norm1", blockPerColumn(a), a)
}
