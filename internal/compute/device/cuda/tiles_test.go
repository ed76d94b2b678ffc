//go:build cuda

package cuda

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// The first round trip may find the slabs unpinned, and later ones race with their pinning or follow it.
func TestTilesAcrossSlabs(t *testing.T) {
	s := openStream(t)
	host := s.host.memory[4000 : 2*slabBytes+8000]
	want := make([]byte, len(host))
	for round, shape := range [][2]int{{1000, 1001}, {3, 5000}, {70_000, 100_003}, {4096, 4096}, {4_200_000, 4_200_001}, {1000, 1001}} {
		rows, stride := shape[0], shape[1]
		cols := 1 + (len(host)/8-rows)/stride
		_, _ = rand.NewChaCha8([32]byte{byte(round)}).Read(host)
		v := device.NewView(s.Alloc(array.Bytes(array.Float64, rows, cols)), array.Float64, rows, cols)
		clear(want)
		var packed []byte
		for j := range cols {
			column := device.HostColumn(host, stride, v, j)
			copy(device.HostColumn(want, stride, v, j), column)
			packed = append(packed, column...)
		}

		arrived := make([]byte, len(packed))
		s.UploadTile(v, host, stride)
		s.SyncEvent(s.RecordEvent())
		s.Download(arrived, v)
		if err := s.Sync(); err != nil || !bytes.Equal(arrived, packed) {
			t.Fatalf("%d rows with stride %d: the tile on the card differs, or %v", rows, stride, err)
		}
		clear(host)
		s.DownloadTile(host, stride, v)
		s.Free(v.Buffer)
		if err := s.Sync(); err != nil || !bytes.Equal(host, want) {
			t.Fatalf("%d rows with stride %d: the tile that came back differs, or %v", rows, stride, err)
		}
	}
}
