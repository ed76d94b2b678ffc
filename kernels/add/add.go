// Package add computes c = alpha·op(a) + beta·op(b), which also scales, transposes and conjugates.
package add

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// Ops declares add.
func Ops() op.Set {
	return op.Set{{
		Name:      "add",
		Summary:   "Add, scale or transpose",
		Doc:       "Gives `c` = alpha·op(a) + beta·op(b). NaN spreads, but an operand whose scalar is 0 is never read.",
		Example:   `{"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]]}`,
		Signature: "(m,n?),(m,n?)->(m,n?)",
		Operands: []op.Operand{
			{Name: "a", Doc: "A matrix or a vector.", TransposedBy: "transa"},
			{Name: "b", Doc: "Without it, `c` is alpha·op(a).", TransposedBy: "transb", Optional: true},
		},
		Params: op.Params{
			op.Complex("alpha").WithDefault(1 + 0i).WithDoc("Scales op(a)."),
			op.Complex("beta").WithDefault(1 + 0i).WithDoc("Scales op(b)."),
			op.Trans("transa", "a"), op.Trans("transb", "b"),
			op.DType("dtype", array.FloatTypes()...).WithDoc("Widens the result to at least this dtype. Nothing narrows it."),
		},
		Outputs: []op.Output{{Name: "c", Doc: "The sum."}},
		DType:   op.PromoteToFloat(),
		Use: func(args op.Args, operand string) op.Use {
			if scale(args, operand) == 0 {
				return op.Unused
			}
			return op.ReadOnly
		},
		Flops:     flops,
		Workspace: func(args op.Args) int64 { return args.Bytes(args.Dims["m"], args.Dims["n"]) + checkPlan(args).Bytes },
		Run:       run,
		Batched:   &op.Batched{Workspace: func(args op.Args) int64 { return checkPlan(args).Bytes }, Run: run},
	}}
}

// scale is the scalar that multiplies an operand, or 0 if the operand was not given.
func scale(args op.Args, operand string) complex128 {
	switch {
	case !args.HasOperand(operand):
		return 0
	case operand == "a":
		return args.Complex("alpha")
	default:
		return args.Complex("beta")
	}
}

// flops counts one operation for each entry that is read.
func flops(args op.Args) (total float64) {
	for name, operand := range args.Operands {
		if scale(args, name) != 0 {
			total += float64(operand.Len())
		}
	}
	return total
}

func checkPlan(args op.Args) check.Plan {
	m := args.Dims["m"]
	return check.NewPlan(args, m, args.Dims["n"], m, m)
}

// term is an operand with its scalar and its Trans. As in NumPy, a vector is its own transpose.
func term(x *op.Exec, operand string) device.Term {
	trans := x.Args.Trans("trans" + operand)
	if len(x.Args.Operands[operand].Shape) == 1 {
		trans &^= device.Transpose
	}
	return check.Scaled(scale(x.Args, operand), x.Input(operand).Apply(trans))
}

func run(x *op.Exec) error {
	m, a, b := x.Args.Dims["m"], term(x, "a"), term(x, "b")
	sum := x.NewOutput("c", m, x.Args.Dims["n"])
	// The output is in C order, so its column-major view holds the transposed sum.
	x.Geam(sum.View, a.Scale, a.Matrix.T(), b.Scale, b.Matrix.T())

	// The check multiplies both sides of the equation by the random vector c.X, and compares the products.
	c := checkPlan(x.Args).Begin(x)
	expected := c.NewProbe(m)
	for _, t := range []device.Term{a, b} {
		if t.Scale != 0 {
			c.Accumulate(expected, t, c.X)
		}
	}
	actual := c.Multiply(c.X, check.Matrix(sum))
	return c.Verify(check.Equation{Text: "c = alpha·a + beta·b", Expected: expected, Actual: actual, Terms: 2})
}
