package devicetest_test

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/devicetest"
)

func TestMissingAwaitGivesAWrongResult(t *testing.T) {
	for _, awaits := range []bool{true, false} {
		s, err := devicetest.Device{}.NewStream()
		if err != nil {
			t.Fatal(err)
		}
		v := device.NewView(s.Alloc(8), array.Float64, 1, 1)
		s.Fill(v, device.Whole, 1)
		filled := s.Mark()
		s.Switch(device.Ahead)
		if awaits {
			s.Await(filled)
		}
		s.Shift(v, 2, false)
		shifted := s.Mark()
		s.Switch(device.Main)
		s.Await(shifted)
		var norm float64
		s.Norm1(v, &norm)
		if err := s.Sync(); err != nil || (norm == 3) != awaits {
			t.Errorf("with awaits = %v, 1 + 2 gave %v and %v", awaits, norm, err)
		}
	}
}
