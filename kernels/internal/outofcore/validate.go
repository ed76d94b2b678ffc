package outofcore

// This file validates matrices in host memory, tile by tile. Its errors are those of package validate.

import (
	"cmp"
	"errors"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/span"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// isRefusal reports whether the operand's values are at fault for an error.
func isRefusal(err error) bool {
	return errors.Is(err, ErrRefused) || err != nil && problem.From(err).IsDataError()
}

// diagnose chooses between a block's refusal and the error from validating the whole operand. The second takes precedence, since a matrix
// that fits is validated before it is factored.
func diagnose(ofBlock, ofOperand error) error {
	if ofOperand == nil && errors.Is(ofBlock, ErrRefused) {
		return problem.New(problem.VerificationFailed, "the device found a bad entry in the operand, but not when it read it again")
	}
	return cmp.Or(ofOperand, ofBlock)
}

// Scans gathers what searches of tiles find. Its results are there after Sync.
type Scans struct{ tiles []*tileScan }

type tileScan struct {
	device.ScanResult
	top, left int
}

func (f *Scans) add(top, left int) *device.ScanResult {
	f.tiles = append(f.tiles, &tileScan{top: top, left: left})
	return &f.tiles[len(f.tiles)-1].ScanResult
}

// partOfTile is the part of a square grid's tile that lies in a part of the whole matrix.
func partOfTile(part device.Part, top, left int) device.Part {
	switch {
	case top == left:
		return part
	case part&device.PartOf(top, left) != 0:
		return device.Full
	default:
		return 0
	}
}

// Scan looks at a tile whose first entry is (top, left) of the whole matrix.
func (f *Scans) Scan(p *Pipeline, tile device.Matrix, part device.Part, top, left int) {
	if !tile.View.Empty() {
		p.Scan(tile, part, f.add(top, left))
	}
}

// Result is what one scan of the whole matrix would have found. NonZero holds only if the tiles were those of a square grid.
func (f *Scans) Result() (all device.ScanResult) {
	for _, t := range f.tiles {
		at, first := device.Position{Found: true, Row: t.top + t.NonFinite.Row, Col: t.left + t.NonFinite.Col}, all.NonFinite
		if t.NonFinite.Found && (!first.Found || cmp.Or(cmp.Compare(at.Row, first.Row), cmp.Compare(at.Col, first.Col)) < 0) {
			all.NonFinite = at
		}
		all.MaxAbs = max(all.MaxAbs, t.MaxAbs)
		if t.top == t.left {
			all.NonZero |= t.NonZero
		} else if t.NonZero != 0 {
			all.NonZero |= device.PartOf(t.top, t.left)
		}
	}
	return all
}

// compact keeps only the result so far, so that memory does not grow with the number of tiles.
func (f *Scans) compact(p *Pipeline) {
	if len(f.tiles) > maxQueued && p.Sync() == nil {
		f.tiles = []*tileScan{{ScanResult: f.Result()}}
	}
}

// ScanAll reads all of a matrix in host memory, for its NonFinite and MaxAbs.
func (p *Pipeline) ScanAll(host device.Matrix) (device.ScanResult, error) {
	var f Scans
	p.forEachTile(host, func(rows, cols span.Span) {
		p.Use(span.Block(host, rows, cols), func(tile device.Matrix) { f.Scan(p, tile, device.Full, rows.Start, cols.Start) })
		f.compact(p)
	})
	err := p.Sync()
	return f.Result(), err
}

// forEachSquare visits the tiles of a square matrix that a part has any of, until the stream fails.
func (p *Pipeline) forEachSquare(
	host device.Matrix, part device.Part, f *Scans, visit func(tile device.Matrix, rows, cols span.Span),
) error {
	whole := span.Of(0, host.View.Rows)
	for rows := range whole.Split(p.TileSize) {
		for cols := range whole.Split(p.TileSize) {
			if partOfTile(part, rows.Start, cols.Start) != 0 {
				p.Use(span.Block(host, rows, cols), func(tile device.Matrix) { visit(tile, rows, cols) })
				f.compact(p)
			}
		}
		if err := p.SyncMainQueue(); err != nil {
			return err
		}
	}
	return p.Sync()
}

// Finite refuses NaN and Inf in an operand.
func (p *Pipeline) Finite(operand string) error {
	scan, err := p.ScanAll(p.HostOperand(operand))
	return cmp.Or(err, validate.RefuseNonFinite(p.Args, operand, scan))
}

// FinitePart refuses NaN and Inf in part of a square operand, and returns what else the scan saw.
func (p *Pipeline) FinitePart(operand string, part device.Part) (device.ScanResult, error) {
	var f Scans
	err := p.forEachSquare(p.HostOperand(operand), part, &f, func(tile device.Matrix, rows, cols span.Span) {
		f.Scan(p, tile, partOfTile(part, rows.Start, cols.Start), rows.Start, cols.Start)
	})
	return f.Result(), cmp.Or(err, validate.RefuseNonFinite(p.Args, operand, f.Result()))
}

// Shift is validate.Shift for the operand a.
func (p *Pipeline) Shift() error {
	if !validate.ShiftMayOverflow(p.Args) {
		return nil
	}
	return validate.ShiftOfDiagonal(p.Args, "a", Diagonal(p.HostOperand("a"), p.DType))
}

// Diagonal reads the diagonal of a matrix in host memory, in a dtype. That takes a while, since each entry is on a page of its own.
func Diagonal(host device.Matrix, dtype array.DType) array.Array {
	diagonal := array.NewArray(array.NewSpec(dtype, min(host.View.Rows, host.View.Cols)))
	for i := range diagonal.Len() {
		diagonal.Set(i, op.HostEntry(host, i, i))
	}
	return diagonal
}
