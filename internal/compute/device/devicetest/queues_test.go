package devicetest_test

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/devicetest"
)

func TestMissingWaitEventGivesAWrongResult(t *testing.T) {
	for _, waits := range []bool{true, false} {
		s, err := devicetest.Device{}.NewStream()
		if err != nil {
			t.Fatal(err)
		}
		v := device.NewView(s.Alloc(8), array.Float64, 1, 1)
		s.Fill(v, device.Full, 1)
		filled := s.RecordEvent()
		s.UseQueue(device.LookAheadQueue)
		if waits {
			s.WaitEvent(filled)
		}
		s.AddDiagonal(v, 2, false)
		shifted := s.RecordEvent()
		s.UseQueue(device.MainQueue)
		s.WaitEvent(shifted)
		var norm float64
		s.Norm1(v, &norm)
		if err := s.Sync(); err != nil || (norm == 3) != waits {
			t.Errorf("with waits = %v, 1 + 2 gave %v and %v", waits, norm, err)
		}
	}
}
