package cpu_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/testing/conformance"
)

// sign is 1 or -1, with no period that a block's offset could share.
func sign(i int) complex128 { return complex(1-2*float64(device.SplitMix64(uint64(i))&1), 0) }

// putWithTrans stores a matrix so that it is read through trans.
func (f fixture) putWithTrans(trans device.Trans, rows, cols int, entry entries) device.Matrix {
	if trans == device.NoTrans {
		return f.put(rows, cols, entry).Matrix()
	}
	return f.put(cols, rows, func(i, j int) complex128 { return entry(j, i) }).Matrix().T()
}

// A BLAS has other code for vectors, for small matrices and for each transposition, and any of it may skip zeros.
func TestZeroTimesNaNOrInfIsNaN(t *testing.T) {
	withBothLibraries(t, func(f fixture) {
		for _, shape := range [][3]int{{1, 1, 1}, {1, 1, 40}, {40, 1, 40}, {1, 40, 40}, {40, 40, 1}, {5, 6, 7}, {110, 105, 100}} {
			m, n, k := shape[0], shape[1], shape[2]
			for variant := range 8 {
				transA, transB := device.Trans(variant&1), device.Trans(variant>>1&1)
				bad := complex([]float64{math.NaN(), math.Inf(1)}[variant>>2], 0)
				what, c := fmt.Sprintf("k = %d, variant %d", k, variant), f.put(m, n, all(cmplx.NaN()))

				a := zeroExcept(bad, func(i, l int) bool { return i == m-1 && l == 0 })
				f.Gemm(1, f.putWithTrans(transA, m, k, a), f.putWithTrans(transB, k, n, all(0)), 0, c)
				f.expect(what, c, device.Full, zeroExcept(cmplx.NaN(), func(i, _ int) bool { return i == m-1 }))

				b := zeroExcept(bad, func(l, j int) bool { return l == k/2 && j == n/2 })
				f.Gemm(1, f.putWithTrans(transA, m, k, all(0)), f.putWithTrans(transB, k, n, b), 0, c)
				f.expect(what, c, device.Full, zeroExcept(cmplx.NaN(), func(_, j int) bool { return j == n/2 }))
			}
		}
	})
}

func zeroExcept(v complex128, where func(i, j int) bool) entries {
	return func(i, j int) complex128 {
		if where(i, j) {
			return v
		}
		return 0
	}
}

// The reciprocal of these pivots is infinite, and every quotient exact.
func TestSubnormalPivotsAreDividedBy(t *testing.T) {
	withBothLibraries(t, func(f fixture) {
		const n = 40
		pivot := complex(f.dtype.SmallestNormal()/1024, 0)
		bidiagonal := func(diagonal, below complex128) entries {
			return func(i, j int) complex128 { return map[int]complex128{0: diagonal, 1: below}[i-j] }
		}
		a, b := f.put(n, n, bidiagonal(pivot, pivot/2)), f.put(n, n, bidiagonal(pivot, pivot/2))
		f.Trsm(a.Matrix(), device.Lower, b)
		f.expect("a⁻¹·a", b, device.Full, bidiagonal(1, 0))
		f.Getrf(a, make([]int, n), new(int))
		f.expect("the LU factors", a, device.Full, bidiagonal(pivot, 0.5))
	})
}

func TestProductsCrossEveryBlockEdge(t *testing.T) {
	withBothLibraries(t, func(f fixture) {
		for _, shape := range [][3]int{{2050, 2, 3}, {2, 2050, 3}, {3, 2, 1540}} {
			m, n, k := shape[0], shape[1], shape[2]
			a := func(i, l int) complex128 { return sign(i*k + l) }
			b := func(l, j int) complex128 { return sign(-j*k - l) }
			c := f.put(m, n, all(1))
			f.Gemm(2, f.putWithTrans(device.Transpose, m, k, a), f.put(k, n, b).Matrix(), 3, c)
			f.expect("2·a·b + 3·c", c, device.Full, func(i, j int) complex128 {
				sum := complex128(3)
				for l := range k {
					sum += 2 * a(i, l) * b(l, j)
				}
				return sum
			})
		}
	})
}

// Half of this order is more than one stripe of OpenBLAS's. The factor is made of ±1 and ±2, so no step rounds.
func TestCholeskyCrossesEveryBlockEdge(t *testing.T) {
	if conformance.Quick() {
		t.Skip("the matrix is large")
	}
	const n = 4200
	f := newFixture(t, withOpenBLAS(t), array.Float32)
	diagonal, sums := make([]complex128, n), make([]complex128, n+1)
	for j := range n {
		diagonal[j] = 1.5 + sign(-j)/2
		sums[j+1] = sums[j] + diagonal[j]*diagonal[j]
	}
	a := f.put(n, n, func(i, j int) complex128 { return sign(i) * sign(j) * sums[min(i, j)+1] })
	f.Potrf(a, new(int))
	f.expect("L", a, device.Lower, func(i, j int) complex128 { return sign(i) * sign(j) * diagonal[j] })
}

// Cut to 32 bits this stride is 0, which OpenBLAS refuses. One column needs no memory for it.
func TestStrideBeyond32Bits(t *testing.T) {
	withBothLibraries(t, func(f fixture) {
		b, c := f.put(3, 1, all(2)), f.put(3, 1, all(0))
		b.Stride = 1 << 32
		f.Gemm(1, f.put(3, 3, all(1)).Matrix(), b.Matrix(), 0, c)
		f.expect("a·b", c, device.Full, all(6))
	})
}

// cancelOnWrite is cancelled as soon as a result has begun to appear.
type cancelOnWrite struct {
	context.Context
	written func() bool
	cancel  context.CancelFunc
}

func (c cancelOnWrite) Err() error {
	if c.written() {
		c.cancel()
	}
	return c.Context.Err()
}

func TestCancelStopsAProductPartWay(t *testing.T) {
	withBothLibraries(t, func(f fixture) {
		const k = 5000
		a, c := f.put(1, k, all(1)).Matrix(), f.put(1, 1, all(0))
		ctx, cancel := context.WithCancel(f.t.Context())
		defer cancel()
		observer := newFixture(f.t, cpu.Device{}, f.dtype)
		f.Begin(cancelOnWrite{ctx, func() bool { return observer.get(c)(0, 0) != 0 }, cancel}, device.NormalPriority)
		f.Gemm(1, a, a.T(), 0, c)
		if err, sum := f.Sync(), real(observer.get(c)(0, 0)); !errors.Is(err, context.Canceled) || sum == 0 || sum >= k {
			f.t.Errorf("%v of %d terms were summed, and the stream gave %v", sum, k, err)
		}
	})
}
