//go:build e2e

package e2e

// These tests restart and remove real servers under clients that hold handles, and kill them while they save their matrices.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestRollingRestartAndScaleDownUnderClients(t *testing.T) {
	sh := newShell(t)
	f := startFleet(t, "--streams", "2", "--token-file", write(t, sh.path("tokens"), twoTenants))
	var clients []*daemon
	for i, token := range []string{visionToken, visionToken, physicsToken} {
		python := sh.with("PYTHONPATH="+inCheckout("python/src"), "LINALGD_URL="+f.URL, "LINALGD_TOKEN="+token, "OPENBLAS_NUM_THREADS=1")
		clients = append(clients, python.start(inCheckout(".tools/python/bin/python"), inCheckout("e2e/testdata/keep_computing.py"), fmt.Sprint(i)))
	}
	turns := func(client *daemon) int { return strings.Count(client.log.String(), "turn\n") }
	awaitTurns := func() {
		for _, client := range clients {
			want := turns(client) + 2
			servertest.Eventually(t, "a client goes on", func() bool { return turns(client) >= want || client.hasEnded() })
			if client.hasEnded() {
				t.Fatalf("a client failed:\n%s", client.log)
			}
		}
	}
	stop := func(r *replica, signal syscall.Signal, event string) {
		if status := r.stop(signal); status != 0 || len(r.log.Lines("level", "ERROR")) > 0 {
			t.Fatalf("%s exited with %d:\n%s", r.name, status, r.log)
		}
		line := r.log.Lines("msg", event)[0]
		if t.Logf("%s has %s %v matrices", r.name, event, line["matrices"]); line["matrices"] == 0.0 {
			t.Errorf("%s held nothing", r.name)
		}
	}
	restart := func(r *replica) {
		stop(r, syscall.SIGTERM, "written out")
		r.start()
		f.awaitAllConnected()
		awaitTurns()
	}

	awaitTurns()
	for _, r := range f.replicas {
		restart(r)
	}
	stop(f.replicas[2], syscall.SIGUSR1, "handed over")
	if files := must(filepath.Glob(f.replicas[2].shell.path("c/matrices/*/*"))); len(files) > 0 {
		t.Errorf("the removed replica still has %v", files)
	}
	awaitTurns()

	// As the manual says, the others then restart without it in their lists.
	f.replicas = f.replicas[:2]
	for _, r := range f.replicas {
		r.flags = append(r.flags, "--peers", fmt.Sprintf("a=%s,b=%s", f.replicas[0].URL, f.replicas[1].URL))
		restart(r)
	}
	for _, client := range clients {
		if status := client.stop(syscall.SIGUSR2); status != 0 {
			t.Errorf("a client failed its last check:\n%s", client.log)
		}
		t.Logf("a client made %d turns", turns(client))
	}
}

// filled is a vector of 2 MB, whose entries show which one it is and where they belong.
func filled(value int) string {
	a := array.NewArray(array.NewSpec(array.Int64, 1<<18))
	for at := 0; at < len(a.Data); at += 8 {
		binary.LittleEndian.PutUint64(a.Data[at:], uint64(value<<32+at))
	}
	return servertest.NPY(a)
}

const killedMatrices = 60

