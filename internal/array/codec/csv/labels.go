package csv

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/linalgd/linalgd/internal/problem"
)

var (
	unnamed   = regexp.MustCompile(`^Unnamed: 0(\.\d+)?$`) // pandas names an index so when it has read it as a column.
	indexName = regexp.MustCompile(`(?i)^(unnamed: 0|index|idx|id|row\.?names)$`)
	// A column with one of these names is an index only if it counts the rows.
	counterName = regexp.MustCompile(`(?i)^(#|row|no\.?|nr\.?)$`)
	year        = regexp.MustCompile(`^(19|20)\d\d$`)
	pointZero   = regexp.MustCompile(`\d[.,]0$`)
	totals      = regexp.MustCompile(`(?i)^all$|\b((grand |sub-?)?totals?|sum|(gesamt|zwischen)?(summe|ergebnis)|(ins)?gesamt)\b`)
)

// header returns the line above the body that has a cell for each column, or for each but the index, as R writes it.
func (t *Table) header() *row {
	top := t.body[0]
	for i, r := range slices.Backward(t.above) {
		isTitle := (t.sep == ' ' || top.length == 1) && r.beforeBlank() && !top.beforeBlank()
		if r.end == top.end && !isTitle || r.length == top.end-1 && r.startsQuoted() && top.startsQuoted() {
			return &t.above[i]
		}
	}
	return nil
}

// chooseHeader skips a first row of numbers that is a header, and refuses one that may be.
func (t *Table) chooseHeader() error {
	top, below, names, told := t.body[0], t.body[1:], t.header(), t.options.Header != nil
	// There may be a header above this row too, if blanks have split a title, or if pandas has written two levels of labels.
	mayBeSecond := !told && t.sep == ' ' || names != nil && names.first == top.first && top.first > t.margin
	if told && !*t.options.Header || names != nil && !mayBeSecond {
		return nil
	}
	if told && len(below) == 0 {
		return top.errorf("header is true, but there are no numbers below it")
	}
	isCandidate := len(below) > 0 && top.isData
	if told || isCandidate && t.isHeader(top, below) {
		t.above, t.body = append(slices.Clip(t.above), top), below
	} else if isCandidate && top.spans(below[0]) && t.mayBeHeader(top, below) {
		return t.ambiguous(top.line, problem.Quote(top.text), reading{"a header", "header=true"}, reading{"the first row", "header=false"})
	}
	return nil
}

// isHeader reports whether a row of numbers can only be labels.
func (t *Table) isHeader(top row, below []row) bool {
	if top.endsQuoted() && !below[0].endsQuoted() && (top.startsQuoted() || top.first > 0) || indexName.MatchString(top.cells[0]) {
		return true
	}
	values, index := cellsOf(below), firstCells(below)
	wholeValues := count(values, isWhole)
	if top.first == t.margin || top.length != below[0].length {
		// A program that prints 4.0 would print 0.0, so above such numbers 0,1,2 are pandas' labels.
		return len(top.cells) > 1 && countsFrom(top.cells, 0) && slices.ContainsFunc(values, pointZero.MatchString) && wholeValues == 0
	}
	// The top left cell is empty. It is a missing value, unless the first row or column is plainly labels.
	if isTrue(t.options.Index) || isLabel(index[0]) || countsFrom(index, 0) || countsFrom(top.cells, 0) || areYears(top.cells) {
		return true
	}
	if len(top.cells) > 1 && count(top.cells, isWhole) == len(top.cells) && wholeValues == count(index, isWhole) {
		return true // Whole numbers above fractions
	}
	// Both axes may be a grid. But so are those of ,2,3 over 4,5,6 over 7,8,9, and of many a symmetric 3×3.
	isSequence := wholeValues == len(values) && risesEvenly(below[0].cells)
	isSymmetric := len(index) == 2 && slices.Equal(index, top.cells)
	return risesEvenly(top.cells) && risesEvenly(index) && !isSequence && !isSymmetric
}

// mayBeHeader reports whether a row of numbers is one that people use as labels.
func (t *Table) mayBeHeader(top row, below []row) bool {
	if isLabel(top.cells[0]) && !date.MatchString(top.cells[0]) { // It may be the name of the index.
		ascends := slices.IsSortedFunc(top.cells[1:], func(a, b string) int { return cmp.Compare(value(a), value(b)) })
		return ascends || !isLabel(below[0].cells[0])
	}
	isShape := len(below) > 1 && slices.Equal(top.cells, []string{strconv.Itoa(len(below)), "2"})
	countsAboveFractions := len(top.cells) > 2 && countsFrom(top.cells, int(value(top.cells[0]))) && count(cellsOf(below), isWhole) == 0
	return countsFrom(top.cells, 0) && !t.isSmall2x2() || countsAboveFractions || areYears(top.cells) || isShape
}

