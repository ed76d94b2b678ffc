package getrf

// This file is the path for a matrix that no device can hold. It takes one block column X at a time. Each finished block K, in turn,
// passes through the device and is applied to it:
//
//	X = Pₖ·X,    Xₖ = Lₖₖ⁻¹·Xₖ,    X₂ = X₂ − L₂ₖ·Xₖ,    where X₂ is the rows below K.
//
// What is then left below is factored on the device. A block of L stays in the order in which its own swaps left the rows, until
// streamed_swaps.go makes the later blocks' swaps in it at the end.

import (
	"cmp"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/outofcore"
	"github.com/linalgd/linalgd/kernels/internal/span"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// hostState is what the stages share in host memory.
type hostState struct {
	columnsApplied []int64
	sizes          []blockSizes
	pivots         []int
	journal        swapJournal
	// lu is the output, or a part of the workspace if there is no such output.
	lu []byte
}

// blockSizes has the largest magnitudes in a block of a and of U, and whether its factors have overflowed.
type blockSizes struct {
	ofA, ofU   float64
	overflowed bool
}

func newHostState(args op.Args, w *outofcore.Workspace) (s hostState) {
	m, n := args.Operands["a"].Dims()
	s.columnsApplied, s.sizes = outofcore.Take[int64](w, outofcore.MaxBlocks(n)), outofcore.Take[blockSizes](w, outofcore.MaxBlocks(n))
	s.pivots, s.journal = outofcore.Take[int](w, min(m, n)), newSwapJournal(args, w)
	if !args.Wants("lu") {
		s.lu = outofcore.Take[byte](w, int(args.Bytes(m, n)))
	}
	return s
}

// hostStateOf also gives the factors, as a matrix.
func hostStateOf(x *op.TiledExec) (hostState, factors) {
	s := newHostState(x.Args, &outofcore.Workspace{Memory: x.HostWorkspace})
	if s.lu == nil {
		s.lu = x.HostOutput("lu").Data
	}
	m, n := x.Args.Operands["a"].Dims()
	return s, factors{lu: op.HostMatrix(s.lu, x.DType, m, n), pivots: s.pivots}
}

func hostWorkspaceBytes(args op.Args) int64 {
	var w outofcore.Workspace
	newHostState(args, &w)
	return w.Bytes
}

func stagedGetrf(args op.Args) *op.Staged {
	return outofcore.Staged(args, args.Dims["m"], args.Dims["n"], hostWorkspaceBytes(args), func(l, _ outofcore.Layout) []op.Stage {
		return append(streamedLU(l).Stages(l), swapStage(l, func(p *outofcore.Pipeline) error {
			_, f := hostStateOf(p.TiledExec)
			err := warnOfSizes(p)
			reportPivots(p.Exec, f, reportDiagonal(p.Exec, f, outofcore.Diagonal(f.lu, p.DType)))
			return err
		}))
	})
}

func streamedLU(l outofcore.Layout) outofcore.Factorization {
	return outofcore.Factorization{
		ColumnsApplied: func(x *op.TiledExec) []int64 {
			s, _ := hostStateOf(x)
			return s.columnsApplied
		},
		Update: updateBlock,
		Validate: func(p *outofcore.Pipeline) error {
			return cmp.Or(p.Finite("a"), p.Shift())
		},
		Cost: func(columns span.Span) (flops, entries float64) {
			m, width := float64(l.Rows), float64(columns.Len())
			applied, middle := min(m, float64(columns.Start)), min(m, float64(columns.Start)+width/2)
			return 2 * width * middle * (m - middle/2), m*width + applied*(m-applied/2)
		},
	}
}

// blockColumn is the work on one block column.
type blockColumn struct {
	outofcore.Substitution
	host    factors
	columns span.Span
	// expected is the probe of the block as it was loaded, and spare is room to permute a probe.
	expected, spare device.View
}

func updateBlock(p *outofcore.Pipeline, u outofcore.Update) error {
	state, f := hostStateOf(p.TiledExec)
	if u.Number == 0 {
		clear(state.journal.done)
	}
	// The rows above these are finished rows of U. A wide matrix has no more columns to apply than it has rows.
	rows, applied := span.Of(min(u.Applied.Start, p.Rows), p.Rows), min(u.Applied.End, p.Rows)
	rest := span.Of(applied, p.Rows)
	block := p.NewBlock(p.Rows, u.Columns.Len(), p.PanelWidth(rest.Len(), u.Columns.Len()) > 0)
	sizes := &state.sizes[u.Number]
	var err error
	if u.Applied.Start == 0 {
		err = loadOperand(p, u, block, sizes)
	} else {
		// This host memory is about to be overwritten.
		p.Load(span.Rows(block, rows), span.Block(f.lu, rows, u.Columns))
		err = p.Sync()
	}
	if err != nil {
		return err
	}
	c := p.CheckPlan(block.Dims()).Begin(p.Exec)
	j := blockColumn{p.NewSubstitution(f.triangles().Left, block, c), f, u.Columns, c.NewProbe(p.Rows), c.NewProbe(p.Rows)}
	c.Accumulate(span.Entries(j.expected, rows), check.Matrix(span.Rows(block, rows)), c.X)

	for _, finished := range u.Blocks {
		if finished.Start >= rows.Start && finished.Start < applied {
			j.apply(span.Of(finished.Start, min(finished.End, p.Rows)))
		}
	}
	var upper, lower outofcore.Scans
	upper.Scan(p, span.Rows(block, span.Of(rows.Start, applied)), device.Full, 0, 0)
	if left := span.Rows(block, rest); u.Finishes && rest.Len() > 0 {
		if err := j.factor(rest); err != nil {
			return err
		}
		upper.Scan(p, left, device.Upper, 0, 0)
		lower.Scan(p, left, device.StrictLower, 0, 0)
	} else {
		c.Accumulate(span.Entries(j.Product, rest), check.Matrix(left), c.X)
	}
	p.Store(span.Block(f.lu, rest, u.Columns), span.Rows(block, rest))
	if err := p.Drain(); err != nil {
		return err
	}
	sizes.ofU = max(sizes.ofU, upper.Result().MaxAbs)
	sizes.overflowed = sizes.overflowed || upper.Result().NonFinite.Found || lower.Result().NonFinite.Found
	return c.Verify(check.Equation{
		Text: "L·U = P·a", Expected: span.Entries(j.expected, rows), Actual: span.Entries(j.Product, rows),
		Terms: len(f.pivots), IsBlock: true, MayOverflow: check.AlwaysMayOverflow,
	})
}

// loadOperand puts the block's columns of a + shift·I in it.
func loadOperand(p *outofcore.Pipeline, u outofcore.Update, block device.Matrix, sizes *blockSizes) error {
	var scan device.ScanResult
	p.Load(block, span.Columns(p.HostOperand("a"), u.Columns))
	p.Scan(block, device.Full, &scan)
	if shift := p.Args.Shift(); shift != 0 {
		p.AddDiagonal(span.Rows(block, span.Of(min(u.Columns.Start, p.Rows), p.Rows)).View, shift, false)
	}
	if err := p.SyncMainQueue(); err != nil {
		return err
	}
	if scan.NonFinite.Found || u.Number == 0 && p.Shift() != nil {
		return outofcore.ErrRefused
	}
	*sizes = blockSizes{ofA: scan.MaxAbs}
	return nil
}

// apply applies a finished block, which solves the same rows of this one.
func (j blockColumn) apply(finished span.Span) {
	pivots := make([]int, finished.Len())
	for i := range pivots {
		pivots[i] = j.host.pivots[finished.Start+i] - finished.Start
	}
	swaps := j.UploadIndices(pivots)
	swapRows(j.Exec, span.Rows(j.X, span.Of(finished.Start, j.Rows)), swaps)
	j.Release(swaps)
	j.swapProbes(finished.Start, pivots)
	for rows := range finished.Split(j.TileSize) {
		j.Update(rows, span.Of(finished.Start, rows.Start), nil)
		j.Solve(rows)
		j.Store(span.Block(j.host.lu, rows, j.columns), span.Rows(j.X, rows))
	}
	j.Update(span.Of(finished.End, j.Rows), finished, nil)
}

// swapProbes makes swaps, which count from the row first, in both sides of the check.
func (j blockColumn) swapProbes(first int, pivots []int) {
	for _, probe := range []device.View{j.expected, j.Product} {
		if rows := span.Of(first, j.Rows); j.Check.Active() {
			factors{pivots: pivots}.permuteInto(j.Exec, span.Entries(j.spare, rows), span.Entries(probe, rows), false)
			j.Copy(span.Entries(probe, rows), span.Entries(j.spare, rows))
		}
	}
}

// factor factors the rows that are left, sets their pivots, and adds their L·U to the probe.
func (j blockColumn) factor(rest span.Span) error {
	f := factors{lu: span.Rows(j.X, rest), pivots: make([]int, min(rest.Len(), j.columns.Len()))}
	finishPivots := recursive{x: j.Exec, blas: j.BLAS}.factor(f.lu, f.pivots)
	if err := j.Sync(); err != nil {
		return err
	}
	if err := finishPivots(); err != nil {
		return err
	}
	for i, row := range f.pivots {
		j.host.pivots[rest.Start+i] = rest.Start + row
	}
	j.swapProbes(rest.Start, f.pivots)
	triangles, ofU := f.triangles(), span.Entries(j.Solved, span.Of(rest.Start, rest.Start+len(f.pivots)))
	j.Check.Accumulate(ofU, triangles.Right.Term(), j.Check.X)
	j.Check.Accumulate(span.Entries(j.Product, rest), triangles.Left.Term(), ofU)
	return nil
}

// warnOfSizes gives the warnings of overflow and of growth, once the factors are complete.
func warnOfSizes(p *outofcore.Pipeline) error {
	state, f := hostStateOf(p.TiledExec)
	var all blockSizes
	for _, sizes := range state.sizes[:len(p.Blocks())] {
		all = blockSizes{max(all.ofA, sizes.ofA), max(all.ofU, sizes.ofU), all.overflowed || sizes.overflowed}
	}
	if all.overflowed {
		scan, err := p.ScanAll(f.lu)
		if err != nil {
			return err
		}
		validate.WarnOfNonFinite(p.Exec, "the factorization", scan)
	}
	warnIfUnstable(p.Exec, all.ofA+cmplx.Abs(p.Args.Shift()), all.ofU)
	return nil
}
