package disk

import (
	"encoding/json"
	"io"
	"os"
	"time"
)

// Metadata is what can change about a matrix. Its lives are durations, so the time for which a server is down does not count.
type Metadata struct {
	// NameVersion orders the bindings of Name. KeptByName is set if the matrix lasts for as long as it has that.
	Name        string `json:"name,omitempty"`
	NameVersion int64  `json:"name_version,omitempty"`
	KeptByName  bool   `json:"kept_by_name,omitempty"`
	// TTL is how long it lasts after each use, and Remaining how much of that is left, which may be negative. Leases has what is left of each.
	TTL       time.Duration            `json:"ttl_ns,omitempty"`
	Remaining time.Duration            `json:"remaining_ns,omitempty"`
	SoftTTL   bool                     `json:"soft_ttl,omitempty"`
	Leases    map[string]time.Duration `json:"leases_ns,omitempty"`
	UsedAt    time.Time                `json:"used_at"`
	// HandOvers counts the times that it has moved to another replica. Of two copies, that with more is the later.
	HandOvers int `json:"hand_overs,omitempty"`
	// MayHaveCopy is set once a hand-over has begun. If that was interrupted, another replica has the matrix too.
	MayHaveCopy bool `json:"may_have_copy,omitempty"`
}

// WriteMetadata replaces the matrix's metadata with e's. It is as durable as Write.
func (d *Dir) WriteMetadata(e Entry) error {
	write := func(w io.Writer) error { return json.NewEncoder(w).Encode(e.Metadata) }
	return d.toProblem(replaceFile(d.pathWith(e, metadataSuffix), !e.Temporary, write), e, "written")
}

// readMetadata reports a file that cannot be read, and returns nil. The matrix then opens without its name.
func (d *Dir) readMetadata(e Entry) *Metadata {
	var metadata Metadata
	text, err := os.ReadFile(d.pathWith(e, metadataSuffix))
	if err == nil && json.Unmarshal(text, &metadata) != nil {
		err = damageError("its metadata is not valid JSON")
	}
	if d.toProblem(err, e, "read") != nil {
		return nil
	}
	return &metadata
}
