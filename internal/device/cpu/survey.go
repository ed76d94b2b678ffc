package cpu

import (
	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

// keepFirst moves found to (row, col) if that comes earlier, by rows.
func keepFirst(found *device.Entry, row, col int) {
	if !found.Found || row < found.Row || row == found.Row && col < found.Col {
		*found = device.Entry{Found: true, Row: row, Col: col}
	}
}

func (typed[T]) scan(a device.Matrix, part device.Part) device.Survey {
	var survey device.Survey
	for j := range a.View.Cols {
		for i, entry := range column[T](a.View, j) {
			row, col := i, j
			if a.Transposed() {
				row, col = j, i
			}
			region := device.PartOf(row, col)
			if part&region == 0 || entry == 0 {
				continue
			}
			survey.NonZero |= region
			if v := matrix.Widen(entry); !matrix.IsFinite(v) {
				keepFirst(&survey.NonFinite, row, col)
			} else if size := magnitude(v); size > survey.Largest {
				survey.Largest = size
			}
		}
	}
	return survey
}

func (typed[T]) asymmetry(a device.View, tolerance float64) device.Entry {
	var found device.Entry
	plain, adjoint := read[T](a.Matrix()), read[T](a.Matrix().H())
	byTiles(a.Rows, a.Cols, func(i, j int) {
		if i <= j && !(magnitude(plain.at(i, j)-adjoint.at(i, j)) <= tolerance) {
			keepFirst(&found, i, j)
		}
	})
	return found
}

func (typed[T]) norm1(a device.View) float64 {
	var norm float64
	for j := range a.Cols {
		var sum float64
		for _, v := range column[T](a, j) {
			sum += magnitude(matrix.Widen(v))
		}
		norm = max(norm, sum)
	}
	return norm
}
