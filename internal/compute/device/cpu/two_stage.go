package cpu

// The reductions of device.TwoStage. The CPU never chooses that solver, and has its parts so that it can be tested without a GPU. So
// they are plain loops over complex128.

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (*stream) PrefersTwoStage(array.DType, int, bool) bool { return false }

// widened is a copy of a matrix, by columns.
type widened [][]complex128

func widen(m device.Matrix) widened {
	rows, cols := m.Dims()
	copied := zeros(rows, cols)
	forEachEntry(m, func(entries array.Array, at, i, j int) { copied[j][i] = entries.At(at) })
	return copied
}

func zeros(rows, cols int) widened {
	w := make(widened, cols)
	for j := range w {
		w[j] = make([]complex128, rows)
	}
	return w
}

// storeIn rounds the copy into a matrix.
func (w widened) storeIn(m device.Matrix) {
	forEachEntry(m, func(entries array.Array, at, i, j int) { entries.Set(at, w[j][i]) })
}

func forEachEntry(m device.Matrix, visit func(entries array.Array, at, i, j int)) {
	entries := array.Array{Spec: array.Spec{DType: m.View.DType}, Data: bytesOf(m.View)}
	for col := range m.View.Cols {
		for row := range m.View.Rows {
			if at := row + col*m.View.Stride; m.Transposed() {
				visit(entries, at, col, row)
			} else {
				visit(entries, at, row, col)
			}
		}
	}
}

func squaredNorm(x []complex128) (sum float64) {
	for _, v := range x {
		sum += real(v)*real(v) + imag(v)*imag(v)
	}
	return sum
}

// reflector is I − tau·v·vᴴ.
type reflector struct {
	tau complex128
	v   []complex128
}

// newReflector is LAPACK's larfg. It finds the H for which Hᴴ·x = (beta, 0, 0, …).
func newReflector(x []complex128) (h reflector, beta float64) {
	const negligibleSquare = 0x1p-900
	alpha, tail := x[0], squaredNorm(x[1:])
	h.v = make([]complex128, len(x))
	if h.v[0] = 1; tail+imag(alpha)*imag(alpha) < negligibleSquare {
		return h, real(alpha)
	}
	beta = -math.Copysign(math.Sqrt(squaredNorm(x)), real(alpha))
	h.tau = 1 - alpha/complex(beta, 0)
	for i, v := range x[1:] {
		h.v[i+1] = v / (alpha - complex(beta, 0))
	}
	return h, beta
}

func (h reflector) adjoint() reflector { return reflector{cmplx.Conj(h.tau), h.v} }

// fromLeft multiplies the rows that start at top.
func (h reflector) fromLeft(columns widened, top int) {
	for _, column := range columns {
		dot := h.tau * pairwiseDot(h.v, column[top:])
		for i, v := range h.v {
			column[top+i] -= v * dot
		}
	}
}

// fromRight multiplies the first columns, in the rows from top up to bottom.
func (h reflector) fromRight(columns widened, top, bottom int) {
	for i := top; i < bottom; i++ {
		var dot complex128
		for j, v := range h.v {
			dot += columns[j][i] * v
		}
		dot *= h.tau
		for j, v := range h.v {
			columns[j][i] -= dot * cmplx.Conj(v)
		}
	}
}

func (s *stream) Geqr2(panel, tau, v, y device.View) {
	if s.failed() {
		return
	}
	a, taus, vs, ys := widen(panel.Matrix()), zeros(tau.Rows, 1), zeros(v.Rows, v.Cols), zeros(y.Rows, y.Cols)
	for j := range min(panel.Rows, panel.Cols) {
		if squaredNorm(a[j][j+1:]) < 0x1p-102*squaredNorm(a[j][:j]) {
			clear(a[j][j+1:])
		}
		h, beta := newReflector(a[j][j:])
		h.adjoint().fromLeft(a[j+1:], j)
		copy(a[j][j:], h.v)
		copy(vs[j][j:], h.v)
		a[j][j], taus[0][j] = complex(beta, 0), h.tau
		for i, entry := range h.v {
			ys[j][j+i] = h.tau * entry
		}
	}
	// Column j of y is H₁·…·Hⱼ₋₁·tau[j]·vⱼ.
	for j := min(panel.Rows, panel.Cols) - 1; j >= 0; j-- {
		reflector{taus[0][j], vs[j][j:]}.fromLeft(ys[j+1:], j)
	}
	a.storeIn(panel.Matrix())
	taus.storeIn(tau.Matrix())
	vs.storeIn(v.Matrix())
	ys.storeIn(y.Matrix())
}

func (s *stream) InnerProducts(c, a, y device.View) {
	if s.failed() {
		return
	}
	products, columns := zeros(c.Rows, c.Cols), widen(a.Matrix())
	for j, right := range widen(y.Matrix()) {
		for i, left := range columns {
			products[j][i] = pairwiseDot(left, right)
		}
	}
	products.storeIn(c.Matrix())
}

func pairwiseDot(a, b []complex128) (sum complex128) {
	if half := len(a) / 2; half > 32 {
		return pairwiseDot(a[:half], b[:half]) + pairwiseDot(a[half:], b[half:])
	}
	for i, v := range a {
		sum += cmplx.Conj(v) * b[i]
	}
	return sum
}

func (s *stream) Hb2st(a, d, e device.View) {
	const b = device.Bandwidth
	if s.failed() {
		return
	}
	n, stored, band := a.Rows, widen(a.Matrix()), zeros(a.Rows, a.Rows)
	for j := range n {
		band[j][j] = complex(real(stored[j][j]), 0)
		for i := j + 1; i < min(n, j+b+1); i++ {
			band[i][j], band[j][i] = cmplx.Conj(stored[j][i]), stored[j][i]
		}
	}
	for sweep := range n - 1 {
		// Each reflector clears the first column of the bulge that the one before it has made.
		for col, top := sweep, sweep+1; top < n; col, top = top, top+b {
			h, _ := newReflector(band[col][top:min(n, top+b)])
			end := min(n, top+2*b)
			h.adjoint().fromLeft(band[col:end], top)
			h.fromRight(band[top:], col, end)
			clear(band[col][top+1:])
			kept := stored[n-1-sweep][top-1-sweep:]
			copy(kept, h.v)
			kept[0] = h.tau
		}
	}
	stored.storeIn(a.Matrix())
	for j := range n {
		if float64s(d)[j] = real(band[j][j]); j+1 < n {
			float64s(e)[j] = real(band[j][j+1])
		}
	}
}

func (s *stream) UnmtrHb2st(a device.View, z device.Matrix) {
	if s.failed() {
		return
	}
	n, stored, columns := a.Rows, widen(a.Matrix()), widen(z)
	for sweep := n - 2; sweep >= 0; sweep-- {
		for top := sweep + 1; top < n; top += device.Bandwidth {
			v := stored[n-1-sweep][top-1-sweep:][:min(device.Bandwidth, n-top)]
			h := reflector{v[0], v}
			v[0] = 1
			h.fromLeft(columns, top)
		}
	}
	columns.storeIn(z)
}
