//go:build cuda

package cuda

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/conformance"
	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

var card = sync.OnceValues(func() (*Device, error) {
	shared, err := unix.Mmap(-1, 0, 5*slabBytes/2, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return Open(0, shared, func(err error) { panic(err) })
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
		Device: openCard(t), BadPivotOrders: 300, HardSizes: []int{1, 2, 7, 33, 70, 200, 600}, SensitivityOrder: 4096, HasGrids: true,
		Sizes: []int{15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 513}, FactorSizes: []int{1023, 1025},
	}
	if conformance.Quick() {
		backend.Sizes, backend.FactorSizes, backend.BadPivotOrders = []int{33}, nil, 4
		backend.HardSizes, backend.SensitivityOrder = []int{7}, 520
	} else if backend.Device.Info().FreeBytes > 32<<30 {
		backend.HugeOrder = 46341
	}
	conformance.Run(t, backend)
}

// The first round trip finds the slabs unpinned, and later ones race with their pinning or follow it.
func TestCopiesAcrossSlabsAndStaging(t *testing.T) {
	s := openStream(t)
	for name, host := range map[string][]byte{"shared": s.host.memory[4000 : 2*slabBytes+8000], "heap": make([]byte, 5<<20+8)} {
		want := make([]byte, len(host))
		for round := range 8 {
			_, _ = rand.NewChaCha8([32]byte{byte(round)}).Read(want)
			copy(host, want)
			v := device.NewView(s.Alloc(int64(len(host))), matrix.Float64, len(host)/8, 1)
			s.Upload(v, host)
			if err := s.Sync(); err != nil {
				t.Fatal(err)
			}
			clear(host)
			s.Download(host, v)
			s.Free(v.Buffer)
			if err := s.Sync(); err != nil || !bytes.Equal(host, want) {
				t.Fatalf("%s memory, round %d: the bytes differ, or %v", name, round, err)
			}
		}
	}
}
