package op

import (
	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// audit is what the checks of a step share, over all of its members.
type audit struct {
	seed uint64
	Trace
}

// Trace is what a step's checks leave behind.
type Trace struct {
	// Print is the same for two runs from one seed only if their results are.
	Print uint64
	// Doubtful is set if the results stand only when a second run leaves the same print.
	Doubtful bool
}

// NextSeed is the seed of a check's random vectors. A step that is run again from one seed draws the same ones.
func (x *Exec) NextSeed() uint64 {
	x.audit.seed = device.SplitMix64(x.audit.seed)
	return x.audit.seed
}

// Verified records a check that the result has passed.
func (x *Exec) Verified(residual float64) {
	x.residual = larger(x.residual, new(api.Float(residual)))
}

// NotVerified records a check that could not be made.
func (x *Exec) NotVerified(format string, args ...any) {
	if !x.unverified {
		x.unverified = true
		x.Warn(api.WarnNotVerified, format, args...)
	}
}

// Leave adds the trace of one check to the step's.
func (x *Exec) Leave(t Trace) {
	x.audit.Trace = Trace{device.SplitMix64(x.audit.Print + t.Print), x.audit.Doubtful || t.Doubtful}
}

func larger(a, b *api.Float) *api.Float {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}
