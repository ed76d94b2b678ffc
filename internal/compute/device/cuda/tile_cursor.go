package cuda

// tileCursor is how far the copy of a tile has got. A tile is lines of width bytes, which start pitch bytes apart on the host.
type tileCursor struct {
	width, lines, pitch int
	// line is the first that is not finished, and done counts its bytes that are.
	line, done int
}

// rest is the host memory from the next byte to the tile's last.
func (c *tileCursor) rest(host []byte) []byte {
	return host[c.line*c.pitch+c.done : (c.lines-1)*c.pitch+c.width]
}

// advance moves past the largest rectangle that lies in the first reach bytes of rest, and returns its size. That is
// some whole lines, or a piece of one.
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
