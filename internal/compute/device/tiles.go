package device

// Tiles moves blocks of a matrix that stays in host memory. There, stride is the distance between columns, in elements.
// Unlike Upload and Download these copies never wait between pieces, so that they can overlap the work of other tracks.
type Tiles interface {
	// UploadTile fills a view from host memory, which must not change before Sync.
	UploadTile(dst View, src []byte, stride int)
	// DownloadTile copies a view to host memory, and leaves the gaps between its columns alone.
	DownloadTile(dst []byte, stride int, src View)
	// SyncEvent keeps the caller from running ahead of a mark, which may be nil. It is no Sync: results stay undefined.
	SyncEvent(Event)
}

// HostColumn is column j of a tile with the shape and dtype of v.
func HostColumn(host []byte, stride int, v View, j int) []byte {
	size := v.DType.Size()
	return host[j*stride*size:][:v.Rows*size]
}
