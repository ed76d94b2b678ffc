package pool

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// This file estimates how long work will take. The nominal time comes from rates that are typical of any GPU or CPU. The
// calibration then scales it by what such work has really taken on that model of device.

// calibration is measured time divided by nominal time, as a moving average for each class of work.
type calibration map[workClass]float64

// workClass is work of one kind and about one size, on one model of device. Devices of one model share their measurements, so
// noise never makes one look faster than another.
type workClass struct {
	model, op string
	dtype     array.DType
	// log4Seconds is the nominal time's logarithm to base 4, as an integer.
	log4Seconds int
}

// copySeconds is the typical time of a copy to or from a device.
func copySeconds(d *device, bytes int64) float64 {
	if d.Kind == process.CPU {
		return float64(bytes) / 2e9
	}
	return float64(bytes) / 20e9
}

// nominalSeconds returns the work's class and nominal time. It leaves out the copying of stored operands, or the same job would be
// in one class on a device that has them cached, and in another elsewhere.
func nominalSeconds(d *device, work plan.Work) (workClass, float64) {
	flopRate, perLaunch, perMatrix := 20e12, 100e-6, 50e-9
	if d.Kind == process.CPU {
		flopRate, perLaunch, perMatrix = 10e9, 0, 5e-6
	}
	if work.RequiresOzaki {
		// It takes dozens of products, and a thin product converts more entries than it multiplies.
		flopRate /= 100
	}
	const perJob = 200e-6
	seconds := perJob + float64(work.Launches)*perLaunch + float64(work.Matrices)*perMatrix + work.Flops/flopRate +
		copySeconds(d, work.ToDeviceBytes+work.ToHostBytes)
	return workClass{d.info.Model, work.Op, work.DType, math.Ilogb(seconds) / 2}, seconds
}

// batchRetrySeconds is the extra time of a batch if every matrix in it fails a check and is run again by itself.
func batchRetrySeconds(work plan.Work) float64 {
	return 100e-6 * float64(max(0, work.Matrices-work.Launches))
}

// measuredSeconds is the time of the work's flops at the rate that the device measured for its dtype, or 0 if it measured none, as
// for integers. A plan may mix dtypes, so it gets the slowest rate: most cards are 32 or 64 times slower in float64 than in float32.
func measuredSeconds(d *device, work plan.Work) (seconds float64) {
	for dtype, rate := range d.rates.Flops {
		if dtype == work.DType || work.Op == plan.SeveralOps {
			seconds = max(seconds, work.Flops/rate)
		}
	}
	return seconds
}

// estimateSeconds is how long the work should take on an idle device that has its stored operands cached.
func (c calibration) estimateSeconds(d *device, work plan.Work) float64 {
	class, seconds := nominalSeconds(d, work)
	if factor, measured := c[class]; measured {
		return seconds * factor
	}
	return seconds
}

// observe records how long some work took. Cold memory and other jobs can only slow a job down, so a faster time moves the average
// further than a slower one.
func (c calibration) observe(d *device, work plan.Work, run plan.Run) {
	if d.mustTile(work) || work.IsShare {
		// Work that is cut into tiles, or split across devices, copies its operands repeatedly, so its time is not typical.
		return
	}
	class, seconds := nominalSeconds(d, work)
	// The nominal time has no copies of stored operands, so their part of the measured time is left out too.
	notStored := min(1, float64(work.ToDeviceBytes)/float64(max(1, run.ToDeviceBytes)))
	factor := (notStored*run.Timing.ToDevice.Seconds() + (run.Timing.Compute + run.Timing.ToHost).Seconds()) / seconds
	switch old, measured := c[class]; {
	case !measured:
		c[class] = factor
	case factor < old:
		c[class] = old + (factor-old)/2
	default:
		c[class] = old + (factor-old)/8
	}
}
