// Package csv reads a matrix as NumPy, pandas, R and spreadsheets save it. encoding/csv would need to be told what this
// package must find out, and knows neither runs of blanks nor a bare CR.
package csv

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/linalgd/linalgd/internal/matrix"
)

// EndOfFile is what DOS puts after a text file's last line.
const EndOfFile = "\x1a"

// ErrNoNumbers is the error of text that does not look like a table at all.
var ErrNoNumbers = errors.New("no row of numbers")

// Table is a file that has been measured but not read.
type Table struct {
	Rows, Cols int
	DType      matrix.DType

	separator byte
	// declared is set if the file names its separator.
	declared bool
	// mark is the decimal one.
	mark byte
	// top is the first row of numbers, and header the line above it that is most like one.
	top, header row
	// labelled is set if the first column has words, and indexed if it is no part of the matrix.
	labelled, indexed bool
	// The first two are set if header is all numbers, and topIsHeader if top has turned out to be one.
	numberedHeader, quotedHeader, topIsHeader bool

	skipped, assumed []string
}

// Measure finds how a file is laid out, in one pass over it. The table refers to text.
func Measure(text []byte) (*Table, error) {
	t := &Table{DType: matrix.Float64}
	start := t.findSeparator(bytes.TrimSuffix(text, []byte(EndOfFile)))
	if err := t.findTop(sample(start, t.separator)); err != nil {
		return nil, err
	}
	c, err := t.count()
	t.Rows = c.rows
	for _, settle := range []func(census) error{t.settleNotation, t.settleCuts, t.settleIndex, t.settleFirstRow, t.settleFirstColumn} {
		if err == nil {
			err = settle(c)
		}
	}
	if err != nil {
		return nil, err
	}
	if t.Cols = t.cols(); c.isComplex {
		t.DType = matrix.Complex128
	}
	t.noteTheRest(start, c)
	return t, nil
}

func (t *Table) noteTheRest(start line, c census) {
	for l := range start.following() {
		if l.isRemark() {
			t.skip("comments, the first on line %d", l.number)
			break
		}
	}
	if t.top.first > 0 || t.top.length > t.top.end {
		t.skip("empty columns at the edge")
	}
	if c.hollow > 0 {
		t.skip("rows with no values, the first on line %d", c.hollow)
	}
	if start.number == 0 && !bytes.ContainsAny(start.rest, "\r\n") {
		t.assume("the text is one row, since it has no line end; curl's -d drops them, and -T and --data-binary do not")
	}
}

func (t *Table) skip(format string, args ...any) {
	t.skipped = append(t.skipped, fmt.Sprintf(format, args...))
}

func (t *Table) assume(format string, args ...any) {
	t.assumed = append(t.assumed, fmt.Sprintf(format, args...))
}

// Skipped says what of the file is not in the matrix, but for blank lines. It is empty if nothing is.
func (t *Table) Skipped() string { return strings.Join(t.skipped, "; ") }

// Assumed says which reading was taken where another was possible.
func (t *Table) Assumed() string { return strings.Join(t.assumed, "; ") }

// Read writes every element of an array of the table's shape and type, in C order.
func (t *Table) Read(into matrix.Array) error {
	from, lines := t.top.end-t.Cols, t.top.onward()
	if t.topIsHeader {
		lines = t.top.following()
	}
	at := 0
	for l := range lines {
		if l.isRemark() {
			continue
		}
		written := notation{t.mark, l.maySpace(t.separator)}
		for i, cell := range l.cells(t.separator) {
			if i < from || len(cell) == 0 {
				continue
			}
			v, ok := written.number(cell)
			if !ok {
				return notANumber(l, i, cell).At(at/t.Cols, at%t.Cols)
			}
			into.Set(at, v)
			at++
		}
	}
	if at != into.Len() {
		// The memory is not cleared, so a miscount must not pass.
		panic(fmt.Sprintf("read %d cells of a %dx%d table", at, t.Rows, t.Cols))
	}
	return nil
}
