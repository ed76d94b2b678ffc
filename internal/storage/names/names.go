// Package names keeps the names that tenants give to their matrices. Every replica has the whole table, and they exchange their
// changes. Where two disagree the later binding wins, so they agree in the end whatever the order of the exchanges.
package names

import (
	"cmp"
	"container/list"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxTombstones is how many deleted names are remembered, for replicas that are down and still have an earlier binding.
const maxTombstones = 100_000

// Binding says which matrix a tenant's name stands for.
type Binding struct {
	Tenant string `json:"tenant"`
	Name   string `json:"name"`
	ID     string `json:"id"`
	// Version is the time of the binding in nanoseconds, raised if need be above every version that its replica had seen.
	Version int64 `json:"version"`
	// Persisted is set once the matrix is, so that whatever takes the name from it is persisted too.
	Persisted bool `json:"persisted,omitempty"`
	// Deleted makes it a tombstone: the matrix no longer has the name. It keeps its version, so it hides no later binding.
	Deleted bool `json:"deleted,omitempty"`
}

// IDTombstone says that a matrix has been deleted, for a replica that may have a copy. It has the id as its name, which no name can equal.
func IDTombstone(tenant, id string) Binding {
	return Binding{Tenant: tenant, Name: id, ID: id, Deleted: true}
}

func (b Binding) supersedes(other Binding) bool {
	order := cmp.Or(cmp.Compare(b.Version, other.Version), cmp.Compare(b.ID, other.ID))
	return order > 0 || order == 0 && !other.Deleted && (b.Deleted || b.Persisted && !other.Persisted)
}

type key struct{ tenant, name string }

type entry struct {
	Binding
	// change is its number in the order of this table's changes.
	change int64
}

// Table is one replica's copy of all bindings. It is not safe for concurrent use.
type Table struct {
	byKey map[key]*list.Element
	// bound and tombstones have the entries, in the order of their changes.
	bound, tombstones list.List
	// epoch tells this table's cursors from those that the replica gave out before a restart.
	epoch               string
	changes, maxVersion int64
}

// NewTable makes an empty table.
func NewTable() *Table { return &Table{byKey: map[key]*list.Element{}, epoch: rand.Text()} }

// Get returns a name's binding or tombstone, or the zero value.
func (t *Table) Get(tenant, name string) Binding {
	if e := t.byKey[key{tenant, name}]; e != nil {
		return e.Value.(entry).Binding
	}
	return Binding{}
}

// Find searches the whole table for the binding of an id.
func (t *Table) Find(tenant, id string) (b Binding, found bool) {
	for e := t.bound.Front(); e != nil; e = e.Next() {
		if each := e.Value.(entry).Binding; each.ID == id && each.Tenant == tenant {
			return each, true
		}
	}
	return Binding{}, false
}

// NextVersion returns a version that supersedes every binding that the table has seen.
func (t *Table) NextVersion() int64 {
	t.maxVersion = max(t.maxVersion+1, time.Now().UnixNano())
	return t.maxVersion
}

// Put records a binding, unless the table has a later one for the name.
func (t *Table) Put(b Binding) {
	k := key{b.Tenant, b.Name}
	if e := t.byKey[k]; e != nil {
		old := e.Value.(entry)
		if !b.supersedes(old.Binding) {
			return
		}
		t.listOf(old.Binding).Remove(e)
	}
	t.changes, t.maxVersion = t.changes+1, max(t.maxVersion, b.Version)
	t.byKey[k] = t.listOf(b).PushBack(entry{b, t.changes})
	if t.tombstones.Len() > maxTombstones {
		oldest := t.tombstones.Remove(t.tombstones.Front()).(entry)
		delete(t.byKey, key{oldest.Tenant, oldest.Name})
	}
}

func (t *Table) listOf(b Binding) *list.List {
	if b.Deleted {
		return &t.tombstones
	}
	return &t.bound
}

// Cursor stands for the table as it is now.
func (t *Table) Cursor() string { return t.epoch + "-" + strconv.FormatInt(t.changes, 10) }

// Since lists what has changed since Cursor gave a cursor. For any other text it lists everything.
func (t *Table) Since(cursor string) (changed []Binding) {
	var seen int64
	if number, own := strings.CutPrefix(cursor, t.epoch+"-"); own {
		seen, _ = strconv.ParseInt(number, 10, 64)
	}
	for _, l := range []*list.List{&t.bound, &t.tombstones} {
		for e := l.Back(); e != nil && e.Value.(entry).change > seen; e = e.Prev() {
			changed = append(changed, e.Value.(entry).Binding)
		}
	}
	slices.Reverse(changed)
	return changed
}
