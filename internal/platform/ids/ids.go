// Package ids makes and parses the ids of jobs and stored matrices. An id cannot be guessed, and has these parts:
//
//	m_  kacvxz  2714  fd2sidh77pz5gnkimm52izftpi  _a
//	kind  boot  checksum  random                  replica
//
// The boot is random for each start of the server, so an id from before a restart is reported as gone and not as unknown.
// Its checksum tells a real id from a made-up one. The replica's name, if the server has one, says where to send a request.
package ids

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// The prefixes of the ids of stored matrices and of jobs.
const MatrixPrefix, JobPrefix = "m_", "j_"

const bootLength, checksumLength, randomLength = 6, 4, 26

// persistentBoot is the boot in the id of a persisted matrix. No real boot can equal it, because base32 has no 0.
const persistentBoot = "disk00"

const nodeName = `[A-Za-z0-9][A-Za-z0-9._-]{0,62}`

var (
	nodePattern   = regexp.MustCompile(`^` + nodeName + `$`)
	idPattern     = regexp.MustCompile(`^[a-z]_([a-z0-9]{10})[a-z0-9]{26}(?:_(` + nodeName + `))?$`)
	matrixPattern = regexp.MustCompile(`m_[a-z0-9]{36}(?:_` + nodeName + `)?`)
)

// ValidNode reports whether a name can be a replica's, which goes into paths, headers and the names of files.
func ValidNode(name string) bool { return nodePattern.MatchString(name) }

// Origin is what an id says about where it was issued.
type Origin struct {
	// Node is the name of the replica, or "" if the server had none.
	Node string
	// Boot tells one start of the server from another.
	Boot string
	// Persistent is set for the id of a matrix that was stored with persist=true. Its Boot is then no server's.
	Persistent bool
}

// NewOrigin is the origin of the ids that a server issues until it stops. node is its name, or "".
func NewOrigin(node string) Origin {
	return Origin{Node: node, Boot: withChecksum(random()[:bootLength])}
}

// Parse reads an id. It returns false if no server can have issued it.
func Parse(id string) (Origin, bool) {
	parts := idPattern.FindStringSubmatch(id)
	if parts == nil || parts[1] != withChecksum(parts[1][:bootLength]) {
		return Origin{}, false
	}
	return Origin{Node: parts[2], Persistent: strings.HasPrefix(parts[1], persistentBoot), Boot: parts[1]}, true
}

// MatricesIn finds up to limit strings that look like ids of matrices, in a text of any format.
func MatricesIn(text []byte, limit int) (found []string) {
	for _, id := range matrixPattern.FindAll(text, limit) {
		found = append(found, string(id))
	}
	return found
}

// Source issues the ids of one kind.
type Source struct{ prefix, noun, boot, suffix string }

// NewSource makes a source of ids that start with prefix. noun is for error messages.
func NewSource(prefix, noun string, origin Origin) Source {
	s := Source{prefix: prefix, noun: noun, boot: origin.Boot}
	if origin.Node != "" {
		s.suffix = "_" + origin.Node
	}
	return s
}

func random() string { return strings.ToLower(rand.Text()[:randomLength]) }

func withChecksum(boot string) string {
	return fmt.Sprintf("%s%04x", boot, uint16(crc32.ChecksumIEEE([]byte(boot))))
}

// New makes an id.
func (s Source) New() string { return s.prefix + s.boot + random() + s.suffix }

// NewPersistent makes an id that stays valid after a restart.
func (s Source) NewPersistent() string {
	return s.prefix + withChecksum(persistentBoot) + random() + s.suffix
}

// Unknown is the error for an id that does not exist. It is Gone if the id is from before a restart. Otherwise it is NotFound,
// and why is the hint, which should say how such things come to be deleted.
func (s Source) Unknown(id, why string) *problem.Problem {
	origin, valid := Parse(id)
	if !valid || !strings.HasPrefix(id, s.prefix) {
		return problem.New(problem.NotFound, "there is no %s %s", s.noun, problem.Quote(id)).WithHint("%s", why)
	}
	p := problem.New(problem.NotFound, "there is no %s %q", s.noun, id).WithHint("%s", why)
	if origin.Boot != s.boot && !origin.Persistent {
		p = problem.New(problem.Gone, "the %s %q did not outlast a restart of this server", s.noun, id).
			WithHint("It was deleted, or lost in a crash or in a restart that could not write it to --data-dir. Send it again.")
	}
	// An id with no replica's name has either been cut short, or is from a time when this server had no name.
	if origin.Node == "" && s.suffix != "" {
		if p.Code == problem.Gone {
			p.Detail += ", or has lost its end"
		}
		p.Hint = fmt.Sprintf("Ids here end in a replica's name, such as %s, so see that this one is whole. %s", s.suffix, p.Hint)
	}
	return p
}
