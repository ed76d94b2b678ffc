package reference

import (
	"math"
	"math/cmplx"
	"slices"
)

// shift is exact in every dtype.
const shift, shiftText = 0.5, "0.5"

func choleskys() (variants []Variant) {
	for _, uplo := range []string{"", "lower", "upper"} {
		params := map[string]string{"uplo": uplo, "shift": shiftText}
		variants = append(variants, Variant{"potrf", params, (*Trial).cholesky})
		variants = append(variants, withSides("posv", params, func(t *Trial) Dense {
			t.wantsRCond = true
			return t.positiveDefinite()
		})...)
	}
	for _, side := range []string{"lower", "upper"} {
		for _, uplo := range []string{"", side} {
			variants = append(variants, withSides("potrs", map[string]string{"uplo": uplo}, func(t *Trial) Dense {
				factor := t.giveTriangle("factor", side)
				if side == "upper" {
					factor = factor.under("c")
				}
				return Mul(factor, factor.under("c"))
			})...)
		}
	}
	return variants
}

// positiveDefinite gives the operand a, with NaN where uplo says not to read, and returns a + shift·I.
func (t *Trial) positiveDefinite() Dense {
	g := t.gaussian(t.n, t.n)
	gram := Mul(g, g.under("c"))
	half := complex(0.5/float64(t.n+1), 0)
	a := t.round(combine(half, gram, half, gram.under("c")))
	t.give("a", a.triangle(t.param("uplo"), cmplx.NaN()))
	t.factored = new(combine(1, a, shift, Identity(t.n, 1)))
	return *t.factored
}

func (t *Trial) cholesky() {
	a := t.positiveDefinite()
	t.shapes = [][]int{{t.n, t.n}}
	t.judge = func(out []Dense) float64 {
		lower := out[0]
		if t.param("uplo") == "upper" {
			lower = lower.under("c")
		}
		if !slices.Equal(lower.Data, lower.triangle("lower", 0).Data) {
			return math.Inf(1)
		}
		return t.factorResidual(lower, lower.under("c"), a)
	}
}

// giveTriangle gives a triangular operand, with NaN wherever the parameters say not to read, and returns what it means.
func (t *Trial) giveTriangle(name, side string) Dense {
	meant := t.wellConditioned().triangle(side, 0)
	sent := meant.triangle(t.param("uplo"), cmplx.NaN())
	if t.param("unit_diagonal") == "true" {
		meant, sent = meant.withDiagonal(1), sent.withDiagonal(cmplx.NaN())
	}
	t.give(name, sent)
	return meant
}

func triangles() (variants []Variant) {
	for _, side := range []string{"lower", "upper"} {
		for _, trans := range transposes {
			for _, params := range []map[string]string{
				{"trans": trans, "uplo": side},
				{"trans": trans, "unit_diagonal": "true"},
			} {
				variants = append(variants, withSides("trsm", params, func(t *Trial) Dense {
					return t.giveTriangle("a", side).under(trans)
				})...)
			}
		}
	}
	return variants
}

func lus() []Variant {
	shifted := map[string]string{"shift": shiftText}
	variants := []Variant{
		{"getrf", shifted, func(t *Trial) { t.lu(t.n, t.n) }},
		{"getrf", nil, func(t *Trial) { t.lu(t.n+7, t.n) }},
		{"getrf", shifted, func(t *Trial) { t.lu(t.n, 2*t.n+1) }},
		{"inv", nil, func(t *Trial) {
			a := t.general(t.n, t.n)
			t.shapes, t.wantsRCond = [][]int{{t.n, t.n}}, true
			t.judge = func(out []Dense) float64 { return t.solveResidual(a, out[0], Identity(t.n, 1)) }
		}},
	}
	variants = append(variants, withSides("gesv", shifted, func(t *Trial) Dense {
		t.wantsRCond = true
		return t.general(t.n, t.n)
	})...)
	for _, trans := range transposes {
		variants = append(variants, withSides("getrs", map[string]string{"trans": trans}, func(t *Trial) Dense {
			return t.givePackedLU().under(trans)
		})...)
	}
	return variants
}

// Refined is the variant of gesv that factors in single precision. It is not among Variants, since it reports no logdet.
func Refined() Variant {
	return Variant{"gesv", map[string]string{"refine": "true"}, func(t *Trial) {
		// A shift of 3√n makes a Gaussian matrix well conditioned enough to converge, whatever its order.
		a := t.round(combine(1, t.gaussian(t.n, t.n), 3, Identity(t.n, complex(math.Sqrt(float64(t.n)), 0))))
		t.give("a", a)
		t.solving(a, 3)
	}}
}

// LU is the variant of getrf with these dimensions.
func LU(m, n int) Variant { return Variant{"getrf", nil, func(t *Trial) { t.lu(m, n) }} }

// general gives a Gaussian operand a, which needs pivoting, and returns it with the shift added.
func (t *Trial) general(m, n int) Dense {
	a := t.gaussian(m, n)
	t.give("a", a)
	if t.param("shift") != "" {
		a = t.round(combine(1, a, shift, Build(m, n, func(int, int) complex128 { return 0 }).withDiagonal(1)))
	}
	if m == n {
		t.factored = &a
	}
	return a
}

func unpack(lu Dense) (l, u Dense) {
	steps := min(lu.Rows, lu.Cols)
	return Build(lu.Rows, steps, lu.At).triangle("lower", 0).withDiagonal(1), Build(steps, lu.Cols, lu.At).triangle("upper", 0)
}

func (t *Trial) lu(m, n int) {
	a := t.general(m, n)
	t.shapes = [][]int{{m, n}, {min(m, n)}}
	t.judge = func(out []Dense) float64 {
		pivots := make([]int, min(m, n))
		for i := range pivots {
			if pivots[i] = int(real(out[1].Data[i])); pivots[i] < i || pivots[i] >= m {
				return math.Inf(1)
			}
		}
		l, u := unpack(out[0])
		// Partial pivoting bounds the multipliers by 1, or by √2 when it compares |re| + |im|.
		bound := math.Sqrt(float64(blocksFor(l))) * (1 + 4*t.dtype.Eps())
		if slices.ContainsFunc(l.Data, func(v complex128) bool { return cmplx.Abs(v) > bound }) {
			return math.Inf(1)
		}
		return t.factorResidual(l, u, a.swapped(pivots))
	}
}

// givePackedLU gives the operands lu and piv, and returns the matrix that they are the factors of.
func (t *Trial) givePackedLU() Dense {
	lu, pivots := t.wellConditioned(), make([]int, t.n)
	for i := range pivots {
		pivots[i] = t.random.IntN(t.n)
	}
	t.give("lu", lu)
	t.giveVector("piv", Build(t.n, 1, func(i, _ int) complex128 { return complex(float64(pivots[i]), 0) }))
	return Mul(Identity(t.n, 1).swapped(pivots).under("t"), Mul(unpack(lu)))
}
