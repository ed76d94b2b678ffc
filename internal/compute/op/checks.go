package op

import (
	"sync"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// This file keeps what a step's checks find. The checks themselves are in kernels/internal: validate looks at the
// operands, and check at the results.

// CheckSummary sums up all of a step's checks of its results.
type CheckSummary struct {
	// Checksum is the same for two runs from one seed only if their results are.
	Checksum uint64
	// NeedsRerun is set if a residual was unusual. The results then stand only if a second run gives the same Checksum.
	NeedsRerun bool
}

// NextSeed is the seed of a check's random vectors. A step that is run again from one seed draws the same ones.
func (x *Exec) NextSeed() uint64 {
	*x.seed = device.SplitMix64(*x.seed)
	return *x.seed
}

// RecordCheck adds one check to the step's summary.
func (x *Exec) RecordCheck(one CheckSummary) {
	all := &x.run.Checks
	all.Checksum = device.SplitMix64(all.Checksum + one.Checksum)
	all.NeedsRerun = all.NeedsRerun || one.NeedsRerun
}

// RecordResidual records the residual of a check that the result has passed, in units of eps.
func (x *Exec) RecordResidual(residual float64) {
	x.residual = larger(x.residual, new(api.Float(residual)))
}

// WarnNotVerified records that a check could not be made. Only the first call warns.
func (x *Exec) WarnNotVerified(format string, args ...any) {
	if !x.unchecked {
		x.unchecked = true
		x.Warn(api.WarnNotVerified, format, args...)
	}
}

func larger(a, b *api.Float) *api.Float {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

// ValidationCache remembers which validations a stored matrix has passed. A stored matrix never changes.
type ValidationCache struct{ passed sync.Map }

// Validation names a test of one part of an operand.
type Validation struct {
	Name string
	Part device.Part
}

// ValidateOnce runs a test, which gives the part of the operand to read, unless the operand is stored and has passed it
// before. A solve with a stored factor would otherwise read the factor once more, which adds a quarter to its time.
func (x *Exec) ValidateOnce(operand string, which Validation, test func() (device.Part, error)) (device.Part, error) {
	cache := x.run.inputs[operand].Validated
	// A batch finds out only later which members have passed.
	if cache == nil || x.Batch != nil {
		return test()
	}
	if part, passed := cache.passed.Load(which); passed {
		return part.(device.Part), nil
	}
	part, err := test()
	if err == nil {
		cache.passed.Store(which, part)
	}
	return part, err
}
