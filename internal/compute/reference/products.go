package reference

import (
	"math"
	"math/cmplx"
)

// This file has the variants of gemm and add. A Variant is an operation with one choice of parameters. Its function fills in
// a Trial: random operands of about order t.n, the outputs' shapes, and the residual by which the outputs are judged.

var transposes = []string{"n", "t", "c"}

func productVariants() (variants []Variant) {
	for _, transa := range transposes {
		for _, transb := range transposes {
			params := map[string]string{"transa": transa, "transb": transb}
			variants = append(variants,
				Variant{"gemm", params, func(t *Trial) { t.product(t.n+3, t.n/2+1, t.n, transa != transb, false) }},
				Variant{"gemm", params, func(t *Trial) { t.product(t.n+2, t.n, t.n, transa == transb, true) }},
				Variant{"add", params, (*Trial).sum})
		}
	}
	return variants
}

// Product is the variant of gemm with these dimensions and transposes, and no c.
func Product(m, n, k int, transa, transb string) Variant {
	return Variant{"gemm", map[string]string{"transa": transa, "transb": transb}, func(t *Trial) { t.product(m, n, k, false, false) }}
}

// setTerm sets a random operand that is rows×cols once its transa or transb is applied, and returns that matrix.
func (t *Trial) setTerm(name string, rows, cols int) Dense {
	d := t.gaussian(rows, cols)
	t.setOperand(name, d.trans(t.param("trans"+name)))
	return d
}

// product multiplies an m×k matrix by a k×n one.
func (t *Trial) product(m, n, k int, withC, diagonal bool) {
	a, b := t.setTerm("a", m, k), t.setTerm("b", k, n)
	want, bound := Mul(a, b), Mul(a.abs(), b.abs())
	t.shapes = [][]int{{m, n}}
	setC := t.setOperand
	if diagonal {
		t.Call.Params["diagonal"], t.shapes, setC = "true", [][]int{{min(m, n)}}, t.setVector
		diagonalOf := func(d Dense) Dense { return Build(min(m, n), 1, func(i, _ int) complex128 { return d.At(i, i) }) }
		want, bound = diagonalOf(want), diagonalOf(bound)
	}
	if !withC {
		t.expectEntries(want, bound)
		return
	}
	c := t.gaussian(want.Rows, want.Cols)
	setC("c", c)
	t.expectSum(want, bound, c)
}

func (t *Trial) sum() {
	a, b := t.setTerm("a", t.n, t.n+5), t.setTerm("b", t.n, t.n+5)
	t.shapes = [][]int{{a.Rows, a.Cols}}
	t.expectSum(a, a.abs(), b)
}

// expectSum sets alpha and beta, and expects alpha·first + beta·second.
func (t *Trial) expectSum(first, firstBound, second Dense) {
	alpha, beta := t.setScalar("alpha", 0.75-0.5i), t.setScalar("beta", -1.25+0.25i)
	bound := combine(complex(cmplx.Abs(alpha), 0), firstBound, complex(cmplx.Abs(beta), 0), second.abs())
	t.expectEntries(combine(alpha, first, beta, second), bound)
}

// expectEntries measures each entry's error against bound, the sum of the magnitudes of its terms, as the BLAS tests do.
// Unlike a norm, that notices a product taken in lower precision.
func (t *Trial) expectEntries(want, bound Dense) {
	t.residual = func(out []Dense) (worst float64) {
		for at, v := range out[0].Data {
			worst = math.Max(worst, t.ratio(cmplx.Abs(v-want.Data[at]), real(bound.Data[at])))
		}
		return worst
	}
}
