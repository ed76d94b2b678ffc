package csv

// Parsing one cell, and telling numbers, missing values and labels apart.

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// spreadsheetError matches the likes of #N/A in any language, and the ### of a column that is too narrow.
const spreadsheetError = `#(\p{Lu}[\p{Lu}/._]{1,3}|[¡¿]?\p{Lu}[\p{Lu}/0._]{1,12}[!?]|#{2,15})`

// maxCellBytes is more than the exact decimal form of any complex128 takes.
const maxCellBytes = 2400

var (
	missingValue = regexp.MustCompile(`^(` + spreadsheetError + `|(?i:n/?a|n\.[ad]\.|k\.a\.|tbd|<na>|null|none|nil|missing|-|\?|))$`)
	// malformedNumber matches a number that has a unit, is too large, or was cut at the wrong separator.
	malformedNumber = regexp.MustCompile(`^[ "(]*[+-]?(\d*[.,]\d\S*|\d([-+\d.,;|\s"()ij]|[eEdD][-+]?\d|(?i:nan|inf))*[eE]?[-+]?)$`)
	date            = regexp.MustCompile(`^(\d+[-/.]\d+[-/.]\d+|\d+:\d\d|\d{4}-\d\d$)`)
	fortranMantissa = regexp.MustCompile(`^[+-]?\d?\.\d{2,}$`)
	// thousands matches 1'234'567.5, after appendGoSpelling has made every mark that groups digits an apostrophe.
	thousands = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}('\d{3})+(\.\d*)?$`)
)

// isNumber reports whether a cell is a number with either decimal mark.
func isNumber(cell string) bool {
	_, ok := parseNumber(cell, 0)
	return ok
}

// isValue reports whether a cell is a number, or stands for a missing one as NA does.
func isValue(cell string) bool { return isNumber(cell) || missingValue.MatchString(cell) }

// isLabel reports whether a cell is a name, a date or a time, and so could be a label.
func isLabel(cell string) bool {
	cell = cell[:min(len(cell), 256)]
	// A byte that is not UTF-8 is a letter of some other encoding.
	hasLetter := strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsLetter(r) || r == utf8.RuneError })
	hasDigit := strings.ContainsFunc(cell, unicode.IsDigit)
	return !isValue(cell) && (!hasDigit || hasLetter && !malformedNumber.MatchString(cell) || date.MatchString(cell))
}

func isWhole(cell string) bool { return isDigits(strings.TrimLeft(cell, "+-\u2212")) }

func isDigits(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

// decimalMark gives the decimal mark that a cell suggests, or 0 if it has no mark. sure is false for 1,234, where the mark may
// group thousands.
func decimalMark(cell string) (mark byte, sure bool) {
	at := max(strings.LastIndexByte(cell, '.'), strings.LastIndexByte(cell, ','))
	if at < 0 {
		return 0, false
	} else if strings.IndexByte(cell, cell[at]) < at && !looksComplex(cell) {
		// A mark that comes twice groups thousands, so the other is decimal.
		return map[byte]byte{'.': ',', ',': '.'}[cell[at]], true
	}
	whole, fraction := strings.TrimLeft(cell[:at], "+-\u2212"), cell[at+1:]
	mayGroup := len(fraction) == 3 && len(whole) <= 3 && isDigits(whole) && isDigits(fraction) && whole[0] != '0'
	return cell[at], !mayGroup
}

// looksComplex goes by the last character, as in 1+2i, 1+2j, 1+2im and (1+2j).
func looksComplex(cell string) bool {
	return cell != "" && strings.IndexByte("ijJm)", cell[len(cell)-1]) >= 0
}

// parseNumber reads a real number, or a complex one as NumPy, R, MATLAB and Julia write it. A decimal mark of 0 stands for either.
func parseNumber(cell string, decimal byte) (complex128, bool) {
	if cell == "" || len(cell) > maxCellBytes {
		return 0, false
	} else if decimal == 0 {
		decimal, _ = decimalMark(cell)
	}
	switch cell {
	case "TRUE", "True", "true", "WAHR":
		return 1, true
	case "FALSE", "False", "false", "FALSCH":
		return 0, true
	case "-nan", "-NaN", "-NAN", "+nan":
		cell = "nan"
	}
	var buffer [64]byte
	plain := appendGoSpelling(buffer[:0], cell, decimal)
	text := unsafe.String(unsafe.SliceData(plain), len(plain))
	if looksComplex(cell) {
		// Brackets around a real number are an accountant's minus sign, which ParseComplex would drop.
		v, err := strconv.ParseComplex(text, 128)
		return v, err == nil && strings.HasSuffix(strings.TrimSuffix(text, ")"), "i") && !strings.ContainsAny(text, "xX_")
	}
	if strings.IndexByte(text, '\'') >= 0 && thousands.MatchString(strings.Clone(text)) {
		text = strings.ReplaceAll(text, "'", "")
	}
	v, ok := ParseFloat(text)
	return complex(v, 0), ok
}

// appendGoSpelling appends a number as Go spells it: -1.5 for −1,5, and 1-2i for 1 - 2im or 1+-2j. Marks that group
// digits become apostrophes.
func appendGoSpelling(dst []byte, cell string, decimal byte) []byte {
	isComplex := looksComplex(cell)
	for i, r := range cell {
		inside := i > 0 && i < len(cell)-1
		switch {
		case r >= '0' && r <= '9':
		case r == rune(decimal) && (r == '.' || inside):
			r = '.'
		case r == '\u2212':
			r = '-'
		case r == 'j' || r == 'J':
			r = 'i'
		case r == '\'' && !inside, // A spreadsheet's mark for text, or single quotes.
			isComplex && r == 'm' && strings.HasSuffix(cell[:i], "i"),
			isComplex && inside && (r == ' ' && strings.ContainsAny(cell[i-1:i+2], "+-()") || cell[i:i+2] == "+-"):
			continue
		case r == '.' || r == ',' || r == '\u2019' || unicode.Is(unicode.Zs, r):
			r = '\''
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// ParseFloat reads a decimal number as C or Fortran writes it. Fortran has 1.5D+02, and drops the letter in 0.15-119.
func ParseFloat(text string) (float64, bool) {
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
		case c == 'x' || c == 'X' || c == '_':
			return 0, false
		case c == 'd' || c == 'D':
			text = text[:i] + "e" + text[i+1:]
		case (c == '+' || c == '-') && i == len(text)-4 && fortranMantissa.MatchString(strings.Clone(text[:i])):
			text = text[:i] + "e" + text[i:]
		}
	}
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil
}
