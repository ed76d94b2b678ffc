package csv

// Choosing the separator and the decimal mark. The two interact, since 1,5 and 1 234 may each be one number or two.
// t.body is a sample of the first rows of numbers, and t.above the lines of text before them. A row's length counts its cells.

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// SeparatorNames gives the names that separators have in the parameter sep.
func SeparatorNames() map[byte]string {
	return map[byte]string{'\t': "tab", ';': "semicolon", '|': "bar", ',': "comma", ' ': "space"}
}

// splitNumber matches cells that are more likely the parts of longer numbers, as in 1,05,2,50 or 1,5, 2,5 or 7.5 1 000.
var splitNumber = map[byte]*regexp.Regexp{
	',': regexp.MustCompile(`^[^"]*(\b[1-9]\d{0,2},0\d|\d,[\d.]+, +-?[\d .]+,\d)`),
	' ': regexp.MustCompile(`(^| )[1-9]\d{0,2} 0\d\d\b|^ *(-?\d{1,3}( \d{3})+([.,]\d+)?(  +|$)){2,}$`),
}

// chooseSeparator picks the separator that splits the most lines into numbers, and finds the body with it. The comma and the blank
// lose a tie, because they can also be part of a number. A single column is given the tab, which leaves its lines whole.
func (t *Table) chooseSeparator(start line) error {
	sep, bestScore, tabbedRows := cmp.Or(t.options.Sep, '\t'), 0, 0
	for _, candidate := range []byte("\t;|, ") {
		// In a file with tabs, the blank would split the same rows and also the words of a title, and so would win wrongly.
		if t.options.Sep != 0 || strings.IndexByte(start.tail, candidate) < 0 || candidate == ' ' && tabbedRows > 1 {
			continue
		}
		rows := newSplitter(candidate).sample(start)
		dataRows := count(rows, func(r row) bool { return r.length > 1 && r.isData })
		if candidate == '\t' {
			tabbedRows = dataRows
		}
		score := dataRows + count(rows, func(r row) bool { return r.length > 1 && r.numbers > 0 })
		if score > bestScore {
			sep, bestScore = candidate, score
		}
	}
	if err := t.findBody(sep, start); err != nil || t.options.Sep != 0 || sep != ',' && sep != ' ' {
		return err
	}
	return t.checkSeparatorIsNotInNumbers(start)
}

// checkSeparatorIsNotInNumbers checks a choice of the comma or the blank against lines such as 1,5 and 1 234, which may be one
// number. It switches to a single column if the header or other lines show that, and refuses the file if nothing decides.
func (t *Table) checkSeparatorIsNotInNumbers(start line) error {
	var names row
	if len(t.above) > 0 {
		names = t.above[len(t.above)-1]
	}
	isHeader := names.startsQuoted() || isTrue(t.options.Header) && names.length > 0
	singleCellRows := count(t.body, func(r row) bool { return r.length == 1 })
	mayBeOneColumn := singleCellRows < len(t.body) && t.mayBeOneColumn()
	switch {
	case mayBeOneColumn && isHeader && names.length == 1: // R's write.csv2 of a vector
		return t.findBody(';', start)
	case mayBeOneColumn && (t.decimal == t.sep || singleCellRows > 1):
		return t.findBody('\t', start)
	case isHeader || t.sep == ',' && names.length > 1 && !names.looksLikeProse() || t.isSmall2x2():
		return nil
	}
	for _, r := range t.body {
		other := reading{"longer numbers, if you save the file with semicolons", "sep=semicolon"}
		if mark, _ := decimalMark(r.text); mayBeOneColumn && mark == t.sep && t.decimal == 0 {
			other = reading{"one number with a decimal comma", "decimal=comma"}
		} else if mayBeOneColumn {
			other = reading{"one number", "sep=tab"}
		}
		if mayBeOneColumn && r.length > 1 || splitNumber[t.sep].MatchString(r.text[:min(len(r.text), 80)]) {
			asCells := reading{fmt.Sprintf("%d cells", r.length), "sep=" + SeparatorNames()[t.sep]}
			return t.ambiguityError(r.line, problem.Quote(r.text), other, asCells)
		}
	}
	return nil
}

// mayBeOneColumn reports whether every line of the body is also one number, as 1,5 and 1 234 are.
func (t *Table) mayBeOneColumn() bool {
	for l := range t.body[0].linesFromHere() {
		text := strings.TrimSpace(l.text)
		if _, ok := parseNumber(text, t.decimal); !ok && text != "" && !l.isComment() {
			return false
		}
	}
	return true
}

var wholeUpToTen = regexp.MustCompile(`^-?(\d|10)$`)

// isSmall2x2 reports whether the body is a 2×2 of whole numbers that is symmetric or goes up to 10, such as 1,2 over 3,4. New
// users try these first, so they are not refused as ambiguous. 1,5 over 2,5 and 0,3 over 0,7 look like decimals, and do not count.
func (t *Table) isSmall2x2() bool {
	c := cellsOf(t.body)
	if len(t.body) != 2 || len(t.body[0].cells) != 2 || len(c) != 4 || count(c, isWhole) != 4 {
		return false
	}
	likeDecimals := t.sep == ',' && (c[1] == "5" && c[3] == "5" || c[0] == "0" && c[2] == "0")
	return (count(c, wholeUpToTen.MatchString) == 4 || c[1] == c[2]) && !likeDecimals
}

// chooseDecimal takes the decimal mark from the first number that has only one reading: 1.25 does, but 1.234 may be 1234. If there
// is no such number, the mark is the comma in a file with semicolons, and otherwise the point. The file is then refused if it
// has the other mark, or if its mark may be grouping thousands.
func (t *Table) chooseDecimal() error {
	if t.decimal != 0 {
		return nil
	}
	t.decimal = '.'
	if t.sep == ';' {
		t.decimal = ','
	}
	var example line
	var hasOtherMark, hasTrailingZero, hasWhole bool
	for l := range t.body[0].linesFromHere() {
		for i, cell := range t.cells(l.text) {
			switch mark, sure := decimalMark(cell); {
			case i < t.firstCol() || cell == "" || mark != 0 && l.isComment():
			case sure:
				t.decimal = mark
				return nil
			case mark == 0:
				hasWhole = hasWhole || isWhole(cell)
			default:
				hasOtherMark = hasOtherMark || mark != t.decimal
				hasTrailingZero = hasTrailingZero || strings.HasSuffix(cell, "0")
				example = cmp.Or(example, line{text: cell, number: l.number})
			}
		}
	}
	// A program writes 1.500 beside 2.000, or 1.5 beside 2, so 1.500 beside 2 suggests thousands. So does a file with tabs, which
	// may have been copied from a spreadsheet that displays them.
	mayGroup := hasWhole && (hasTrailingZero && t.sep != ',' || t.sep == '\t' && t.Cols > 1)
	if example.text == "" || !hasOtherMark && !mayGroup {
		return nil
	}
	as := func(mark byte) string {
		v, _ := parseNumber(example.text, mark)
		return fmt.Sprint(real(v))
	}
	return t.ambiguityError(example, problem.Quote(example.text), reading{as('.'), "decimal=point"}, reading{as(','), "decimal=comma"})
}
