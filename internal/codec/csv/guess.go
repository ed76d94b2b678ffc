package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// Where a file can be read in two ways, the rule is to refuse it. Where one way is far likelier, it is taken with a note.

// settleNotation finds the decimal mark.
func (t *Table) settleNotation(c census) error {
	const point, comma = 0, 1
	t.notation = notation{mark: '.', spaced: t.separator == ';'}
	twoWays := func(s sighting) error {
		return s.fault("%s can be read two ways: its mark may be decimal, or may group thousands", problem.Quote(s.cell)).
			WithHint("Save the numbers with a decimal point and no grouping.")
	}
	switch {
	case c.sure[point].seen() && c.sure[comma].seen():
		first, second := c.sure[point], c.sure[comma]
		if first.number > second.number {
			first, second = second, first
		}
		return second.fault("%s has another decimal mark than %s on line %d", problem.Quote(second.cell), problem.Quote(first.cell), first.number)
	case c.sure[point].seen() || c.sure[comma].seen():
		grouping := c.unsure[comma]
		if c.sure[comma].seen() {
			t.notation.mark, grouping = ',', c.unsure[point]
		}
		if grouping.seen() {
			t.assume("the mark in %s on line %d groups thousands, since other cells have the other as their decimal mark", problem.Quote(grouping.cell), grouping.number)
		}
	case c.unsure[comma].seen() && (c.unsure[point].seen() || t.separator != ';'):
		return twoWays(c.unsure[comma])
	case t.separator == ';':
		for which, s := range c.unsure {
			if s.seen() {
				t.notation.mark = ".,"[which]
				t.assume("the mark in %s on line %d is decimal, and does not group thousands", problem.Quote(s.cell), s.number)
			}
		}
	case t.separator == ',' && !t.declared && t.top.end == 2 && c.padded.seen() && !c.unsure[point].seen() && t.header.end != 2:
		return c.padded.fault("%s can be read two ways: as two cells, or as one number with a decimal comma", problem.Quote(c.padded.text)).
			WithHint("Make the first line sep=, for two columns, or sep=; for one.")
	}
	return nil
}

// settleIndex decides whether the first column names the rows.
func (t *Table) settleIndex(c census) error {
	h, top := t.header, t.top
	numbers := c.counting && c.start <= 1
	switch {
	case h.end > top.end && h.end <= top.length:
		return emptyCell(top.line, top.end)
	case h.first < top.first && h.end == top.end:
		return emptyCell(top.line, h.first)
	case t.labelled:
		t.indexed = true
	case t.numberedHeader:
		// An index need not be in order, but only pandas' own header vouches for one that is not.
		if t.indexed = numbers || c.whole && h.first > top.first && h.counts(t.separator, h.first, 0); !t.indexed && h.first > top.first {
			return emptyCell(h.line, top.first).WithHint("If this line is a header and the first column an index, save the file without them.")
		} else if !t.indexed {
			return t.ragged(top.line, top.end, h.end)
		}
	case h.end == top.end && h.first == top.first+1:
		if t.indexed = c.whole; !t.indexed {
			return h.fault("the file can be read two ways: the first column has no name, as an index has none, but its numbers are not whole").
				WithHint("Give it a name to keep it, or save the file without it.")
		}
	case h.end == top.end && h.first == top.first:
		names := []string{"unnamed: 0", "index", "idx", "id", "row", "#", "no", "no.", "nr", "nr.", "rownames", "row.names"}
		t.indexed = c.whole && top.end-top.first > 1 && slices.Contains(names, strings.ToLower(string(h.opening[:min(len(h.opening), 16)])))
	// R's write.table quotes the rows' names, and gives them no place in the header.
	case h.end == top.end-1 && numbers && top.first == 0 && h.end > 0:
		t.indexed = bytes.HasPrefix(top.text, []byte(`"`)) && !bytes.HasSuffix(bytes.TrimSpace(top.text), []byte(`"`))
	}
	if t.indexed {
		t.skip("the first column, as an index")
	}
	return nil
}

// settleCounting looks at a first row or column that counts from 0. pandas writes those for a frame without names, but
// a matrix may begin so too.
func (t *Table) settleCounting(c census) error {
	from := t.top.first
	if t.indexed {
		from++
	}
	rows, cols := c.rows, t.top.end-from
	const hint = "If these are labels, save the file without them, as with to_csv(header=False, index=False). If not, write the first 0 as 0.0."
	if hasHeader := t.header.end == t.top.end || t.numberedHeader; rows > 1 && !hasHeader && t.top.counts(t.separator, from, 0) {
		// Whatever writes 4.0 would not have written 0 for a number.
		switch floats := c.below.allFractional(); {
		case floats && (cols > 2 || c.below.wholeWithPoint > 0) && cols > 1:
			t.Rows, t.topIsHeader = t.Rows-1, true
			t.skip("line %d (%s), as a header", t.top.number, problem.Quote(t.top.text))
			rows--
		case rows != cols && (floats || rows == cols+1 && cols > 1):
			return t.top.fault("%s can be read two ways: as the first row, or as a header that numbers the columns", problem.Quote(t.top.text)).WithHint(hint)
		case cols > 1 && (rows != cols || floats):
			t.assume("line %d is the first row, although it counts from 0 as a header might", t.top.number)
		}
	}
	if t.indexed || t.topIsHeader || !c.counting || c.start > 1 || rows < 2 || cols < 2 {
		return nil
	}
	floats, named := c.beside.allFractional(), t.header.end == t.top.end
	if c.start == 0 && !named && (floats && (rows != cols || c.beside.wholeWithPoint > 0) || cols == rows+1) {
		return t.top.fault("the first column can be read two ways: as numbers, or as an index that counts from 0").WithHint(hint)
	}
	if floats && rows > 2 || cols == rows+1 && (named || rows > 2) {
		t.assume("the first column is part of the matrix, although it counts the rows as an index might")
	}
	return nil
}
