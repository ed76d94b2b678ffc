package pool

import (
	"math"

	"github.com/linalgd/linalgd/internal/launch"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/record"
)

// rates is how far measured times have been from nominal ones, as a factor for each class of work.
type rates map[class]float64

// class is work of about one size on one model of device. Like devices share what is learnt, so that noise never makes
// one of them look better than its twin.
type class struct {
	model, op string
	dtype     matrix.DType
	size      int
}

// nominal is the class of some work, and its time at the rates that are typical for the kind of device.
func nominal(d *device, work record.Work) (class, float64) {
	flopRate, byteRate := 20e12, 20e9
	if d.Kind == launch.CPU {
		flopRate, byteRate = 10e9, 2e9
	}
	const overhead = 200e-6
	seconds := overhead + work.Flops/flopRate + float64(work.ToDeviceBytes+work.ToHostBytes)/byteRate
	return class{d.info.Model, work.Op, work.DType, math.Ilogb(seconds) / 2}, seconds
}

// expect is the seconds that work should take on an idle device.
func (r rates) expect(d *device, work record.Work) float64 {
	c, seconds := nominal(d, work)
	if factor, measured := r[c]; measured {
		return seconds * factor
	}
	return seconds
}

// learn takes a measured time. Cold memory and busy neighbours only ever slow a job, so a faster time counts for more
// than a slower one.
func (r rates) learn(d *device, work record.Work, took record.Timing) {
	c, seconds := nominal(d, work)
	factor := (took.ToDevice + took.Compute + took.ToHost).Seconds() / seconds
	switch old, measured := r[c]; {
	case !measured:
		r[c] = factor
	case factor < old:
		r[c] = old + (factor-old)/2
	default:
		r[c] = old + (factor-old)/8
	}
}
