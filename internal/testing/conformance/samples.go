package conformance

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// This file makes valid calls of any operation, for the tests that are driven by the declarations.

// sample is a family of valid calls of one operation. They have the same shapes and parameters but different values, and
// the operands of one may be mixed with those of another.
type sample struct {
	operation op.Op
	// call is call number i, in C order.
	call func(dtype array.DType, i int) reference.Call
}

// matrixOps leaves out the operations on whole arrays, which need have no batch, no floating dtype and no check.
func matrixOps() op.Set {
	return slices.DeleteFunc(all.Ops(), func(o op.Op) bool { return o.Prepare != nil })
}

// exampleSamples has a sample for every operation on matrices. Call i is its Example with each operand times i + 1, which keeps a
// matrix triangular or positive definite. An operand that is read on the host, such as pivots, stays as it is.
func exampleSamples() (samples []sample) {
	for _, operation := range matrixOps() {
		samples = append(samples, sample{operation, func(dtype array.DType, i int) reference.Call {
			call := reference.ExampleCall(operation, dtype)
			for _, operand := range operation.Operands {
				if a, given := call.Operands[operand.Name]; given && operand.Use != op.OnHost {
					scaled := func(at int) complex128 { return a.At(at) * complex(float64(i+1), 0) }
					call.Operands[operand.Name] = optest.NewArray(a.Spec, scaled)
				}
			}
			return call
		}})
	}
	return samples
}

// variantSamples has a sample for each of reference.Variants and of more, with sizes around n.
func variantSamples(n int, more ...reference.Variant) (samples []sample) {
	for _, v := range slices.Concat(reference.Variants(), more) {
		operation, _ := all.Ops().Find(v.Op)
		samples = append(samples, sample{operation, func(dtype array.DType, i int) reference.Call {
			// The bits above those for the operands' orders only seed the random values.
			return v.Trial(dtype, n, uint(i*orderMasks)).Call
		}})
	}
	return samples
}

// vectorProductSamples has gemm with vectors, for which c is a vector or a scalar. No variant has those shapes.
func vectorProductSamples(n int) (samples []sample) {
	gemm, _ := all.Ops().Find("gemm")
	m, k := n+1, n+2
	for _, shapes := range [][3][]int{{{m, k}, {k}, {m}}, {{k}, {k, n}, {n}}, {{k}, {k}, {}}} {
		samples = append(samples, sample{gemm, func(dtype array.DType, i int) reference.Call {
			call, random := reference.NewCall(), rand.New(rand.NewPCG(uint64(i), 3))
			draw := func(int) complex128 { return complex(random.NormFloat64(), random.NormFloat64()) }
			for j, name := range gemm.OperandNames() {
				call.Operands[name] = optest.NewArray(array.NewSpec(dtype, shapes[j]...), draw)
			}
			return call
		}})
	}
	return samples
}

// batchableOperands names the operands of a call that can take batch axes. A vector cannot if it would then be taken for
// a matrix, as b of gesv would. The c of gemm can, since a and b have already said which of its axes are left out.
func batchableOperands(operation op.Op, call reference.Call) (names []string) {
	var named []string
	for i, axes := range op.ParseSignature(operation.Signature).Operands {
		operand := operation.Operands[i]
		settled := operand.TransposedBy == "" && !slices.ContainsFunc(axes, func(axis string) bool { return !slices.Contains(named, axis) })
		if a, given := call.Operands[operand.Name]; given && (len(a.Shape) == len(axes) || settled) {
			names = append(names, operand.Name)
		}
		named = append(named, axes...)
	}
	return names
}

// availableOutputs names every output that a call may ask for. A matrix that is not square has no det, for example.
func availableOutputs(operation op.Op, call reference.Call) []string {
	specs := map[string]array.Spec{}
	for name, a := range call.Operands {
		specs[name] = a.Spec
	}
	return slices.DeleteFunc(operation.OutputNames(), func(name string) bool {
		_, err := operation.Bind(specs, call.Params, []string{name})
		return err != nil
	})
}

// isClose reports whether two results have the same dtype and shape, and entries that differ only by rounding in the
// dtype that they were computed in. The tolerance allows for the condition of a small random matrix.
func isClose(got, want array.Array, computedIn array.DType) bool {
	wanted, largest := optest.Entries(want), 1.0
	for _, v := range wanted {
		if array.IsFinite(v) {
			largest = math.Max(largest, cmplx.Abs(v))
		}
	}
	return got.DType == want.DType && slices.Equal(got.Shape, want.Shape) &&
		slices.EqualFunc(optest.Entries(got), wanted, func(g, w complex128) bool {
			return g == w || cmplx.IsNaN(g) && cmplx.IsNaN(w) || cmplx.Abs(g-w) <= 4000*computedIn.Eps()*largest
		})
}
