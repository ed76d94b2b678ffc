package tenant

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
)

// A name is a metric's label and a folder's name.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}$`)

// minTokenLength puts a random token beyond guessing, which nothing slows: 16 hexadecimal digits are 64 bits.
const minTokenLength = 16

// A setting in the token's place means that the token was left out, and it would be easy to guess.
var settingPattern = regexp.MustCompile(`^(bytes|jobs|role)=`)

// ValidName reports whether a tenant can have this name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// digest stands for a token, so that comparing takes the same time whatever the token's length.
type digest = [sha256.Size]byte

// grant is what a token gives. The role is the token's own, and the name's other tokens do not have it.
type grant struct {
	name  string
	admin bool
}

// parseTokens reads lines of NAME TOKEN [bytes=SIZE] [jobs=COUNT] [role=admin]. It returns what the good lines give, and an error
// for the others. That quotes nothing, since any word may be a token.
func parseTokens(text string, usual Quota) (grants map[digest]grant, quotas map[string]Quota, badLines error) {
	grants, quotas = map[digest]grant{}, map[string]Quota{}
	var errs []error
	var disputed []digest
	text = strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		name := words[0]
		quota, known := quotas[name]
		if !known {
			quota = usual
		}
		token, admin, err := parseLine(words, &quota)
		earlier, repeated := grants[token]
		if err == nil && repeated && earlier.name != name {
			err, disputed = errors.New("another name has the same token"), append(disputed, token)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("line %d: %w", i+1, err))
			continue
		}
		grants[token], quotas[name] = grant{name, admin || earlier.admin}, quota
	}
	// Either name might be the mistake, and the token's holder must not become someone else.
	for _, token := range disputed {
		delete(grants, token)
	}
	return grants, quotas, errors.Join(errs...)
}

// parseLine checks a line's words, and applies its settings to quota.
func parseLine(words []string, quota *Quota) (token digest, admin bool, err error) {
	switch {
	case len(words) < 2 || settingPattern.MatchString(words[1]):
		return token, false, errors.New("a line is NAME TOKEN, and a word that starts with # begins a comment")
	case !ValidName(words[0]):
		return token, false, errors.New("a name is up to 64 letters, digits and ._@+-, and starts with a letter or a digit")
	case strings.ContainsFunc(words[1], func(r rune) bool { return r < '!' || r > '~' }):
		return token, false, errors.New("a token is printable ASCII")
	case len(words[1]) < minTokenLength:
		return token, false, fmt.Errorf("the token, which follows the name, has under %d characters and could be guessed: "+
			"make one with `openssl rand -hex 24`", minTokenLength)
	}
	for _, word := range words[2:] {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "bytes":
			if quota[Bytes], err = array.ParseBytes(value); err != nil {
				return token, false, fmt.Errorf("bytes: %w", err)
			}
		case "jobs":
			if quota[Jobs], err = strconv.ParseInt(value, 10, 32); err != nil || quota[Jobs] < 1 {
				return token, false, errors.New("jobs must be a positive whole number")
			}
		case "role":
			if admin = value == "admin"; !admin {
				return token, false, errors.New("the only role is admin")
			}
		default:
			return token, false, errors.New("only bytes=SIZE, jobs=COUNT and role=admin may follow the token")
		}
	}
	return sha256.Sum256([]byte(words[1])), admin, nil
}
