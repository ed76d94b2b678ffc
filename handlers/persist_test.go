package handlers_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// snapshot copies a data folder as it is, which is what a power cut would leave at best.
func snapshot(t *testing.T, dir string) string {
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestEveryWayToPersistOutlivesARestart(t *testing.T) {
	dir := t.TempDir()
	before := servertest.Start(t, servertest.Options{DataDir: dir, Tokens: tokens}).As(firstToken)
	upload := before.Post("uploads", `{"dtype": "float32", "shape": [2, 2], "order": "F", "triangle": "upper", "persist": true}`).Matrix()
	factors := before.Post("getrf?store=true&persist=true", "[[1,2],[3,4]]").Job().Outputs
	kept := []api.Matrix{
		before.Post("matrices?persist=true", identity(40, 9)).Matrix(),
		before.Post("uploads?persist=true", `{"dtype": "complex64", "shape": [0, 3]}`).Matrix(),
		before.Do(t.Context(), http.MethodPut, dataOf(upload.ID), "abcdefghijkl").Matrix(), factors["lu"], factors["piv"],
		before.Post("potrf?store=true&persist=true", "[[4,2],[2,10]]").Job().Outputs["factor"],
		before.Post("jobs?wait=50&persist=true", onePlan).Job().Outputs["c"],
	}
	passing, deleted := before.Store("[1]"), before.Post("matrices?persist=true", "[2]").Matrix().ID
	unfinished := before.Post("uploads?persist=true", `{"dtype": "float64", "shape": [1]}`).Matrix()
	before.Delete("/v1/matrices/" + deleted)

	s := servertest.Start(t, servertest.Options{DataDir: snapshot(t, dir), Tokens: labTokens})
	after := s.As(firstToken)
	held := s.As(adminToken).Metric(`linalgd_tenant_bytes{tenant="first"}`)
	if s.Parts.Host.Used() != 0 || held != 8*40*40+12+32+8+24+8 || unfinished.Persisted || unfinished.ExpiresAt == nil {
		t.Errorf("%d bytes are loaded, and an unfinished upload is %+v", s.Parts.Host.Used(), unfinished)
	}
	for _, m := range kept {
		if got := after.Get(dataOf(m.ID)); !m.Persisted || m.ExpiresAt != nil || got.Status != http.StatusOK ||
			!bytes.Equal(got.Body, before.Get(dataOf(m.ID)).Body) {
			t.Errorf("%+v came back as %.200q", m, got.Body)
		}
		expectCode(t, s.As(secondToken).Get(dataOf(m.ID)), problem.NotFound, "")
	}
	if got := after.Post(fmt.Sprintf("getrs?lu=%s&piv=%s&format=csv", factors["lu"].ID, factors["piv"].ID),
		"[2,4]"); string(got.Body) != "0.0\n1\n" {
		t.Errorf("solving gave %s", got.Body)
	}
	expectCode(t, after.Get(dataOf(passing)), problem.Gone, "")
	expectCode(t, after.Get(dataOf(deleted)), problem.NotFound, "")
	expectCode(t, after.Get(dataOf(unfinished.ID)), problem.NotFound, "")
	expectCode(t, after.Do(t.Context(), http.MethodPatch, "/v1/matrices/"+kept[0].ID, `{"ttl": 1}`), problem.Conflict, "persisted")
	expectCode(t, after.Post("matrices?persist=true&ttl=5", "[1]"), problem.BadRequest, "never expires")
	expectCode(t, after.Post("potrf?persist=true", "[[1]]"), problem.BadRequest, "nothing is stored")
	expectCode(t, servertest.Start(t, servertest.Options{}).Post("matrices?persist=true", "[1]"), problem.BadRequest, "--data-dir")
}

func TestMoreIsPersistedThanMemoryHolds(t *testing.T) {
	s := servertest.Start(t, servertest.Options{DataDir: t.TempDir(), HostMemory: 1 << 20})
	var clients sync.WaitGroup
	for client := range 2 {
		clients.Go(func() {
			var ids []string
			for j := range 12 {
				ids = append(ids, s.Post("matrices?persist=true", identity(100, float64((j+1)*(j+1)))).Matrix().ID)
			}
			for round := range 36 {
				j := (round*5 + client) % 12
				if reply := s.Post("potrf?a="+ids[j], ""); string(reply.Body) != identity(100, float64(j+1)) {
					t.Errorf("matrix %d gave %d %.200q", j, reply.Status, reply.Body)
				}
			}
		})
	}
	clients.Wait()
	var ids, inputs []string
	for i := range 6 {
		ids = append(ids, s.Post("matrices?persist=true", identity(160, 4)).Matrix().ID)
		inputs = append(inputs, fmt.Sprintf(`"a%d": {"id": %q}`, i, ids[i]))
	}
	for i, id := range ids {
		// Only three fit at once, so the others wait.
		clients.Go(func() { expectCode(t, s.Post("potrf?outputs=logdet&a="+id, ""), "", "") })
		clients.Go(func() { expectCode(t, s.Post("posv?outputs=logdet&a="+id+"&b="+ids[(i+3)%6], ""), "", "") })
	}
	clients.Wait()
	expectCode(t, s.Post("jobs", `{"inputs": {`+strings.Join(inputs, ",")+`}, "steps": [{"op": "add", "in": {"a": "a0"}}]}`),
		problem.TooLarge, "at once")
	// They give way to a job that needs nearly everything, too.
	expectCode(t, s.Post("potrf", identity(250, 4)), "", "")
}

func TestDamagedFileHarmsNoOther(t *testing.T) {
	dir := t.TempDir()
	before := servertest.Start(t, servertest.Options{DataDir: dir})
	persist := func() string { return before.Post("matrices?persist=true", identity(8, 4)).Matrix().ID }
	sound, damage := persist(), map[string]func([]byte) []byte{}
	flip := func(at int) func([]byte) []byte {
		return func(file []byte) []byte {
			file[(at+len(file))%len(file)] ^= 2
			return file
		}
	}
	want := map[string]string{}
	for words, change := range map[string]func([]byte) []byte{
		"does not start": flip(0), "format version 3": flip(8), "header does not match": flip(30), "elements do not match": flip(-100),
		"calls for": func(file []byte) []byte { return file[:len(file)-1] }, "ends early": func([]byte) []byte { return nil },
	} {
		id := persist()
		damage[id], want[id] = change, words
	}
	dir = snapshot(t, dir)
	path := func(id string) string { return filepath.Join(dir, "matrices", "anonymous", id+".matrix") }
	for id, change := range damage {
		file, _ := os.ReadFile(path(id))
		if err := os.WriteFile(path(id), change(file), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	s := servertest.Start(t, servertest.Options{DataDir: dir})
	for id, words := range want {
		expectCode(t, s.Get(dataOf(id)), problem.Damaged, words)
		reply := s.Post("potrf?a="+id, "")
		if expectCode(t, reply, problem.Damaged, id); strings.Contains(string(reply.Body), dir) {
			t.Errorf("the reply shows the folder: %s", reply.Body)
		}
		if status := s.Delete("/v1/matrices/" + id).Status; status != http.StatusNoContent {
			t.Errorf("deleting gave %d", status)
		} else if _, err := os.Stat(path(id)); err == nil {
			t.Error("the file is still there")
		}
	}
	if reply := s.Post("potrf?a="+sound, ""); string(reply.Body) != identity(8, 2) ||
		s.Metric(`linalgd_disk_errors_total{code="damaged"}`) == 0 {
		t.Errorf("got %.200q", reply.Body)
	}
}
