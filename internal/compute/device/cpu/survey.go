package cpu

import (
	"math"
	"slices"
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

func (t typed[T]) scan(a device.Matrix, part device.Part) device.ScanResult {
	var mu sync.Mutex
	var whole device.ScanResult
	spread(t.ctx, a.View.Cols, a.View.Rows, func(left, right int) {
		piece := t.scanColumns(a, part, left, right)
		mu.Lock()
		defer mu.Unlock()
		whole.MaxAbs, whole.NonZero = max(whole.MaxAbs, piece.MaxAbs), whole.NonZero|piece.NonZero
		if at := piece.NonFinite; at.Found {
			keepFirst(&whole.NonFinite, at.Row, at.Col)
		}
	})
	return whole
}

// scanColumns surveys what lies in some columns of a's view.
func (typed[T]) scanColumns(a device.Matrix, part device.Part, left, right int) (survey device.ScanResult) {
	var realRoom [runLength]float64
	var room [runLength]complex128
	isReal := !a.View.DType.IsComplex()
	for j := left; j < right; j++ {
		col := column[T](a.View, j)
		for _, region := range regions() {
			for top, end := inPart(a.PartOfView(part&region), j, 0, len(col)); top < end; top += runLength {
				run := col[top:min(top+runLength, end)]
				if isReal {
					if largest := largestMagnitude(widenReal(realRoom[:], run)); largest <= math.MaxFloat64 {
						if largest > 0 {
							survey.MaxAbs, survey.NonZero = max(survey.MaxAbs, largest), survey.NonZero|region
						}
						continue
					}
				}
				for i, v := range widen(room[:], run, false) {
					if v != 0 {
						survey.NonZero |= region
					}
					switch {
					case size(v) <= survey.MaxAbs && size(v) <= math.MaxFloat64:
					case array.IsFinite(v):
						survey.MaxAbs = max(survey.MaxAbs, magnitude(v))
					case a.Transposed():
						keepFirst(&survey.NonFinite, j, top+i)
					default:
						keepFirst(&survey.NonFinite, top+i, j)
					}
				}
			}
		}
	}
	return survey
}

// largestMagnitude is NaN if an entry is. Without their signs floats are in the order of their bits, with NaN last.
func largestMagnitude(run []float64) float64 {
	var largest uint64
	for _, v := range run {
		largest = max(largest, math.Float64bits(v)<<1)
	}
	return math.Float64frombits(largest >> 1)
}

func (t typed[T]) asymmetry(a device.View, shift, tolerance float64) device.Position {
	var mu sync.Mutex
	var found device.Position
	entries := read[T](a.Matrix())
	root := func(i int) float64 { return math.Sqrt(math.Abs(real(entries.at(i, i)) + shift)) }
	t.bySquares(a, device.Upper, func(top, left, rows, cols int) {
		var plain, image square[T]
		var plainRoom, imageRoom [squareSide]complex128
		var first device.Position
		plain.load(a.Matrix().Slice(top, left, rows, cols))
		image.load(a.Matrix().T().Slice(top, left, rows, cols))
		for j := range cols {
			length := min(rows, left+j-top+1)
			if !a.DType.IsComplex() && equalAndFinite(plain[j][:length], image[j][:length]) {
				continue
			}
			mirrored := widen(imageRoom[:], image[j][:length], a.DType.IsComplex())
			for i, v := range widen(plainRoom[:], plain[j][:length], false) {
				gap := magnitude(v - mirrored[i])
				if gap != 0 && !(gap <= math.MaxFloat64 && (gap <= tolerance*magnitude(v) || gap <= tolerance*root(top+i)*root(left+j))) {
					keepFirst(&first, top+i, left+j)
				}
			}
		}
		if first.Found {
			mu.Lock()
			defer mu.Unlock()
			keepFirst(&found, first.Row, first.Col)
		}
	})
	return found
}

func equalAndFinite[T array.Float](a, b []T) bool {
	for i, v := range a {
		if v-b[i] != 0 {
			return false
		}
	}
	return true
}

func (t typed[T]) norm1(a device.View) float64 {
	var mu sync.Mutex
	var norm float64
	spread(t.ctx, a.Cols, a.Rows, func(left, right int) {
		var room [runLength]complex128
		var largest float64
		for j := left; j < right; j++ {
			var sum float64
			for run := range slices.Chunk(column[T](a, j), runLength) {
				for _, v := range widen(room[:], run, false) {
					sum += magnitude(v)
				}
			}
			largest = max(largest, sum)
		}
		mu.Lock()
		defer mu.Unlock()
		norm = max(norm, largest)
	})
	return norm
}
