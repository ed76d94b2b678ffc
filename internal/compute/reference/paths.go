package reference

import (
	"errors"
	"fmt"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// SmallOrder is past the first block edges, yet quick on a CPU.
const SmallOrder = 67

// Path is one way in which a device computes, with the jobs that take it. Together the paths reach every kernel.
type Path struct {
	Name string
	// Large is set if its jobs take tens of megabytes.
	Large bool
	// Cases is empty for a dtype that never takes the path.
	Cases func(array.DType) []Case
}

// Case is one job, and the judge of its answer.
type Case struct {
	Op   string
	Args Call
	// Tiled has it streamed in tiles although it fits, and Stored has its output stored, and so packed if it is a triangle.
	Tiled, Stored bool
	// Verify returns the scaled residual, and an error if anything is wrong.
	Verify func(outputs []array.Array, step api.Step) (float64, error)
}

// Paths has one for each of these operations at SmallOrder, and then those that other sizes and shapes take.
func Paths(ops op.Set, gpu bool) (paths []Path) {
	for _, operation := range ops {
		paths = append(paths, Path{Name: operation.Name, Cases: func(dtype array.DType) (cases []Case) {
			for i, v := range Variants() {
				if v.Op == operation.Name {
					cases = append(cases, v.single(dtype, SmallOrder, uint(i)))
				}
			}
			if cases == nil {
				return []Case{example(operation, dtype)}
			}
			return cases
		}})
	}
	paths = append(paths, Path{Name: "batches", Cases: batches}, Path{Name: "stored triangles", Cases: storedTriangles})

	// On a CPU, this passes the edges of the BLAS's blocks.
	n, height := 260, 300
	if gpu {
		// Our LU starts at order 768, and factors panels of up to 2048 rows with another kernel than taller ones.
		n, height = 800, 2100
		paths = append(paths, Path{Name: "gemm in tiles", Cases: tiledProduct})
	}
	large := func(v Variant) func(array.DType) []Case {
		return func(dtype array.DType) []Case { return []Case{v.single(dtype, n, 0)} }
	}
	return append(paths,
		Path{Name: fmt.Sprintf("potrf, %d", n), Large: true, Cases: large(choleskys()[0])},
		Path{Name: fmt.Sprintf("getrf, %dx%d", height, n), Large: true, Cases: large(LU(height, n))},
		Path{Name: fmt.Sprintf("refined gesv, %d", n), Large: true, Cases: func(dtype array.DType) []Case { return refinedSolve(dtype, n) }},
	)
}

func (v Variant) single(dtype array.DType, n int, fortran uint) Case {
	t := v.Trial(dtype, n, fortran)
	return Case{Op: v.Op, Args: t.Args, Verify: func(outputs []array.Array, step api.Step) (float64, error) {
		return t.Check(outputs, step.ScalarOutputs)
	}}
}

// requiring also fails a case whose step shows that it went another way than the one meant.
func (c Case) requiring(took func(api.Step) bool, otherwise string) Case {
	judge := c.Verify
	c.Verify = func(outputs []array.Array, step api.Step) (float64, error) {
		if !took(step) {
			return 0, errors.New(otherwise)
		}
		return judge(outputs, step)
	}
	return c
}

// batches has each variant as a batch of two, with members taller than a warp, and a product whose members share b.
func batches(dtype array.DType) (cases []Case) {
	const order, orderings = 35, 8
	for i, v := range Variants() {
		trials := []*Trial{v.Trial(dtype, order, uint(i%orderings)), v.Trial(dtype, order, uint(i%orderings+orderings))}
		if args := StackTrials(trials, i%3 == 0); args.Operands != nil {
			cases = append(cases, batch(v.Op, args, trials))
		}
	}
	product := Product(order, order, order, "n", "n").Trial(dtype, order, 0)
	twice := []*Trial{product, product}
	shared := StackTrials(twice, false)
	shared.Operands["b"] = product.Args.Operands["b"]
	return append(cases, batch("gemm", shared, twice))
}

func batch(name string, args Call, trials []*Trial) Case {
	return Case{Op: name, Args: args, Verify: func(outputs []array.Array, _ api.Step) (worst float64, err error) {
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

func storedTriangles(dtype array.DType) (cases []Case) {
	for _, v := range slices.DeleteFunc(choleskys(), func(v Variant) bool { return v.Op != "potrf" }) {
		c := v.single(dtype, SmallOrder, 0)
		c.Stored = true
		cases = append(cases, c)
	}
	return cases
}

// tiledProduct is small, since it is cut into the smallest tiles, of 16×16.
func tiledProduct(dtype array.DType) []Case {
	c := Product(40, 50, 60, "n", "t").single(dtype, 0, 0)
	c.Tiled = true
	return []Case{c.requiring(func(step api.Step) bool { return step.Tiles != nil }, "the product was not tiled")}
}

func refinedSolve(dtype array.DType, n int) []Case {
	if dtype.IsSingle() {
		return nil
	}
	converged := func(step api.Step) bool { return step.Iterations != nil }
	return []Case{Refined().single(dtype, n, 0).requiring(converged, "refinement did not converge")}
}

// example is the case of an operation that has no Variant: the example in its declaration, judged by its own check.
func example(operation op.Op, dtype array.DType) Case {
	return Case{Op: operation.Name, Args: ExampleCall(operation, dtype), Verify: func(_ []array.Array, step api.Step) (float64, error) {
		if step.Residual == nil {
			return 0, errors.New("it has no reference here, and does not check its own result")
		}
		return float64(*step.Residual), nil
	}}
}
