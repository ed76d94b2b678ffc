package potrf

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// product is the matrix that a factor stands for: L·Lᴴ, or Uᴴ·U.
func product(factor solve.Triangle) solve.Factors {
	if factor.Part == device.Upper {
		factor = factor.Apply(device.ConjTrans)
	}
	return solve.Factors{Left: factor, Right: factor.Apply(device.ConjTrans)}
}

func planPotrs(args op.Args) (*op.Plan, error) {
	system, err := solve.NewSystem(args, "factor")
	if err != nil {
		return nil, err
	}
	plan := system.Plan(args, 2*system.SweepFlops(), 0, 0, func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		part, err := validate.Triangle(x, "factor", false)
		if err != nil {
			return b, nil, err
		}
		factors := product(solve.Triangle{Matrix: x.Input("factor"), Part: part})
		factors.Solve(x, b)
		return b, factors.Equation, nil
	})
	plan.Together = potrsTogether(args, system)
	return plan, nil
}

func planPosv(args op.Args) (*op.Plan, error) {
	if err := requireRealShift(args); err != nil {
		return nil, err
	}
	system, err := solve.NewSystem(args, "a")
	if err != nil {
		return nil, err
	}
	system.FactorsInPlace = true
	flops := factorFlops(system.N) + 2*system.SweepFlops()
	plan := system.Plan(args, flops, 0, audit(args).Bytes, func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		norm := solve.NormWanted(args)
		factor, err := factorize(x, norm)
		if err != nil {
			return b, nil, err
		}
		factors := product(factor.Triangle)
		factors.Solve(x, b)
		if err := factor.judge(x, factors); err != nil {
			return b, nil, err
		}
		return b, factors.Equation, solve.EstimateCondition(x, factors, norm)
	})
	plan.Together = posvTogether(args, system)
	return plan, nil
}
