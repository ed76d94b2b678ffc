package outofcore

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// Substitution solves T·X = B in place, for a triangle T in host memory and a block on the device. For each tile of rows i in turn,
//
//	Xᵢ = Tᵢᵢ⁻¹·(Bᵢ − Σₖ Tᵢₖ·Xₖ),    where k runs over the rows that have been solved.
//
// For the check, it multiplies each tile of T by a probe while that tile is on the device.
type Substitution struct {
	*Pipeline
	T solve.Triangle
	X device.Matrix
	// Solved is the probe X·x, in the rows that have been solved, and Product is T·(X·x).
	Check           *check.Check
	Solved, Product device.View
}

// NewSubstitution takes two probes from the check.
func (p *Pipeline) NewSubstitution(t solve.Triangle, x device.Matrix, c *check.Check) Substitution {
	rows, _ := x.Dims()
	return Substitution{p, t, x, c, c.NewProbe(rows), c.NewProbe(rows)}
}

// Update subtracts T[rows, solved]·X[solved] from X[rows]. It calls afterTile, if that is set, once each tile's work has been queued.
func (s Substitution) Update(rows, solved span.Span, afterTile func()) {
	for inner := range solved.Split(s.TileSize) {
		for piece := range rows.Split(s.capacity / s.TileSize) {
			s.Use(span.Block(s.T.Matrix, piece, inner), func(tile device.Matrix) {
				s.Check.Accumulate(span.Entries(s.Product, piece), check.Matrix(tile), span.Entries(s.Solved, inner))
				s.BLAS.Subtract(span.Rows(s.X, piece), device.Full, tile, span.Rows(s.X, inner))
			})
			if afterTile != nil {
				afterTile()
			}
		}
	}
}

// Solve finishes one tile of rows, which has had all of its updates.
func (s Substitution) Solve(rows span.Span) {
	s.Use(span.Block(s.T.Matrix, rows, rows), func(tile device.Matrix) {
		s.BLAS.Solve(tile, s.T.Part, span.Rows(s.X, rows))
		s.ProbeSolved(rows)
		s.Check.Accumulate(span.Entries(s.Product, rows), solve.Triangle{Matrix: tile, Part: s.T.Part}.Term(), span.Entries(s.Solved, rows))
	})
}

// ProbeSolved sets the rows of Solved for rows of X that are final.
func (s Substitution) ProbeSolved(rows span.Span) {
	s.Check.Accumulate(span.Entries(s.Solved, rows), check.Matrix(span.Rows(s.X, rows)), s.Check.X)
}

// SolveAll solves for every row: forwards if T is lower, and otherwise backwards.
func (s Substitution) SolveAll() {
	n, _ := s.X.Dims()
	tiles, isUpper := slices.Collect(span.Of(0, n).Split(s.TileSize)), s.T.Part&device.StrictUpper != 0
	if isUpper {
		slices.Reverse(tiles)
	}
	for _, rows := range tiles {
		solved := span.Of(0, rows.Start)
		if isUpper {
			solved = span.Of(rows.End, n)
		}
		s.Update(rows, solved, nil)
		s.Solve(rows)
	}
}
