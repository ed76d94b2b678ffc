package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/linalgd/linalgd/internal/problem"
)

const (
	textBuffer = 64 << 10
	lineLimit  = 1 << 20
)

// lineReader splits text with any line ends into lines, and those into fields.
type lineReader struct {
	scanner *bufio.Scanner
	number  int
	fields  [][]byte
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, textBuffer), lineLimit)
	scanner.Split(splitLines)
	return &lineReader{scanner: scanner}
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	switch end := bytes.IndexAny(data, "\r\n"); {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0 || data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	default:
		return end + 1, data[:end], nil
	}
}

// next returns the fields of the next line that has any, which last until the next call, or io.EOF.
func (l *lineReader) next() ([][]byte, error) {
	// After a failed read the scanner still offers the stump of a line, which is no part of the file.
	for l.scanner.Scan() && l.scanner.Err() == nil {
		line := l.scanner.Bytes()
		l.number++
		l.fields = l.fields[:0]
		for field := range bytes.FieldsSeq(line) {
			l.fields = append(l.fields, field)
		}
		if len(l.fields) > 0 {
			return l.fields, nil
		}
	}
	switch err := l.scanner.Err(); {
	case err == nil:
		return nil, io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		l.number++
		return nil, l.fault("the line is longer than %d bytes", lineLimit)
	default:
		return nil, unreadable(err, "the text")
	}
}

// fault is a bad_format on the line last read.
func (l *lineReader) fault(format string, args ...any) *problem.Problem {
	return badFormat("line %d: "+format, append([]any{l.number}, args...)...).OnLine(l.number)
}
