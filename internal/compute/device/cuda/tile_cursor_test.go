package cuda

import "testing"

func TestCursorCoversATileOnceAndSpansNoSlabs(t *testing.T) {
	const slab, lines = 64, 9
	for _, shape := range [][2]int{{8, 8}, {8, 20}, {24, 40}, {64, 64}, {100, 150}, {4, 200}} {
		width, pitch := shape[0], shape[1]
		for start := range slab {
			host := make([]byte, (lines-1)*pitch+width)
			for c := (tileCursor{width: width, lines: lines, pitch: pitch}); c.line < lines; {
				rest := c.rest(host)
				piece := rest[:min(len(rest), slab-(start+len(host)-len(rest))%slab)]
				taken, count := c.advance(len(piece))
				if end := (count-1)*pitch + taken; end > len(piece) || taken == width && end+pitch <= len(piece) {
					t.Fatalf("%v from %d: took %d lines of %d from %d bytes", shape, start, count, taken, len(piece))
				}
				for i := range count * taken {
					piece[i/taken*pitch+i%taken]++
				}
			}
			for i, times := range host {
				if inside := i%pitch < width; inside && times != 1 || !inside && times != 0 {
					t.Fatalf("%v from %d: byte %d was copied %d times", shape, start, i, times)
				}
			}
		}
	}
}
