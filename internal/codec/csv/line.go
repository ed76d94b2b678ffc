package csv

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/linalgd/linalgd/internal/problem"
)

// separators are the usual ones, in the order in which they win a tie. The space stands for any run of blanks.
const separators = "\t;|, "

// line is one without its end. Nothing here keeps a list of lines or of cells, so memory does not grow with the file.
type line struct {
	text []byte
	// number counts from 1, and rest is the text after the line.
	number int
	rest   []byte
}

// following yields the lines after this one, whatever their ends.
func (l line) following() iter.Seq[line] {
	return func(yield func(line) bool) {
		for l := l; len(l.rest) > 0; {
			end := bytes.IndexAny(l.rest, "\r\n")
			next := end + 1
			if end < 0 {
				end, next = len(l.rest), len(l.rest)
			} else if bytes.HasPrefix(l.rest[end:], []byte("\r\n")) {
				next++
			}
			if l = (line{l.rest[:end], l.number + 1, l.rest[next:]}); !yield(l) {
				return
			}
		}
	}
}

// onward yields this line and those after it.
func (l line) onward() iter.Seq[line] {
	return func(yield func(line) bool) {
		if yield(l) {
			l.following()(yield)
		}
	}
}

func (l line) fault(format string, args ...any) *problem.Problem {
	return problem.New(problem.BadFormat, "line %d: "+format, append([]any{l.number}, args...)...).OnLine(l.number)
}

// isRemark reports whether the line is a comment, or the fence of a code block. A spreadsheet's #N/A is not, and neither
// is the # that heads a column of row numbers.
func (l line) isRemark() bool {
	text := bytes.TrimSpace(l.text)
	if len(text) == 0 || text[0] != '#' {
		return bytes.HasPrefix(text, []byte("```"))
	}
	end := bytes.IndexAny(text, separators)
	if end < 0 {
		return !isMissing(text)
	}
	// Words after ### make it a heading.
	heading := text[end] == ' ' && !bytes.ContainsAny(text[end:min(len(text), end+2)], "+-.0123456789")
	return heading || !isMissing(text[:end]) && (end > 1 || text[end] == ' ')
}

// cells yields each cell with its place, without its quotes or the blanks around it.
func (l line) cells(separator byte) iter.Seq2[int, []byte] {
	blanks, ends := " \t", string(separator)
	switch separator {
	case '\t':
		blanks = " "
	case ' ':
		ends = blanks
	}
	return func(yield func(int, []byte) bool) {
		rest := l.text
		for i, more := 0, true; more; i++ {
			if rest = bytes.TrimLeft(rest, blanks); separator == ' ' && len(rest) == 0 {
				return
			}
			quoted := quotedLength(rest)
			end := bytes.IndexAny(rest[quoted:], ends)
			cell := rest
			if more = end >= 0; more {
				cell, rest = rest[:quoted+end], rest[quoted+end+1:]
			}
			if cell = bytes.TrimSpace(cell); quoted > 0 && quoted == len(cell) {
				cell = bytes.TrimSpace(cell[1 : quoted-1])
			}
			if !yield(i, cell) {
				return
			}
		}
	}
}

// quotedLength is that of the quoted string with which text starts, or 0.
func quotedLength(text []byte) int {
	if len(text) == 0 || text[0] != '"' && text[0] != '\'' {
		return 0
	}
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			if i++; i == len(text) || text[i] != text[0] {
				return i
			}
		}
	}
	return 0
}

// row is a line with a count of what it holds.
type row struct {
	line
	// The cells that are not empty lie from first up to end.
	length, first, end int
	// opening is the first of those, and openingKind its kind.
	opening     []byte
	openingKind kind
	// kinds counts the first few, which are enough to tell what the row is.
	kinds [garbled + 1]int
}

func (l line) survey(separator byte) row {
	const enough = 256
	r, spaced := row{line: l}, l.maySpace(separator)
	for i, cell := range l.cells(separator) {
		if r.length++; len(cell) == 0 {
			continue
		}
		if r.end == 0 {
			r.first, r.opening, r.openingKind = i, cell, classify(cell, spaced)
		}
		if r.end = i + 1; i-r.first < enough {
			r.kinds[classify(cell, spaced)]++
		}
	}
	return r
}

// maySpace reports whether a space in one of the line's cells can group thousands. Among bare commas, as in 4,100 200,5, it
// more likely ends a cell.
func (l line) maySpace(separator byte) bool {
	return separator != ',' || bytes.IndexByte(l.text, '"') >= 0
}

// quotes reports whether the row's first and last cells are in quotes.
func (l line) quotes() (first, last bool) {
	text := bytes.TrimSpace(l.text)
	return bytes.HasPrefix(text, []byte(`"`)), bytes.HasSuffix(text, []byte(`"`))
}

func (r row) filled() int {
	return r.kinds[numeric] + r.kinds[missing] + r.kinds[label] + r.kinds[garbled]
}

// isNumeric reports whether the row is all numbers, but for its label if it may have one.
func (r row) isNumeric(labelled bool) bool {
	others := r.filled() - r.kinds[numeric]
	return r.kinds[numeric] > 0 && (others == 0 || others == 1 && labelled && r.openingKind == label)
}

// counts reports whether the row's cells from a place on are start, start+1 and so on.
func (r row) counts(separator byte, from, start int) bool {
	for i, cell := range r.cells(separator) {
		if i >= from && i < r.end && string(cell) != strconv.Itoa(start+i-from) {
			return false
		}
	}
	return from < r.end
}
