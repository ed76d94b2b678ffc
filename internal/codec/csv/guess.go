package csv

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// Where a file can be read in two ways, the rule is to refuse it. Where one way is far likelier, it is taken with a note.

// settleNotation finds the decimal mark.
func (t *Table) settleNotation(c census) error {
	if t.mark = '.'; c.spaced.seen() && t.separator == '\t' {
		t.assume("the space in %s on line %d groups thousands, since tabs separate the cells", problem.Quote(c.spaced.cell), c.spaced.number)
	}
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
			t.mark, grouping = ',', c.unsure[point]
		}
		if grouping.seen() {
			t.assume("the mark in %s on line %d groups thousands, since other cells have the other as their decimal mark", problem.Quote(grouping.cell), grouping.number)
		}
	case c.unsure[comma].seen() && (c.unsure[point].seen() || t.separator != ';'):
		return twoWays(c.unsure[comma])
	// A spreadsheet that writes 250 beside 1.000 may mean a thousand.
	case t.separator == ';' || t.separator == '\t' && c.unmarked.seen():
		for which, s := range c.unsure {
			if s.seen() {
				t.mark = ".,"[which]
				t.assume("the mark in %s on line %d is decimal, and does not group thousands", problem.Quote(s.cell), s.number)
			}
		}
	}
	return nil
}

// settleIndex decides whether the first column names the rows.
func (t *Table) settleIndex(c census) error {
	h, top := t.header, t.top
	numbers, fromR := c.counting && c.start <= 1, string(h.opening) == "V1"
	switch {
	case h.end > top.end && h.end <= top.length:
		return emptyCell(top.line, top.end)
	case h.first < top.first && h.end == top.end:
		return emptyCell(top.line, h.first)
	case t.labelled || c.quoted && c.whole && top.first == 0 && top.end > 1:
		t.indexed = true
	case t.numberedHeader && top.end-top.first == 1:
		return emptyCell(top.line, 0)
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
	case h.end == top.end && h.first > top.first+1 && c.whole:
		return h.fault("the file can be read two ways: its first %d columns have no name, as those of an index have none", h.first-top.first).
			WithHint("Give them names to keep them, or save the file without them.")
	case h.end == top.end && h.first == top.first:
		name := strings.ToLower(string(h.opening[:min(len(h.opening), 16)]))
		t.indexed = top.end-top.first > 1 && (c.whole && slices.Contains([]string{"unnamed: 0", "index", "idx", "id", "rownames", "row.names"}, name) ||
			numbers && slices.Contains([]string{"row", "#", "no", "no.", "nr", "nr."}, name))
	// R's write.table gives the rows' names no place in the header. Between blanks, a title's words look the same.
	case h.end == top.end-1 && h.first == 0 && top.first == 0 && numbers && (fromR || h.end > 1 && c.rows > 1):
		if t.indexed = t.separator != ' ' || fromR; !t.indexed {
			return h.fault("it can be read two ways: as a title, or as a header for all but a first column of row numbers").
				WithHint("If it is a title, start it with #. If not, save the file without row names.")
		}
	case h.end != top.end && h.filled() > 1 && t.separator != ' ':
		t.assume("line %d is a title and not a header, since it has %d cells and the rows have %d", h.number, h.end, top.end)
	}
	if t.indexed {
		t.skip("the first column, as an index")
	}
	return nil
}

const labelsHint = "If these are labels, save the file without them, as with to_csv(header=False, index=False). If not, write the first as a decimal, such as 0.0."

func (t *Table) cols() int {
	if t.indexed {
		return t.top.end - t.top.first - 1
	}
	return t.top.end - t.top.first
}

// settleFirstRow looks at one that counts. pandas writes 0, 1, 2 for a frame without names, but a matrix may begin so too.
func (t *Table) settleFirstRow(c census) error {
	rows, cols := c.rows, t.cols()
	from, floats := t.top.end-cols, c.below.allFractional()
	if rows == 1 || t.header.end == t.top.end || t.numberedHeader {
		return nil
	}
	twoWays := t.top.fault("%s can be read two ways: as the first row, or as a header that numbers the columns", problem.Quote(t.top.text)).WithHint(labelsHint)
	switch counts := t.top.counts(t.separator, from, 0); {
	case t.labelled && cols > 1 && years.Match(t.top.text):
		return twoWays
	case !counts && (t.labelled || floats && t.countsOn()):
		t.assume("line %d is the first row, and not a header", t.top.number)
	case rows > 2 && cols == 2 && t.top.counts(t.separator, from+1, cols) && string(t.top.opening) == strconv.Itoa(rows-1):
		t.assume("line %d is the first row, and not the size of the rest", t.top.number)
	case !counts:
	// Whatever writes 4.0 would not have written 0 for a number.
	case floats && cols > 1 && (c.below.wholeWithPoint > 0 || cols > 2 && rows != cols):
		t.Rows, t.topIsHeader = rows-1, true
		t.skip("line %d (%s), as a header", t.top.number, problem.Quote(t.top.text))
	case floats && (rows != cols || cols > 2) || rows == cols+1 && cols > 1:
		return twoWays
	case rows != 2 || cols != 2 || floats:
		t.assume("line %d is the first row, although it counts from 0 as a header might", t.top.number)
	}
	return nil
}

// countsOn reports whether the first row is several whole numbers in sequence, as years and column numbers are.
func (t *Table) countsOn() bool {
	start, err := strconv.Atoi(string(t.top.opening[:min(len(t.top.opening), 24)]))
	return err == nil && t.top.filled() > 1 && t.top.counts(t.separator, t.top.first, start)
}

var years = regexp.MustCompile(`^[^\d]*(\W+(19|20)\d\d)+\W*$`)

// settleFirstColumn is settleFirstRow for an index.
func (t *Table) settleFirstColumn(c census) error {
	rows, cols := c.rows, t.cols()
	if t.indexed || t.topIsHeader || !c.counting || c.start > 1 || cols < 2 {
		return nil
	}
	floats, named := c.beside.allFractional(), t.header.end == t.top.end
	if c.start == 0 && !named && rows > 1 && (floats && (rows != cols || c.beside.wholeWithPoint > 0) || cols == rows+1) {
		return t.top.fault("the first column can be read two ways: as numbers, or as an index that counts from 0").WithHint(labelsHint)
	}
	// Of one or two rows, many a plain matrix counts too. pandas starts from 0, and R from 1 with blanks.
	if rows > 2 || c.start == 0 && floats || rows == 2 && (floats && cols > 2 || cols == 3 && (named || t.separator == ' ')) {
		t.assume("the first column is part of the matrix, although it counts the rows as an index might")
	}
	return nil
}