// storeMany stores matrices named m0, m1 and so on, and persists every other one. Writing a few of the others in replica a's folder
// will hang, as on a failing disk, so that a test can kill a server before it has finished.
func storeMany(t *testing.T, r *replica) {
	for i := range killedMatrices {
		reply := r.Post(fmt.Sprintf("matrices?name=m%d&persist=%v", i, i%2 == 0), filled(i))
		if reply.Status != http.StatusCreated {
			t.Fatalf("storing gave %s", reply.Body)
		}
		if folder := r.shell.path("a/matrices/anonymous"); i%2 == 1 && i < 14 {
			pipe := filepath.Join(folder, reply.Matrix().ID+".temporary.unfinished")
			if err := errors.Join(os.MkdirAll(folder, 0o700), syscall.Mkfifo(pipe, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// expectWholeOrGone returns how many of those are gone. Only one that was not persisted may be.
func expectWholeOrGone(t *testing.T, c *servertest.Client) (gone int) {
	t.Helper()
	for i := range killedMatrices {
		switch reply := c.Get(fmt.Sprintf("/v1/matrices/m%d/data", i)); {
		case i%2 == 1 && reply.Problem().Code == problem.Gone:
			gone++
		case string(reply.Body) != filled(i):
			t.Errorf("m%d gave %d: %.200q", i, reply.Status, reply.Body)
		}
	}
	return gone
}

// killOnceThere kills a replica as soon as some files match a pattern in the fleet's folder.
func killOnceThere(t *testing.T, r *replica, count int, pattern string) {
	servertest.Eventually(t, "the files appear", func() bool { return len(must(filepath.Glob(r.shell.path(pattern)))) >= count })
	r.stop(syscall.SIGKILL)
}

func TestKilledWhileWritingOut(t *testing.T) {
	f := startFleet(t, "--drain-delay", "0")
	a := f.replicas[0]
	storeMany(t, a)
	a.signal(syscall.SIGTERM)
	killOnceThere(t, a, 1, "a/matrices/*/*.temporary")
	a.start()
	f.awaitAllConnected()
	if gone := expectWholeOrGone(t, f.Client); gone == 0 || gone == killedMatrices/2 {
		t.Errorf("%d are gone, so the kill did not come in the middle", gone)
	}
}

func TestWhatIsNotWrittenInTimeIsLogged(t *testing.T) {
	f := startFleet(t, "--drain-delay", "0", "--save-timeout", "1s")
	a := f.replicas[0]
	storeMany(t, a)
	a.stop(syscall.SIGTERM)
	logged := a.log.Lines("msg", "matrix not saved")
	a.start()
	if gone := expectWholeOrGone(t, a.Client); gone == 0 || gone != len(logged) || logged[0]["tenant"] != "anonymous" {
		t.Errorf("%d are gone, and the log has %v", gone, logged)
	}
}

func TestRemovalWithNobodyToTakeTheMatricesLosesNone(t *testing.T) {
	for name, othersGet := range map[string]syscall.Signal{"the others are down": syscall.SIGTERM, "the others have left": syscall.SIGUSR1} {
		t.Run(name, func(t *testing.T) {
			f := startFleet(t, "--drain-delay", "0")
			a := f.replicas[0]
			id := a.Post("matrices", filled(1)).Matrix().ID
			for _, other := range f.replicas[1:] {
				other.stop(othersGet)
			}
			a.signal(syscall.SIGUSR1)
			if othersGet == syscall.SIGTERM {
				servertest.Eventually(t, "it says why it waits", func() bool {
					return len(a.log.Lines("msg", "waiting for a replica to take the matrices")) > 0
				})
				a.signal(syscall.SIGTERM)
			}
			servertest.Eventually(t, "it gives up", a.hasEnded)
			if status := a.ProcessState.ExitCode(); status != 1 {
				t.Errorf("it exited with %d", status)
			}
			a.start()
			if reply := a.Get("/v1/matrices/" + id + "/data"); string(reply.Body) != filled(1) {
				t.Errorf("the matrix gave %d: %.200q", reply.Status, reply.Body)
			}
		})
	}
}

func TestNameLostInACrashCanBeDeleted(t *testing.T) {
	f := startFleet(t, "--drain-delay", "0")
	a, b := f.replicas[0], f.replicas[1]
	a.Post("matrices?name=lost", filled(1))
	a.Post("matrices?name=other", filled(1))
	a.stop(syscall.SIGKILL)
	a.start()
	f.awaitAllConnected()
	for _, r := range f.replicas {
		if p := r.Get("/v1/matrices/lost").Problem(); p.Code != problem.Gone || strings.Count(p.Detail, `"lost"`) != 1 {
			t.Fatalf("after the crash, %s says %s: %s", r.name, p.Code, p.Detail)
		}
	}
	if reply := b.Delete("/v1/matrices/lost"); reply.Status != http.StatusNoContent {
		t.Errorf("deleting gave %s", reply.Body)
	}
	reply := b.Do(t.Context(), http.MethodDelete, "/v1/matrices", `{"ids": ["other", "lost"]}`)
	if !strings.Contains(string(reply.Body), `"not_found":["lost"]`) {
		t.Errorf("deleting a list gave %s", reply.Body)
	}
	for _, r := range f.replicas {
		for _, name := range []string{"lost", "other"} {
			if code := r.Get("/v1/matrices/" + name).Problem().Code; code != problem.NotFound {
				t.Errorf("after deleting, %s is %q", name, code)
			}
		}
	}
}

func TestKilledWhileHandingOver(t *testing.T) {
	for name, victim := range map[string]int{"the sender": 2, "a receiver": 0} {
		t.Run(name, func(t *testing.T) {
			f := startFleet(t, "--drain-delay", "0")
			c, killed := f.replicas[2], f.replicas[victim]
			storeMany(t, c)
			c.signal(syscall.SIGUSR1)
			killOnceThere(t, killed, 3, "a/matrices/*/*.matrix")
			if killed != c {
				servertest.Eventually(t, "the rest goes to the other replica", c.hasEnded)
				f.replicas = f.replicas[:2]
				if load := f.replicas[1].Get("/loadz").Body; !strings.Contains(string(load), `"received_total"`) {
					t.Errorf("the other replica's load is %s", load)
				}
			}
			killed.start()
			f.awaitAllConnected()
			gone := expectWholeOrGone(t, f.Client)
			if killed != c && (gone > 0 || c.ProcessState.ExitCode() != 0) {
				t.Errorf("%d are gone, and the sender exited with %d", gone, c.ProcessState.ExitCode())
			}
			servertest.Eventually(t, "each has one copy", func() bool { return f.sum("linalgd_stored_matrices") == float64(killedMatrices-gone) })
		})
	}
}
