package csv

// Deciding whether the first row is a header and the first column an index. Labels that are words are easy. The rules here are
// for labels that are numbers, such as pandas' 0, 1, 2 or years.
//
// t.body is the first rows of numbers, and t.above the lines of text before them. A row has length cells, of which those outside
// [first, end) are empty. Its field cells has the first few inside that range.

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/linalgd/linalgd/internal/problem"
)

var (
	pandasUnnamed = regexp.MustCompile(`^Unnamed: 0(\.\d+)?$`) // What pandas calls an index that it has read back as a column
	indexName     = regexp.MustCompile(`(?i)^(unnamed: 0|index|idx|id|row\.?names)$`)
	// A column with one of these names is an index only if it counts the rows.
	counterName     = regexp.MustCompile(`(?i)^(#|row|no\.?|nr\.?)$`)
	year            = regexp.MustCompile(`^(19|20)\d\d$`)
	endsInPointZero = regexp.MustCompile(`\d[.,]0$`)
	totalsLabel     = regexp.MustCompile(`(?i)^all$|\b((grand |sub-?)?totals?|sum|(gesamt|zwischen)?(summe|ergebnis)|(ins)?gesamt)\b`)
)

// headerRow returns the line above the body that names each column, or nil. R leaves out the name of the index.
func (t *Table) headerRow() *row {
	top := t.body[0]
	for i, r := range slices.Backward(t.above) {
		isTitle := (t.sep == ' ' || top.length == 1) && r.isFollowedByBlank() && !top.isFollowedByBlank()
		if r.end == top.end && !isTitle || r.length == top.end-1 && r.startsQuoted() && top.startsQuoted() {
			return &t.above[i]
		}
	}
	return nil
}

