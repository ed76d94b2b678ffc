package potrf

// This file is potrs and posv for matrices that no device can hold. streamed.go says what B and R are.

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/outofcore"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/span"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

func stagedPotrs(args op.Args) *op.Staged {
	// The workspace is one byte: the triangle of the factor that is read.
	validateFactor := func(p *outofcore.Pipeline) error {
		scan, err := p.FinitePart("factor", args.Uplo())
		part := args.Uplo()
		if err == nil && part == device.Full {
			part, err = validate.NonZeroTriangle(args, "factor", part, scan)
		}
		if p.HostWorkspace[0] = byte(part); err != nil {
			return err
		}
		return validate.RefuseZero(args, "factor", outofcore.Diagonal(p.HostOperand("factor"), p.DType))
	}
	system := func(x *op.TiledExec) (outofcore.System, error) {
		factor := solve.Triangle{Matrix: x.HostOperand("factor"), Part: device.Part(x.HostWorkspace[0])}
		return outofcore.System{Factors: product(factor)}, nil
	}
	return outofcore.Staged(args, args.Dims["n"], args.Dims["n"], 1, func(l, sides outofcore.Layout) []op.Stage {
		validation := []op.Stage{outofcore.ValidateSides(sides), outofcore.PassStage(l, 1, validateFactor)}
		return append(validation, outofcore.SolveStages(sides, system)...)
	})
}

// hostFactors is the factors of a that the stages have left in host memory.
func hostFactors(x *op.TiledExec) solve.Factors {
	_, r := upperForms(x)
	if x.Args.Uplo() == device.Upper {
		return product(solve.Triangle{Matrix: r, Part: device.Upper})
	}
	return product(solve.Triangle{Matrix: r.T(), Part: device.Lower})
}

func stagedPosv(args op.Args) *op.Staged {
	system := func(x *op.TiledExec) (outofcore.System, error) { return outofcore.System{Factors: hostFactors(x)}, nil }
	return outofcore.Staged(args, args.Dims["n"], args.Dims["n"], hostWorkspaceBytes(args), func(l, sides outofcore.Layout) []op.Stage {
		return slices.Concat(
			[]op.Stage{outofcore.ValidateSides(sides)}, streamedCholesky().Stages(l),
			outofcore.SolveStages(sides, system), []op.Stage{outofcore.PassStage(l, outofcore.ConditionPasses(args), reportScalars)},
		)
	})
}

func reportScalars(p *outofcore.Pipeline) error {
	reportDeterminant(p.TiledExec)
	b, _ := upperForms(p.TiledExec)
	// The columns of B + shift·I are made from its upper triangle.
	return p.EstimateCondition(hostFactors(p.TiledExec), func(block device.Matrix, columns span.Span) {
		above, below := span.Of(0, columns.Start), span.Of(columns.Start, p.Rows)
		p.Load(span.Rows(block, above), span.Block(b, above, columns))
		p.Load(span.Rows(block, below), span.Block(b.H(), below, columns))
		square := span.Rows(block, columns).View
		p.AddDiagonal(square, p.Args.Shift(), true)
		p.Symmetrize(square)
	})
}
