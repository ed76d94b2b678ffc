package reference

import (
	"math"
	"math/cmplx"
)

var transposes = []string{"n", "t", "c"}

func products() (variants []Variant) {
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

// term gives a random operand whose parameter trans makes it rows×cols, and returns that matrix.
func (t *Trial) term(name string, rows, cols int) Dense {
	d := t.gaussian(rows, cols)
	t.give(name, d.under(t.param("trans"+name)))
	return d
}

func (t *Trial) product(m, n, k int, withC, diagonal bool) {
	a, b := t.term("a", m, k), t.term("b", k, n)
	want, bound := Mul(a, b), Mul(a.abs(), b.abs())
	t.shapes = [][]int{{m, n}}
	give := t.give
	if diagonal {
		t.Args.Params["diagonal"], t.shapes, give = "true", [][]int{{min(m, n)}}, t.giveVector
		of := func(d Dense) Dense { return Build(min(m, n), 1, func(i, _ int) complex128 { return d.At(i, i) }) }
		want, bound = of(want), of(bound)
	}
	if !withC {
		t.expectEntries(want, bound)
		return
	}
	c := t.gaussian(want.Rows, want.Cols)
	give("c", c)
	t.expectSum(want, bound, c)
}

func (t *Trial) sum() {
	a, b := t.term("a", t.n, t.n+5), t.term("b", t.n, t.n+5)
	t.shapes = [][]int{{a.Rows, a.Cols}}
	t.expectSum(a, a.abs(), b)
}

// expectSum sets alpha and beta, and expects alpha·first + beta·second.
func (t *Trial) expectSum(first, firstBound, second Dense) {
	alpha, beta := t.scalar("alpha", 0.75-0.5i), t.scalar("beta", -1.25+0.25i)
	bound := combine(complex(cmplx.Abs(alpha), 0), firstBound, complex(cmplx.Abs(beta), 0), second.abs())
	t.expectEntries(combine(alpha, first, beta, second), bound)
}

// expectEntries judges as the BLAS tests do: each entry's error against the sum of the magnitudes that made it. Unlike
// a norm, this notices lower precision.
func (t *Trial) expectEntries(want, bound Dense) {
	t.judge = func(out []Dense) (worst float64) {
		for at, v := range out[0].Data {
			worst = math.Max(worst, t.ratio(cmplx.Abs(v-want.Data[at]), real(bound.Data[at])))
		}
		return worst
	}
}
