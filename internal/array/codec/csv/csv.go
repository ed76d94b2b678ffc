// Package csv reads a matrix as NumPy, pandas, R, MATLAB and spreadsheets save it. Four things vary: the separator, the decimal mark,
// the header and the index. Each is taken from Options, or else from the file. A file that allows two answers is refused.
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

// Options is what the caller has said about a file. A zero field is left to the file.
type Options struct {
	Sep, Decimal  byte // A Sep of ' ' is any run of blanks.
	Header, Index *bool
	Operand       string // It names the parameters in a message, as in a.header. It is empty for a request's whole body.
}

// Table is a file that has been measured but not read. It refers to the file's text.
type Table struct {
	Rows, Cols int
	IsComplex  bool
	Skipped    []string // What the file holds besides the matrix

	*splitter
	options     Options
	decimal     byte
	above, body []row // The first rows: text, then numbers. All later rows must be laid out as body[0] is.
	margin      int   // Empty columns at the left edge
	indexCols   int
}

var excelSepLine = regexp.MustCompile(`^"?sep=([,;|:\t ])"?[,; ]*(\r\n?|\n)`)

// Measure finds how a file is laid out.
func Measure(text string, options Options) (*Table, error) {
	t, start := &Table{options: options, decimal: options.Decimal}, line{number: 1, tail: text}
	if match := excelSepLine.FindStringSubmatch(text); match != nil {
		start, t.options.Sep = line{number: 2, tail: text[len(match[0]):]}, cmp.Or(t.options.Sep, match[1][0])
	}
	if err := t.chooseSeparator(start); err != nil {
		return nil, err
	} else if t.options.Operand == "" && t.options.Sep == 0 && !strings.ContainsAny(text, "\r\n") {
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

// countRows also notes what is skipped, and refuses a row of totals and a blank line that may stand for a value.
func (t *Table) countRows(start line) error {
	var firstComment, firstBlank, firstEmptyRow int // Line numbers. An empty row has separators.
	var blanks, blanksPerRow int                    // Since the last row, and between the first two
	top, evenlySpaced := t.body[0], true
	for l := range start.onward() {
		switch {
		case l.isComment() && t.indexCols > 0 && t.readRow(l, func(complex128) {}) == nil:
			return l.errorf("it may be a comment, or a row whose label starts with #").
				WithHint("Put the label in quotes, or delete the line.")
		case l.isComment():
			firstComment = cmp.Or(firstComment, l.number)
		case l.text == `""` && top.end == 1: // pandas writes this for a missing value that is alone on its line.
			return t.notANumber(l, 0, "")
		case l.number < top.number:
		case t.isEmpty(l):
			if blanks, firstBlank = blanks+1, cmp.Or(firstBlank, l.number); strings.TrimSpace(l.text) != "" {
				firstEmptyRow = cmp.Or(firstEmptyRow, l.number)
			}
		default:
			if t.Rows++; t.Rows == 2 {
				blanksPerRow = blanks
			}
			evenlySpaced, blanks = evenlySpaced && blanks == blanksPerRow, 0
			if err := t.scanRow(l); err != nil {
				return err
			}
		}
	}
	// A blank line between the only two rows is no pattern, unless one follows the second too.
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
	t.noteSkipped(top.end-t.margin < top.length, "empty columns at the edge")
	t.noteSkipped(firstEmptyRow > 0, "rows with no values, the first on line %d", firstEmptyRow)
	return nil
}

func (t *Table) noteSkipped(applies bool, format string, args ...any) {
	if applies {
		t.Skipped = append(t.Skipped, fmt.Sprintf(format, args...))
	}
}

// scanRow looks for a label such as "Total", and for complex numbers.
func (t *Table) scanRow(l line) error {
	mayBeComplex := !t.IsComplex && slices.ContainsFunc([]string{"i", "j", "J"}, func(s string) bool { return strings.Contains(l.text, s) })
	for i, cell := range t.cells(l.text) {
		switch inIndex := i < t.firstCol(); {
		case inIndex && totals.MatchString(cell):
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
	for l := range t.body[0].onward() {
		if l.isComment() || t.isEmpty(l) {
			continue
		} else if err := t.readRow(l, func(v complex128) { into.Set(at, v); at++ }); err != nil {
			return err.At(at/t.Cols, at%t.Cols)
		}
	}
	return nil
}

// readRow gives each number of a line to set, or names the first cell that is not as in the body's first row.
func (t *Table) readRow(l line, set func(complex128)) *problem.Problem {
	top, firstCol, length := &t.body[0], t.firstCol(), 0
	for i, cell := range t.cells(l.text) {
		switch length++; {
		case i >= firstCol && i < top.end:
			v, ok := parseNumber(cell, t.decimal)
			if !ok {
				return t.notANumber(l, i, cell)
			}
			set(v)
		case i >= t.margin && i < firstCol && cell != "", i != t.margin && cell == "": // A label, or an empty column at the edge
		case !isNumber(cell):
			return t.notANumber(l, i, cell)
		case i < top.length:
			return t.notANumber(top.line, i, "")
		default:
			return l.errorf("it has more cells than the %d of line %d", top.length, top.number).WithHint("%s", t.titleHint())
		}
	}
	if length < top.end {
		return l.errorf("it ends after cell %d, but line %d has %d", length, top.number, top.end).WithHint("%s", t.titleHint())
	}
	return nil
}
