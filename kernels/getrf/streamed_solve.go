package getrf

// This file is getrs and gesv for matrices that no device can hold.

import (
	"cmp"
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/outofcore"
	"github.com/linalgd/linalgd/kernels/internal/span"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// system is the factors of op(a).
func (f factors) system(trans device.Trans) outofcore.System {
	return outofcore.System{Factors: f.triangles().Apply(trans), Pivots: f.pivots, SwapsLast: trans != device.NoTrans}
}

func stagedGetrs(args op.Args) *op.Staged {
	n := args.Dims["n"]
	validateFactors := func(p *outofcore.Pipeline) error {
		return cmp.Or(p.Finite("lu"), validate.RefuseZero(args, "lu", outofcore.Diagonal(p.HostOperand("lu"), p.DType)))
	}
	system := func(x *op.TiledExec) (outofcore.System, error) {
		f := factors{lu: x.HostOperand("lu"), pivots: make([]int, n)}
		return f.system(args.Trans("trans")), readPivots(f.pivots, x.HostInput("piv", 0))
	}
	return outofcore.Staged(args, n, n, 0, func(l, sides outofcore.Layout) []op.Stage {
		validation := []op.Stage{outofcore.ValidateSides(sides), outofcore.PassStage(l, 1, validateFactors)}
		return append(validation, outofcore.SolveStages(sides, system)...)
	})
}

func stagedGesv(args op.Args) *op.Staged {
	system := func(x *op.TiledExec) (outofcore.System, error) {
		_, f := hostStateOf(x)
		return f.system(device.NoTrans), nil
	}
	return outofcore.Staged(args, args.Dims["n"], args.Dims["n"], hostWorkspaceBytes(args), func(l, sides outofcore.Layout) []op.Stage {
		return slices.Concat(
			[]op.Stage{outofcore.ValidateSides(sides)}, streamedLU(l).Stages(l), []op.Stage{swapStage(l, requireInvertible)},
			outofcore.SolveStages(sides, system), []op.Stage{outofcore.PassStage(l, outofcore.ConditionPasses(args), reportScalars)},
		)
	})
}

func requireInvertible(p *outofcore.Pipeline) error {
	_, f := hostStateOf(p.TiledExec)
	if info := validate.FirstZero(outofcore.Diagonal(f.lu, p.DType)); info > 0 {
		return zeroPivot(p.Exec, info)
	}
	if triesRefinement(p.Args) {
		notRefined("the system does not fit on a device").warn(p.Exec)
	}
	return warnOfSizes(p)
}

func reportScalars(p *outofcore.Pipeline) error {
	_, f := hostStateOf(p.TiledExec)
	reportDiagonal(p.Exec, f, outofcore.Diagonal(f.lu, p.DType))
	return p.EstimateCondition(f.triangles(), func(block device.Matrix, columns span.Span) {
		p.Load(block, span.Columns(p.HostOperand("a"), columns))
		p.AddDiagonal(span.Rows(block, columns).View, p.Args.Shift(), false)
	})
}
