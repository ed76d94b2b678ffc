package storage

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestPrefaultTouchesHalfOfASmallArenaAndChangesNothing(t *testing.T) {
	const size = 96 << 20
	a, err := NewArena(size, 0)
	if err != nil {
		t.Fatal(err)
	}
	resident := func() int64 {
		var file unix.Stat_t
		if err := unix.Fstat(int(a.File().Fd()), &file); err != nil {
			t.Fatal(err)
		}
		return file.Blocks * 512
	}
	if resident() != 0 {
		t.Errorf("a new arena has taken %d bytes", resident())
	}
	a.memory[0] = 7
	var total int64
	for _, bytes := range a.Prefault() {
		if total += bytes; resident() < total {
			t.Errorf("%d bytes are resident when %d have been reported", resident(), total)
		}
	}
	if total != size/2 || resident() != total || a.memory[0] != 7 {
		t.Errorf("it reported %d bytes and took %d, and the first is now %d", total, resident(), a.memory[0])
	}
}