// chooseHeader moves the body's first row above the body if it is certainly a header. If it only may be one, the file is refused.
func (t *Table) chooseHeader() error {
	top, below := t.body[0], t.body[1:]
	names := t.headerRow()
	isSpecified := t.options.Header != nil
	// A line of names above usually settles it. But with blanks as the separator that line may be a title, and pandas can write
	// two rows of labels.
	mayBeSecondHeader := !isSpecified && t.sep == ' ' || names != nil && names.first == top.first && top.first > t.emptyLeftCols
	if isSpecified && !*t.options.Header || names != nil && !mayBeSecondHeader {
		return nil
	}
	if isSpecified && len(below) == 0 {
		return top.errorf("header is true, but there are no numbers below it")
	}
	isCandidate := len(below) > 0 && top.isData
	if isSpecified || isCandidate && t.isHeader(top, below) {
		t.above, t.body = append(slices.Clip(t.above), top), below
	} else if isCandidate && top.hasSameColumns(below[0]) && t.mayBeHeader(top, below) {
		return t.ambiguityError(top.line, problem.Quote(top.text),
			reading{"a header", "header=true"}, reading{"the first row", "header=false"})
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
	if top.first == t.emptyLeftCols || top.length != below[0].length {
		// A program that prints 4.0 would print 0.0, so above such numbers 0,1,2 are pandas' labels.
		return len(top.cells) > 1 && countsFrom(top.cells, 0) && slices.ContainsFunc(values, endsInPointZero.MatchString) &&
			wholeValues == 0
	}
	// The top left cell is empty. It is a missing value, unless the first row or column is plainly labels.
	if isTrue(t.options.Index) || isLabel(index[0]) || countsFrom(index, 0) || countsFrom(top.cells, 0) || areYears(top.cells) {
		return true
	}
	if len(top.cells) > 1 && count(top.cells, isWhole) == len(top.cells) && wholeValues == count(index, isWhole) {
		return true // Whole numbers above fractions
	}
	// Labels that rise in even steps both across and down are the coordinates of a grid. Two kinds of matrix with a missing first
	// entry look the same, and are excluded: one that counts (,2,3 over 4,5,6 over 7,8,9), and a symmetric 3×3.
	isSequence := wholeValues == len(values) && risesEvenly(below[0].cells)
	isSymmetric := len(index) == 2 && slices.Equal(index, top.cells)
	return risesEvenly(top.cells) && risesEvenly(index) && !isSequence && !isSymmetric
}

// mayBeHeader reports whether a row of numbers could be labels: 0, 1, 2, …; a count above fractions; years; a word and rising
// numbers; or the shape of the rows below.
func (t *Table) mayBeHeader(top row, below []row) bool {
	if isLabel(top.cells[0]) && !date.MatchString(top.cells[0]) { // It may be the name of the index.
		ascends := slices.IsSortedFunc(top.cells[1:], func(a, b string) int { return cmp.Compare(realValue(a), realValue(b)) })
		return ascends || !isLabel(below[0].cells[0])
	}
	isShape := len(below) > 1 && slices.Equal(top.cells, []string{strconv.Itoa(len(below)), "2"})
	countsAboveFractions := len(top.cells) > 2 && countsFrom(top.cells, int(realValue(top.cells[0]))) && count(cellsOf(below), isWhole) == 0
	return countsFrom(top.cells, 0) && !t.isSmall2x2() || countsAboveFractions || areYears(top.cells) || isShape
}

// chooseIndex sets indexCols and Cols. If the first column only may be an index, the file is refused.
func (t *Table) chooseIndex() error {
	top, labels, header := t.body[0], firstCells(t.body), t.headerRow()
	unnamedCols, isCalledIndex := 0, false
	if header != nil && header.end == top.end {
		unnamedCols = header.first - t.emptyLeftCols + count(header.cells, pandasUnnamed.MatchString)
		isCalledIndex = indexName.MatchString(header.cells[0]) && count(labels, isWhole) == len(labels) ||
			counterName.MatchString(header.cells[0]) && (countsFrom(labels, 0) || countsFrom(labels, 1))
	}
	isQuoted := count(t.body, func(r row) bool { return r.startsQuoted() && !r.endsQuoted() }) == len(t.body)
	isOneShort := func(r row) bool { return r.length == top.end-1 && r.length > 1 || r.text == "V1" }
	headerIsOneShort := header == nil && slices.ContainsFunc(t.above, isOneShort)
	switch cols := top.end - t.emptyLeftCols; {
	case isTrue(t.options.Index) && cols == 1:
		return top.errorf("index is true, but there is no other column")
	case t.options.Index != nil && !*t.options.Index, cols == 1:
	case t.options.Index != nil || 2*count(labels, isLabel) > len(labels) || isQuoted || unnamedCols > 0 || isCalledIndex:
		t.indexCols = min(max(1, unnamedCols), cols-1)
	case len(labels) > 1 && (countsFrom(labels, 0) && !t.isSmall2x2() || countsFrom(labels, 1) && headerIsOneShort):
		return t.ambiguityError(top.line, "the first column", reading{"an index", "index=true"}, reading{"numbers", "index=false"})
	}
	t.Cols = top.end - t.firstCol()
	return nil
}

// firstCol is the position in a line of the matrix's first column.
func (t *Table) firstCol() int { return t.emptyLeftCols + t.indexCols }

// checkFirstRows finds errors in the sampled rows before memory is allocated. It also checks that the header lines up with them.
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
	fits := (last.end == top.end || last.end == t.Cols) && last.first >= t.emptyLeftCols
	switch {
	case t.indexCols > 0 && last.first == t.emptyLeftCols && count(t.above[:len(t.above)-1], hasEveryName) > 0 && t.options.Header == nil:
		// A line with a label and no numbers stands below the header. It may be a row whose values are all missing.
		return cmp.Or(t.readRow(last.line, func(complex128) {}), last.errorf("it may be a second header, or a row"))
	case fits && t.Cols > 1 && totalsLabel.FindString(last.lastCell) == last.lastCell:
		return last.errorf("%s is a column of totals", problem.Quote(last.lastCell)).WithHint(totalsHint)
	case !fits && len(last.cells) > 1 && !last.looksLikeProse() && t.options.Header == nil:
		return top.errorf("its numbers do not line up with the %d names of line %d", last.end-last.first, last.number).
			WithHint("If that is a title, start it with #, or add %s to the query. %s", t.qualifiedParam("header=false"), fillHint)
	}
	return nil
}

func isTrue(option *bool) bool { return option != nil && *option }

func areYears(cells []string) bool {
	return len(cells) > 1 && count(cells, year.MatchString) == len(cells) && slices.IsSorted(cells) && cells[0] != cells[1]
}

func realValue(cell string) float64 {
	v, _ := parseNumber(cell, 0)
	return real(v)
}

// risesEvenly reports whether the cells increase in equal steps, as 400, 402.5, 405 do.
func risesEvenly(cells []string) bool {
	for i := 1; i < len(cells); i++ {
		if step := realValue(cells[1]) - realValue(cells[0]); !(math.Abs(realValue(cells[i])-realValue(cells[i-1])-step) < 1e-6*step) {
			return false
		}
	}
	return len(cells) > 1
}

// countsFrom reports whether the cells are exactly start, start+1, and so on.
func countsFrom(cells []string, start int) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}
