package plan

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// pieceBytes is how much of a triangle is packed or unpacked at once, and how much of a stored output is copied between
// reports, so that its download can follow close behind.
const pieceBytes = 16 << 20

// copyBytes is the device memory that it takes to copy an array to or from the host.
func copyBytes(p array.Packing) int64 {
	if !p.IsPacked() {
		return 0
	}
	return min(p.PackedBytes(), pieceBytes)
}

// square is a packed matrix as it lies on the device, with a column for each line, and the part of it that is kept.
func square(buffer device.Buffer, p array.Packing) (device.View, device.Part) {
	v := device.NewView(buffer, p.DType, p.Shape[0], p.Shape[0])
	if p.StartsAtDiagonal() {
		return v, device.Lower
	}
	return v, device.Upper
}

// Allocate allocates a device's copy of an array, which Upload is to fill. On the device nothing is packed.
func Allocate(s device.Stream, p array.Packing) device.Buffer {
	buffer := s.Alloc(p.Bytes())
	if p.IsPacked() {
		whole, kept := square(buffer, p)
		s.Fill(whole, device.Full&^kept, 0)
	}
	return buffer
}

// Upload copies the elements that a range of host bytes touches. One that two ranges share is copied with both.
func Upload(s device.Stream, buffer device.Buffer, p array.Packing, host []byte, from, to int64) {
	size := p.DType.Size()
	first, end := int(from)/size, (int(to)+size-1)/size
	if !p.IsPacked() {
		s.Upload(device.NewView(buffer, p.DType, p.Len(), 1).Slice(first, 0, end-first, 1), host[first*size:end*size])
		return
	}
	whole, kept := square(buffer, p)
	for ; first < end; first += pieceBytes / size {
		count := min(end-first, pieceBytes/size)
		piece := device.NewView(s.Alloc(int64(count*size)), p.DType, count, 1)
		s.Upload(piece, host[first*size:][:count*size])
		s.Tpttr(whole, kept, piece, first)
		s.Free(piece.Buffer)
	}
}

// download copies an array to the host. If landed is set, it is told how far a large one has got.
func download(s device.Stream, buffer device.Buffer, p array.Packing, host []byte, landed func(bytes int64)) {
	size, step := p.DType.Size(), len(host)
	if landed != nil || p.IsPacked() {
		step = pieceBytes
	}
	for from := 0; from < len(host); from += step {
		if from > 0 && s.Sync() != nil {
			return
		} else if from > 0 && landed != nil {
			landed(int64(from))
		}
		count := min(len(host)-from, step) / size
		if !p.IsPacked() {
			s.Download(host[from:][:count*size], device.NewView(buffer, p.DType, p.Len(), 1).Slice(from/size, 0, count, 1))
			continue
		}
		whole, kept := square(buffer, p)
		piece := device.NewView(s.Alloc(int64(count*size)), p.DType, count, 1)
		s.Trttp(whole, kept, piece, from/size)
		s.Download(host[from:][:count*size], piece)
		s.Free(piece.Buffer)
	}
}
