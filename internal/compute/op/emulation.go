package op

// An operation may emulate its large products on the integer tensor cores. That takes scratch memory, and whether it pays depends on the
// device. So the pool grants the memory if the device has room, and sends the device's rates with the job. A replay sends the same
// again, and so gets the same bits.

import (
	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Emulation is what a job may emulate its products with. With the zero value it emulates none, unless the caller asks.
type Emulation struct {
	Bytes int64        `json:"bytes"`
	Rates device.Rates `json:"rates"`
}

// ProductMethod is the parameter that chooses between native and emulated products.
func ProductMethod() Param {
	return Choice("method", "auto", api.MethodNative, api.MethodOzaki).WithDefault("auto").
		WithDoc("How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, " +
			"and `auto` by whichever should be faster.")
}

// RequiresOzaki reports whether products are to be emulated even where that is slower.
func (v Values) RequiresOzaki() bool { return v.Text("method") == api.MethodOzaki }

// MayEmulate reports whether the step is worth pricing by EmulationBytes. A short one gains on no device.
func (s *Step) MayEmulate() bool {
	const minFlops = 1e8
	return s.Op.EmulationBytes != nil && s.flops >= minFlops*float64(s.Members())
}

// EmulationBytes is the scratch memory that the step would gain from, on a device with these rates.
func (s *Step) EmulationBytes(rates device.Rates) int64 {
	if s.Arrays != nil || s.Op.EmulationBytes == nil || s.Args.Text("method") != "auto" {
		return 0
	}
	return s.Op.EmulationBytes(s.Args, rates)
}

// RequiresOzaki reports whether the step takes ProductMethod, and has been told to emulate.
func (s *Step) RequiresOzaki() bool { return s.Op.EmulationBytes != nil && s.Args.RequiresOzaki() }

// requiredEmulationBytes is the scratch memory of method=ozaki, which is part of the step's workspace.
func (s *Step) requiredEmulationBytes() int64 {
	if !s.RequiresOzaki() {
		return 0
	}
	return s.Op.EmulationBytes(s.Args, device.Rates{})
}

// emulationFrom is the part of a job's Emulation that this step may use.
func (s *Step) emulationFrom(granted Emulation) Emulation {
	if granted.Bytes > 0 {
		granted.Bytes = min(granted.Bytes, s.EmulationBytes(granted.Rates))
	}
	granted.Bytes += s.requiredEmulationBytes()
	return granted
}

// RecordMethod says in the step's record that some of its products were made by this method.
func (x *Exec) RecordMethod(method string) { x.run.Method = method }

// RecordUnsuited adds a method to the step's fallbacks. detail may be empty.
func (x *Exec) RecordUnsuited(method, detail string) {
	x.run.countFallback(method, api.FallbackUnsuited, detail)
}
