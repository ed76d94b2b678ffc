// Package csv reads a matrix as NumPy, pandas, R, MATLAB and spreadsheets save it. Four things vary between files:
//
//   - the separator between cells
//   - the decimal mark
//   - the header, a row of labels above the numbers
//   - the index, a column of labels to their left
//
// Each comes from Options, or else is inferred from the file. If the file allows two answers it is refused, and the message names
// the parameter that decides. The body of a file is its rows of numbers, as opposed to the titles and headers above them.
package csv

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// ErrNoNumbers is the error of text that does not look like a table at all.
var ErrNoNumbers = errors.New("no row of numbers")

// Options is what the caller has said about a file. A zero field is inferred from the file.
type Options struct {
	Sep, Decimal  byte // A Sep of ' ' is any run of blanks.
	Header, Index *bool
	Operand       string // The a of a.header in messages. It is empty if the file is a request's whole body.
}

// Table is a file whose layout and size are known, but whose numbers have not been read. It refers to the file's text.
type Table struct {
	Rows, Cols int
	IsComplex  bool
	Skipped    []string // Descriptions of what the file holds besides the matrix, for a warning

	*splitter
	options       Options
	decimal       byte
	above         []row // Titles and headers
	body          []row // The first rows of numbers. Every later row must be laid out as body[0] is.
	emptyLeftCols int   // Columns at the left edge that are empty in every row
	indexCols     int   // Columns of labels, which follow those
}

// excelSepLine matches a first line such as sep=; which tells Excel the separator.
var excelSepLine = regexp.MustCompile(`^"?sep=([,;|:\t ])"?[,; ]*(\r\n?|\n)`)

// Measure finds how a file is laid out.
func Measure(text string, options Options) (*Table, error) {
	t := &Table{options: options, decimal: options.Decimal}
	start := line{number: 1, tail: text}
	if match := excelSepLine.FindStringSubmatch(text); match != nil {
		start = line{number: 2, tail: text[len(match[0]):]}
		t.options.Sep = cmp.Or(t.options.Sep, match[1][0])
	}
	if err := t.chooseSeparator(start); err != nil {
		return nil, err
	}
	if t.options.Operand == "" && t.options.Sep == 0 && !strings.ContainsAny(text, "\r\n") {
		return nil, t.body[0].errorf("the text has no line end, so it may be one row, or several that have run together").
			WithHint("End the line, or add sep. Send a file with -T or --data-binary, since curl's -d drops line ends.")
	}
	for _, step := range []func() error{t.chooseHeader, t.chooseIndex, t.chooseDecimal, t.checkFirstRows} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return t, t.countRows(start)
}

