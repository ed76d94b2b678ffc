// Package ids makes the ids of jobs and stored matrices: unguessable, and marked with the boot of the server that gave them.
package ids

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// An id is a prefix, a mark and a random part. The mark is the boot's name and its checksum, by which an id that some
// server gave is told from one that none did.
const bootLength, markLength, randomLength = 6, 10, 26

// lasting stands in the place of a boot's name. No boot has it, since their names have no 0.
const lasting = "disk00"

// Source gives the ids of one kind.
type Source struct{ prefix, noun, mark string }

// NewSource makes a source of ids that start with prefix, for things of this name.
func NewSource(prefix, noun string) Source {
	return Source{prefix, noun, mark(random()[:bootLength])}
}

func random() string { return strings.ToLower(rand.Text()[:randomLength]) }

func mark(boot string) string {
	return fmt.Sprintf("%s%04x", boot, uint16(crc32.ChecksumIEEE([]byte(boot))))
}

// New makes an id.
func (s Source) New() string { return s.prefix + s.mark + random() }

// NewLasting makes an id that outlives the boot.
func (s Source) NewLasting() string { return s.prefix + mark(lasting) + random() }

// IsLasting reports whether NewLasting made an id.
func (s Source) IsLasting(id string) bool { return strings.HasPrefix(id, s.prefix+mark(lasting)) }

// Unknown is the problem of an id that names nothing now. why says how one of this boot's may have come to that.
func (s Source) Unknown(id, why string) *problem.Problem {
	rest, found := strings.CutPrefix(id, s.prefix)
	if found && len(rest) == markLength+randomLength && rest[:markLength] == mark(rest[:bootLength]) && rest[:markLength] != s.mark && !s.IsLasting(id) {
		return problem.New(problem.Gone, "the %s %s is from before this server started", s.noun, problem.Quote(id)).
			WithHint("Only a matrix that is stored with persist=true outlives a restart. Send it again.")
	}
	return problem.New(problem.NotFound, "there is no %s %s", s.noun, problem.Quote(id)).WithHint("%s", why)
}
