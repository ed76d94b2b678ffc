package csv

import (
	"bytes"
	"strconv"

	"github.com/linalgd/linalgd/internal/problem"
)

const fillHint = "A matrix has a number in every place. Write 0, or NaN, where that is what is meant."

// sighting is the first cell of some sort.
type sighting struct {
	line
	cell []byte
}

func (s *sighting) note(l line, cell []byte) {
	if s.cell == nil {
		*s = sighting{l, cell}
	}
}

func (s sighting) seen() bool { return s.cell != nil }

// style is how some of the cells are written.
type style struct{ cells, fractional, wholeWithPoint int }

func (s *style) note(cell []byte, mark byte) {
	if s.cells++; mark != 0 || !isWhole(bytes.TrimLeft(cell, "+-")) {
		s.fractional++
	}
	if n := len(cell); mark != 0 && n > 2 && cell[n-1] == '0' && cell[n-2] == mark {
		s.wholeWithPoint++
	}
}

func (s style) allFractional() bool { return s.cells > 0 && s.fractional == s.cells }

const point, comma = 0, 1

// census is what one pass over the rows of numbers finds.
type census struct {
	rows      int
	isComplex bool
	// sure and unsure have a cell for each mark.
	sure, unsure [2]sighting
	// spaced has a space between its digits, and unmarked no point or comma.
	spaced, unmarked sighting
	cuts
	// The first column is whole if it is all digits, and counting if it also goes up by one from start.
	// It is quoted if it is in quotes, and the last column is not.
	whole, counting, quoted bool
	start                   int
	// below is the cells under the first row, and beside those after the first column.
	below, beside style
	// hollow is the first line of bare separators that has numbers after it.
	hollow int
}

// count checks that every row fills the same cells as the first.
func (t *Table) count() (c census, err error) {
	c.whole, c.counting, c.quoted, c.cuts = true, true, true, t.newCuts()
	var hollow int
	for l := range t.top.onward() {
		if l.isRemark() {
			continue
		}
		length, filled, gap := 0, 0, -1
		for i, cell := range l.cells(t.separator) {
			switch length++; {
			case len(cell) == 0 && gap < 0 && i >= t.top.first && i < t.top.end:
				gap = i
			case len(cell) == 0:
			case i < t.top.first || i >= t.top.end && i < t.top.length:
				return c, emptyCell(t.top.line, i)
			default:
				filled++
				c.note(l, i-t.top.first, cell, t.labelled)
			}
		}
		switch width := t.top.end - t.top.first; {
		// pandas writes "" for a missing value that is alone on its line.
		case filled == 0 && (width > 1 || length != 1 || len(bytes.TrimSpace(l.text)) == 0):
			if hollow == 0 && length > 1 {
				hollow = l.number
			}
			continue
		case gap >= 0:
			return c, emptyCell(l, gap)
		case filled != width:
			return c, t.ragged(l, filled, width)
		}
		c.rows, c.hollow = c.rows+1, hollow
		first, last := l.quotes()
		c.quoted = c.quoted && first && !last
		c.noteLine(l)
	}
	return c, nil
}

func (c *census) note(l line, column int, cell []byte, labelled bool) {
	if column == 0 {
		number, err := strconv.Atoi(string(cell[:min(len(cell), 24)]))
		if c.rows == 0 {
			c.start = number
		}
		c.whole = c.whole && err == nil && isWhole(cell)
		if c.counting = c.counting && c.whole && number == c.start+c.rows; labelled {
			return
		}
	}
	c.noteCell(l, column, cell)
	if looksComplex(cell) {
		c.isComplex = true
	} else if bytes.IndexByte(cell, ' ') >= 0 {
		c.spaced.note(l, cell)
	}
	mark, sure := decimalMark(cell)
	if which := bytes.IndexByte([]byte(".,"), mark); sure {
		c.sure[which].note(l, cell)
	} else if mark != 0 {
		c.unsure[which].note(l, cell)
	} else {
		c.unmarked.note(l, cell)
	}
	if c.rows > 0 {
		c.below.note(cell, mark)
	}
	if column > 0 {
		c.beside.note(cell, mark)
	}
}

func emptyCell(l line, place int) *problem.Problem {
	return l.fault("cell %d is empty", place+1).WithHint(fillHint)
}

func (t *Table) ragged(l line, filled, width int) error {
	if r := l.survey(t.separator); r.kinds[numeric] == 0 {
		return t.blame(r)
	}
	p := l.fault("it has %d cells, but line %d has %d", filled, t.top.number, width)
	if t.separator == ',' {
		p.Hint = "If the commas are decimal marks or group thousands, separate the cells with ; or make sep=; the first line."
	}
	return p
}
