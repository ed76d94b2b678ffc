package cpu

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
)

// rowSum is a row of a term times a probe.
type rowSum struct {
	value complex128
	bound float64
}

// project gives each row to one thread, which always sums it in the same order, so the bits do not depend on the threads.
func (t typed[T]) project(y probe, term device.Term, x probe) {
	rows, cols := term.Matrix.Dims()
	sumRows := t.sumAnyRows
	if !term.Matrix.View.DType.IsComplex() && term.Elementwise == nil {
		sumRows = t.sumRealRows
	}
	spread(t.ctx, (rows+runLength-1)/runLength, runLength*cols, func(from, to int) {
		room := make([]rowSum, min(runLength, rows))
		for top := from * runLength; top < to*runLength; top += runLength {
			sums := room[:min(runLength, rows-top)]
			clear(sums)
			sumRows(sums, top, term, x)
			for k, sum := range sums {
				i := top + k
				if i < cols && term.Shift != 0 {
					sum.value += term.Shift * x.values[i]
					sum.bound += size(term.Shift) * real(x.bounds[i])
				}
				y.values[i] += scaled(term.Scale, sum.value)
				y.bounds[i] += complex(size(term.Scale)*sum.bound+term.Slack, 0)
			}
		}
	})
}

// byRuns visits the runs of the term's view that hold its rows from top to bottom, each as its rows in column j.
func byRuns(term device.Term, top, bottom int, visit func(from, to, j int)) {
	_, cols := term.Matrix.Dims()
	if !term.Matrix.Transposed() {
		for j := range cols {
			if from, to := inPart(term.Part, j, top, bottom); from < to {
				visit(from, to, j)
			}
		}
		return
	}
	for j := top; j < bottom; j++ {
		for from, end := inPart(term.Part.T(), j, 0, cols); from < end; from += runLength {
			visit(from, min(from+runLength, end), j)
		}
	}
}

// sumAnyRows adds to sums the term's rows, from top on, times x.
func (typed[T]) sumAnyRows(sums []rowSum, top int, term device.Term, x probe) {
	var room [runLength]complex128
	byRuns(term, top, top+len(sums), func(from, to, j int) {
		run := widen(room[:], column[T](term.Matrix.View, j)[from:to], term.Matrix.Conjugated())
		if term.RealDiagonal && from <= j && j < to {
			run[j-from] = complex(real(run[j-from]), 0)
		}
		if term.Elementwise != nil {
			times := read[T](term.Elementwise.Apply(term.Matrix.Trans & device.Transpose))
			for k := range run {
				run[k] *= times.at(from+k, j)
			}
		}
		if term.Matrix.Transposed() {
			sum := sums[j-top]
			for k, v := range run {
				sum.value += v * x.values[from+k]
				sum.bound += (size(v) + term.Floor) * real(x.bounds[from+k])
			}
			sums[j-top] = sum
			return
		}
		for k, v := range run {
			sum := &sums[from-top+k]
			sum.value += v * x.values[j]
			sum.bound += (size(v) + term.Floor) * real(x.bounds[j])
		}
	})
}

// sumRealRows is sumAnyRows for a real term without Times, in half of the arithmetic.
func (typed[T]) sumRealRows(sums []rowSum, top int, term device.Term, x probe) {
	var rooms [4][runLength]float64
	var whole [4]weightedRun
	held := 0
	byRuns(term, top, top+len(sums), func(from, to, j int) {
		run := widenReal(rooms[held][:], column[T](term.Matrix.View, j)[from:to])
		if term.Matrix.Transposed() {
			sums[j-top] = addRealRow(sums[j-top], run, term.Floor, x.values[from:], x.bounds[from:])
			return
		}
		c := weightedRun{run, x.values[j], real(x.bounds[j])}
		if len(run) < len(sums) {
			addRealColumn(sums[from-top:], c, term.Floor)
			return
		}
		if whole[held], held = c, held+1; held == len(whole) {
			addRealColumns(sums, &whole, term.Floor)
			held = 0
		}
	})
	for _, c := range whole[:held] {
		addRealColumn(sums, c, term.Floor)
	}
}

// weightedRun is a run of a column, with the entry of the probe that multiplies it.
type weightedRun struct {
	run   []float64
	value complex128
	bound float64
}

func addRealRow(sum rowSum, run []float64, floor float64, values, bounds []complex128) rowSum {
	values, bounds = values[:len(run)], bounds[:len(run)]
	for k, v := range run {
		sum.value += complex(v*real(values[k]), v*imag(values[k]))
		sum.bound += (math.Abs(v) + floor) * real(bounds[k])
	}
	return sum
}

func addRealColumn(sums []rowSum, c weightedRun, floor float64) {
	for k, v := range c.run {
		sum := &sums[k]
		sum.value += complex(v*real(c.value), v*imag(c.value))
		sum.bound += (math.Abs(v) + floor) * c.bound
	}
}

// addRealColumns takes four at once, so that their cache misses overlap and each sum is stored a quarter as often.
func addRealColumns(sums []rowSum, c *[4]weightedRun, floor float64) {
	n := len(sums)
	first, second, third, fourth := c[0].run[:n], c[1].run[:n], c[2].run[:n], c[3].run[:n]
	for k := range sums {
		sum, p, q, r, s := &sums[k], first[k], second[k], third[k], fourth[k]
		sum.value += complex(
			p*real(c[0].value)+q*real(c[1].value)+r*real(c[2].value)+s*real(c[3].value),
			p*imag(c[0].value)+q*imag(c[1].value)+r*imag(c[2].value)+s*imag(c[3].value))
		sum.bound += (math.Abs(p)+floor)*c[0].bound + (math.Abs(q)+floor)*c[1].bound +
			(math.Abs(r)+floor)*c[2].bound + (math.Abs(s)+floor)*c[3].bound
	}
}
