package handlers_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const illConditioned = `{"inputs": {"a": [[1,0],[0,1e-30]], "b": [1,0]}, "outputs": ["x"], "fetch": ["x"],
	"steps": [{"op": "gesv", "in": {"a": "a", "b": "b"}, "out": {"x": "x"}}]}`

// holdings is one of each kind of thing that a server holds.
type holdings struct {
	// values has each matrix's, by its id or its name.
	values        map[string]string
	brief, leased string
	job           api.Job
}

func storeHoldings(t *testing.T, c *servertest.Client) holdings {
	h := holdings{brief: c.Post("matrices?ttl=500", "[1]").Matrix().ID, leased: c.Store("[2]")}
	c.Do(t.Context(), http.MethodPatch, "/v1/matrices", `{"ids": `+jsonList(h.leased)+`, "lease": "child", "ttl": 900}`)
	c.Do(t.Context(), http.MethodDelete, "/v1/matrices", `{"ids": `+jsonList(h.leased)+`, "lease": "creator"}`)
	c.Post("matrices?name=stiffness", "[3]")
	c.Post("matrices?name=stiffness", "[4]")
	c.Post("matrices?name=kept&persist=true", "[5]")
	h.job = c.Post("jobs?wait=50", illConditioned, "Idempotency-Key", "once").Job()
	h.values = map[string]string{
		h.brief: "[1]", h.leased: "[2]", "stiffness": "[4]", "kept": "[5]", c.Store(`{"data": [], "shape": [0, 2]}`): "[]",
		c.Post("potrf?store=true", "[[4,2],[2,10]]").Job().Outputs["factor"].ID:                   "[[2,0],[1,3]]",
		c.Post("gemm?store=true&soft_ttl=true", `{"a": [[2]], "b": [[3]]}`).Job().Outputs["c"].ID: "[[6]]",
	}
	return h
}

func (h holdings) expect(t *testing.T, c *servertest.Client) {
	t.Helper()
	for id, seconds := range map[string]time.Duration{h.brief: 500, h.leased: 900} {
		m := c.Get("/v1/matrices/" + id).Matrix()
		if m.ExpiresAt == nil || m.Persisted || (time.Until(*m.ExpiresAt)-seconds*time.Second).Abs() > time.Minute {
			t.Errorf("a matrix that had %d s left is %+v", seconds, m)
		}
	}
	if named, kept := c.Get("/v1/matrices/stiffness").Matrix(), c.Get("/v1/matrices/kept").Matrix(); named.ExpiresAt != nil ||
		named.Persisted || !kept.Persisted {
		t.Errorf("got %+v and %+v", named, kept)
	}
	for id, want := range h.values {
		expectValues(t, c, id, want)
		expectBody(t, c.Post("add?format=json&a="+id, ""), want)
	}
	for _, reply := range []servertest.Reply{
		c.Get("/v1/jobs/" + h.job.ID), c.Post("jobs?wait=50", illConditioned, "Idempotency-Key", "once"),
	} {
		if got := reply.Job(); got.ID != h.job.ID || len(got.Warnings) != 1 || got.Outputs["x"].ID != h.job.Outputs["x"].ID {
			t.Errorf("the job's record is %s", reply.Body)
		}
	}
}

func TestPlannedRestartLosesNothing(t *testing.T) {
	o := servertest.Options{DataDir: t.TempDir(), Tokens: tokens, WriteAfter: time.Hour}
	s := servertest.Start(t, o)
	held := storeHoldings(t, s.As(firstToken))
	for range 2 {
		if lost := s.Service.WriteOut(t.Context()); len(lost) > 0 {
			t.Fatalf("lost %+v", lost)
		}
		// What has been written out can be read, but a change to it would be lost.
		stopping := s.As(firstToken)
		expectValues(t, stopping, "stiffness", "[4]")
		for _, reply := range []servertest.Reply{
			stopping.Delete("/v1/matrices/kept"), change(t, stopping, held.brief, `{"name": "late"}`), stopping.Post("matrices", "[1]"),
		} {
			expectCode(t, reply, problem.Draining, "stopping")
		}
		expectBody(t, stopping.Do(t.Context(), http.MethodPatch, "/v1/matrices", renewal(5, held.brief)), `"unavailable":["`+held.brief)

		o.DataDir = snapshot(t, o.DataDir)
		s = servertest.Start(t, o)
		held.expect(t, s.As(firstToken))
		expectCode(t, s.As(secondToken).Get("/v1/matrices/stiffness"), problem.NotFound, "")
	}

	after := s.As(firstToken)
	change(t, after, "stiffness", `{"persist": true}`)
	change(t, after, held.brief, `{"ttl": 0.001}`)
	after.Do(t.Context(), http.MethodDelete, "/v1/matrices", `{"ids": `+jsonList(held.leased)+`, "lease": "child"}`)
	for _, id := range []string{held.brief, held.leased} {
		servertest.Eventually(t, "its files go when it does", func() bool {
			files, _ := filepath.Glob(filepath.Join(o.DataDir, "matrices", "first", id+".*"))
			return len(files) == 0 && after.Get("/v1/matrices/"+id).Problem().Code == problem.NotFound
		})
	}
	if files := persistedFiles(o.DataDir); len(files) != 2 {
		t.Errorf("the persisted files are %v", files)
	}
}

