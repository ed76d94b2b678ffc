package plan

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// This file copies whole arrays between host and device. A triangular matrix may be packed on the host, with only its
// triangle kept. On the device it is always a full square.

// chunkBytes is how much of a triangle is packed or unpacked at once. It is also how much of a stored output is copied
// between reports of progress, so that a client's download can follow close behind.
const chunkBytes = 16 << 20

// transferBytes is the scratch memory on the device that it takes to copy an array to or from the host.
func transferBytes(p array.Packing) int64 {
	if !p.IsPacked() {
		return 0
	}
	return min(p.PackedBytes(), chunkBytes)
}

// square is the device's view of a matrix that is packed on the host, and the triangle of that view that the host keeps.
func square(buffer device.Buffer, p array.Packing) (device.View, device.Part) {
	v := device.NewView(buffer, p.DType, p.Shape[0], p.Shape[0])
	if p.StartsAtDiagonal() {
		return v, device.Lower
	}
	return v, device.Upper
}

// Allocate allocates a device's copy of an array, which Upload is to fill.
func Allocate(s device.Stream, p array.Packing) device.Buffer {
	buffer := s.Alloc(p.Bytes())
	if p.IsPacked() {
		whole, kept := square(buffer, p)
		s.Fill(whole, device.Full&^kept, 0)
	}
	return buffer
}

// Upload copies the bytes from..to of host to the device. An element that straddles an end of the range is copied whole.
func Upload(s device.Stream, buffer device.Buffer, p array.Packing, host []byte, from, to int64) {
	size := p.DType.Size()
	first, end := int(from)/size, (int(to)+size-1)/size
	if !p.IsPacked() {
		s.Upload(device.NewView(buffer, p.DType, p.Len(), 1).Slice(first, 0, end-first, 1), host[first*size:end*size])
		return
	}
	whole, kept := square(buffer, p)
	for ; first < end; first += chunkBytes / size {
		count := min(end-first, chunkBytes/size)
		chunk := device.NewView(s.Alloc(int64(count*size)), p.DType, count, 1)
		s.Upload(chunk, host[first*size:][:count*size])
		s.Tpttr(whole, kept, chunk, first)
		s.Free(chunk.Buffer)
	}
}

// download copies an array to the host. If progress is set, it is told how many bytes of a large array have arrived.
func download(s device.Stream, buffer device.Buffer, p array.Packing, host []byte, progress func(bytes int64)) {
	size, step := p.DType.Size(), len(host)
	if progress != nil || p.IsPacked() {
		step = chunkBytes
	}
	for from := 0; from < len(host); from += step {
		if from > 0 && s.Sync() != nil {
			return
		} else if from > 0 && progress != nil {
			progress(int64(from))
		}
		count := min(len(host)-from, step) / size
		if !p.IsPacked() {
			s.Download(host[from:][:count*size], device.NewView(buffer, p.DType, p.Len(), 1).Slice(from/size, 0, count, 1))
			continue
		}
		whole, kept := square(buffer, p)
		chunk := device.NewView(s.Alloc(int64(count*size)), p.DType, count, 1)
		s.Trttp(whole, kept, chunk, from/size)
		s.Download(host[from:][:count*size], chunk)
		s.Free(chunk.Buffer)
	}
}
