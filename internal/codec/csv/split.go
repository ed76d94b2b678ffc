package csv

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/linalgd/linalgd/internal/problem"
)

// A comma or a blank may stand inside a number as well as between two. This file looks for numbers that have been cut up.

// cuts is the signs of that in one pass over the rows.
type cuts struct {
	// paired is set if every line could be one number with a decimal comma. In telling, that makes more sense than two
	// cells do, as in 1,05. small is set if every line is two numbers up to 10, tenths if each starts with 0, and halves if
	// each ends with 5.
	paired, small, tenths, halves bool
	telling                       sighting
	// thousands and decimals are cells whose leading zero suits the end of a number better than its start. padded is set if
	// a line starts with one too.
	thousands, decimals sighting
	padded              bool
}

func (t *Table) mayCut() bool { return !t.declared && (t.separator == ',' || t.separator == ' ') }

func (t *Table) newCuts() cuts {
	return cuts{paired: t.mayCut() && t.separator == ',' && t.top.length == 2, small: true, tenths: true, halves: true}
}

var (
	pair        = regexp.MustCompile(`^[+-]?\d+,\d+([eE][+-]?\d+)?$`)
	smallPair   = regexp.MustCompile(`^-?(\d|10),(\d|10)$`)
	tellingPair = regexp.MustCompile(`^-0,|,0\d|,\d{6}|[eE]`)
	firstGroup  = regexp.MustCompile(`(^|[^\d.])\d{1,3}[, ]$`)
	laterGroup  = regexp.MustCompile(`^\d{3}([.,]|$)`)
)

func (c *cuts) noteLine(l line) {
	if !c.paired {
		return
	}
	text := bytes.TrimSpace(l.text)
	c.tenths, c.halves = c.tenths && text[0] == '0', c.halves && text[len(text)-1] == '5'
	if c.paired, c.small = pair.Match(text), c.small && smallPair.Match(text); !c.telling.seen() && tellingPair.Match(text) {
		c.telling.note(l, text)
	}
}

func (c *cuts) noteCell(l line, place int, cell []byte) {
	if c.padded || len(cell) < 2 || cell[0] != '0' || !isWhole(cell[1:2]) {
		return
	}
	// A cell is a slice of its line.
	start := cap(l.text) - cap(cell)
	switch before := l.text[max(0, start-5):start]; {
	case place == 0:
		c.padded = true
	case laterGroup.Match(cell) && firstGroup.Match(before):
		c.thousands.note(l, cell)
	case len(before) > 1 && before[len(before)-1] == ',' && isWhole(before[len(before)-2:][:1]):
		c.decimals.note(l, cell)
	}
}

// settleCuts refuses a file whose cells look like parts of numbers, and notes one that could be read that way.
func (t *Table) settleCuts(c census) error {
	named := t.header.end == t.top.end
	// Between blanks, the words of one name look like a header.
	if !t.mayCut() || named && t.separator == ',' {
		return nil
	}
	remedy := "make the first line sep=, if each comma ends a cell, or else sep=; with ; between the numbers"
	if t.separator == ' ' {
		remedy = "put ; between the numbers, and make the first line sep=;"
	}
	twoWays := func(s sighting, ways string) error {
		return s.fault("%s can be read two ways: %s", problem.Quote(s.cell), ways).WithHint("To say which, %s.", remedy)
	}
	tail := c.thousands
	if hasPoints := c.sure[point].seen(); !tail.seen() && !hasPoints {
		tail = c.decimals
	}
	switch hasTail := tail.seen() && !c.padded; {
	case c.paired && c.telling.seen():
		return twoWays(c.telling, "as two cells, or as one number with a decimal comma")
	case hasTail && !named:
		return twoWays(tail, "as a cell, or as the end of the number before it")
	// The likes of 1,2 over 3,4 are everyone's first try, and nobody's measurements.
	case c.paired && c.rows == 2 && c.small && !c.tenths && !c.halves && t.header.end == 0:
	case c.paired:
		t.assume("the commas separate two columns, and are not the decimal marks of one; to be sure, %s", remedy)
	case hasTail || !c.padded && t.joinsUp():
		t.assume("each %s ends a cell, although line %d could be fewer and longer numbers; to be sure, %s",
			map[byte]string{',': "comma", ' ': "blank"}[t.separator], t.top.number, remedy)
	}
	return nil
}

// joinsUp reports whether the first rows are still a matrix, but a narrower one, if only the wider gaps end a cell.
func (t *Table) joinsUp() bool {
	wideGap, width, seen := []byte{t.separator, ' '}, 0, 0
	for l := range t.top.onward() {
		if l.isRemark() {
			continue
		}
		numbers := 0
		for piece := range bytes.SplitSeq(l.text, wideGap) {
			if k := classify(bytes.TrimSpace(piece), true); k > numeric {
				return false
			} else if k == numeric {
				numbers++
			}
		}
		if width == 0 {
			width = numbers
		}
		if !slices.Contains([]int{0, width}, numbers) || width == t.top.end-t.top.first {
			return false
		}
		if seen++; seen == sampled {
			break
		}
	}
	return true
}

// tabsSuffice reports whether a file that blanks would split is a matrix under its tabs alone. Its other blanks are then
// within cells, as in "Run 1" and "1 234,5".
func tabsSuffice(byBlanks []row) (found bool) {
	for _, r := range byBlanks {
		switch byTabs := r.survey('\t'); {
		case !r.isNumeric(true):
		case byTabs.filled() > 1 && byTabs.isNumeric(true):
			found = true
		case byTabs.filled() > 1 || r.isNumeric(false):
			return false
		}
	}
	return found
}
