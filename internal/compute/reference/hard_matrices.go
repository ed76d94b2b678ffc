package reference

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
)

// HardMatrix is a matrix of a kind on which decompositions have been known to fail.
type HardMatrix struct {
	Name string
	Dense
	// HasClearRank is set if no singular value is near eps times the largest, even after rounding to single precision.
	HasClearRank bool
}

// HardMatrixList has one of each kind.
type HardMatrixList []HardMatrix

// Find returns the matrix with a name.
func (l HardMatrixList) Find(name string) Dense {
	return l[slices.IndexFunc(l, func(m HardMatrix) bool { return m.Name == name })].Dense
}

// HardMatrices makes rows×cols matrices for a dtype, where rows ≥ cols. Those with a chosen spectrum are Hermitian if they are square.
func HardMatrices(dtype array.DType, rows, cols int) HardMatrixList {
	t := &Trial{dtype: dtype, random: rand.New(rand.NewPCG(uint64(rows), uint64(cols)))}
	g, right := t.gaussian(rows, cols), orthonormalColumns(t.gaussian(cols, cols))
	left := right
	if rows > cols {
		left = orthonormalColumns(t.gaussian(rows, cols))
	}
	withSpectrum := func(value func(i int) float64) Dense {
		return Mul(left.timesDiagonal(Build(cols, 1, func(i, _ int) complex128 { return complex(value(i), 0) })), right.trans("c"))
	}
	entries := func(entry func(i, j int) float64) Dense {
		return Build(rows, cols, func(i, j int) complex128 { return complex(entry(i, j), 0) })
	}
	oneIf := func(holds bool) float64 { return map[bool]float64{true: 1}[holds] }
	fallingTo := func(last float64) func(int) float64 {
		return func(i int) float64 { return math.Pow(last, float64(i)/float64(max(1, cols-1))) }
	}
	eps, extreme := dtype.Eps(), 1e200
	if dtype.IsSingle() {
		extreme = 1e30
	}
	return HardMatrixList{
		{"Gaussian", g, true},
		{"graded", withSpectrum(fallingTo(4 * eps)), false},
		{"moderately graded", withSpectrum(fallingTo(300 * math.Sqrt(eps))), true},
		{"graded columns", g.apply(func(_, j int, v complex128) complex128 { return v * complex(fallingTo(1e-8)(j), 0) }), true},
		{"clustered", withSpectrum(func(i int) float64 { return 1 + float64(i)*eps }), true},
		{"repeated", withSpectrum(func(i int) float64 { return float64(1 + i%2) }), true},
		{"rank 1", withSpectrum(func(i int) float64 { return oneIf(i == 0) }), false},
		{"half rank", Build(rows, cols, func(i, j int) complex128 { return g.At(i, j/2) }), true},
		{"ones", entries(func(int, int) float64 { return 1 }), true},
		{"zero", entries(func(int, int) float64 { return 0 }), true},
		{"identity", entries(func(i, j int) float64 { return oneIf(i == j) }), true},
		{"indicators", entries(func(i, j int) float64 { return oneIf(i*cols/rows == cols-1-j) }), true},
		// Copies of Wilkinson's W21⁺, whose eigenvalues come in close pairs, joined by tiny entries.
		{"glued Wilkinson", entries(func(i, j int) float64 {
			joined := oneIf(i == j+1 || j == i+1)
			if max(i, j)%21 == 0 {
				joined *= math.Sqrt(eps)
			}
			return joined + oneIf(i == j)*math.Abs(float64(i%21-10))
		}), false},
		{"Kahan", entries(func(i, j int) float64 {
			return math.Pow(math.Sin(1.2), float64(i)) * (oneIf(i == j) - math.Cos(1.2)*oneIf(j > i))
		}), false},
		{"kernel", entries(func(i, j int) float64 {
			return math.Exp(-50 * math.Pow(float64(i)/float64(rows)-float64(j)/float64(cols), 2))
		}), false},
		{"huge", combine(complex(extreme, 0), g, 0, g), true},
		{"tiny", combine(complex(1/extreme, 0), g, 0, g), true},
	}
}

// orthonormalColumns is Gram and Schmidt's method, with each projection done twice.
func orthonormalColumns(a Dense) Dense {
	rows := a.trans("t")
	for j := range rows.Rows {
		v := Dense{1, rows.Cols, rows.Data[j*rows.Cols:][:rows.Cols]}
		for k := range 2 * j {
			var dot complex128
			earlier := rows.Data[k%j*rows.Cols:]
			for i, entry := range v.Data {
				dot += cmplx.Conj(earlier[i]) * entry
			}
			for i := range v.Data {
				v.Data[i] -= dot * earlier[i]
			}
		}
		copy(v.Data, v.overNorm(v).Data)
	}
	return rows.trans("t")
}
