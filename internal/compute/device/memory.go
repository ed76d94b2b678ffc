package device

import "github.com/linalgd/linalgd/internal/array"

// Buffer is a back end's handle on one allocation.
type Buffer = array.Buffer

// Memory allocates device memory, and copies between it and the host. Its views may have any dtype.
type Memory interface {
	// Alloc returns memory with undefined contents.
	Alloc(bytes int64) Buffer
	// Free releases memory once the work before it is done.
	Free(Buffer)

	// Upload fills a contiguous view from host memory, which must not change before Sync.
	Upload(dst View, src []byte)
	// Download copies a contiguous view to host memory.
	Download(dst []byte, src View)

	// UploadTile and DownloadTile copy a block of a larger matrix in host memory, whose columns are stride elements apart.
	// Unlike Upload and Download they never make the caller wait, so they can overlap the work of other queues.
	UploadTile(dst View, src []byte, stride int)
	DownloadTile(dst []byte, stride int, src View)
}

// HostColumn is column j of a tile in host memory that has the shape and dtype of v.
func HostColumn(host []byte, stride int, v View, j int) []byte {
	size := v.DType.Size()
	return host[j*stride*size:][:v.Rows*size]
}
