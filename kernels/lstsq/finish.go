package lstsq

// This file checks a solution and returns it. With r = a·x − b, x makes ‖r‖ least if aᴴ·r = 0. That alone would pass an x that is
// enormous, so its length is tested too.

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// finish adds the solution's tests to c, and returns every output that is wanted.
func (l problem) finish(c *check.Normwise, found solution) error {
	x := l.Exec
	// In C order, Return need not move it after it has been checked.
	found.x = x.Duplicate(found.x.T()).Matrix().T()
	var lengths []float64
	if c.Active() || x.Args.Wants("residuals") {
		residual := l.residual(found.x)
		l.check(c, found, residual)
		lengths = l.columnNorms(residual)
	}
	if err := c.Verify(); err != nil {
		return err
	}
	if x.Batch != nil {
		x.Batch.AfterSync(func() { l.writeHostOutputs(found, lengths) })
	} else if err := x.Sync(); err != nil {
		return err
	} else {
		l.writeHostOutputs(found, lengths)
	}
	// The two scales may be too far apart for their ratio to be a float64.
	for i := 0; i < 2 && l.a.Scale != l.b.Scale; i++ {
		scaled.Multiply(x, found.x.View, math.Sqrt(l.a.Scale)/math.Sqrt(l.b.Scale))
	}
	_, err := validate.WarnOverflow(x, "x", x.Return("x", found.x))
	if err != nil || !x.Args.Wants("s") {
		return err
	}
	if l.a.Scale != 1 {
		scaled.Multiply(x, found.s, 1/l.a.Scale)
	}
	_, err = validate.WarnOverflow(x, "s", x.Return("s", found.s.Matrix()))
	return err
}

// residual is a·x − b, by columns.
func (l problem) residual(solution device.Matrix) device.View {
	r := l.b.Copy(l.Exec)
	if _, n := l.a.Dims(); n == 0 {
		scaled.Multiply(l.Exec, r, -1)
		return r
	}
	product := l.a.Times(l.Exec, solution)
	l.Geam(r, -1, r.Matrix(), 1, product)
	l.Release(product.View)
	return r
}

// columnNorms gives k norms for each member, concatenated. They are there after Sync.
func (l problem) columnNorms(r device.View) []float64 {
	norms := make([]float64, l.Count()*r.Cols)
	if l.Args.Wants("residuals") && !r.Empty() {
		r.Cols, r.BatchStride = 1, r.Stride
		l.Batched(len(norms)).NormF(r, device.Full, 1, norms)
	}
	return norms
}

func (l problem) check(c *check.Normwise, found solution, r device.View) {
	if !c.Active() || r.Empty() || found.x.View.Empty() {
		return
	}
	length, ofA, ofB := l.Norms(found.x.View), l.a.Norms(), l.b.Norms()
	size := func(i int) float64 { return ofA[i]*length[i] + ofB[i] }
	difference := c.Measure(l.a.AsProduct().Times(check.Of(found.x)), l.b.AsProduct().Scaled(-1), check.Of(r.Matrix()).Scaled(-1))
	c.Small("r = a·x − b", func(i int) (float64, float64) { return difference[i], size(i) })

	gradient := c.Measure(l.a.Apply(device.ConjTrans).AsProduct().Times(check.Of(r.Matrix())))
	c.Small("aᴴ·(a·x − b) = 0", func(i int) (float64, float64) {
		// The singular values that were dropped leave this much, with a random vector whose entries are up to √2.
		allowed := found.members[i].dropped * ofB[i] * math.Sqrt(2*float64(r.Cols))
		return max(0, gradient[i]-allowed), ofA[i] * size(i)
	})
	c.Small("‖x‖ ≤ ‖a⁺‖·‖b‖", func(i int) (float64, float64) {
		return max(0, length[i]-2*found.members[i].inverseNorm*ofB[i]), length[i]
	})
}

func (l problem) writeHostOutputs(found solution, lengths []float64) {
	if rank := l.HostOutput("rank"); rank.Data != nil {
		for i, member := range found.members {
			rank.Set(i, complex(float64(member.rank), 0))
		}
	}
	residuals := l.HostOutput("residuals")
	for i := 0; residuals.Data != nil && i < residuals.Len(); i++ {
		length := lengths[i] / l.b.Scale
		residuals.Set(i, complex(length*length, 0))
	}
}
