// Package ids makes the ids of jobs and stored matrices: unguessable, and marked with the replica and the boot that gave them.
package ids

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// An id is a prefix, a mark, a random part and, if the server has a name, _NAME. The mark is the boot's name and its
// checksum, by which an id that some server gave is told from one that none did.
const bootLength, randomLength = 6, 26

// lasting stands in the place of a boot's name. No boot has it, since their names have no 0.
const lasting = "disk00"

const nodeName = `[A-Za-z0-9][A-Za-z0-9._-]{0,62}`

var (
	nodePattern   = regexp.MustCompile(`^` + nodeName + `$`)
	idPattern     = regexp.MustCompile(`^[a-z]_([a-z0-9]{10})[a-z0-9]{26}(?:_(` + nodeName + `))?$`)
	matrixPattern = regexp.MustCompile(`m_[a-z0-9]{36}(?:_` + nodeName + `)?`)
)

// ValidNode reports whether a name can be a replica's, which goes into paths, headers and the names of files.
func ValidNode(name string) bool { return nodePattern.MatchString(name) }

// Origin is what an id says of itself.
type Origin struct {
	// Node is empty if the server that gave it had no name.
	Node string
	// Persistent is set if it outlives the boot.
	Persistent bool

	mark string
}

// Parse reads an id, and reports whether some server gave it.
func Parse(id string) (Origin, bool) {
	parts := idPattern.FindStringSubmatch(id)
	if parts == nil || parts[1] != mark(parts[1][:bootLength]) {
		return Origin{}, false
	}
	return Origin{Node: parts[2], Persistent: parts[1] == mark(lasting), mark: parts[1]}, true
}

// MatricesIn finds the first so many ids of matrices in a text of any format.
func MatricesIn(text []byte, most int) (found []string) {
	for _, id := range matrixPattern.FindAll(text, most) {
		found = append(found, string(id))
	}
	return found
}

// Source gives the ids of one kind.
type Source struct{ prefix, noun, mark, suffix string }

// NewSource makes a source of ids that start with prefix, for things called noun on the replica node, which may be "".
func NewSource(prefix, noun, node string) Source {
	s := Source{prefix: prefix, noun: noun, mark: mark(random()[:bootLength])}
	if node != "" {
		s.suffix = "_" + node
	}
	return s
}

func random() string { return strings.ToLower(rand.Text()[:randomLength]) }

func mark(boot string) string {
	return fmt.Sprintf("%s%04x", boot, uint16(crc32.ChecksumIEEE([]byte(boot))))
}

// New makes an id.
func (s Source) New() string { return s.prefix + s.mark + random() + s.suffix }

// NewPersistent makes an id that outlives the boot.
func (s Source) NewPersistent() string { return s.prefix + mark(lasting) + random() + s.suffix }

// IsPersistent reports whether NewLasting made an id.
func (s Source) IsPersistent(id string) bool { return strings.HasPrefix(id, s.prefix+mark(lasting)) }

// Unknown is the problem of an id that names nothing now. why says how one of this boot's may have come to that.
func (s Source) Unknown(id, why string) *problem.Problem {
	origin, given := Parse(id)
	if !given || !strings.HasPrefix(id, s.prefix) {
		return problem.New(problem.NotFound, "there is no %s %s", s.noun, problem.Quote(id)).WithHint("%s", why)
	}
	p := problem.New(problem.NotFound, "there is no %s %q", s.noun, id).WithHint("%s", why)
	if origin.mark != s.mark && !origin.Persistent {
		p = problem.New(problem.Gone, "the %s %q is from before this server started", s.noun, id).
			WithHint("Only a matrix that is stored with persist=true outlives a restart. Send it again.")
	}
	// Such an id may also be whole, from a time when the server had no name.
	if origin.Node == "" && s.suffix != "" {
		if p.Code == problem.Gone {
			p.Detail += ", or has lost its end"
		}
		p.Hint = fmt.Sprintf("Ids here end in a replica's name, such as %s, so see that this one is whole. %s", s.suffix, p.Hint)
	}
	return p
}
