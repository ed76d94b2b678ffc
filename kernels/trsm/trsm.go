// Package trsm solves op(a)·x = b for a triangular a, in n² operations a right side.
package trsm

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Ops returns trsm.
func Ops() op.Set {
	return op.Set{{
		Name: "trsm", Operands: []string{"a", "b"}, Required: 2, Outputs: []string{"x"}, Plan: plan,
		Params: []op.Param{op.Uplo(), op.Trans("trans"), op.Flag("unit_diagonal"), op.CheckCondition(), op.ReportRCond()},
		// The estimate takes five times as long as a solve with one right side.
		Defaults: map[string]string{op.CheckCondition().Name: "false"}, Findings: []string{"rcond"},
	}}
}

func plan(args op.Args) (*op.Plan, error) {
	system, err := solve.NewSystem(args, "a")
	if err != nil {
		return nil, err
	}
	work := func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		screened := validate.Triangle
		if x.Batch != nil {
			screened = validate.AllTriangles
		}
		part, err := screened(x, "a", args.Flag("unit_diagonal", false))
		if err != nil {
			return b, nil, err
		}
		triangle := solve.Triangle{Matrix: x.Input("a"), Part: part}.Apply(args.Trans("trans"))
		triangle.Solve(x, b)
		if args.ChecksCondition() {
			err = checkCondition(x, triangle)
		}
		return b, triangle.Equation, err
	}
	var scratch int64
	if args.ChecksCondition() {
		scratch = array.Bytes(system.DType, system.N, min(system.N, panelWidth))
	}
	plan := system.Plan(args, system.SweepFlops(), scratch, 0, work)
	plan.Together = system.Together(args, scratch, work)
	return plan, nil
}
