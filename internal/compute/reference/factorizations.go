package reference

import (
	"math"
	"math/cmplx"
	"slices"
)

// This file has the variants of the factorizations and the solvers. A Variant is an operation with one choice of parameters.
// Its function fills in a Trial: random operands of about order t.n, the outputs' shapes, and the residual that judges them.
// An entry that the parameters say not to read is NaN, so reading it shows in the result.

// shift is the value of that parameter. It is exact in every dtype.
const shift, shiftText = 0.5, "0.5"

func choleskyVariants() (variants []Variant) {
	for _, uplo := range []string{"", "lower", "upper"} {
		params := map[string]string{"uplo": uplo, "shift": shiftText}
		variants = append(variants, Variant{"potrf", params, (*Trial).cholesky})
		variants = append(variants, solverVariants("posv", params, func(t *Trial) Dense {
			t.wantsRCond = true
			return t.setPositiveDefinite()
		})...)
	}
	for _, side := range []string{"lower", "upper"} {
		for _, uplo := range []string{"", side} {
			variants = append(variants, solverVariants("potrs", map[string]string{"uplo": uplo}, func(t *Trial) Dense {
				factor := t.setTriangle("factor", side)
				if side == "upper" {
					factor = factor.trans("c")
				}
				return Mul(factor, factor.trans("c"))
			})...)
		}
	}
	return variants
}

// setPositiveDefinite sets the operand a to a Gram matrix, and returns a + shift·I.
func (t *Trial) setPositiveDefinite() Dense {
	g := t.gaussian(t.n, t.n)
	gram := Mul(g, g.trans("c"))
	half := complex(0.5/float64(t.n+1), 0)
	a := t.round(combine(half, gram, half, gram.trans("c")))
	t.setOperand("a", a.triangle(t.param("uplo"), cmplx.NaN()))
	t.factored = new(combine(1, a, shift, Identity(t.n, 1)))
	return *t.factored
}

func (t *Trial) cholesky() {
	a := t.setPositiveDefinite()
	t.shapes = [][]int{{t.n, t.n}}
	t.residual = func(out []Dense) float64 {
		lower := out[0]
		if t.param("uplo") == "upper" {
			lower = lower.trans("c")
		}
		if !slices.Equal(lower.Data, lower.triangle("lower", 0).Data) {
			return math.Inf(1)
		}
		return t.factorResidual(lower, lower.trans("c"), a)
	}
}

// setTriangle sets a "lower" or "upper" triangular operand, and returns the matrix that it stands for.
func (t *Trial) setTriangle(name, side string) Dense {
	effective := t.wellConditioned().triangle(side, 0)
	sent := effective.triangle(t.param("uplo"), cmplx.NaN())
	if t.param("unit_diagonal") == "true" {
		effective, sent = effective.withDiagonal(1), sent.withDiagonal(cmplx.NaN())
	}
	t.setOperand(name, sent)
	return effective
}

func trsmVariants() (variants []Variant) {
	for _, side := range []string{"lower", "upper"} {
		for _, trans := range transposes {
			for _, params := range []map[string]string{
				{"trans": trans, "uplo": side},
				{"trans": trans, "unit_diagonal": "true"},
			} {
				variants = append(variants, solverVariants("trsm", params, func(t *Trial) Dense {
					return t.setTriangle("a", side).trans(trans)
				})...)
			}
		}
	}
	return variants
}

func luVariants() []Variant {
	shifted := map[string]string{"shift": shiftText}
	variants := []Variant{
		{"getrf", shifted, func(t *Trial) { t.lu(t.n, t.n) }},
		{"getrf", nil, func(t *Trial) { t.lu(t.n+7, t.n) }},
		{"getrf", shifted, func(t *Trial) { t.lu(t.n, 2*t.n+1) }},
		{"inv", nil, func(t *Trial) {
			a := t.setGeneral(t.n, t.n)
			t.shapes, t.wantsRCond = [][]int{{t.n, t.n}}, true
			t.residual = func(out []Dense) float64 { return t.solveResidual(a, out[0], Identity(t.n, 1)) }
		}},
	}
	variants = append(variants, solverVariants("gesv", shifted, func(t *Trial) Dense {
		t.wantsRCond = true
		return t.setGeneral(t.n, t.n)
	})...)
	for _, trans := range transposes {
		variants = append(variants, solverVariants("getrs", map[string]string{"trans": trans}, func(t *Trial) Dense {
			return t.setPackedLU().trans(trans)
		})...)
	}
	return variants
}

