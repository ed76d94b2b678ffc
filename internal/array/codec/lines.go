package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/linalgd/linalgd/internal/problem"
)

const (
	textBufferBytes = 64 << 10
	maxLineBytes    = 1 << 20
)

// lineReader reads lines that end in LF, CRLF or CR, and splits each into fields at white space.
type lineReader struct {
	scanner *bufio.Scanner
	number  int // Of the line last read, from 1
	fields  [][]byte
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, textBufferBytes), maxLineBytes)
	scanner.Split(splitLines)
	return &lineReader{scanner: scanner}
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	switch end := bytes.IndexAny(data, "\r\n"); {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0 || data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil // Read more: the line is not complete, or an LF may follow its CR.
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	default:
		return end + 1, data[:end], nil
	}
}

// next returns the fields of the next line that is not blank, or io.EOF. They are valid until the next call.
func (l *lineReader) next() ([][]byte, error) {
	// After a failed read the scanner still returns the partial line that it holds, which must not be parsed.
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
		return nil, l.errorf("the line is longer than %d bytes", maxLineBytes)
	default:
		return nil, readError(err, "the text")
	}
}

// errorf makes a bad_format error for the line last read.
func (l *lineReader) errorf(format string, args ...any) *problem.Problem {
	return badFormat("line %d: "+format, append([]any{l.number}, args...)...).OnLine(l.number)
}