func TestWhatIsNotWrittenOutIsGone(t *testing.T) {
	dir := t.TempDir()
	s := servertest.Start(t, servertest.Options{DataDir: dir})
	late, persisted := s.Post("matrices?name=late", "[1]").Matrix().ID, s.Post("matrices?persist=true", "[2]").Matrix().ID
	noTime, cancel := context.WithCancel(t.Context())
	cancel()
	if lost := s.Service.WriteOut(noTime); len(lost) != 1 || lost[0].ID != late || lost[0].Name != "late" {
		t.Errorf("lost %+v", lost)
	}
	after := servertest.Start(t, servertest.Options{DataDir: snapshot(t, dir)})
	expectCode(t, after.Get("/v1/matrices/"+late), problem.Gone, late)
	expectCode(t, after.Get("/v1/matrices/late"), problem.Gone, late)
	expectValues(t, after.Client, persisted, "[2]")

	// A power cut may leave a file that was not flushed short, or with zeros in it.
	s.Service.WriteOut(t.Context())
	for _, spoil := range []func([]byte) []byte{
		func(file []byte) []byte { return file[:len(file)/2] }, func(file []byte) []byte { return append(file[:len(file)-8], make([]byte, 8)...) },
	} {
		copied := snapshot(t, dir)
		path := filepath.Join(copied, "matrices", "anonymous", late+".temporary")
		if file, err := os.ReadFile(path); err != nil || os.WriteFile(path, spoil(file), 0o600) != nil {
			t.Fatal(err)
		}
		expectCode(t, servertest.Start(t, servertest.Options{DataDir: copied}).Get(dataOf("late")), problem.Gone, late)
	}
}

// The files in testdata were written by the first release that had them.
func TestStoredFolderStillOpens(t *testing.T) {
	s := servertest.Start(t, servertest.Options{DataDir: snapshot(t, "testdata/written_out")})
	for name, want := range map[string]string{"stiffness": "[4]", "kept": "[5]"} {
		expectValues(t, s.Client, name, want)
	}
	var lives []string
	for _, m := range listOf[api.Matrix](t, s.Client, "/v1/matrices") {
		if m.ExpiresAt != nil && time.Until(*m.ExpiresAt) > time.Minute {
			lives = append(lives, time.Until(*m.ExpiresAt).Round(100*time.Second).String())
		}
	}
	jobs := listOf[api.Job](t, s.Client, "/v1/jobs")
	if fmt.Sprint(lives) != "[1h0m0s 1h0m0s 1h0m0s 1h0m0s 15m0s 8m20s]" || len(jobs) != 1 || len(jobs[0].Warnings) != 1 {
		t.Errorf("the matrices have %v left, and the jobs are %+v", lives, jobs)
	}
}

func withDisks(t *testing.T, o servertest.Options) (a, b, c *servertest.Server) {
	each := []servertest.Options{o, o, o}
	for i := range each {
		each[i].DataDir = t.TempDir()
	}
	replicas := servertest.StartCluster(t, each...)
	return replicas[0], replicas[1], replicas[2]
}

func TestRemovedReplicasIDsKeepWorking(t *testing.T) {
	a, b, c := withDisks(t, servertest.Options{Tokens: tokens, WriteAfter: time.Hour})
	held := storeHoldings(t, c.As(firstToken))
	// The second hand-over moves what the first one brought.
	for _, leaving := range []*servertest.Server{c, b} {
		leaving.Parts.Cluster.MarkStopping()
		if left := leaving.Service.HandOver(t.Context(), true); len(left) > 0 {
			t.Fatalf("left %+v", left)
		}
		leaving.Parts.Cluster.Leave(t.Context())
		if count, _ := leaving.Parts.Store.Usage(); count != 0 {
			t.Errorf("it still has %d matrices", count)
		}
		held.expect(t, a.As(firstToken))
	}
	expectBody(t, a.As(firstToken).Do(t.Context(), http.MethodPatch, "/v1/matrices", renewal(5, held.brief)), `{"not_found":[],"unavailable":[]}`)
}

