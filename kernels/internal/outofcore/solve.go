package outofcore

// This file solves with factors in host memory, for one block of right sides at a time.

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/span"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// System is the factors of a matrix in host memory: P·a = Left·Right, or with SwapsLast a·Pᵀ = Left·Right.
type System struct {
	solve.Factors
	// Pivots is P as successive row swaps, or nil.
	Pivots    []int
	SwapsLast bool
}

// PassStage is a stage that reads the matrix about so many times, and does next to no arithmetic.
func PassStage(l Layout, passes int, run func(p *Pipeline) error) op.Stage {
	return l.stage(0, float64(passes*l.Rows*l.Cols), func(x *op.TiledExec) error { return run(newPipeline(x, l)) })
}

// ValidateSides is the first stage of a solve. It refuses NaN and Inf in the operand b, whose layout is l.
func ValidateSides(l Layout) op.Stage {
	return PassStage(l, 1, func(p *Pipeline) error { return p.Finite("b") })
}

// takeScans gives room for a scan of each block of a solution with these columns.
func takeScans(w *Workspace, cols int) []tileScan { return Take[tileScan](w, MaxBlocks(cols)) }

// SolveStages give the output x from the operand b, whose layout is l. Devices share the first by blocks of right sides. The second warns
// of overflow, since no share sees all of x.
func SolveStages(l Layout, system func(x *op.TiledExec) (System, error)) []op.Stage {
	blocks := l.Blocks()
	scansOf := func(x *op.TiledExec) []tileScan {
		return takeScans(&Workspace{Memory: x.HostWorkspace, Bytes: l.scansOffset}, l.Cols)
	}
	solving := l.stage(2*solve.TriangleFlops(l.args), float64(l.Rows*(l.Rows*len(blocks)+l.Cols)), func(x *op.TiledExec) error {
		s, err := system(x)
		p, shares := newPipeline(x, l), max(1, x.Partition.Of)
		p.reportTiles()
		for i := x.Partition.Index; i < len(blocks) && err == nil; i += shares {
			var ofBlock Scans
			err = p.solveBlock(s, blocks[i], &ofBlock)
			scansOf(x)[i] = tileScan{ScanResult: ofBlock.Result()}
		}
		return err
	})
	solving.Shares = func(available int) int { return min(available, len(blocks)) }
	return []op.Stage{solving, {Run: func(x *op.TiledExec) error {
		var solution Scans
		for i := range blocks {
			solution.tiles = append(solution.tiles, &scansOf(x)[i])
		}
		validate.WarnOfNonFinite(x.Exec, "x", solution.Result())
		return nil
	}}}
}

func (p *Pipeline) solveBlock(s System, columns span.Span, solution *Scans) error {
	defer p.scope()()
	block := p.NewBlock(p.Rows, columns.Len(), false)
	p.Load(block, span.Columns(p.HostOperand("b"), columns))
	// Each step takes the probe of the block as it was, and gives those of the two sides of its own equation.
	type step func(c *check.Check, before device.View) (expected, actual device.View)
	substitute := func(t solve.Triangle) step {
		return func(c *check.Check, before device.View) (expected, actual device.View) {
			substitution := p.NewSubstitution(t, block, c)
			substitution.SolveAll()
			return before, substitution.Product
		}
	}
	swap := func(c *check.Check, before device.View) (expected, actual device.View) {
		pivots := p.UploadIndices(s.Pivots)
		p.Batched(1).Laswp(block.View, pivots, s.SwapsLast)
		if c.Active() {
			p.Batched(1).Laswp(before, pivots, s.SwapsLast)
		}
		return before, c.Multiply(c.X, check.Matrix(block))
	}
	steps := []step{substitute(s.Left), substitute(s.Right)}
	if s.SwapsLast {
		steps = append(steps, swap)
	} else if s.Pivots != nil {
		steps = append([]step{swap}, steps...)
	}
	for _, step := range steps {
		release := p.scope()
		c := p.CheckPlan(block.Dims()).Begin(p.Exec)
		e := check.Equation{Text: "a·x = b", Terms: p.Rows, IsBlock: true, MayOverflow: check.AlwaysMayOverflow}
		e.Expected, e.Actual = step(c, c.Multiply(c.X, check.Matrix(block)))
		if err := c.Verify(e); err != nil {
			return err
		}
		release()
	}
	solution.Scan(p, block, device.Full, 0, columns.Start)
	if p.Args.Wants("x") {
		p.Store(span.Columns(op.HostMatrix(p.HostOutput("x").Data, p.DType, p.Rows, p.Cols), columns), block)
	}
	return p.Drain()
}

// hostFactors is a solve.Factored whose factors are in host memory.
type hostFactors struct {
	solve.Factors
	p *Pipeline
}

func (f hostFactors) SolveWith(x *op.Exec, trans device.Trans, b device.View) {
	applied, unchecked := f.Apply(trans), check.Plan{}.Begin(x)
	f.p.NewSubstitution(applied.Left, b.Matrix(), unchecked).SolveAll()
	f.p.NewSubstitution(applied.Right, b.Matrix(), unchecked).SolveAll()
}

// EstimateCondition is solve.EstimateCondition for factors in host memory. load puts some columns of the matrix in a block.
func (p *Pipeline) EstimateCondition(f solve.Factors, load func(block device.Matrix, columns span.Span)) error {
	norm := solve.NormIfWanted(p.Args)
	if norm == nil {
		return nil
	}
	for _, columns := range p.Blocks() {
		var ofBlock float64
		block := p.NewBlock(p.Rows, columns.Len(), false)
		load(block, columns)
		p.Norm1(block.View, &ofBlock)
		p.Release(block.View)
		if err := p.Sync(); err != nil {
			return err
		}
		*norm = max(*norm, ofBlock)
	}
	return solve.EstimateCondition(p.Exec, hostFactors{f, p}, norm)
}

// ConditionPasses is about how many times EstimateCondition reads a matrix.
func ConditionPasses(args op.Args) int {
	if args.ChecksCondition() {
		return 6
	}
	return 0
}
