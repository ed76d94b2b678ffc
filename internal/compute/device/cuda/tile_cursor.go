package cuda

// tileCursor is the position in a 2D copy between host and device. The copy is made in pieces, since one cuMemcpy2DAsync
// must stay within one slab: a range of host memory that was pinned by one call.
type tileCursor struct {
	// The tile has lines (its columns) of width bytes each, which start pitch bytes apart on the host.
	width, lines, pitch int
	// line is the first line that is not fully copied, and done is how many of its bytes have been.
	line, done int
}

// rest is the host memory from the next byte to the tile's last.
func (c *tileCursor) rest(host []byte) []byte {
	return host[c.line*c.pitch+c.done : (c.lines-1)*c.pitch+c.width]
}

// advance moves past the largest rectangle that lies in the next reach bytes of host memory, and returns its size. The
// rectangle is some whole lines, or a piece of one.
func (c *tileCursor) advance(reach int) (width, lines int) {
	width, lines = min(reach, c.width-c.done), 1
	if width == c.width {
		lines += (reach - width) / c.pitch
	}
	if c.done += width; c.done == c.width {
		c.line, c.done = c.line+lines, 0
	}
	return width, lines
}
