package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// stringLimit bounds names and parameter values, the only strings that a request has.
const stringLimit = 256

// scanner reads JSON in place. encoding/json will not do: it refuses a bare NaN, reads null as 0, and builds the whole
// value on the heap.
type scanner struct {
	text []byte
	at   int
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// fault is a bad_format on the current line.
func (s *scanner) fault(format string, args ...any) *problem.Problem {
	return badFormat(format, args...).OnLine(1 + bytes.Count(s.text[:s.at], []byte("\n")))
}

func (s *scanner) expected(what string) *problem.Problem {
	found := "the end of the text"
	if s.peek(); s.at < len(s.text) {
		found = problem.Quote(s.text[s.at:min(len(s.text), s.at+16)])
	}
	return s.fault("JSON: expected %s at byte %d, but found %s", what, s.at, found)
}

// sequence reads a list or an object, calling item for each member.
func (s *scanner) sequence(opening, closing byte, item func() error) error {
	if !s.accept(opening) {
		return s.expected(fmt.Sprintf("'%c'", opening))
	}
	if s.accept(closing) {
		return nil
	}
	for {
		if err := item(); err != nil {
			return err
		}
		if s.accept(closing) {
			return nil
		}
		if !s.accept(',') {
			return s.expected(fmt.Sprintf("',' or '%c'", closing))
		}
	}
}

// object calls member with each key, to read its value.
func (s *scanner) object(member func(key string) error) error {
	seen := map[string]bool{}
	return s.sequence('{', '}', func() error {
		key, err := s.str()
		switch {
		case err != nil:
			return err
		case seen[key]:
			return s.fault("JSON: the key %s is given twice", problem.Quote(key))
		case !s.accept(':'):
			return s.expected("':'")
		}
		seen[key] = true
		return member(key)
	})
}

func (s *scanner) str() (string, error) {
	if s.peek() != '"' {
		return "", s.expected("a string in double quotes")
	}
	var text string
	decoder := json.NewDecoder(bytes.NewReader(s.text[s.at:min(len(s.text), s.at+stringLimit)]))
	if decoder.Decode(&text) != nil {
		return "", s.expected(fmt.Sprintf("a valid string of at most %d bytes", stringLimit))
	}
	s.at += int(decoder.InputOffset())
	return text, nil
}

// word reads a number or a literal, with its quotes if it has any.
func (s *scanner) word() []byte {
	s.peek()
	start := s.at
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c <= ' ' || c == ',' || c == ']' || c == '}' || c == '[' || c == '{' {
			break
		}
	}
	return s.text[start:s.at]
}

// number gives the value of a word, or says what is wrong with it.
func number(word []byte) (value float64, complaint string) {
	if last := word[len(word)-1]; last >= '0' && last <= '9' && len(word) <= 4*stringLimit && !bytes.ContainsAny(word, "xX_") {
		value, err := strconv.ParseFloat(string(word), 64)
		if err == nil {
			return value, ""
		} else if math.IsInf(value, 0) {
			return 0, "is too large for float64"
		}
	}
	text := string(word[:min(len(word), stringLimit)])
	if len(text) > 2 && strings.HasPrefix(text, `"`) && strings.HasSuffix(text, `"`) && text != `"true"` && text != `"false"` {
		text = text[1 : len(text)-1]
	}
	switch text {
	case "NaN":
		return math.NaN(), ""
	case "Infinity":
		return math.Inf(1), ""
	case "-Infinity":
		return math.Inf(-1), ""
	case "true":
		return 1, ""
	case "false":
		return 0, ""
	default:
		return 0, "is not a number"
	}
}
