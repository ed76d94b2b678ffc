package reference

// This file has the variants of QR, least squares, eigenvalues and the SVD. Their vectors are not unique, so each is judged by its
// equations, in the Frobenius norm. Values that come without vectors are compared with gonum's.

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/internal/array"
)

// Decompositions lists their variants. They are not among Variants, since a CPU without OpenBLAS has them only for the real types.
func Decompositions() (variants []Variant) {
	shaped := func(rows, cols func(n int) int) func(*Trial) Dense {
		return func(t *Trial) Dense { return t.gaussian(rows(t.n), cols(t.n)) }
	}
	same, longer := func(n int) int { return n }, func(n int) int { return n + n/2 + 2 }
	square, tall, wide := shaped(same, same), shaped(longer, same), shaped(same, longer)
	// Its entries are small integers, so that its rank is exact in single precision too.
	lowRank := func(t *Trial) Dense {
		whole := func(_, _ int, v complex128) complex128 { return complex(math.Round(2*real(v)), math.Round(2*imag(v))) }
		return Mul(t.gaussian(longer(t.n), t.n/2).apply(whole), t.gaussian(t.n/2, t.n).apply(whole))
	}
	for _, v := range []struct {
		call string
		a    func(*Trial) Dense
	}{
		{"qr", square}, {"qr", tall}, {"qr", wide}, {"qr mode=complete", tall}, {"qr outputs=r", tall},
		{"lstsq", square}, {"lstsq outputs=x,residuals,rank,s", tall}, {"lstsq", wide}, {"lstsq outputs=x,residuals,rank,s", lowRank},
		{"eigh", square}, {"eigh uplo=upper", square}, {"eigh uplo=lower outputs=w", square},
		{"eigh subset", square}, {"eigh subset outputs=w", square}, {"eigh b", square}, {"eigh b uplo=upper subset", square},
		{"svd", square}, {"svd", tall}, {"svd", lowRank}, {"svd full_matrices=true", wide}, {"svd outputs=s", square},
		{"svd outputs=s", wide}, {"svd outputs=s,vh", tall},
		{"eig", square}, {"eig outputs=w", square},
	} {
		variants = append(variants, decomposition(v.call, v.a))
	}
	return variants
}

// DecompositionOf is a variant for one matrix. call is an operation and its parameters, as in "svd outputs=s". eigh takes a's
// Hermitian part. The word b gives it a second operand, and subset a range of indices.
func DecompositionOf(call string, a Dense) Variant {
	return decomposition(call, func(t *Trial) Dense { return t.round(a) })
}

func decomposition(call string, draw func(*Trial) Dense) Variant {
	words := strings.Fields(call)
	v := Variant{Op: words[0], Params: map[string]string{}}
	for _, word := range words[1:] {
		if name, value, isParam := strings.Cut(word, "="); isParam {
			v.Params[name] = value
		}
	}
	v.build = func(t *Trial) {
		switch a := draw(t); v.Op {
		case "qr":
			t.qr(a)
		case "lstsq":
			t.lstsq(a)
		case "eigh":
			t.eigh(a, slices.Contains(words, "b"), slices.Contains(words, "subset"))
		case "svd":
			t.svd(a)
		default:
			t.eig(a)
		}
	}
	return v
}

// normF is the Frobenius norm.
func (d Dense) normF() float64 {
	var largest, sum, lost float64
	for _, v := range d.Data {
		largest = max(largest, math.Abs(real(v)), math.Abs(imag(v)))
	}
	if largest == 0 {
		return 0
	}
	for _, v := range d.Data {
		// Kahan's summation carries what each addition loses into the next.
		re, im := real(v)/largest, imag(v)/largest
		term := re*re + im*im + lost
		sum, lost = sum+term, term-(sum+term-sum)
	}
	return largest * math.Sqrt(sum)
}

// overNorm is d/‖of‖, whose products neither overflow nor underflow.
func (d Dense) overNorm(of Dense) Dense {
	norm := of.normF()
	return d.apply(func(_, _ int, v complex128) complex128 {
		if norm == 0 {
			return v
		}
		return complex(real(v)/norm, imag(v)/norm)
	})
}

func (d Dense) timesDiagonal(values Dense) Dense {
	return Build(d.Rows, values.Rows, func(i, j int) complex128 { return d.At(i, j) * values.Data[j] })
}

// differs is ‖got − want‖/scale, in units of the error that a stable method leaves in a matrix of a's size.
func (t *Trial) differs(a, got, want Dense, scale float64) float64 {
	return t.ratio(combine(1, got, -1, want).normF(), scale*(4+math.Sqrt(float64(max(a.Rows, a.Cols)))))
}

