package solve

import (
	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// FitsTogether reports whether many such systems can be solved at once.
func (s System) FitsTogether() bool { return op.FitTogether(s.N, s.N) && op.FitTogether(s.N, s.Sides) }

// Together is Plan for the members of a batch. work holds no more than scratch for each, beyond a second b.
func (s System) Together(args op.Args, scratch int64, work func(x *op.Exec, b device.View) (device.View, Equation, error)) *op.Together {
	if !s.FitsTogether() {
		return nil
	}
	audit := s.Audit(args)
	return &op.Together{
		Scratch: 2*array.Bytes(s.DType, s.N, s.Sides) + scratch + audit.Bytes,
		Run: func(x *op.Exec) error {
			validate.AllFinite(x, x.Input("b"), device.Full)
			c := audit.Begin(x)
			b := c.Times(c.X, check.Whole(x.Input("b")))
			solution, equation, err := work(x, x.Duplicate(x.Input("b")))
			if err != nil {
				return err
			}
			return equation.Judge(c, "a·x = b", b, Deliver(x, solution))
		},
	}
}

// Deliver puts the members' solutions in their slots, and doubts those that overflowed.
func Deliver(x *op.Exec, solution device.View) device.Matrix {
	slot := x.Slot(0, solution.Rows, solution.Cols)
	x.Geam(slot.View, 1, solution.Matrix().T(), 0, device.Matrix{})
	validate.AllFinite(x, slot, device.Full)
	return slot
}

// Identity is a new identity matrix.
func Identity(x *op.Exec, n int) device.View {
	identity := x.New(n, n)
	x.Fill(identity, device.Full, 0)
	x.AddDiagonal(identity, 1, false)
	return identity
}

// WatchConditions finds each member's rcond from the 1-norms of its matrix and of its inverse, and doubts those that
// are near to being warned of. For small matrices an inverse costs less than the estimate's trips to the host.
func WatchConditions(x *op.Exec, norms []float64, inverse device.View) {
	const margin = 4
	inverseNorms, least := x.Batch.Measured(inverse.Matrix(), device.OneNorm), margin*x.DType.Eps()
	x.Batch.Require(func(i int) bool {
		rcond := 1 / (norms[i] * inverseNorms[i])
		if x.Batch.Findings != nil {
			x.Batch.Findings[i].RCond = new(api.Float(min(1, rcond)))
		}
		return rcond >= least
	})
}

// ReportDeterminants gives each member the determinant that comes of its factor's diagonal, if any finding is wanted.
// It takes a vector of scratch memory for a moment.
func ReportDeterminants(x *op.Exec, factor device.View, of func(member int, diagonal array.Array) Determinant) {
	if x.Batch.Findings == nil {
		return
	}
	packed := x.Duplicate(factor.Diagonal().Matrix())
	diagonals := array.NewArray(array.NewSpec(x.DType, x.Batch.Count, packed.Cols))
	x.Download(diagonals.Data, device.NewView(packed.Buffer, x.DType, diagonals.Len(), 1))
	x.Release(packed)
	x.Batch.Later(func() {
		for i := range x.Batch.Findings {
			of(i, diagonals.Member(1, i)).record(&x.Batch.Findings[i], x.DType)
		}
	})
}