// Refined is the variant of gesv that factors in single precision. It is not among Variants, since it reports no logdet.
func Refined() Variant {
	return Variant{"gesv", map[string]string{"refine": "true"}, func(t *Trial) {
		// A shift of 3√n makes a Gaussian matrix well conditioned enough to converge, whatever its order.
		a := t.round(combine(1, t.gaussian(t.n, t.n), 3, Identity(t.n, complex(math.Sqrt(float64(t.n)), 0))))
		t.setOperand("a", a)
		t.setRightSides(a, 3)
	}}
}

// setGeneral sets the operand a to a Gaussian matrix, which needs pivoting, and returns it with any shift added.
func (t *Trial) setGeneral(m, n int) Dense {
	a := t.gaussian(m, n)
	t.setOperand("a", a)
	if t.param("shift") != "" {
		a = t.round(combine(1, a, shift, Build(m, n, func(int, int) complex128 { return 0 }).withDiagonal(1)))
	}
	if m == n {
		t.factored = &a
	}
	return a
}

// splitLU takes L and U out of the one matrix that getrf gives.
func splitLU(lu Dense) (l, u Dense) {
	steps := min(lu.Rows, lu.Cols)
	return Build(lu.Rows, steps, lu.At).triangle("lower", 0).withDiagonal(1), Build(steps, lu.Cols, lu.At).triangle("upper", 0)
}

func (t *Trial) lu(m, n int) {
	a := t.setGeneral(m, n)
	t.shapes = [][]int{{m, n}, {min(m, n)}}
	t.residual = func(out []Dense) float64 {
		pivots := make([]int, min(m, n))
		for i := range pivots {
			if pivots[i] = int(real(out[1].Data[i])); pivots[i] < i || pivots[i] >= m {
				return math.Inf(1)
			}
		}
		l, u := splitLU(out[0])
		// Partial pivoting bounds the multipliers by 1, or by √2 when it compares |re| + |im|.
		bound := math.Sqrt(float64(realBlocks(l))) * (1 + 4*t.dtype.Eps())
		if slices.ContainsFunc(l.Data, func(v complex128) bool { return cmplx.Abs(v) > bound }) {
			return math.Inf(1)
		}
		return t.factorResidual(l, u, a.swapRows(pivots))
	}
}

// setPackedLU sets the operands lu and piv, and returns the matrix that they are the factors of.
func (t *Trial) setPackedLU() Dense {
	lu, pivots := t.wellConditioned(), make([]int, t.n)
	for i := range pivots {
		pivots[i] = t.random.IntN(t.n)
	}
	t.setOperand("lu", lu)
	t.setVector("piv", Build(t.n, 1, func(i, _ int) complex128 { return complex(float64(pivots[i]), 0) }))
	return Mul(Identity(t.n, 1).swapRows(pivots).trans("t"), Mul(splitLU(lu)))
}

func trtriVariants() (variants []Variant) {
	for _, side := range []string{"lower", "upper"} {
		for _, params := range []map[string]string{{"uplo": side}, {"unit_diagonal": "true"}} {
			variants = append(variants, Variant{"trtri", params, func(t *Trial) {
				a := t.setTriangle("a", side)
				t.shapes = [][]int{{t.n, t.n}}
				t.residual = func(out []Dense) float64 { return t.solveResidual(a, out[0], Identity(t.n, 1)) }
			}})
		}
	}
	return variants
}
