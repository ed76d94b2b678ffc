// Package add computes c = alpha·op(a) + beta·op(b), which also scales, transposes and conjugates.
package add

import (
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// Ops returns add.
func Ops() op.Set {
	return op.Set{{
		Name: "add", Operands: []string{"a", "b"}, Required: 1, Outputs: []string{"c"}, Plan: plan,
		Params: []op.Param{op.Scalar("alpha"), op.Scalar("beta"), op.Trans("transa"), op.Trans("transb"), atLeast()},
	}}
}

// atLeast is the parameter that widens the result, which is how a stored matrix changes its type.
func atLeast() op.Param {
	var names []string
	for _, dtype := range array.FloatTypes() {
		names = append(names, dtype.String())
	}
	return op.Choice("dtype", names...)
}

func plan(args op.Args) (*op.Plan, error) {
	if err := args.Axes("a", "b"); err != nil {
		return nil, err
	}
	dtype, err := args.DType("a", "b", "alpha", "beta", "dtype")
	if err != nil {
		return nil, err
	}
	alpha, beta := args.Scalar("alpha", 1), args.Scalar("beta", 1)
	transa, transb := args.Trans("transa"), args.Trans("transb")
	result := array.NewSpec(dtype, args.ShapeUnder("a", transa)...)
	if !args.Has("b") {
		beta = 0
	} else if shape := args.ShapeUnder("b", transb); !slices.Equal(shape, result.Shape) {
		return nil, args.Mismatch("b", "cannot be added to %s: op(a) is %s and op(b) is %s",
			args.Describe("a"), array.FormatShape(result.Shape), array.FormatShape(shape))
	}
	if len(result.Shape) == 1 {
		transa, transb = transa&^device.Transpose, transb&^device.Transpose
	}

	// A term whose scalar is 0 is never read, so its NaNs do not spread.
	var reads []string
	if alpha != 0 {
		reads = append(reads, "a")
	}
	if beta != 0 {
		reads = append(reads, "b")
	}
	rows, cols := result.Dims()
	audit := check.NewPlan(args, rows, cols, rows, rows)
	// sum writes the result in C order, which is the transposed sum column-major, and checks it.
	sum := func(x *op.Exec, result device.Matrix) error {
		a, b := x.Input("a").Apply(transa), x.Input("b").Apply(transb)
		x.Geam(result.View, alpha, a.T(), beta, b.T())

		c := audit.Begin(x)
		given := c.Zero(rows)
		for _, term := range []device.Term{check.Scaled(alpha, a), check.Scaled(beta, b)} {
			if term.Scale != 0 {
				c.Add(given, term, c.X)
			}
		}
		return c.Judge(check.Claim{Text: "c = alpha·a + beta·b", Given: given, Found: c.Times(c.X, check.Whole(result)), Terms: 2})
	}
	plan := &op.Plan{
		DType: dtype, Reads: reads, Outputs: []array.Spec{result}, Scratch: result.Bytes() + audit.Bytes,
		Flops: op.Flops(dtype, float64(len(reads))*float64(result.Len())),
		Run:   func(x *op.Exec) error { return sum(x, x.Return(0, x.New(cols, rows).Matrix().T())) },
	}
	if op.FitTogether(rows, cols) {
		plan.Together = &op.Together{Scratch: audit.Bytes, Run: func(x *op.Exec) error { return sum(x, x.Slot(0, rows, cols)) }}
	}
	return plan, nil
}
