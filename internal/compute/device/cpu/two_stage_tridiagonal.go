package cpu

// The primitives of device.TwoStage for the tridiagonal problem.

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// float64s is the entries of a contiguous view.
func float64s(v device.View) []float64 { return array.Elements[float64](bytesOf(v))[:v.Rows*v.Cols] }

func int32s(v device.View) []int32 { return array.Elements[int32](bytesOf(v))[:v.Rows*v.Cols] }

func column(v device.View, j int) device.View { return v.Slice(0, j, v.Rows, 1) }

// bisect finds the smallest number over low, and up to high, at which reached is true. It halves the range of their bits, so it is as
// accurate for a tiny number as for a large one.
func bisect(low, high float64, reached func(float64) bool) float64 {
	ordinal := func(v float64) int64 { return int64(magnitudeBits(v)) * int64(math.Copysign(1, v)) }
	number := func(k int64) float64 { return math.Copysign(math.Float64frombits(uint64(max(k, -k))), float64(k)) }
	below, above := ordinal(low), ordinal(high)
	for below+1 < above {
		if middle := below + int64(uint64(above-below)/2); reached(number(middle)) {
			above = middle
		} else {
			below = middle
		}
	}
	return number(above)
}

func (s *stream) Stebz(d, e, w device.View) {
	const minPivot = 0x1p-1000
	if s.failed() {
		return
	}
	diagonal, squares := float64s(d), make([]float64, d.Rows)
	for i, v := range float64s(e) {
		squares[i+1] = v * v
	}
	for k := range w.Rows {
		// As many eigenvalues are up to x as pivots of T − x·I are not positive.
		value := bisect(-4, 4, func(x float64) bool {
			count, pivot := 0, 1.0
			for i, entry := range diagonal {
				if pivot = entry - x - squares[i]/pivot; pivot < minPivot {
					count, pivot = count+1, min(pivot, -minPivot)
				}
			}
			return count > k
		})
		if math.Abs(value) <= minPivot {
			value = 0
		}
		float64s(w)[k] = value
	}
}

// secular is one of device.Secular's equations.
type secular struct{ poles, weights, origins, offsets []float64 }

func secularOf(equations device.Secular, q int) secular {
	used := func(v device.View) []float64 { return float64s(column(v, q))[:int32s(equations.Sizes)[q]] }
	return secular{used(equations.Poles), used(equations.Weights), used(equations.Origins), used(equations.Offsets)}
}

func (f secular) at(origin, offset float64) float64 {
	sum := 1.0
	for i, weight := range f.weights {
		sum += weight * weight / (f.poles[i] - origin - offset)
	}
	return sum
}

// distance is pole i minus root j.
func (f secular) distance(i, j int) float64 { return f.poles[i] - f.origins[j] - f.offsets[j] }

func (s *stream) Laed4(equations device.Secular) {
	for q := 0; q < equations.Sizes.Rows && !s.failed(); q++ {
		f := secularOf(equations, q)
		for j, origin := range f.poles {
			var maxOffset float64
			direction := 1.0
			if j+1 == len(f.poles) {
				for _, weight := range f.weights {
					maxOffset += 2 * weight * weight
				}
			} else if maxOffset = (f.poles[j+1] - origin) / 2; f.at(origin, maxOffset) < 0 {
				origin, direction = f.poles[j+1], -1
			}
			f.origins[j] = origin
			isPastRoot := func(offset float64) bool { return direction*f.at(origin, direction*offset) >= 0 }
			f.offsets[j] = direction * bisect(0, maxOffset, isPastRoot)
		}
	}
}

// exactWeights is the weights for which the computed roots are exact, by Löwner's formula. With those, the vectors are orthogonal
// however close the roots are (Gu and Eisenstat, 1995).
func (f secular) exactWeights() []float64 {
	weights := make([]float64, len(f.poles))
	for i, pole := range f.poles {
		square := -f.distance(i, i)
		for j, other := range f.poles {
			if j != i {
				square *= f.distance(i, j) / (pole - other)
			}
		}
		weights[i] = math.Copysign(math.Sqrt(square), f.weights[i])
	}
	return weights
}

func (s *stream) Laed3(equations device.Secular, z device.Matrix, rows, wanted device.View) {
	for q := 0; q < equations.Sizes.Rows && !s.failed(); q++ {
		f, vectors, zRows := secularOf(equations, q), zeros(rows.Rows, wanted.Rows), int32s(column(rows, q))
		weights, entries := f.exactWeights(), make([]float64, len(f.poles))
		for c, j := range int32s(column(wanted, q)) {
			if int(j) >= len(f.poles) {
				vectors[c][zRows[j]] = 1
				continue
			}
			sum := 0.0
			for i, weight := range weights {
				entries[i] = weight / f.distance(i, int(j))
				sum += entries[i] * entries[i]
			}
			for i, entry := range entries {
				vectors[c][zRows[i]] = complex(entry/math.Sqrt(sum), 0)
			}
		}
		vectors.storeIn(z.Slice(q*rows.Rows, 0, rows.Rows, wanted.Rows))
	}
}

func (s *stream) Rot(z device.Matrix, rotations device.Rotations) {
	if s.failed() {
		return
	}
	columns, length := widen(z), z.View.Cols/rotations.Counts.Rows
	for q, count := range int32s(rotations.Counts) {
		pairs, coefficients := int32s(column(rotations.Pairs, q)), float64s(column(rotations.Coefficients, q))
		for k := count - 1; k >= 0; k-- {
			i, j := q*length+int(pairs[2*k]), q*length+int(pairs[2*k+1])
			cos, sin := complex(coefficients[2*k], 0), complex(coefficients[2*k+1], 0)
			for _, v := range columns {
				v[i], v[j] = cos*v[i]-sin*v[j], sin*v[i]+cos*v[j]
			}
		}
	}
	columns.storeIn(z)
}
