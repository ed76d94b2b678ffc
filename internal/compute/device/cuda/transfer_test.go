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
	host := s.pinner.memory[4000 : 2*slabBytes+8000]
	want := make([]byte, len(host))
	for round, c := range []struct {
		dtype        array.DType
		rows, stride int
	}{
		{array.Float64, 1000, 1001}, {array.Float64, 3, 5000}, {array.Float64, 70_000, 100_003}, {array.Float64, 4096, 4096},
		{array.Float64, 4_200_000, 4_200_001}, {array.Float64, 1000, 1001}, {array.Int8, 1001, 1003}, {array.Uint16, 333, 5001},
	} {
		rows, stride := c.rows, c.stride
		cols := 1 + (len(host)/c.dtype.Size()-rows)/stride
		_, _ = rand.NewChaCha8([32]byte{byte(round)}).Read(host)
		v := device.NewView(s.Alloc(array.Bytes(c.dtype, rows, cols)), c.dtype, rows, cols)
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

// The first round trip finds the slabs unpinned, and later ones race with their pinning or follow it.
func TestCopiesAcrossSlabsAndStaging(t *testing.T) {
	s := openStream(t)
	for name, host := range map[string][]byte{"shared": s.pinner.memory[4001 : 2*slabBytes+8000], "heap": make([]byte, 5<<20+7)} {
		want := make([]byte, len(host))
		for round := range 8 {
			_, _ = rand.NewChaCha8([32]byte{byte(round)}).Read(want)
			copy(host, want)
			v := device.NewView(s.Alloc(int64(len(host))), array.Uint8, len(host), 1)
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
