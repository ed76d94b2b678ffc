package outofcore

// This file compares the tiles of a Hermitian operand with their mirror images.

import (
	"cmp"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Symmetry is a search for asymmetry in the operand a, or in its transpose. Result().NonFinite is the first entry that FindAsymmetry
// would find.
type Symmetry struct {
	Scans
	p        *Pipeline
	host     device.Matrix
	diagonal device.View
	square   device.Buffer
}

// NewSymmetry starts a search of host, which is the operand a or its transpose. diagonal is a's, in the dtype to compute in.
func (p *Pipeline) NewSymmetry(host device.Matrix, diagonal []byte) *Symmetry {
	s := &Symmetry{p: p, host: host, diagonal: p.New(1, host.View.Rows), square: p.New(p.TileSize, p.TileSize).Buffer}
	p.Upload(s.diagonal, diagonal)
	return s
}

// Compare searches a tile on or above the diagonal.
func (s *Symmetry) Compare(tile device.Matrix, rows, cols span.Span) {
	if rows == cols {
		s.search(tile.View, rows.Start, cols.Start)
		return
	}
	// The test of a pair of entries needs their two entries of the diagonal too. So a quarter of the tile at a time is put in a square
	// with those, and with its mirror image.
	p := s.p
	p.Use(span.Block(s.host, cols, rows), func(mirror device.Matrix) {
		for i := range rows.Split(p.TileSize / 2) {
			for j := range cols.Split(p.TileSize / 2) {
				square := device.NewView(s.square, p.DType, i.Len()+j.Len(), i.Len()+j.Len())
				p.Fill(square, device.Full, 0)
				p.Assign(square.Slice(0, i.Len(), i.Len(), j.Len()), span.Block(tile, i.Within(rows), j.Within(cols)))
				p.Assign(square.Slice(i.Len(), 0, j.Len(), i.Len()), span.Block(mirror, j.Within(cols), i.Within(rows)))
				p.Assign(square.Diagonal().Slice(0, 0, 1, i.Len()), span.Columns(s.diagonal.Matrix(), i))
				p.Assign(square.Diagonal().Slice(0, i.Len(), 1, j.Len()), span.Columns(s.diagonal.Matrix(), j))
				// The diagonal's own tiles judge its imaginary parts.
				p.AddDiagonal(square, 0, true)
				s.search(square, i.Start, j.Start-i.Len())
			}
		}
	})
}

func (s *Symmetry) search(square device.View, top, left int) {
	s.p.FindAsymmetry(square, real(s.p.Args.Shift()), validate.SymmetryTolerance(s.p.Args, "a"), &s.add(top, left).NonFinite)
}

// Hermitian is validate.Hermitian for the operand a.
func (p *Pipeline) Hermitian() error {
	a := p.HostOperand("a")
	if err := p.Finite("a"); err != nil {
		return err
	}
	s := p.NewSymmetry(a, Diagonal(a, p.DType).Data)
	err := p.forEachSquare(a, device.Upper, &s.Scans, s.Compare)
	at := s.Result().NonFinite
	if !at.Found {
		return err
	}
	return cmp.Or(err, validate.NotHermitian(p.Args, "a", at, op.HostEntry(a, at.Row, at.Col), op.HostEntry(a, at.Col, at.Row)))
}
