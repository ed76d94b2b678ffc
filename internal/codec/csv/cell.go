package csv

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// longestNumber is more than the exact decimal form of any float64 takes.
const longestNumber = 1200

// notation is how a file writes its numbers.
type notation struct {
	// mark is the decimal one. The other of point and comma can only group thousands.
	mark byte
	// spaced is set if a plain space may group them too.
	spaced bool
}

var (
	typography = strings.NewReplacer("\u2212", "-", "d", "e", "D", "e", "\u00a0", "'", "\u202f", "'", "\u2009", "'", "\u2019", "'")
	grouped    = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}('\d{3})+(\.\d*)?$`)
)

// real reads a cell that holds a real number that float64 can hold.
func (n notation) real(cell []byte) (float64, bool) {
	if len(cell) == 0 || len(cell) > longestNumber {
		return 0, false
	}
	var local [40]byte
	plain := local[:0]
	for i, c := range cell {
		switch {
		case c == n.mark && (c == '.' || i > 0 && i < len(cell)-1):
			c = '.'
		case c >= '0' && c <= '9' || c == '-' || c == '+' || c == 'e' || c == 'E':
		default:
			return n.ornate(string(cell))
		}
		plain = append(plain, c)
	}
	v, err := strconv.ParseFloat(unsafe.String(&plain[0], len(plain)), 64)
	return v, err == nil
}

// ornate is real for all but the plainest numbers.
func (n notation) ornate(text string) (float64, bool) {
	switch strings.ToLower(text) {
	case "-nan", "+nan":
		return math.NaN(), true
	case "true":
		return 1, true
	case "false":
		return 0, true
	}
	if n.mark == ',' && (text[0] == ',' || text[len(text)-1] == ',') {
		return 0, false
	}
	text = strings.Map(func(r rune) rune {
		if r == rune(n.mark) {
			return '.'
		} else if r == '.' || r == ',' || r == ' ' && n.spaced {
			return '\''
		}
		return r
	}, typography.Replace(text))
	if strings.Contains(text, "'") && grouped.MatchString(text) {
		text = strings.ReplaceAll(text, "'", "")
	}
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil && !strings.ContainsAny(text, "xX_")
}

func looksComplex(cell []byte) bool { return strings.IndexByte("jiJI)m", cell[len(cell)-1]) >= 0 }

// number reads a real number, or a complex one as NumPy, R, MATLAB and Julia write it.
func (n notation) number(cell []byte) (complex128, bool) {
	if !looksComplex(cell) || len(cell) > 2*longestNumber {
		v, ok := n.real(cell)
		return complex(v, 0), ok
	}
	// Brackets around a real number are an accountant's minus, so they are taken off only here.
	if cell[0] == '(' && cell[len(cell)-1] == ')' {
		cell = bytes.TrimSpace(cell[1 : len(cell)-1])
	}
	if cell = bytes.TrimSuffix(cell, []byte("m")); len(cell) == 0 || strings.IndexByte("jiJI", cell[len(cell)-1]) < 0 {
		return 0, false
	}
	cell = cell[:len(cell)-1]
	for i := 1; i < len(cell)-1; i++ {
		if (cell[i] == '+' || cell[i] == '-') && strings.IndexByte("eEdD", cell[i-1]) < 0 {
			re, realOK := n.real(bytes.TrimSpace(cell[:i]))
			im, imagOK := n.real(bytes.TrimSpace(cell[i+1:]))
			if cell[i] == '-' {
				im = -im
			}
			return complex(re, im), realOK && imagOK
		}
	}
	im, ok := n.real(cell)
	return complex(0, im), ok
}

// kind is what a cell holds, before the file's notation is known.
type kind int

const (
	empty kind = iota
	numeric
	// missing is a word that stands for no value.
	missing
	// label is a name, a date or a time.
	label
	garbled
)

func classify(cell []byte, spaced bool) kind {
	if len(cell) == 0 {
		return empty
	}
	for _, mark := range []byte(".,") {
		if _, ok := (notation{mark, spaced}).number(cell); ok {
			return numeric
		}
	}
	isLetter := func(r rune) bool { return unicode.IsLetter(r) || r == utf8.RuneError }
	switch {
	// This is prose, or a whole line under the wrong separator, and not worth a closer look.
	case len(cell) > longestNumber:
		return label
	case isMissing(cell):
		return missing
	case bytes.ContainsFunc(cell, isLetter) && !withUnit.Match(cell) || date.Match(cell):
		return label
	default:
		return garbled
	}
}

var (
	withUnit = regexp.MustCompile(`^[+-]?\d*[.,]\d\S*$|^[+-]?\d+[eE][+-]?\d+$`)
	// In any language, and with the ### of a column that is too narrow.
	spreadsheetError = regexp.MustCompile(`^#(\p{Lu}[\p{Lu}/._]{1,3}|[¡¿]?\p{Lu}[\p{Lu}/0._]{1,12}[!?]|#{2,15})$`)
	date             = regexp.MustCompile(`^\d+([-/.])\d+[-/.]\d+|^\d+:\d\d|^\d{4}-\d\d$`)
)

func isMissing(cell []byte) bool {
	word := strings.ToLower(string(cell[:min(len(cell), 16)]))
	return spreadsheetError.Match(cell) || slices.Contains([]string{"na", "n/a", "#n/a", "<na>", "null", "none", "nil", "missing", "-", "?"}, word)
}

// decimalMark says what a cell shows of the file's decimal mark. In 1,234 it is not sure, and 0 is no sign of either.
func decimalMark(cell []byte) (mark byte, sure bool) {
	point, comma := bytes.LastIndexByte(cell, '.'), bytes.LastIndexByte(cell, ',')
	at := max(point, comma)
	switch {
	case at < 0:
		return 0, false
	case min(point, comma) >= 0 || looksComplex(cell):
		return cell[at], true
	case bytes.IndexByte(cell, cell[at]) < at:
		return '.' + ',' - cell[at], true
	}
	whole := bytes.TrimLeft(cell[:at], "+-\u2212")
	mayGroup := len(cell)-at == 4 && isWhole(cell[at+1:]) && len(whole) <= 3 && isWhole(whole) && whole[0] != '0'
	return cell[at], !mayGroup
}

// isWhole reports whether a cell is digits alone.
func isWhole(cell []byte) bool {
	return len(cell) > 0 && !slices.ContainsFunc(cell, func(c byte) bool { return c < '0' || c > '9' })
}
