package reference

import (
	"errors"
	"fmt"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// This file lists the jobs that `linalgd doctor` runs on each device. A Variant is an operation with one choice of parameters,
// and a Trial is a variant with random operands. Bit i of a mask named fortran puts operand i in Fortran order.

// SmallOrder is the order of most jobs. It is over 64, so a matrix spans more than one block, yet it is quick on a CPU.
const SmallOrder = 67

// Path is one way in which a device computes, with the jobs that exercise it. Together the paths reach each of a GPU's kernels.
type Path struct {
	Name string
	// Large is set if its jobs take tens of megabytes, or more.
	Large bool
	// Cases is empty for a dtype that never takes the path.
	Cases func(array.DType) []Case
}

// Case is one job, and how to verify its answer.
type Case struct {
	Op   string
	Call Call
	// Tiled runs the job in tiles although it fits. Stored stores its output, which packs it if it is triangular.
	Tiled, Stored bool
	// Verify returns the scaled residual, and an error if anything is wrong.
	Verify func(outputs []array.Array, step api.Step) (float64, error)
}

// Paths lists a path for each of these operations at SmallOrder, and then the paths that only batches and large matrices take.
func Paths(ops op.Set, gpu bool) (paths []Path) {
	for _, operation := range ops {
		paths = append(paths, operationPath(operation))
	}
	paths = append(paths, Path{Name: "batches", Cases: batchCases}, Path{Name: "decomposed batches", Cases: decomposedBatchCases},
		Path{Name: "stored triangles", Cases: storedTriangleCases})

	// On a CPU, these sizes are larger than the blocks of the BLAS and of our factorizations.
	n, height := 260, 300
	if gpu {
		// The blocked LU starts at order 768. It has one kernel for panels of up to 2048 rows, and another for taller ones.
		n, height = 800, 2100
		paths = append(paths, Path{Name: "gemm in tiles", Cases: tiledCases}, Path{Name: "gemm of a vector", Cases: vectorCases},
			Path{Name: "gemm in integers", Cases: OzakiCases}, Path{Name: "large eigh", Large: true, Cases: largeEighCases})
	}
	large := func(v Variant) func(array.DType) []Case {
		return func(dtype array.DType) []Case { return []Case{v.newCase(dtype, n, 0)} }
	}
	tallLU := Variant{"getrf", nil, func(t *Trial) { t.lu(height, n) }}
	refined := func(dtype array.DType) []Case { return refinedCases(dtype, n) }
	return append(paths,
		Path{Name: fmt.Sprintf("potrf, %d", n), Large: true, Cases: large(choleskyVariants()[0])},
		Path{Name: fmt.Sprintf("getrf, %dx%d", height, n), Large: true, Cases: large(tallLU)},
		Path{Name: fmt.Sprintf("refined gesv, %d", n), Large: true, Cases: refined},
		Path{Name: "qr, 4100x8", Large: true, Cases: large(decomposition("qr", func(t *Trial) Dense { return t.gaussian(4100, 8) }))},
	)
}

func (v Variant) newCase(dtype array.DType, n int, fortran uint) Case {
	t := v.Trial(dtype, n, fortran)
	return Case{Op: v.Op, Call: t.Call, Verify: func(outputs []array.Array, step api.Step) (float64, error) {
		if err := requireFirstMethod(v.Op, step); err != nil {
			return 0, err
		}
		return t.Check(outputs, step.ScalarOutputs)
	}}
}

// requireFirstMethod refuses a fallback, which would hide a fault in the method that the case is meant to try.
func requireFirstMethod(name string, step api.Step) error {
	if len(step.Fallbacks) == 0 {
		return nil
	}
	return fmt.Errorf("in %s, the method %s gave way (%s)", name, step.Fallbacks[0].Method, step.Fallbacks[0].Reason)
}

// requireStep also fails the case, with this message, unless the job's record shows that it took the intended path.
func (c Case) requireStep(tookPath func(api.Step) bool, message string) Case {
	verify := c.Verify
	c.Verify = func(outputs []array.Array, step api.Step) (float64, error) {
		if !tookPath(step) {
			return 0, errors.New(message)
		}
		return verify(outputs, step)
	}
	return c
}

// batchCases has each variant as a batch of two, and a product whose members share b. A member has more rows than a GPU's
// warp has threads.
func batchCases(dtype array.DType) (cases []Case) {
	const order, orderMasks = 35, 8
	for i, v := range Variants() {
		trials := []*Trial{v.Trial(dtype, order, uint(i%orderMasks)), v.Trial(dtype, order, uint(i%orderMasks+orderMasks))}
		if args := StackTrials(trials, i%3 == 0); args.Operands != nil {
			cases = append(cases, batchCase(v.Op, args, trials))
		}
	}
	product := Product(order, order, order, "n", "n").Trial(dtype, order, 0)
	twice := []*Trial{product, product}
	shared := StackTrials(twice, false)
	shared.Operands["b"] = product.Call.Operands["b"]
	return append(cases, batchCase("gemm", shared, twice))
}

func decomposedBatchCases(dtype array.DType) (cases []Case) {
	for _, v := range Decompositions() {
		trials := []*Trial{v.Trial(dtype, 12, 0), v.Trial(dtype, 12, 8)}
		cases = append(cases, batchCase(v.Op, StackTrials(trials, false), trials))
	}
	return cases
}

func batchCase(name string, args Call, trials []*Trial) Case {
	return Case{Op: name, Call: args, Verify: func(outputs []array.Array, step api.Step) (worst float64, err error) {
		if err := requireFirstMethod(name, step); err != nil {
			return 0, err
		}
		for i, t := range trials {
			var member []array.Array
			for _, out := range outputs {
				member = append(member, out.Member(1, i))
			}
			residual, err := t.checkOutputs(member)
			if err != nil {
				return residual, fmt.Errorf("member %d of a batch of %s: %w", i, name, err)
			}
			worst = max(worst, residual)
		}
		return worst, nil
	}}
}

func storedTriangleCases(dtype array.DType) (cases []Case) {
	for _, v := range slices.DeleteFunc(choleskyVariants(), func(v Variant) bool { return v.Op != "potrf" }) {
		c := v.newCase(dtype, SmallOrder, 0)
		c.Stored = true
		cases = append(cases, c)
	}
	return cases
}

// tiledCases is one small product, which is still several of the smallest tiles, of 16×16.
func tiledCases(dtype array.DType) []Case {
	c := Product(40, 50, 60, "n", "t").newCase(dtype, 0, 0)
	c.Tiled = true
	return []Case{c.requireStep(func(step api.Step) bool { return step.Tiles != nil }, "the product was not tiled")}
}

// OzakiCases has a product in integers whose sums are made whole, and one whose sums are made in pieces.
func OzakiCases(dtype array.DType) (cases []Case) {
	for _, c := range []Case{Product(40, 50, 200, "n", "t").newCase(dtype, 0, 0), cancellingCase(dtype)} {
		c.Call.Params["method"] = api.MethodOzaki
		cases = append(cases, c.requireStep(func(step api.Step) bool { return step.Method == api.MethodOzaki }, "the product was not emulated"))
	}
	return cases
}

// cancellingCase has sums of two pieces that cancel, but for a remainder that rounding the first piece loses. So the answer comes wholly
// from the low parts.
func cancellingCase(dtype array.DType) Case {
	const m, n, k = 3, 5, 20_000
	left, right := 1+0i, 1+0i
	if dtype.IsComplex() {
		left, right = 2+1i, 1+1i
	}
	large, call := complex(0x1p-11/dtype.Eps(), 0), NewCall()
	call.Operands["a"] = Build(m, k, func(int, int) complex128 { return left }).Array(dtype, false)
	call.Operands["b"] = Build(k, n, func(l, _ int) complex128 {
		switch {
		case l == 0:
			return right * (large + 1)
		case l < k/2:
			return right * large
		default:
			return right * -large
		}
	}).Array(dtype, false)
	return Case{Op: "gemm", Call: call, Verify: func(outputs []array.Array, _ api.Step) (float64, error) {
		for i := range m * n {
			if got := outputs[0].At(i); got != left*right {
				return 0, fmt.Errorf("a sum in pieces is %v, and should be exactly %v", got, left*right)
			}
		}
		return 0, nil
	}}
}

// vectorCases has a matrix in each order, and a sum that is long enough for a GPU to split it between blocks.
func vectorCases(dtype array.DType) []Case {
	return []Case{Product(40, 1, 600, "n", "n").newCase(dtype, 0, 0), Product(1, 40, 50, "n", "n").newCase(dtype, 0, 0)}
}

func refinedCases(dtype array.DType, n int) []Case {
	if dtype.IsSingle() {
		return nil
	}
	converged := func(step api.Step) bool { return step.Iterations != nil }
	c := Refined().newCase(dtype, n, 0).requireStep(converged, "refinement did not converge")
	verify := c.Verify
	c.Verify = func(outputs []array.Array, step api.Step) (float64, error) {
		if step.Tiles != nil {
			return 0, problem.New(problem.TooLarge, "gesv had to be streamed, and a streamed solve is not refined")
		}
		return verify(outputs, step)
	}
	return []Case{c}
}

// operationPath runs an operation's known answers, or its variants. If it has neither, the path's name says that nothing is compared.
func operationPath(operation op.Op) Path {
	if knownAnswers[operation.Name] != nil {
		return Path{Name: operation.Name, Cases: func(dtype array.DType) []Case { return KnownAnswers(operation, dtype) }}
	}
	variants := slices.DeleteFunc(slices.Concat(Variants(), Decompositions()), func(v Variant) bool { return v.Op != operation.Name })
	if len(variants) == 0 {
		example := func(dtype array.DType) []Case { return []Case{exampleCase(operation, dtype)} }
		return Path{Name: operation.Name + ", own check", Cases: example}
	}
	return Path{Name: operation.Name, Cases: func(dtype array.DType) (cases []Case) {
		for i, v := range variants {
			cases = append(cases, v.newCase(dtype, SmallOrder, uint(i)))
		}
		return cases
	}}
}

// exampleCase is for an operation that has no Variant. It runs the Example in the declaration, and relies on the check that
// the operation makes of its own result.
func exampleCase(operation op.Op, dtype array.DType) Case {
	return Case{Op: operation.Name, Call: ExampleCall(operation, dtype), Verify: func(_ []array.Array, step api.Step) (float64, error) {
		if step.Residual == nil {
			return 0, errors.New("it has no reference here, and does not check its own result")
		}
		return float64(*step.Residual), nil
	}}
}
