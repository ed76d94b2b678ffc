//go:build cuda

package cuda

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/testing/conformance"
)

// watchedCard notes the name of each kernel and library call that its streams queue.
type watchedCard struct {
	*Device
	seen map[string]bool
}

type watchedStream struct {
	*stream
	seen map[string]bool
}

func (d watchedCard) NewStream() (device.Stream, error) {
	s, err := d.Device.NewStream()
	if err != nil {
		return nil, err
	}
	return watchedStream{s.(*stream), d.seen}, nil
}

func (s watchedStream) Sync() error {
	for _, call := range s.inFlight {
		s.seen[call] = true
	}
	return s.stream.Sync()
}

func TestDoctorReachesEveryKernel(t *testing.T) {
	card, reached := openCard(t), map[kernelKey]bool{}
	for _, dtype := range array.FloatTypes() {
		watched := watchedCard{card, map[string]bool{}}
		t.Run(dtype.String(), func(t *testing.T) { conformance.RunPaths(t, conformance.Backend{Device: watched}, dtype) })
		for name := range watched.seen {
			reached[kernelKey{name, dtype}] = true
		}
	}
	// The doctor's panels are too tall for the smaller clusters of a MIG instance.
	smallClusters := card.uses.clusterSize > 0 && openStream(t).clusterLimit(array.Float64) < maxClusterSize
	for _, group := range kernelGroups() {
		for _, key := range group.keys(features{blockedLU: true, twoStage: true, bfloat16: true, clusterSize: maxClusterSize}) {
			if key.name == "split_bf16x3" {
				// It works on the single-precision factors of a double-precision job.
				key.dtype = array.Promote(key.dtype, array.Float64)
			}
			if !group.dtypes[0].IsFloat() {
				// It works on integers, or on the bits of any element. One instance is enough.
				key.dtype = array.Float64
			}
			if reached[key] != card.uses.launches(key.name) && (key.name != "getf2_cluster" || !smallClusters) {
				t.Errorf("%s: reached is %v", key.expression(), reached[key])
			}
		}
	}
}
