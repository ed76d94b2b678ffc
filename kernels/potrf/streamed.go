package potrf

// This file is the path for a matrix that no device can hold. It finds the upper factor of B = Rᴴ·R, one block column J at a time:
//
//	R₁ⱼ = R₁₁⁻ᴴ·B₁ⱼ                  by substitution, while the finished part R₁₁ passes through the device
//	Rⱼⱼᴴ·Rⱼⱼ = Bⱼⱼ − R₁ⱼᴴ·R₁ⱼ
//
// With uplo=upper, B is a and R is U. Otherwise B is aᵀ and R is Lᵀ.

import (
	"cmp"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/outofcore"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// hostState is what the stages share in host memory.
type hostState struct {
	columnsApplied []int64
	// The diagonals are kept apart, since it is slow to gather them.
	diagonalOfA, diagonalOfFactor []byte
	// factor is the output, or a part of the workspace if there is no such output.
	factor []byte
}

func newHostState(args op.Args, w *outofcore.Workspace) (s hostState) {
	n := args.Dims["n"]
	s.columnsApplied = outofcore.Take[int64](w, outofcore.MaxBlocks(n))
	s.diagonalOfA, s.diagonalOfFactor = outofcore.Take[byte](w, int(args.Bytes(n))), outofcore.Take[byte](w, int(args.Bytes(n)))
	if !args.Wants("factor") {
		s.factor = outofcore.Take[byte](w, int(args.Bytes(n, n)))
	}
	return s
}

func hostStateOf(x *op.TiledExec) hostState {
	s := newHostState(x.Args, &outofcore.Workspace{Memory: x.HostWorkspace})
	if s.factor == nil {
		s.factor = x.HostOutput("factor").Data
	}
	return s
}

func hostWorkspaceBytes(args op.Args) int64 {
	var w outofcore.Workspace
	newHostState(args, &w)
	return w.Bytes
}

// upperForms gives B and R in host memory.
func upperForms(x *op.TiledExec) (b, r device.Matrix) {
	n := x.Args.Dims["n"]
	b, r = x.HostOperand("a"), op.HostMatrix(hostStateOf(x).factor, x.DType, n, n)
	if x.Args.Uplo() == device.Upper {
		return b, r
	}
	return b.T(), r.T()
}

func stagedPotrf(args op.Args) *op.Staged {
	n := args.Dims["n"]
	return outofcore.Staged(args, n, n, hostWorkspaceBytes(args), func(l, _ outofcore.Layout) []op.Stage {
		return append(streamedCholesky().Stages(l), op.Stage{Run: func(x *op.TiledExec) error {
			reportDeterminant(x)
			return nil
		}})
	})
}

func reportDeterminant(x *op.TiledExec) {
	x.Scalars.Info = new(0)
	determinant(array.Array{Spec: array.NewSpec(x.DType, x.Args.Dims["n"]), Data: hostStateOf(x).diagonalOfFactor}).Report(x.Exec)
}

func streamedCholesky() outofcore.Factorization {
	return outofcore.Factorization{
		ColumnsApplied: func(x *op.TiledExec) []int64 { return hostStateOf(x).columnsApplied },
		Update:         updateBlock,
		Validate:       validateHostOperand,
		Cost: func(columns span.Span) (flops, entries float64) {
			start, end := float64(columns.Start), float64(columns.End)
			return (end*end*end - start*start*start) / 3, end*end - start*start/2
		},
	}
}

func validateHostOperand(p *outofcore.Pipeline) (err error) {
	if part := p.Args.Uplo(); part == device.Full {
		err = p.Hermitian()
	} else {
		_, err = p.FinitePart("a", part)
	}
	return cmp.Or(err, p.Shift())
}

// blockColumn is the work on one block column of R, down to its diagonal. X starts as zeros, and the tiles of B are added to it between
// the updates, so that their copies are hidden too. Each entry's terms are summed in the same order however the work is shared.
type blockColumn struct {
	outofcore.Substitution
	b, r    device.Matrix
	columns span.Span
	// above and onDiagonal have the tiles of B₁ⱼ and Bⱼⱼ that have yet to be added, from the top.
	above, onDiagonal []tilePlace
	// expected is the probe of B. symmetry is set if there is no uplo. refused has the tiles' bad entries either way.
	expected device.View
	symmetry *outofcore.Symmetry
	refused  *outofcore.Scans
}

type tilePlace struct{ rows, cols span.Span }

func newBlockColumn(p *outofcore.Pipeline, columns, rows span.Span) *blockColumn {
	b, r := upperForms(p.TiledExec)
	block, c := p.NewBlock(columns.End, columns.Len(), r.Transposed()), p.CheckPlan(columns.End, columns.Len()).Begin(p.Exec)
	p.Fill(block.View, device.Full, 0)
	j := &blockColumn{
		Substitution: p.NewSubstitution(solve.Triangle{Matrix: r.H(), Part: device.Lower}, block, c),
		b:            b, r: r, columns: columns, expected: c.NewProbe(columns.End), refused: &outofcore.Scans{},
	}
	if p.Args.Uplo() == device.Full {
		diagonal := hostStateOf(p.TiledExec).diagonalOfA
		if columns.Start == 0 {
			copy(diagonal, outofcore.Diagonal(b, p.DType).Data)
		}
		j.symmetry = p.NewSymmetry(b, diagonal)
		j.refused = &j.symmetry.Scans
	}
	for tileRows := range rows.Split(p.TileSize) {
		for tileCols := range span.Of(max(tileRows.Start, columns.Start), columns.End).Split(p.TileSize) {
			if tileRows.Start < columns.Start {
				j.above = append(j.above, tilePlace{tileRows, tileCols})
			} else {
				j.onDiagonal = append(j.onDiagonal, tilePlace{tileRows, tileCols})
			}
		}
	}
	return j
}

func updateBlock(p *outofcore.Pipeline, u outofcore.Update) error {
	if u.Number == 0 && p.Shift() != nil {
		return outofcore.ErrRefused
	}
	// Applying a column of R solves one row of the block.
	unsolved := u.Applied
	if u.Finishes {
		unsolved.End = u.Columns.End
	}
	j := newBlockColumn(p, u.Columns, unsolved)
	for rows := range span.Of(0, u.Applied.End).Split(p.TileSize) {
		solved, inHost := span.Rows(j.X, rows), span.Block(j.r, rows, u.Columns)
		if rows.Start < unsolved.Start {
			p.Load(solved, inHost)
			j.ProbeSolved(rows)
		} else {
			for len(j.above) > 0 && j.above[0].rows == rows {
				j.addNext(&j.above)
			}
			j.Update(rows, span.Of(0, rows.Start), func() { j.addNext(&j.above) })
			j.Solve(rows)
			p.Store(inHost, solved)
		}
		if u.Finishes {
			j.storeZerosBelow(rows)
			p.BLAS.Subtract(span.Rows(j.X, u.Columns), device.Upper, solved.H(), solved)
			// The last updates each hide one tile of the diagonal block.
			if updatesLeft := (u.Columns.Start - rows.End) / p.TileSize; len(j.onDiagonal) > updatesLeft {
				j.addNext(&j.onDiagonal)
			}
		}
	}
	e := check.Equation{Text: "L·Lᴴ = a", Terms: u.Columns.End, IsBlock: true}
	var err error
	if u.Finishes {
		err = j.finish()
	} else {
		// A matrix that is not positive definite may overflow here. The stage that finishes the block then refuses it.
		err, e.MayOverflow = j.drain(), check.AlwaysMayOverflow
	}
	if err != nil {
		return err
	}
	e.Expected, e.Actual = span.Entries(j.expected, unsolved), span.Entries(j.Product, unsolved)
	return j.Check.Verify(e)
}

// addNext takes the first tile of B off a list, if there is one. It validates it, adds it to X, and multiplies it by the check's probe.
func (j *blockColumn) addNext(tiles *[]tilePlace) {
	if len(*tiles) == 0 {
		return
	}
	rows, cols := (*tiles)[0].rows, (*tiles)[0].cols
	*tiles = (*tiles)[1:]
	j.Use(span.Block(j.b, rows, cols), func(tile device.Matrix) {
		term, mirrored := check.Matrix(tile), check.Matrix(tile.H())
		if rows == cols {
			term.Part, term.RealDiagonal, term.Shift, mirrored.Part = device.Upper, true, j.Args.Shift(), device.StrictLower
		}
		j.Check.Accumulate(span.Entries(j.expected, rows), term, span.Entries(j.Check.X, cols.Within(j.columns)))
		if rows.Start >= j.columns.Start {
			j.Check.Accumulate(span.Entries(j.expected, cols), mirrored, span.Entries(j.Check.X, rows.Within(j.columns)))
		}
		sum := span.Block(j.X, rows, cols.Within(j.columns)).View
		j.Geam(sum, 1, sum.Matrix(), 1, tile.Apply(j.X.Trans))
		if j.symmetry != nil {
			j.symmetry.Compare(tile, rows, cols)
		} else {
			j.refused.Scan(j.Pipeline, tile, term.Part, rows.Start, cols.Start)
		}
	})
}

// storeZerosBelow clears the output in one tile of columns, in those of the block's rows that lie below the tile on the diagonal.
func (j *blockColumn) storeZerosBelow(cols span.Span) {
	if j.Args.Wants("factor") {
		j.StoreZeros(span.Block(j.r, span.Of(max(cols.End, j.columns.Start), j.columns.End), cols))
	}
}

func (j *blockColumn) drain() error {
	err := j.Drain()
	if err == nil && j.refused.Result().NonFinite.Found {
		return outofcore.ErrRefused
	}
	return err
}

// finish factors the block on the diagonal, stores it, and completes the probe of Rᴴ·R.
func (j *blockColumn) finish() error {
	for cols := range j.columns.Split(j.TileSize) {
		j.storeZerosBelow(cols)
	}
	for len(j.onDiagonal) > 0 {
		j.addNext(&j.onDiagonal)
	}
	// Potrf wants Bⱼⱼᵀ in the lower triangle of the view, and leaves Rⱼⱼᵀ there.
	square := span.Rows(j.X, j.columns)
	if !square.Transposed() {
		j.Transpose(square.View, device.Upper)
	}
	j.AddDiagonal(square.View, j.Args.Shift(), true)
	info := factorRecursively(j.Exec, j.BLAS, square.View)
	if square.Transposed() {
		j.Fill(square.View, device.StrictUpper, 0)
	} else {
		j.Transpose(square.View, device.Lower)
	}
	diagonal := j.DownloadDiagonal(square.View)
	for rows := range j.columns.Split(j.TileSize) {
		cols := span.Of(rows.Start, j.columns.End)
		j.Store(span.Block(j.r, rows, cols), span.Block(j.X, rows, cols.Within(j.columns)))
	}
	j.ProbeSolved(j.columns)
	j.Check.Accumulate(span.Entries(j.Product, j.columns), check.Matrix(j.X.H()), j.Solved)
	if err := j.drain(); err != nil {
		return err
	}
	copy(hostStateOf(j.TiledExec).diagonalOfFactor[j.Args.Bytes(j.columns.Start):], diagonal.Data)
	bad, err := solve.FirstBadPivot(diagonal, info())
	if err == nil && bad != 0 {
		return notPositiveDefinite(j.Exec, j.columns.Start+bad)
	}
	return err
}
