package pool

import (
	"testing"

	backend "github.com/linalgd/linalgd/internal/compute/device"
)

func TestEmulationGetsOnlyTheMemoryThatIsLeft(t *testing.T) {
	for _, c := range []struct {
		name                           string
		int8Ops                        float64
		peak, stored, granted, reserve int64
	}{
		{"with room", 1e15, 20, 0, 30, 50},
		{"beside its stored operands", 1e15, 20, 50, 18, 38},
		{"with no room", 1e15, 95, 0, 0, 95},
		{"on a device where it loses", 0, 20, 0, 0, 20},
		{"in tiles, from their budget", 1e15, 200, 0, 30, 88},
	} {
		b, w := newTestScheduler("same"), work(1, c.peak)
		b.devices[0].rates.Int8Ops, w.MinTiledBytes, w.Stored = c.int8Ops, 5, map[string]int64{"a": c.stored}
		w.EmulationBytes = func(rates backend.Rates) int64 { return int64(rates.Int8Ops / 1e15 * 30) }
		task := b.submit(w)
		got := task.runWork.Emulation
		if got.Bytes != c.granted || task.reservedBytes != c.reserve || got.Bytes > 0 && got.Rates.Int8Ops == 0 {
			t.Errorf("%s: it was granted %+v, and holds %d bytes", c.name, got, task.reservedBytes)
		}
	}
}
