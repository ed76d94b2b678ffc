package cpu

// The primitives that read a matrix to find a number or an entry. A typed[T] works on a group: t.count members of a batch.
// A band is a device.Part as a range of rows in each column. magnitudeBits is the bits of |x|, which sort with NaN last.

import (
	"math"
	"math/cmplx"
	"sync"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// keepFirst moves found to (row, col) if that comes earlier, by rows.
func keepFirst(found *device.Position, row, col int) {
	if !found.Found || row < found.Row || row == found.Row && col < found.Col {
		*found = device.Position{Found: true, Row: row, Col: col}
	}
}

func (s *stream) Scan(a device.Matrix, part device.Part, out *device.ScanResult) {
	*out = device.ScanResult{}
	s.run(func(r routines) { *out = r.scan(a, part) }, a.View)
}

func (t typed[T]) scan(a device.Matrix, part device.Part) (result device.ScanResult) {
	var mu sync.Mutex
	entries := t.view(a.View)
	parallelFor(t.ctx, a.View.Cols, a.View.Rows, func(left, right int) {
		for _, region := range []device.Part{device.StrictUpper, device.Diagonal, device.StrictLower} {
			if part&region == 0 {
				continue
			}
			columns := columnRange{left, right, a.View.Rows, a.View.Stride, bandOf(a.PartOfView(region))}
			var nonFinite device.Position
			largest := maxAbs(entries.data, &columns)
			nonZero := largest != 0
			if !(largest <= math.MaxFloat64) {
				largest, nonFinite = findNonFinite(entries.data, &columns, a.Transposed())
			}
			mu.Lock()
			result.MaxAbs = max(result.MaxAbs, largest)
			if nonZero {
				result.NonZero |= region
			}
			if nonFinite.Found {
				keepFirst(&result.NonFinite, nonFinite.Row, nonFinite.Col)
			}
			mu.Unlock()
		}
	})
	return result
}

// columnRange is the entries of a view that lie in a band, in the columns from left up to right.
type columnRange struct {
	left, right, rows, stride int
	band
}

// columnsOf is all of a view's entries in a band.
func columnsOf(v device.View, b band) columnRange {
	if b == bandOf(device.Full) && v.Contiguous() {
		return columnRange{0, 1, v.Rows * v.Cols, 0, b}
	}
	return columnRange{0, v.Cols, v.Rows, v.Stride, b}
}

// maxAbs is the largest magnitude in a range. It is not finite if an entry is not.
func maxAbs[T array.Float](data []T, c *columnRange) float64 {
	var bits uint64
	for j := c.left; j < c.right; j++ {
		top, bottom := c.clip(j, 0, c.rows)
		if top >= bottom {
			continue
		}
		column := data[j*c.stride+top : j*c.stride+bottom]
		for i := range column {
			if v := load(&column[i]); isComplex[T]() {
				bits = max(bits, magnitudeBits(real(v)*real(v)+imag(v)*imag(v)))
			} else {
				bits = max(bits, magnitudeBits(real(v)))
			}
		}
	}
	largest := math.Float64frombits(bits)
	if !isComplex[T]() {
		return largest
	}
	if isModerate(largest) {
		return math.Sqrt(largest)
	}
	// The squares may have overflowed or underflowed.
	largest, nonFinite := findNonFinite(data, c, false)
	if nonFinite.Found {
		return math.NaN()
	}
	return largest
}

// findNonFinite finds the largest finite entry in a range, and the first that is not finite.
func findNonFinite[T array.Float](data []T, c *columnRange, transposed bool) (largest float64, first device.Position) {
	for j := c.left; j < c.right; j++ {
		for i, bottom := c.clip(j, 0, c.rows); i < bottom; i++ {
			switch v := load(&data[j*c.stride+i]); {
			case v == 0:
			case array.IsFinite(v):
				largest = max(largest, magnitude(v))
			case transposed:
				keepFirst(&first, j, i)
			default:
				keepFirst(&first, i, j)
			}
		}
	}
	return largest, first
}

func (s *stream) Norm1(a device.View, out *float64) {
	*out = 0
	s.run(func(r routines) { *out = r.norm1(a) }, a)
}

func (t typed[T]) norm1(a device.View) (norm float64) {
	var mu sync.Mutex
	data := t.view(a).data
	parallelFor(t.ctx, a.Cols, a.Rows, func(left, right int) {
		largest := maxColumnSum(data[left*a.Stride:], a.Rows, right-left, 1, a.Stride)
		mu.Lock()
		defer mu.Unlock()
		norm = max(norm, largest)
	})
	return norm
}

// maxColumnSum is the 1-norm of the matrix whose entry (i, j) is data[i*rowStride + j*colStride].
func maxColumnSum[T array.Float](data []T, rows, cols, rowStride, colStride int) float64 {
	var bits uint64
	for j := range cols {
		var sum float64
		for i, at := 0, j*colStride; i < rows; i, at = i+1, at+rowStride {
			if v := load(&data[at]); isComplex[T]() {
				sum += magnitude(v)
			} else {
				sum += math.Abs(real(v))
			}
		}
		bits = max(bits, magnitudeBits(sum))
	}
	return math.Float64frombits(bits)
}

func (b batch) Reduce(a device.Matrix, what device.Reduction, out []float64) {
	clear(out)
	b.run(func(r routines) { r.reduce(a, what, out) }, a.View)
}

func (t typed[T]) reduce(a device.Matrix, what device.Reduction, out []float64) {
	entries := t.matrix(a)
	rows, cols := a.Dims()
	out = out[t.first:][:t.count]
	switch what {
	case device.MinAbsDiagonal:
		for m := range out {
			out[m] = math.Inf(1)
			for i := range min(rows, cols) {
				out[m] = min(out[m], magnitude(load(&entries.data[m*entries.batchStride+i*(a.View.Stride+1)])))
			}
		}
	case device.OneNorm:
		for m := range out {
			out[m] = maxColumnSum(entries.data[m*entries.batchStride:], rows, cols, entries.rowStride, entries.colStride)
		}
	default:
		for _, band := range bandsOf(a.PartOfView(device.Part(what))) {
			columns := columnsOf(a.View, band)
			for m := range out {
				out[m] = max(out[m], maxAbs(entries.data[m*entries.batchStride:], &columns))
			}
		}
	}
}

func (s *stream) FindAsymmetry(a device.View, shift, tolerance float64, out *device.Position) {
	*out = device.Position{}
	s.run(func(r routines) {
		r.findAsymmetry(a, shift, tolerance, func(_ int, at device.Position) { keepFirst(out, at.Row, at.Col) })
	}, a)
}

func (b batch) FindAsymmetry(a device.View, shift, tolerance float64, out []float64) {
	clear(out)
	b.run(func(r routines) {
		r.findAsymmetry(a, shift, tolerance, func(member int, _ device.Position) { out[member] = 1 })
	}, a)
}

// findAsymmetry reports the first asymmetric entry of each block that has one. It makes one report at a time.
func (t typed[T]) findAsymmetry(a device.View, shift, tolerance float64, report func(member int, at device.Position)) {
	var mu sync.Mutex
	// search compares the block at (top, left) with the same block of the transpose.
	search := func(t typed[T], block, transposed strided[T], top, left, rows, cols int) {
		whole := t.view(a)
		for m := range t.count {
			var first device.Position
			diagonal := func(i int) *T { return &whole.data[m*whole.batchStride+i*(a.Stride+1)] }
			for j := range cols {
				column := block.data[m*block.batchStride+j*block.colStride:][:min(rows, left+j-top+1)]
				mirror := transposed.data[m*transposed.batchStride+j*transposed.colStride:]
				for i := countSymmetric(column, mirror, transposed.rowStride); i < len(column); i++ {
					if isAsymmetric(&column[i], &mirror[i*transposed.rowStride], diagonal(top+i), diagonal(left+j), shift, tolerance) {
						keepFirst(&first, top+i, left+j)
					}
				}
			}
			if first.Found {
				mu.Lock()
				report(t.first+m, first)
				mu.Unlock()
			}
		}
	}
	if a.Rows*a.Cols <= maxUnbufferedEntries {
		search(t, t.view(a), t.matrix(a.Matrix().T()), 0, 0, a.Rows, a.Cols)
		return
	}
	for m := range t.count {
		t := t.member(m)
		t.forEachSquare(a, device.Upper, func(top, left, rows, cols int) {
			var one, other square[T]
			block, transposed := a.Matrix().Slice(top, left, rows, cols), a.Matrix().T().Slice(top, left, rows, cols)
			search(t, t.buffered(block, &one), t.buffered(transposed, &other), top, left, rows, cols)
		})
	}
}

// countSymmetric counts the entries at the start of a column that are finite, and exactly the conjugates of their mirror images.
func countSymmetric[T array.Float](column, mirror []T, step int) int {
	for i := range column {
		if v, image := load(&column[i]), load(&mirror[i*step]); real(v)-real(image) != 0 || imag(v)+imag(image) != 0 {
			return i
		}
	}
	return len(column)
}

// isAsymmetric applies the test of device.Arrays.FindAsymmetry to the entries a[i,j], a[j,i], a[i,i] and a[j,j].
func isAsymmetric[T array.Float](ij, ji, ii, jj *T, shift, tolerance float64) bool {
	difference := load(ij) - cmplx.Conj(load(ji))
	if difference == 0 {
		return false
	}
	gap := magnitude(difference)
	root := func(diagonal *T) float64 { return math.Sqrt(math.Abs(real(load(diagonal)) + shift)) }
	return !(gap <= math.MaxFloat64 && (gap <= tolerance*magnitude(load(ij)) || gap <= tolerance*root(ii)*root(jj)))
}
