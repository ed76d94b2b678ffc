package reference

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
)

// largeEighCases has eigh at an order for which a GPU may choose its two-stage solver. gonum would take too long over that, so the
// answers are tested in O(n²): all the values by the trace and the norm, and one vector by its equation and its length.
func largeEighCases(dtype array.DType) []Case {
	n := 2048
	if dtype == array.Complex64 {
		n = 3072
	}
	a, random := array.NewArray(array.NewSpec(dtype, n, n)), rand.New(rand.NewPCG(1, 1))
	var trace, squaredNorm float64
	for i := range n {
		for j := range i {
			a.Set(i*n+j, complex(random.NormFloat64(), random.NormFloat64()))
			a.Set(j*n+i, cmplx.Conj(a.At(i*n+j)))
			squaredNorm += 2 * squaredAbs(a.At(i*n+j))
		}
		a.Set(i*n+i, complex(random.NormFloat64(), 0))
		trace, squaredNorm = trace+real(a.At(i*n+i)), squaredNorm+squaredAbs(a.At(i*n+i))
	}
	norm := math.Sqrt(squaredNorm)

	// The residual is relativeError / (√n·eps).
	newCase := func(name, value string, relativeError func(outputs []array.Array) float64) Case {
		call := Call{Operands: map[string]array.Array{"a": a}, Params: map[string]string{name: value}}
		return Case{Op: "eigh", Call: call, Verify: func(outputs []array.Array, step api.Step) (residual float64, err error) {
			if residual = relativeError(outputs) / math.Sqrt(float64(n)) / dtype.Eps(); !(residual <= Threshold) {
				err = fmt.Errorf("the scaled residual is %.3g, over %d", residual, Threshold)
			}
			return residual, cmp.Or(requireFirstMethod("eigh", step), err)
		}}
	}
	return []Case{
		newCase("outputs", "w", func(outputs []array.Array) float64 {
			w, sum := FromArray(outputs[0]), 0.0
			for _, value := range w.Data {
				sum += real(value)
			}
			return max(math.Abs(sum-trace), math.Abs(w.normF()-norm)) / norm
		}),
		newCase("subset_by_index", "5,5", func(outputs []array.Array) float64 {
			v := FromArray(outputs[1])
			residual := v.apply(func(i, _ int, entry complex128) complex128 {
				sum := -outputs[0].At(0) * entry
				for j, other := range v.Data {
					sum += a.At(i*n+j) * other
				}
				return sum
			})
			return max(residual.normF()/norm, math.Abs(v.normF()-1))
		}),
	}
}

func squaredAbs(v complex128) float64 { return real(v)*real(v) + imag(v)*imag(v) }
