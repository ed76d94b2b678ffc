package tenant

// This file parses the token file.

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

// namePattern is strict because a name becomes a metric's label and a folder's name.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}$`)

// minTokenLength makes a random token too long to guess, although guesses are not rate limited. 16 hexadecimal digits are 64 bits.
const minTokenLength = 16

// settingPattern catches a line whose token was left out. The setting would otherwise become a token that is easy to guess.
var settingPattern = regexp.MustCompile(`^(bytes|jobs|role)=`)

// ValidName reports whether a tenant can have this name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// digest is the hash of a token. Comparing hashes takes the same time whatever the token's length.
type digest = [sha256.Size]byte

// Role is what a token may do besides its own tenant's work. Each role includes those before it.
type Role int

const (
	// User may do nothing else.
	User Role = iota
	// Metrics may read every tenant's metrics.
	Metrics
	// Admin may also list, cancel and delete any tenant's jobs and matrices.
	Admin
)

// grant is the access that one token gives. The role belongs to the token, and not to the tenant's other tokens.
type grant struct {
	name string
	role Role
}

// parseTokens reads lines of NAME TOKEN [bytes=SIZE] [jobs=COUNT] [role=ROLE]. It returns what the good lines give, and an error
// for the others. The error never quotes the file, since any word in it may be a token.
func parseTokens(text string, defaults Quota) (grants map[digest]grant, quotas map[string]Quota, badLines error) {
	grants, quotas = map[digest]grant{}, map[string]Quota{}
	var errs []error
	var duplicated []digest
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
			quota = defaults
		}
		token, role, err := parseLine(words, &quota)
		earlier, repeated := grants[token]
		if err == nil && repeated && earlier.name != name {
			err = errors.New("another name has the same token")
			duplicated = append(duplicated, token)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("line %d: %w", i+1, err))
			continue
		}
		grants[token] = grant{name, max(role, earlier.role)}
		quotas[name] = quota
	}
	// A token with two names works for neither, since either line could be the mistake.
	for _, token := range duplicated {
		delete(grants, token)
	}
	return grants, quotas, errors.Join(errs...)
}

// parseLine checks a line's words, and applies its settings to quota.
func parseLine(words []string, quota *Quota) (token digest, role Role, err error) {
	switch {
	case len(words) < 2 || settingPattern.MatchString(words[1]):
		return token, User, errors.New("a line is NAME TOKEN, and a word that starts with # begins a comment")
	case !ValidName(words[0]):
		return token, User, errors.New("a name is up to 64 letters, digits and ._@+-, and starts with a letter or a digit")
	case strings.ContainsFunc(words[1], func(r rune) bool { return r < '!' || r > '~' }):
		return token, User, errors.New("a token is printable ASCII")
	case len(words[1]) < minTokenLength:
		return token, User, fmt.Errorf("the token, which follows the name, has under %d characters and could be guessed: "+
			"make one with `openssl rand -hex 24`", minTokenLength)
	}
	for _, word := range words[2:] {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "bytes":
			if quota[Bytes], err = array.ParseBytes(value); err != nil {
				return token, User, fmt.Errorf("bytes: %w", err)
			}
		case "jobs":
			if quota[Jobs], err = strconv.ParseInt(value, 10, 32); err != nil || quota[Jobs] < 1 {
				return token, User, errors.New("jobs must be a positive whole number")
			}
		case "role":
			if role = map[string]Role{"metrics": Metrics, "admin": Admin}[value]; role == User {
				return token, User, errors.New("the only roles are admin and metrics")
			}
		default:
			return token, User, errors.New("only bytes=SIZE, jobs=COUNT and role=ROLE may follow the token")
		}
	}
	return sha256.Sum256([]byte(words[1])), role, nil
}