func TestHandOverWithoutDisks(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{DataDir: t.TempDir()})
	a, b := replicas[0], replicas[1]
	id, persisted := b.Post("matrices?name=k", "[1,2]").Matrix().ID, b.Post("matrices?persist=true", "[3]").Matrix().ID
	b.Parts.Cluster.MarkStopping()
	if left := b.Service.HandOver(t.Context(), true); len(left) != 1 || !strings.Contains(left[0].Err.Error(), "no --data-dir") {
		t.Errorf("left %+v", left)
	}
	expectNode(t, a.Get(dataOf(id)+"?format=json"), "a", "[1,2]")
	expectNode(t, a.Get(dataOf(persisted)+"?format=json"), "b", "[3]")
}

func TestInterruptedHandOverLeavesOneWholeCopy(t *testing.T) {
	a, b, c := withDisks(t, servertest.Options{})
	id := c.Post("matrices?persist=true&name=k", identity(40, 1)).Matrix().ID
	count := func() (total int) {
		for _, s := range []*servertest.Server{a, b, c} {
			held, _ := s.Parts.Store.Usage()
			total += held
		}
		return total
	}
	for _, spoil := range []func(string) string{
		func(sent string) string { return sent[:len(sent)-100] }, func(sent string) string { return sent[:len(sent)-9] + "x" + sent[len(sent)-8:] },
	} {
		_, left := c.Parts.Store.HandOver(t.Context(), func(ctx context.Context, bytes int64, encode func(io.Writer) error) error {
			return c.Parts.Cluster.SendMatrix(ctx, bytes, func(w io.Writer) error {
				var whole strings.Builder
				err := encode(&whole)
				_, _ = io.WriteString(w, spoil(whole.String()))
				return err
			})
		})
		if len(left) != 1 || count() != 1 {
			t.Fatalf("a spoilt copy left %+v, and %d copies", left, count())
		}
	}

	// It arrives twice, and its sender hears of neither.
	c.Parts.Store.HandOver(t.Context(), func(ctx context.Context, bytes int64, encode func(io.Writer) error) error {
		return errors.Join(c.Parts.Cluster.SendMatrix(ctx, bytes, encode), c.Parts.Cluster.SendMatrix(ctx, bytes, encode), io.EOF)
	})
	servertest.Eventually(t, "one copy is left", func() bool { return count() == 1 })
	expectNode(t, b.Get("/v1/matrices/k"), "a", id)
}

func TestDeletingOneCopyDeletesThatOfAReplicaWhichIsDown(t *testing.T) {
	for name, away := range map[string]int{"the receiver": 0, "the sender": 1} {
		t.Run(name, func(t *testing.T) {
			start := func(dirs [2]string) []*servertest.Server {
				return servertest.StartCluster(t,
					servertest.Options{DataDir: dirs[0], Down: dirs[0] == ""}, servertest.Options{DataDir: dirs[1], Down: dirs[1] == ""})
			}
			live := [2]string{t.TempDir(), t.TempDir()}
			sender := start(live)[1]
			id := sender.Post("matrices?persist=true", "[1]").Matrix().ID
			// These are the folders as a crash would leave them, just after the matrix has arrived.
			var crashed [2]string
			sender.Parts.Store.HandOver(t.Context(), func(ctx context.Context, bytes int64, encode func(io.Writer) error) error {
				err := sender.Parts.Cluster.SendMatrix(ctx, bytes, encode)
				crashed = [2]string{snapshot(t, live[0]), snapshot(t, live[1])}
				return err
			})
			backup, alone := snapshot(t, crashed[away]), crashed
			alone[away] = ""
			if reply := start(alone)[0].Delete("/v1/matrices/" + id); reply.Status != http.StatusNoContent {
				t.Fatalf("deleting gave %s", reply.Body)
			}

			crashed[1-away] = snapshot(t, crashed[1-away])
			back := start(crashed)[away]
			servertest.Eventually(t, "the other copy is deleted", func() bool {
				log, _ := os.ReadFile(filepath.Join(crashed[away], "names.jsonl"))
				return back.Get(dataOf(id)).Status == http.StatusNotFound && strings.Contains(string(log), id)
			})

			restored := [2]string{snapshot(t, crashed[0]), snapshot(t, crashed[1])}
			if err := os.CopyFS(filepath.Join(restored[away], "matrices"), os.DirFS(filepath.Join(backup, "matrices"))); err != nil {
				t.Fatal(err)
			}
			back = start(restored)[away]
			expectCode(t, back.Get(dataOf("unknown")), problem.NotFound, "unknown")
			expectValues(t, back.Client, id, "[1]")
		})
	}
}
