package op

import (
	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/record"
)

// audit is what the checks of a step share, over all of its members.
type audit struct {
	seed, doubt uint64
}

// NextSeed is the seed of a check's random vectors. A step that is run again from one seed draws the same ones.
func (x *Exec) NextSeed() uint64 {
	x.audit.seed = device.Scramble(x.audit.seed)
	return x.audit.seed
}

// Verified records a check that the result has passed.
func (x *Exec) Verified(residual float64) {
	x.residual = larger(x.residual, new(record.Float(residual)))
}

// NotVerified records a check that could not be made.
func (x *Exec) NotVerified(format string, args ...any) {
	if !x.unverified {
		x.unverified = true
		x.Warn(record.WarnNotVerified, format, args...)
	}
}

// Doubt marks a result that is to stand only if computing it again leaves the same print.
func (x *Exec) Doubt(print uint64) { x.audit.doubt = device.Scramble(x.audit.doubt+print) | 1 }

func larger(a, b *record.Float) *record.Float {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}