func (t *Trial) orthonormal(a, q Dense) float64 {
	return t.differs(a, Mul(q.trans("c"), q), Identity(q.Cols, 1), math.Sqrt(float64(q.Cols)))
}

// unless makes a result fail that lacks an exact property.
func unless(holds bool) float64 {
	if holds {
		return 0
	}
	return math.Inf(1)
}

func isSorted(values Dense, direction float64) bool {
	return slices.IsSortedFunc(values.Data, func(a, b complex128) int { return cmp.Compare(direction*real(a), direction*real(b)) })
}

func (t *Trial) qr(a Dense) {
	t.setOperand("a", a)
	k := min(a.Rows, a.Cols)
	if t.param("mode") == "complete" {
		k = a.Rows
	}
	t.shapes = [][]int{{a.Rows, k}, {k, a.Cols}}
	if t.param("outputs") == "r" {
		t.shapes = t.shapes[1:]
	}
	t.residual = func(out []Dense) float64 {
		unit, r := a.overNorm(a), out[len(out)-1].overNorm(a)
		shape := unless(slices.Equal(r.Data, r.triangle("upper", 0).Data))
		if len(out) == 1 {
			return max(shape, t.differs(a, Mul(r.trans("c"), r), Mul(unit.trans("c"), unit), 1))
		}
		return max(shape, t.differs(a, Mul(out[0], r), unit, 1), t.orthonormal(a, out[0]))
	}
}

// singularValues is gonum's, as a column. A complex matrix's real form has each of them twice.
func (d Dense) singularValues() Dense {
	var svd mat.SVD
	blocks := realBlocks(d)
	if len(d.Data) == 0 || !svd.Factorize(d.toReal(blocks), mat.SVDNone) {
		return Dense{Cols: 1}
	}
	values := svd.Values(nil)
	return Build(len(values)/blocks, 1, func(i, _ int) complex128 { return complex(values[i*blocks], 0) })
}

func (t *Trial) svd(a Dense) {
	t.setOperand("a", a)
	m, n, p := a.Rows, a.Cols, min(a.Rows, a.Cols)
	switch {
	case t.param("outputs") != "":
		t.shapes, t.firstDType = [][]int{{p}, {p, n}}[:len(strings.Split(t.param("outputs"), ","))], t.dtype.Real()
	case t.param("full_matrices") == "true":
		t.shapes = [][]int{{m, m}, {p}, {n, n}}
	default:
		t.shapes = [][]int{{m, p}, {p}, {p, n}}
	}
	t.residual = func(out []Dense) float64 {
		unit, s := a.overNorm(a), out[len(out)/3].overNorm(a)
		order := unless(isSorted(s, -1) && (p == 0 || real(s.Data[p-1]) >= 0))
		if len(out) == 1 {
			return max(order, t.differs(a, s, unit.singularValues(), 1))
		}
		v := out[len(out)-1].trans("c")
		right, scaled := max(order, t.orthonormal(a, v)), v.timesDiagonal(s)
		if len(out) == 2 {
			return max(right, t.differs(a, Mul(scaled, scaled.trans("c")), Mul(unit.trans("c"), unit), 1))
		}
		left := Build(m, p, out[0].At)
		return max(right, t.orthonormal(a, out[0]), t.differs(a, Mul(left, scaled.trans("c")), unit, 1))
	}
}

func (t *Trial) eigh(general Dense, generalized, subset bool) {
	n, a := general.Rows, t.round(combine(0.5, general, 0.5, general.trans("c")))
	t.setOperand("a", a.triangle(t.param("uplo"), cmplx.NaN()))
	b := Identity(n, 1)
	if generalized {
		g := t.wellConditioned()
		b = t.round(combine(0.5, g, 0.5, g.trans("c")))
		t.setOperand("b", b.triangle(t.param("uplo"), cmplx.NaN()))
	}
	first, count := 0, n
	if subset && n > 0 {
		first, count = n/3, n/5+1
		t.Call.Params["subset_by_index"] = fmt.Sprint(first, ",", first+count-1)
	}
	t.shapes, t.firstDType = [][]int{{count}, {n, count}}, t.dtype.Real()
	if t.param("outputs") == "w" {
		t.shapes = t.shapes[:1]
	}
	t.residual = func(out []Dense) (worst float64) {
		unit, w := a.overNorm(a), out[0].overNorm(a)
		if worst = unless(isSorted(w, 1)); len(out) == 1 || subset {
			all := eigenvalues(unit, b)
			worst = max(worst, t.differs(a, w, Dense{count, 1, all.Data[first:][:count]}, 1))
		}
		if len(out) == 1 {
			return worst
		}
		v, bv := out[1], Mul(b, out[1])
		return max(worst, t.differs(a, Mul(unit, v), bv.timesDiagonal(w), 1),
			t.differs(a, Mul(v.trans("c"), bv), Identity(count, 1), math.Sqrt(float64(count))))
	}
}

