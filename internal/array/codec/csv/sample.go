package csv

// A file's layout is inferred from a sample of its first rows, so the cost does not grow with the file.

import (
	"regexp"
	"slices"
	"strings"
)

// row is a line of the sample, split into cells. Its field number, from line, is the line number.
type row struct {
	line
	length     int      // The number of cells
	first, end int      // The cells outside [first, end) are empty.
	cells      []string // The first few cells inside that range
	lastCell   string
	numbers    int  // How many of cells are numbers
	isData     bool // Every cell is a number or missing, except perhaps a label at the start.
}

func (r row) hasSameColumns(other row) bool { return r.first == other.first && r.end == other.end }

// sample returns the first rows that are not empty or comments.
func (s *splitter) sample(start line) (rows []row) {
	const maxRows, maxDataRows, maxCells = 100, 32, 32
	for l := range start.linesFromHere() {
		if len(rows) == maxRows || count(rows, func(r row) bool { return r.isData }) == maxDataRows {
			break
		} else if l.isComment() || s.isEmpty(l) {
			continue
		}
		r := row{line: l}
		for i, cell := range s.cells(l.text) {
			r.length++
			if cell != "" {
				r.end, r.lastCell = i+1, cell
			}
			if r.end == 0 {
				r.first++
			} else if len(r.cells) < maxCells {
				r.cells = append(r.cells, cell)
			}
		}
		r.cells = r.cells[:min(len(r.cells), r.end-r.first)]
		r.numbers = count(r.cells, isNumber)
		r.isData = r.numbers > 0 && count(r.cells[1:], isValue) == len(r.cells)-1 && (isValue(r.cells[0]) || isLabel(r.cells[0]))
		rows = append(rows, r)
	}
	return rows
}

// findBody divides the sample into the text above and the body, which is the rows of numbers. A row that may be numbers with
// a mistake in it goes in the body, so that it is refused rather than skipped.
func (t *Table) findBody(sep byte, start line) error {
	t.splitter = newSplitter(sep)
	rows := t.sample(start)
	// The typical row is the data row with the most numbers.
	typical := row{}
	for _, r := range rows {
		if r.isData && !typical.isData || r.isData == typical.isData && r.numbers >= typical.numbers {
			typical = r
		}
	}
	if typical.numbers == 0 {
		return ErrNoNumbers
	}
	top := 0
	for rows[top].number < typical.number && t.isText(rows[top], rows[top+1:], typical) {
		top++
	}
	t.above, t.body = rows[:top], rows[top:]
	t.emptyLeftCols = slices.MinFunc(t.body, func(a, b row) int { return a.first - b.first }).first
	return nil
}

// isText reports whether a row is a title, names or units, given the rows below it and a typical row of numbers.
func (t *Table) isText(r row, below []row, typical row) bool {
	hasLabels := isLabel(typical.cells[0])
	switch {
	case strings.HasPrefix(r.text, "%%MatrixMarket"): // Skipping this would misread its "row column value" lines as a matrix.
		return false
	case r.numbers == 0 && hasLabels && r.hasSameColumns(typical): // A label followed only by missing values is a row.
		return slices.ContainsFunc(r.cells[1:], isLabel)
	case r.numbers == 0:
		return slices.ContainsFunc(r.cells, isLabel)
	case !isLabel(r.cells[0]): // A title may start with a year.
		return t.sep == ' ' && year.MatchString(r.cells[0]) && r.numbers == 1 && slices.ContainsFunc(r.cells, isLabel)
	}
	// The row starts with a word and has a number. It is either a title, such as "Run 3", or a data row with a label.
	hasFewerNumbers := r.numbers < typical.numbers || t.sep == ' ' && (r.numbers == 1 || !r.isData)
	isAboveNames := count(below, func(b row) bool { return b.number < typical.number && b.numbers == 0 && b.end == typical.end }) > 0
	standsApart := r.looksLikeProse() && !typical.looksLikeProse() || r.isFollowedByBlank() && !typical.isFollowedByBlank()
	return hasFewerNumbers && (isAboveNames || !hasLabels && (!r.isData || !r.hasSameColumns(typical) || standsApart))
}

// startsQuoted reports whether the first cell is in quotes that it does not need, as R's labels are.
func (r row) startsQuoted() bool {
	return strings.HasPrefix(r.text, `"`) && !strings.ContainsAny(r.cells[0], ", ")
}

func (l line) endsQuoted() bool { return strings.HasSuffix(l.text, `"`) }

// looksLikeProse reports whether the line has a comma and then a blank, as in the title "Results, run 3".
func (l line) looksLikeProse() bool { return strings.Contains(l.text, ", ") && l.text[0] != '"' }

var twoLineEnds = regexp.MustCompile(`^(\n\n|\r\n\r\n|\r\r)`)

func (l line) isFollowedByBlank() bool { return twoLineEnds.MatchString(l.tail[len(l.text):]) }

func firstCells(rows []row) (cells []string) {
	for _, r := range rows {
		cells = append(cells, r.cells[0])
	}
	return cells
}

func cellsOf(rows []row) (cells []string) {
	for _, r := range rows {
		cells = append(cells, r.cells...)
	}
	return cells
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
