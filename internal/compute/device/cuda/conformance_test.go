//go:build cuda

package cuda

import (
	goflag "flag"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/testing/conformance"
)

var (
	portable = goflag.Bool("portable", false, "take none of the optional paths, as the least able card would")
	soak     = goflag.Duration("soak", 3*time.Second, "how long streams factor side by side")
	cluster  = goflag.Int("cluster", maxClusterSize, "the most blocks in a cluster, as on a small MIG instance")
	poison   = goflag.Bool("poison", false, "overwrite the results of int8 products beforehand, as initcheck needs")
)

var card = sync.OnceValues(func() (*Device, error) {
	shared, err := unix.Mmap(-1, 0, 5*slabBytes/2, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return open(0, shared, func(err error) { panic(err) }, func(card attributes, nvrtc string) (uses features) {
		if !*portable {
			uses = chooseFeatures(card, nvrtc)
			uses.clusterSize = min(uses.clusterSize, *cluster)
		}
		return uses
	})
})

func openCard(t testing.TB) *Device {
	d, err := card()
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func openStream(t testing.TB) *stream {
	runtime.LockOSThread()
	s, err := openCard(t).NewStream()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s.(*stream)
}

// The edges are those of our tiles (32) and of the libraries' panels.
func TestConformance(t *testing.T) {
	backend := conformance.Backend{
		Device: openCard(t), BadPivotOrders: 300, HardSizes: []int{1, 2, 7, 33, 70, 200, 600}, SensitivityOrder: 4096,
		HasGrids: true, Soak: *soak,
		Sizes: []int{15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 513}, FactorSizes: []int{1023, 1025},
		DecompositionSizes: []int{32, 33, 64, 65, 128, 129, 257},
		TwoStageSizes:      []int{33, 34, 40, 41, 42, 63, 64, 65, 66, 96, 97, 98, 128, 129, 130, 161, 256, 257, 288, 289},
	}
	if conformance.Quick() {
		backend.Sizes, backend.FactorSizes, backend.BadPivotOrders = []int{33}, nil, 4
		backend.HardSizes, backend.SensitivityOrder = []int{7}, 520
		backend.Soak, backend.DecompositionSizes, backend.TwoStageSizes = 0, []int{65}, []int{101}
	} else if backend.Device.Info().FreeBytes > 32<<30 {
		backend.HugeOrder = 48000
	}
	if !openCard(t).uses.twoStage {
		backend.TwoStageSizes = nil
	}
	if *poison {
		backend.Device = poisonedCard{openCard(t)}
	}
	t.Logf("%+v", openCard(t).uses)
	conformance.Run(t, backend)
}