// eigenvalues is gonum's for a·v = w·b·v, ascending, as a column.
func eigenvalues(a, b Dense) Dense {
	blocks := realBlocks(a, b)
	n := blocks * a.Rows
	var factor mat.Cholesky
	if n == 0 || !factor.Factorize(mat.NewSymDense(n, b.toReal(blocks).RawMatrix().Data)) {
		return Dense{Cols: 1}
	}
	var inverse mat.TriDense
	var reduced mat.Dense
	var eigen mat.EigenSym
	factor.LTo(&inverse)
	_ = inverse.InverseTri(&inverse) // b is well conditioned.
	reduced.Product(&inverse, a.toReal(blocks), inverse.T())
	eigen.Factorize(mat.NewSymDense(n, reduced.RawMatrix().Data), true)
	values := eigen.Values(nil)
	return Build(a.Rows, 1, func(i, _ int) complex128 { return complex(values[i*blocks], 0) })
}

func (t *Trial) eig(a Dense) {
	t.setOperand("a", a)
	n := a.Rows
	t.shapes, t.firstDType = [][]int{{n}, {n, n}}, array.Promote(t.dtype, array.Complex64)
	if t.param("outputs") == "w" {
		t.shapes = t.shapes[:1]
	}
	t.residual = func(out []Dense) (worst float64) {
		// The sum of the eigenvalues' kth powers is the trace of aᵏ.
		unit, w, power := a.overNorm(a), out[0].overNorm(a), Identity(n, 1)
		for k := 1; k <= 3; k++ {
			var difference complex128
			power = Mul(power, unit)
			for i, value := range w.Data {
				difference += []complex128{1: value, 2: value * value, 3: value * value * value}[k] - power.At(i, i)
			}
			worst = max(worst, t.ratio(cmplx.Abs(difference), float64(n+4)))
		}
		if len(out) == 1 {
			return worst
		}
		v, root := out[1], math.Sqrt(float64(n))
		return max(worst, t.differs(a, Mul(unit, v), v.timesDiagonal(w), 1), t.ratio(math.Abs(v.normF()-root), 4*root))
	}
}

// lstsq compares with gonum's solution of least norm, and allows for the condition of the problem.
func (t *Trial) lstsq(a Dense) {
	const sides = 3
	b := t.gaussian(a.Rows, sides)
	t.setOperand("a", a)
	t.setOperand("b", b)
	t.shapes = [][]int{{a.Cols, sides}, {sides}, {}, {min(a.Rows, a.Cols)}}
	if t.param("outputs") == "" {
		t.shapes = t.shapes[:1]
	}
	t.residual = func(out []Dense) float64 {
		unit := a.overNorm(a)
		s, rank := unit.singularValues(), 0
		for rank < s.Rows && real(s.Data[rank]) > 0x1p-52*float64(max(a.Rows, a.Cols))*real(s.Data[0]) {
			rank++
		}
		want, condition := Build(a.Cols, sides, func(int, int) complex128 { return 0 }), 0.0
		if rank > 0 {
			var svd mat.SVD
			var solved mat.Dense
			blocks := realBlocks(unit, b)
			svd.Factorize(unit.toReal(blocks), mat.SVDThin)
			svd.SolveTo(&solved, b.toReal(blocks), blocks*rank)
			want, condition = fromReal(&solved, a.Cols, sides), real(s.Data[0]/s.Data[rank-1])
		}
		r := combine(1, Mul(unit, want), -1, b)
		got := combine(complex(a.normF(), 0), out[0], 0, want)
		// The job computes in double precision, so in single only the last rounding is left.
		amplified := max(1, condition*0x1p-52/t.dtype.Eps())
		worst := t.differs(a, got, want, amplified*(want.normF()+condition*r.normF()))
		if len(out) == 1 {
			return worst
		}
		squares := Build(sides, 1, func(j, _ int) complex128 {
			length := Build(r.Rows, 1, func(i, _ int) complex128 { return r.At(i, j) }).normF()
			return complex(length*length, 0)
		})
		return max(worst, t.differs(a, out[1], squares, amplified*b.normF()*b.normF()), unless(out[2].Data[0] == complex(float64(rank), 0)),
			t.differs(a, out[3].overNorm(a), s, 1))
	}
}
