package ids

import (
	"regexp"
	"strings"
)

// MaxNameBytes limits the name of a matrix.
const MaxNameBytes = 128

// NameRule says what IsName accepts, for error messages.
const NameRule = "up to 128 letters, digits, dots, dashes and underscores that start with a letter, and are neither an id nor a number"

var (
	namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._-]{0,127}$`)
	// A parameter such as alpha takes a number or a name, and so does a form's part. So no name may read as a number.
	numberPattern = regexp.MustCompile(`^(?i:(inf|infinity|nan)([ij]|-.*[ij])?|true|false|wahr|falsch)$`)
	labelPattern  = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)
)

// IsName reports whether a tenant can give this name to a matrix.
func IsName(text string) bool {
	return !startsLikeID(text) && namePattern.MatchString(text) && !numberPattern.MatchString(text)
}

// startsLikeID runs on every id of every request, where a regular expression would add a tenth to a small plan's time.
func startsLikeID(text string) bool {
	const length = len(MatrixPrefix) + bootLength + checksumLength + randomLength
	isOther := func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') }
	return len(text) >= length && text[1] == '_' && !strings.ContainsFunc(text[:1], isOther) && !strings.ContainsFunc(text[2:length], isOther)
}

// IsMatrix reports whether a text is meant as a stored matrix's id or name.
func IsMatrix(text string) bool { return strings.HasPrefix(text, MatrixPrefix) || IsName(text) }

// LabelRule says what IsLabel accepts, for error messages.
const LabelRule = "up to 64 letters, digits, dots, dashes and underscores"

// IsLabel reports whether a client can choose this text for a lease's name or a job's tag.
func IsLabel(text string) bool { return labelPattern.MatchString(text) }
