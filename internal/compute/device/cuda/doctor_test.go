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
	unused := map[string]bool{
		"eliminate": !card.uses.blockedLU, "swap_rows": !card.uses.blockedLU, "split": !card.uses.blockedLU || !card.uses.bfloat16,
		"eliminate_in_cluster": card.clusterSize == 0,
	}
	for _, key := range kernelKeys(card.uses.clusters) {
		if key.name == "split" {
			// It works on the single-precision factors of a double-precision job.
			key.dtype = map[array.DType]array.DType{array.Float32: array.Float64, array.Complex64: array.Complex128}[key.dtype]
		}
		if reached[key] == unused[key.name] {
			t.Errorf("%s: reached is %v", key, reached[key])
		}
	}
}
