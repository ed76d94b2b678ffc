package tenant

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/matrix"
)

// A name is a metric's label and a folder's name.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}$`)

// safeLength is the fewest characters of a token that cannot be guessed.
const safeLength = 16

// ValidName reports whether a tenant can have this name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// parseTokens reads lines of NAME TOKEN [bytes=SIZE] [jobs=COUNT]. An error quotes nothing, since any word may be a token.
func parseTokens(text string, usual Quota) (names map[[sha256.Size]byte]string, quotas map[string]Quota, err error) {
	names, quotas = map[[sha256.Size]byte]string{}, map[string]Quota{}
	text = strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		name, digest := words[0], sha256.Sum256([]byte(words[min(1, len(words)-1)]))
		quota, known := quotas[name]
		if !known {
			quota = usual
		}
		switch {
		case len(words) < 2:
			err = errors.New("a line is NAME TOKEN, and a word that starts with # begins a comment")
		case !ValidName(name):
			err = errors.New("a name is up to 64 letters, digits and ._@+-, and starts with a letter or a digit")
		// A name is shown in /metrics, so a token must not be taken for one.
		case len(words[1]) < safeLength && len(name) >= safeLength && !strings.ContainsAny(name, ".@"):
			err = errors.New("the name comes first, and this one looks more like a token than the word after it does")
		case strings.ContainsFunc(words[1], func(r rune) bool { return r < '!' || r > '~' }):
			err = errors.New("a token is printable ASCII")
		case names[digest] != "" && names[digest] != name:
			err = errors.New("another name has the same token")
		default:
			err = quota.parse(words[2:])
		}
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		names[digest], quotas[name] = name, quota
	}
	return names, quotas, nil
}

func (q *Quota) parse(words []string) (err error) {
	for _, word := range words {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "bytes":
			if q[Bytes], err = matrix.ParseBytes(value); err != nil {
				return fmt.Errorf("bytes: %w", err)
			}
		case "jobs":
			if q[Jobs], err = strconv.ParseInt(value, 10, 32); err != nil || q[Jobs] < 1 {
				return errors.New("jobs must be a positive whole number")
			}
		default:
			return errors.New("only bytes=SIZE and jobs=COUNT may follow the token")
		}
	}
	return nil
}