// chooseIndex skips first columns that are an index, and refuses one that may be.
func (t *Table) chooseIndex() error {
	top, labels, header := t.body[0], firstCells(t.body), t.header()
	unnamedCols, isCalledIndex := 0, false
	if header != nil && header.end == top.end {
		unnamedCols = header.first - t.margin + count(header.cells, unnamed.MatchString)
		isCalledIndex = indexName.MatchString(header.cells[0]) && count(labels, isWhole) == len(labels) ||
			counterName.MatchString(header.cells[0]) && (countsFrom(labels, 0) || countsFrom(labels, 1))
	}
	isQuoted := count(t.body, func(r row) bool { return r.startsQuoted() && !r.endsQuoted() }) == len(t.body)
	isOneShort := func(r row) bool { return r.length == top.end-1 && r.length > 1 || r.text == "V1" }
	headerIsOneShort := header == nil && slices.ContainsFunc(t.above, isOneShort)
	switch cols := top.end - t.margin; {
	case isTrue(t.options.Index) && cols == 1:
		return top.errorf("index is true, but there is no other column")
	case t.options.Index != nil && !*t.options.Index, cols == 1:
	case t.options.Index != nil || 2*count(labels, isLabel) > len(labels) || isQuoted || unnamedCols > 0 || isCalledIndex:
		t.indexCols = min(max(1, unnamedCols), cols-1)
	case len(labels) > 1 && (countsFrom(labels, 0) && !t.isSmall2x2() || countsFrom(labels, 1) && headerIsOneShort):
		return t.ambiguous(top.line, "the first column", reading{"an index", "index=true"}, reading{"numbers", "index=false"})
	}
	t.Cols = top.end - t.firstCol()
	return nil
}

// firstCol is the position in a line of the matrix's first column.
func (t *Table) firstCol() int { return t.margin + t.indexCols }

// checkFirstRows finds a fault in the sampled rows before memory is set aside, and checks that the line above them names each column.
func (t *Table) checkFirstRows() error {
	for _, r := range t.body {
		if err := t.readRow(r.line, func(complex128) {}); err != nil {
			return err
		}
	}
	if len(t.above) == 0 || t.sep == ' ' {
		return nil
	}
	top, last := t.body[0], t.above[len(t.above)-1]
	hasEveryName := func(r row) bool { return r.end == top.end && r.numbers == 0 }
	fits := (last.end == top.end || last.end == t.Cols) && last.first >= t.margin
	switch {
	case t.indexCols > 0 && last.first == t.margin && count(t.above[:len(t.above)-1], hasEveryName) > 0 && t.options.Header == nil:
		// A label below the header starts a row, although this one has no numbers.
		return cmp.Or(t.readRow(last.line, func(complex128) {}), last.errorf("it may be a second header, or a row"))
	case fits && t.Cols > 1 && totals.FindString(last.lastCell) == last.lastCell:
		return last.errorf("%s is a column of totals", problem.Quote(last.lastCell)).WithHint(totalsHint)
	case !fits && len(last.cells) > 1 && !last.hasCommaSpace() && t.options.Header == nil:
		return top.errorf("its numbers do not line up with the %d names of line %d", last.end-last.first, last.number).
			WithHint("If that is a title, start it with #, or add %s to the query. %s", t.parameter("header=false"), fillHint)
	}
	return nil
}

func isTrue(option *bool) bool { return option != nil && *option }

func areYears(cells []string) bool {
	return len(cells) > 1 && count(cells, year.MatchString) == len(cells) && slices.IsSorted(cells) && cells[0] != cells[1]
}

func value(cell string) float64 {
	v, _ := parseNumber(cell, 0)
	return real(v)
}

func risesEvenly(cells []string) bool {
	for i := 1; i < len(cells); i++ {
		if step := value(cells[1]) - value(cells[0]); !(math.Abs(value(cells[i])-value(cells[i-1])-step) < 1e-6*step) {
			return false
		}
	}
	return len(cells) > 1
}

func countsFrom(cells []string, start int) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}
