package names

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

// Three replicas bind and delete a few names, with clocks that disagree, and exchange changes in a random order.
func TestReplicasAgreeOnceTheyHaveExchanged(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		tables := []*Table{NewTable(), NewTable(), NewTable()}
		tables[0].maxVersion = 1 << 62
		cursors, latest := map[[2]int]string{}, map[string]Binding{}
		fetch := func(to, from int) {
			for _, b := range tables[from].Since(cursors[[2]int{to, from}]) {
				tables[to].Put(b)
			}
			cursors[[2]int{to, from}] = tables[from].Cursor()
		}
		for step := range 200 {
			at, name := random.IntN(3), strconv.Itoa(random.IntN(4))
			b := tables[at].Get("lab", name)
			switch action := random.IntN(3); {
			case action == 0:
				fetch(at, random.IntN(3))
				continue
			case action == 1 && b.ID != "":
				b.Deleted = true
			default:
				b = Binding{Tenant: "lab", Name: name, ID: strconv.Itoa(step), Version: tables[at].NextVersion()}
			}
			if tables[at].Put(b); tables[at].Get("lab", name) != b {
				t.Fatalf("seed %d: a replica does not see its own change %+v", seed, b)
			}
			if b.supersedes(latest[name]) {
				latest[name] = b
			}
		}
		for _, pair := range [][2]int{{1, 0}, {2, 1}, {1, 2}, {0, 1}} {
			fetch(pair[0], pair[1])
		}
		for name, want := range latest {
			for i, table := range tables {
				if got := table.Get("lab", name); got != want || len(table.Since(table.Cursor())) > 0 {
					t.Fatalf("seed %d: replica %d has %+v, want %+v", seed, i, got, want)
				}
			}
		}
	}
}

func TestOnlyTombstonesAreForgotten(t *testing.T) {
	table := NewTable()
	for i := range maxTombstones + 2 {
		table.Put(Binding{Name: strconv.Itoa(i), ID: "m", Version: 1, Deleted: i > 0})
	}
	if all := table.Since("another table's cursor"); len(all) != maxTombstones+1 || table.Get("", "0").ID == "" || table.Get("", "1").ID != "" {
		t.Errorf("%d bindings are left", len(all))
	}
}
