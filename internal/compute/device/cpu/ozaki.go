package cpu

// The primitives of device.Ozaki. The CPU never chooses that method, and has them so that it can be asked for and tested without a GPU.

import (
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// entries reads and writes a matrix of any floating type, one entry at a time.
type entries struct {
	array.Array
	device.Matrix
}

func entriesOf(m device.Matrix) entries {
	return entries{array.Array{Spec: array.Spec{DType: m.View.DType}, Data: bytesOf(m.View)}, m}
}

func (e entries) index(i, j int) int {
	if e.Transposed() {
		i, j = j, i
	}
	return i + j*e.View.Stride
}

func (e entries) at(i, j int) complex128 { return conjugateIf(e.Conjugated(), e.At(e.index(i, j))) }

// forEachColumn calls work for each column of a, unless the stream has failed.
func (s *stream) forEachColumn(a device.Matrix, work func(e entries, rows, j int)) {
	rows, cols := a.Dims()
	if !s.failed() {
		parallelFor(s.ctx, cols, rows, func(from, to int) {
			for j := from; j < to; j++ {
				work(entriesOf(a), rows, j)
			}
		})
	}
}

func planeColumn[T array.Element](v device.View, plane, j int) []T {
	return array.Elements[T](bytesOf(v))[plane*v.BatchStride+j*v.Stride:][:v.Rows]
}

func (s *stream) ColumnNorms(norms device.View, a device.Matrix) {
	s.forEachColumn(a, func(e entries, rows, j int) {
		// least stands for the squares that underflow.
		var squares, least float64
		for i := range rows {
			if v := e.at(i, j); v != 0 {
				squares, least = squares+real(v)*real(v)+imag(v)*imag(v), 0x1p-1000
			}
		}
		planeColumn[float64](norms, 0, 0)[j] = math.Sqrt(squares + least)
	})
}

func (s *stream) clearPlanes(v device.View, planes int) {
	for plane := 0; plane < planes && !s.failed(); plane++ {
		for j := range v.Cols {
			clear(planeColumn[int8](v, plane, j))
		}
	}
}

func (s *stream) Magnitudes(dst device.View, a device.Matrix, norms device.View, scale, lowest, highest float64) {
	s.clearPlanes(dst, 1)
	s.forEachColumn(a, func(e entries, rows, j int) {
		column, norm := planeColumn[int8](dst, 0, j), planeColumn[float64](norms, 0, 0)[j]
		for i := range rows {
			v := e.at(i, j)
			size := math.Abs(real(v))
			if a.View.DType.IsComplex() {
				size = min(size, math.Abs(imag(v)))
			}
			if norm == 0 {
				column[i] = math.MaxInt8
			} else if lowest <= norm && norm <= highest {
				column[i] = int8(min(math.MaxInt8, size*(scale/norm)))
			}
		}
	})
}

// residue is congruent to the integer x, and less than 2⁴¹ in magnitude.
func residue(x float64, modulus int64) int64 {
	high := math.Trunc(x * 0x1p-32)
	return int64(high)%modulus<<32 + int64(x-high*0x1p32)
}

// centred is x modulo a modulus, from −modulus/2 up.
func centred(x, modulus int64) int8 {
	return int8((x%modulus+modulus+modulus/2)%modulus - modulus/2)
}

func (s *stream) Residues(dst device.View, a device.Matrix, norms device.View, moduli device.Moduli) {
	s.clearPlanes(dst, moduli.Planes())
	s.forEachColumn(a, func(e entries, rows, j int) {
		unit, out := moduli.Unit(planeColumn[float64](norms, 0, 0)[j]), array.Elements[int8](bytesOf(dst))[j*dst.Stride:]
		for i := range rows {
			v := e.at(i, j)
			re, im := math.RoundToEven(real(v)/unit), math.RoundToEven(imag(v)/unit)
			for k, m := range moduli.List {
				modulus := int64(m.Value)
				if m.Root == 0 {
					out[k*dst.BatchStride+i] = centred(residue(re, modulus), modulus)
					continue
				}
				x, yr := residue(re, modulus), residue(im, modulus)*int64(m.Root)
				out[2*k*dst.BatchStride+i], out[(2*k+1)*dst.BatchStride+i] = centred(x+yr, modulus), centred(x-yr, modulus)
			}
		}
	})
}

// GemmInt8 multiplies blocks in float64, which is exact for sums of this size, since the BLAS is far faster than a loop over integers.
func (s *stream) GemmInt8(c, a, b device.View, planes int) {
	const side = 256
	rows, cols, depth := min(side, c.Rows), min(side, c.Cols), a.Rows
	memory := s.Alloc(array.Bytes(array.Float64, (rows+cols)*depth+rows*cols))
	defer s.Free(memory)
	factors := device.NewView(memory, array.Float64, depth, rows+cols)
	sums := device.NewView(memory, array.Float64, rows, cols)
	sums.Offset = (rows + cols) * depth
	for plane := range planes {
		for top := 0; top < c.Rows; top += side {
			left := factors.Slice(0, 0, depth, min(side, c.Rows-top))
			s.Copy(left, a.Member(plane).Slice(0, top, depth, left.Cols))
			for first := 0; first < c.Cols; first += side {
				right := factors.Slice(0, rows, depth, min(side, c.Cols-first))
				s.Copy(right, b.Member(plane).Slice(0, first, depth, right.Cols))
				block := sums.Slice(0, 0, left.Cols, right.Cols)
				s.Gemm(1, left.Matrix().T(), right.Matrix(), 0, block)
				for j := 0; j < block.Cols && !s.failed(); j++ {
					for i, sum := range planeColumn[float64](block, 0, j) {
						planeColumn[int32](c, plane, first+j)[top+i] = int32(sum)
					}
				}
			}
		}
	}
}

func (s *stream) MinInt32(a device.View, out *int) {
	*out = math.MaxInt32
	for j := 0; j < a.Cols && !s.failed(); j++ {
		*out = min(*out, int(slices.Min(planeColumn[int32](a, 0, j))))
	}
}

// longSum is a long integer whose digits have yet to be carried.
type longSum [len(device.Digits{})]int64

func (sum *longSum) add(factor int64, digits device.Digits) {
	for i, digit := range digits {
		sum[i] += factor * int64(digit)
	}
}

// reduced is the number nearest 0 that is congruent to the sum, as head + tail. See reduce in ozaki.cu.
func (sum *longSum) reduced(moduli device.Moduli) (head, tail float64) {
	const base = 1 << device.DigitBits
	var estimate float64
	for _, digit := range slices.Backward(sum[:]) {
		estimate = estimate*base + float64(digit)
	}
	sum.add(-int64(math.Round(estimate/moduli.Size)), moduli.Product)
	for i := range len(sum) - 1 {
		carry := (sum[i] + base/2) >> device.DigitBits
		sum[i], sum[i+1] = sum[i]-carry*base, sum[i+1]+carry
	}
	for _, digit := range slices.Backward(sum[:]) {
		next := head*base + float64(digit)
		head, tail = next, tail*base+(head*base-next+float64(digit))
	}
	return head, tail
}

// lowPartUnit is the unit in which this sum's low part is counted.
func lowPartUnit(dtype array.DType, sum float64) float64 {
	_, exponent := math.Frexp(sum)
	return math.Ldexp(dtype.Eps(), exponent-1-device.LowPartBits)
}

// addCompensated rounds x + y + small to a dtype, and gives its low part too. See add_compensated in ozaki.cu.
func addCompensated(dtype array.DType, x, y, small float64) (rounded float64, low int16) {
	sum := x + y
	if math.IsInf(sum, 0) {
		return sum, 0
	}
	part := sum - x
	small += (x - (sum - part)) + (y - part)
	rounded = real(dtype.Round(complex(sum+small, 0)))
	return rounded, int16(math.RoundToEven((sum - rounded + small) / lowPartUnit(dtype, rounded)))
}

// lowPartsAt has the low part of an entry's real part, and of any imaginary one. It is empty if the view is.
func lowPartsAt(low device.View, i, j int) []int16 {
	if low.Empty() {
		return nil
	}
	size := low.DType.Size()
	return array.Elements[int16](bytesOf(low)[size*(i+j*low.Stride):][:size])
}

func partsOf(v complex128) [2]float64 { return [2]float64{real(v), imag(v)} }

func (s *stream) Reconstruct(alpha complex128, residues, rowNorms, columnNorms device.View, moduli device.Moduli, beta complex128,
	c, oldLow, low device.View,
) {
	s.forEachColumn(c.Matrix(), func(e entries, rows, j int) {
		in := array.Elements[int32](bytesOf(residues))[j*residues.Stride:]
		columnUnit := moduli.Unit(planeColumn[float64](columnNorms, 0, 0)[j])
		for i, norm := range planeColumn[float64](rowNorms, 0, 0)[:rows] {
			var re, im longSum
			for k, m := range moduli.List {
				if m.Root == 0 {
					re.add(int64(in[k*residues.BatchStride+i]), m.Weights[0])
					continue
				}
				plus, minus := int64(in[2*k*residues.BatchStride+i]), int64(in[(2*k+1)*residues.BatchStride+i])
				re.add(plus+minus, m.Weights[0])
				im.add(plus-minus, m.Weights[1])
			}
			reHead, reTail := re.reduced(moduli)
			imHead, imTail := im.reduced(moduli)
			unit := moduli.Unit(norm)
			term := func(re, im float64) complex128 { return scaled(alpha, complex(re*unit*columnUnit, im*unit*columnUnit)) }
			var scaledC complex128
			if beta != 0 {
				scaledC = scaled(beta, e.at(i, j))
			}
			if low.Empty() {
				e.Set(e.index(i, j), term(reHead+reTail, imHead+imTail)+scaledC)
				continue
			}
			sum, small := partsOf(term(reHead, imHead)), partsOf(term(reTail, imTail))
			for part, old := range lowPartsAt(oldLow, i, j) {
				small[part] += float64(old) * lowPartUnit(c.DType, partsOf(scaledC)[part])
			}
			lows := lowPartsAt(low, i, j)
			for part := range lows {
				sum[part], lows[part] = addCompensated(c.DType, sum[part], partsOf(scaledC)[part], small[part])
			}
			e.Set(e.index(i, j), complex(sum[0], sum[1]))
		}
	})
}
