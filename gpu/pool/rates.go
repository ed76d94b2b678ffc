package pool

import (
	"math"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// calibration is how far measured times have been from nominal ones, as a factor for each class of work.
type calibration map[class]float64

// class is work of about one size on one model of device. Like devices share what is learnt, so that noise never makes
// one of them look better than its twin.
type class struct {
	model, op string
	dtype     array.DType
	size      int
}

// copySeconds is the typical time of a copy to or from a device.
func copySeconds(d *device, bytes int64) float64 {
	if d.Kind == process.CPU {
		return float64(bytes) / 2e9
	}
	return float64(bytes) / 20e9
}

// nominalSeconds is the class of some work, and its time at the rates that are typical for the kind of device. Stored operands
// are left out: were they counted, the same job would fall in one class where they are and in another where they are not.
func nominalSeconds(d *device, work api.Work) (class, float64) {
	flopRate, perCall, perMember := 20e12, 100e-6, 50e-9
	if d.Kind == process.CPU {
		flopRate, perCall, perMember = 10e9, 0, 5e-6
	}
	const overhead = 200e-6
	seconds := overhead + float64(work.Launches)*perCall + float64(work.Matrices)*perMember + work.Flops/flopRate +
		copySeconds(d, work.ToDeviceBytes+work.ToHostBytes)
	return class{d.info.Model, work.Op, work.DType, math.Ilogb(seconds) / 2}, seconds
}

// batchRetrySeconds is what a batch adds to its time if every member is doubted, and has to run again alone.
func batchRetrySeconds(work api.Work) float64 {
	return 100e-6 * float64(max(0, work.Matrices-work.Launches))
}

// measuredSeconds is the time of some work's operations at the rate that the device has shown in its dtype. The steps of a
// plan may differ in dtype, so it gets the slowest rate: most cards are 32 or 64 times slower in float64 than in float32.
func measuredSeconds(d *device, work api.Work) (seconds float64) {
	for dtype, rate := range d.flopRates {
		if dtype == work.DType || work.Op == api.PlanOp {
			seconds = max(seconds, work.Flops/rate)
		}
	}
	return seconds
}

// estimateSeconds is the seconds that work should take on an idle device that has its stored operands.
func (r calibration) estimateSeconds(d *device, work api.Work) float64 {
	c, seconds := nominalSeconds(d, work)
	if factor, measured := r[c]; measured {
		return seconds * factor
	}
	return seconds
}

// observe takes a measured time. Cold memory and busy neighbours only ever slow a job, so a faster time counts for more
// than a slower one.
func (r calibration) observe(d *device, work api.Work, run api.Run) {
	if d.outgrownBy(work) || work.IsShare {
		// Its time has repeated copies in it, so it says nothing of the same work on a larger device.
		return
	}
	c, seconds := nominalSeconds(d, work)
	ownShare := min(1, float64(work.ToDeviceBytes)/float64(max(1, run.ToDeviceBytes)))
	factor := (ownShare*run.Timing.ToDevice.Seconds() + (run.Timing.Compute + run.Timing.ToHost).Seconds()) / seconds
	switch old, measured := r[c]; {
	case !measured:
		r[c] = factor
	case factor < old:
		r[c] = old + (factor-old)/2
	default:
		r[c] = old + (factor-old)/8
	}
}
