package csv

import (
	"regexp"
	"slices"
	"strings"
)

// row is one of the first lines of a file, which decide its layout.
type row struct {
	line
	length     int      // The number of cells
	first, end int      // Those outside [first, end) are empty.
	cells      []string // The first few inside that range
	lastCell   string
	numbers    int  // How many of cells are numbers
	isData     bool // Every cell is a number or missing, except perhaps a label at the start.
}

func (r row) spans(other row) bool { return r.first == other.first && r.end == other.end }

// sample returns the first rows that hold anything.
func (s *splitter) sample(start line) (rows []row) {
	const maxRows, maxDataRows, maxCells = 100, 32, 32
	for l := range start.onward() {
		if len(rows) == maxRows || count(rows, func(r row) bool { return r.isData }) == maxDataRows {
			break
		} else if l.isComment() || s.isEmpty(l) {
			continue
		}
		r := row{line: l}
		for i, cell := range s.cells(l.text) {
			if r.length++; cell != "" {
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

// findBody splits the first rows into text and numbers. What may be a damaged row of numbers is not text, so it is refused and not skipped.
func (t *Table) findBody(sep byte, start line) error {
	t.splitter = newSplitter(sep)
	rows := t.sample(start)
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
	t.margin = slices.MinFunc(t.body, func(a, b row) int { return a.first - b.first }).first
	return nil
}

// isText reports whether a row is a title, names or units, given the rows below it and a typical row of numbers.
func (t *Table) isText(r row, below []row, typical row) bool {
	hasLabels := isLabel(typical.cells[0])
	switch {
	case strings.HasPrefix(r.text, "%%MatrixMarket"): // Its lines of row, column and value are no table.
		return false
	case r.numbers == 0 && hasLabels && r.spans(typical): // A label that only missing values follow is a row.
		return slices.ContainsFunc(r.cells[1:], isLabel)
	case r.numbers == 0:
		return slices.ContainsFunc(r.cells, isLabel)
	case !isLabel(r.cells[0]): // A title may start with a year.
		return t.sep == ' ' && year.MatchString(r.cells[0]) && r.numbers == 1 && slices.ContainsFunc(r.cells, isLabel)
	}
	// What is left starts with a word and has a number, as "Run 3" does. So does a row with a label.
	hasFewerNumbers := r.numbers < typical.numbers || t.sep == ' ' && (r.numbers == 1 || !r.isData)
	isAboveNames := count(below, func(b row) bool { return b.number < typical.number && b.numbers == 0 && b.end == typical.end }) > 0
	standsApart := r.hasCommaSpace() && !typical.hasCommaSpace() || r.beforeBlank() && !typical.beforeBlank()
	return hasFewerNumbers && (isAboveNames || !hasLabels && (!r.isData || !r.spans(typical) || standsApart))
}

// startsQuoted reports whether the first cell is in quotes that it does not need, as R's labels are.
func (r row) startsQuoted() bool {
	return strings.HasPrefix(r.text, `"`) && !strings.ContainsAny(r.cells[0], ", ")
}
func (l line) endsQuoted() bool { return strings.HasSuffix(l.text, `"`) }

func (l line) hasCommaSpace() bool { return strings.Contains(l.text, ", ") && l.text[0] != '"' }

var twoLineEnds = regexp.MustCompile(`^(\n\n|\r\n\r\n|\r\r)`)

func (l line) beforeBlank() bool { return twoLineEnds.MatchString(l.tail[len(l.text):]) }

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

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}