// countRows passes over the whole file to set Rows, IsComplex and Skipped. It refuses a row of totals, and a blank line in a single
// column, which may be a missing value. Blank lines between all rows are only double spacing.
func (t *Table) countRows(start line) error {
	var firstComment, firstBlank, firstEmptyRow int // Line numbers. An empty row has only separators, as in ",,".
	var blanks, blanksPerRow int                    // Blank lines since the last row, and between the first two rows
	top, evenlySpaced := t.body[0], true
	for l := range start.linesFromHere() {
		switch {
		case l.isComment() && t.indexCols > 0 && t.readRow(l, func(complex128) {}) == nil:
			return l.errorf("it may be a comment, or a row whose label starts with #").
				WithHint("Put the label in quotes, or delete the line.")
		case l.isComment():
			firstComment = cmp.Or(firstComment, l.number)
		case l.text == `""` && top.end == 1: // pandas writes this for a missing value that is alone on its line.
			return t.cellError(l, 0, "")
		case l.number < top.number:
		case t.isEmpty(l):
			blanks++
			firstBlank = cmp.Or(firstBlank, l.number)
			if strings.TrimSpace(l.text) != "" {
				firstEmptyRow = cmp.Or(firstEmptyRow, l.number)
			}
		default:
			t.Rows++
			if t.Rows == 2 {
				blanksPerRow = blanks
			}
			evenlySpaced = evenlySpaced && blanks == blanksPerRow
			blanks = 0
			if err := t.scanRow(l); err != nil {
				return err
			}
		}
	}
	// With only two rows, a blank line between them counts as double spacing only if one also follows the second.
	if len(top.cells) == 1 && (!evenlySpaced || t.Rows == 2 && blanks < blanksPerRow) {
		return line{number: firstBlank}.errorf("it is blank, which in a single column may be a missing value").WithHint(fillHint)
	}
	for _, r := range t.above[:min(len(t.above), 3)] {
		t.noteSkipped(true, "line %d (%s)", r.number, problem.Quote(r.text))
	}
	t.noteSkipped(len(t.above) > 3, "the rest above line %d", top.number)
	t.noteSkipped(t.indexCols == 1, "the first column, as an index")
	t.noteSkipped(t.indexCols > 1, "the first %d columns, as an index", t.indexCols)
	t.noteSkipped(firstComment > 0, "comments, the first on line %d", firstComment)
	t.noteSkipped(top.end-t.emptyLeftCols < top.length, "empty columns at the edge")
	t.noteSkipped(firstEmptyRow > 0, "rows with no values, the first on line %d", firstEmptyRow)
	return nil
}

func (t *Table) noteSkipped(applies bool, format string, args ...any) {
	if applies {
		t.Skipped = append(t.Skipped, fmt.Sprintf(format, args...))
	}
}

// scanRow refuses a row with a label such as "Total", and sets IsComplex if the row has a complex number.
func (t *Table) scanRow(l line) error {
	mayBeComplex := !t.IsComplex && slices.ContainsFunc([]string{"i", "j", "J"}, func(s string) bool { return strings.Contains(l.text, s) })
	for i, cell := range t.cells(l.text) {
		switch inIndex := i < t.firstCol(); {
		case inIndex && totalsLabel.MatchString(cell):
			return l.errorf("%s is a row of totals", problem.Quote(cell)).WithHint(totalsHint)
		case !inIndex && !mayBeComplex:
			return nil
		case !inIndex && looksComplex(cell):
			t.IsComplex = true
		}
	}
	return nil
}

// Read writes every element of an array of the table's shape and type, in C order.
func (t *Table) Read(into array.Array) error {
	at := 0
	for l := range t.body[0].linesFromHere() {
		if l.isComment() || t.isEmpty(l) {
			continue
		} else if err := t.readRow(l, func(v complex128) { into.Set(at, v); at++ }); err != nil {
			return err.At(at/t.Cols, at%t.Cols)
		}
	}
	return nil
}

// readRow calls set with each number of a line. It fails at the first cell that does not fit the layout of the body's first row.
func (t *Table) readRow(l line, set func(complex128)) *problem.Problem {
	top, firstCol, length := &t.body[0], t.firstCol(), 0
	for i, cell := range t.cells(l.text) {
		length++
		switch {
		case i >= firstCol && i < top.end:
			v, ok := parseNumber(cell, t.decimal)
			if !ok {
				return t.cellError(l, i, cell)
			}
			set(v)
		case i >= t.emptyLeftCols && i < firstCol && cell != "": // A label
		case i != t.emptyLeftCols && cell == "": // An empty column at the edge, or an empty label after the first
		case !isNumber(cell):
			return t.cellError(l, i, cell)
		case i < top.length: // This row has a number where the first row has an empty cell, so the first row is at fault.
			return t.cellError(top.line, i, "")
		default:
			return l.errorf("it has more cells than the %d of line %d", top.length, top.number).WithHint("%s", t.titleHint())
		}
	}
	if length < top.end {
		return l.errorf("it ends after cell %d, but line %d has %d", length, top.number, top.end).WithHint("%s", t.titleHint())
	}
	return nil
}
