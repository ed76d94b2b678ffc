package csv

import (
	"encoding/csv"
	"iter"
	"regexp"
	"strings"
	"unicode"
)

// line is one line of a file. Nothing keeps a list of all lines or cells, so the heap does not grow with the file.
type line struct {
	text   string // Without the line's end
	number int    // From 1
	tail   string // The file from the start of this line
}

// linesFromHere yields this line and those after it, whether they end in LF, CRLF or CR.
func (l line) linesFromHere() iter.Seq[line] {
	return func(yield func(line) bool) {
		for number, tail := l.number, l.tail; tail != ""; {
			text := tail[:lineLength(tail)]
			if !yield(line{text, number, tail}) {
				return
			}
			number += 1 + strings.Count(text, "\n")
			tail = strings.TrimPrefix(strings.TrimPrefix(tail[len(text):], "\r"), "\n")
		}
	}
}

// wrappedLabels matches the start of a line up to its last quoted label that has a line break in it, as spreadsheets allow.
var wrappedLabels = regexp.MustCompile(`^(([^"\r\n,;\t]*|"[^"]{0,200}")[,;\t])*"[^"\r\n]{0,200}[\r\n][^"]{0,200}"`)

// lineLength finds the end of the first line, passing over line breaks inside quotes.
func lineLength(text string) int {
	end := func(from int) int {
		if i := strings.IndexAny(text[from:], "\r\n"); i >= 0 {
			return from + i
		}
		return len(text)
	}
	length := end(0)
	if strings.Count(text[:length], `"`)%2 == 1 {
		return end(len(wrappedLabels.FindString(text[:min(len(text), 64<<10)])))
	}
	return length
}

// cellWithHash matches a line that starts with a spreadsheet's error, such as #N/A, or with a lone # as a column's name.
var cellWithHash = regexp.MustCompile(`^(#[,;\t|]|(` + spreadsheetError + `)([,;\t|]| +[-+.\d]|$))`)

// isComment reports whether the line starts with #, or is the fence of a code block.
func (l line) isComment() bool {
	text := strings.TrimSpace(l.text)
	return strings.HasPrefix(text, "#") && !cellWithHash.MatchString(text) || strings.HasPrefix(text, "```")
}

// splitter cuts lines into cells.
type splitter struct {
	sep    byte
	reader *csv.Reader // It reads from source.
	source strings.Reader
}

func newSplitter(sep byte) *splitter {
	s := &splitter{sep: sep}
	s.reader = csv.NewReader(&s.source)
	s.reader.Comma = rune(sep)
	s.reader.FieldsPerRecord = -1
	s.reader.ReuseRecord = true
	s.reader.TrimLeadingSpace = sep != '\t'
	return s
}

// cells yields each cell of a line with its position, without its quotes or the blanks around it.
func (s *splitter) cells(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		position, lastQuote := 0, strings.LastIndexByte(text, '"')
		emit := func(cell string) bool {
			position++
			return yield(position-1, strings.TrimSpace(cell))
		}
		// encoding/csv copies what it reads to the heap, so it is given a little at a time, and nothing past the last quoted cell.
		from := 0
		for from <= lastQuote {
			record, length := s.readQuoted(text[from:], lastQuote-from)
			if record == nil {
				break
			}
			for _, cell := range record {
				if !emit(cell) {
					return
				}
			}
			from += length + 1
		}
		if from <= len(text) && s.sep == ' ' {
			strings.FieldsFuncSeq(text[from:], func(r rune) bool { return r == ' ' || r == '\t' })(emit)
		} else if from <= len(text) {
			strings.SplitSeq(text[from:], string(s.sep))(emit)
		}
	}
}

// readQuoted parses the first few cells of text, and says how many bytes they took. It gives nil if their quotes do not match.
func (s *splitter) readQuoted(text string, lastQuote int) (record []string, length int) {
	const batchBytes, maxBytes = 1 << 10, 64 << 10
	for quoted := false; length < len(text); length++ {
		if c := text[length]; c == '"' {
			quoted = !quoted
		} else if c == s.sep && !quoted && length > min(lastQuote, batchBytes) {
			break
		}
	}
	if length <= maxBytes {
		s.source.Reset(strings.TrimRight(text[:length], " "))
		if record, err := s.reader.Read(); err == nil {
			return record, length
		}
	}
	return nil, 0
}

// isEmpty reports whether no cell of a line holds anything.
func (s *splitter) isEmpty(l line) bool {
	return !strings.ContainsFunc(l.text, func(r rune) bool { return r != rune(s.sep) && r != '"' && !unicode.IsSpace(r) })
}
