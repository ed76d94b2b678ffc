package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/conformance"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestAcknowledgedMatricesSurviveAKill(t *testing.T) {
	dir := t.TempDir()
	var mu sync.Mutex
	acknowledged := map[string]float64{}
	for round := range 4 {
		p := startServer(t, "--data-dir", dir)
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for scale := float64(1000*round + writer); ; scale += 4 {
					reply := p.Post("matrices?persist=true", servertest.Identity(200, scale))
					if reply.Status != http.StatusCreated {
						return
					}
					mu.Lock()
					acknowledged[reply.Matrix().ID] = scale
					mu.Unlock()
				}
			})
		}
		servertest.Eventually(t, "a file is half written", func() bool {
			unfinished, _ := filepath.Glob(filepath.Join(dir, "matrices", "*", "*.unfinished"))
			mu.Lock()
			defer mu.Unlock()
			return len(acknowledged) >= 10*(round+1) && len(unfinished) > 0
		})
		if err := p.Process.Kill(); err != nil || p.Wait() == nil {
			t.Fatal(err)
		}
		writers.Wait()
	}

	p := startServer(t, "--data-dir", dir)
	for id, scale := range acknowledged {
		if reply := p.Get("/v1/matrices/" + id + "/data"); string(reply.Body) != servertest.Identity(200, scale) {
			t.Errorf("%s came back as %d %.200q", id, reply.Status, reply.Body)
		}
	}
	// Those that were never acknowledged are whole or absent.
	files, _ := filepath.Glob(filepath.Join(dir, "matrices", "*", "*"))
	for _, file := range files {
		if reply := p.Get("/v1/matrices/" + strings.TrimSuffix(filepath.Base(file), ".matrix") + "/data"); reply.Status != http.StatusOK {
			t.Errorf("%s gave %s", file, reply.Body)
		}
	}
}

// A limit on the size of files fails a write part of the way through, as a full disk does, and needs no privilege.
func TestFullDiskHarmsNothing(t *testing.T) {
	dir := t.TempDir()
	p := startServer(t, "--data-dir", dir)
	limit := func(bytes uint64) {
		if err := unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	large := servertest.Identity(100, 4)
	kept := p.Post("matrices?persist=true", large).Matrix().ID
	limit(10_000)
	upload := "/v1/matrices/" + p.Post("uploads?persist=true", `{"dtype": "float64", "shape": [100, 100]}`).Matrix().ID
	for _, reply := range []servertest.Reply{
		p.Post("matrices?persist=true", large), p.Post("getrf?store=true&persist=true&outputs=piv,lu", large),
		p.Do(t.Context(), http.MethodPut, upload+"/data", large[128:]),
	} {
		if got := reply.Problem(); got.Code != problem.DiskFull || got.Status != http.StatusInsufficientStorage {
			t.Errorf("got %d %.300s", reply.Status, reply.Body)
		}
	}
	files, _ := os.ReadDir(filepath.Join(dir, "matrices", "anonymous"))
	if len(files) != 1 || p.Metric("linalgd_stored_matrices") != 2 ||
		string(p.Post("potrf?a="+kept, "").Body) != servertest.Identity(100, 2) {
		t.Errorf("the folder has %v", files)
	}
	limit(unix.RLIM_INFINITY)
	if m := p.Do(t.Context(), http.MethodPut, upload+"/data", "\x00", "Content-Range", "bytes 0-0/*").Matrix(); !m.Persisted ||
		string(p.Get(upload+"/data").Body) != large {
		t.Errorf("sending a part again gave %+v", m)
	}
}

func TestTenTimesTheLoadThatMemoryHolds(t *testing.T) {
	if conformance.Quick() {
		t.Skip("the race detector's own memory would hide the server's")
	}
	const hostMemory, n = 64 << 20, 512
	p := startServer(t, "--host-memory", fmt.Sprint(hostMemory))
	npy := servertest.Identity(n, 4)
	form, formType := servertest.Form("a", npy)
	row := strings.Repeat("0,", n-1) + "0"
	bodies := [][2]string{
		{npy}, {form, formType}, {strings.Repeat(row+"\n", n)}, {"[" + strings.Repeat("["+row+"],", n-1) + "[" + row + "]]"},
		{fmt.Sprintf("%%%%MatrixMarket matrix coordinate real general\n%d %d 0\n", n, n)},
	}
	var mu sync.Mutex
	statuses := map[int]int{}
	var clients sync.WaitGroup
	// Each job holds an operand and a result.
	for client := range 10 * hostMemory / (2 * 8 * n * n) {
		clients.Go(func() {
			for round := range 3 {
				kind := (client + round) % len(bodies)
				reply := p.Post("add?alpha=0.5&format=npy", bodies[kind][0], "Content-Type", bodies[kind][1])
				want := servertest.Identity(n, []float64{2, 2, 0, 0, 0}[kind])
				if string(reply.Body) != want && (reply.Problem().Code != problem.Busy || reply.Header.Get("Retry-After") == "") {
					t.Errorf("got %d %.300q", reply.Status, reply.Body)
				}
				mu.Lock()
				statuses[reply.Status]++
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	// The worker's figure counts the shared memory a second time.
	worker := p.device(t).PID
	peak := servertest.Resident(t, p.Process.Pid, "VmHWM") + servertest.Resident(t, worker, "VmHWM") - servertest.Resident(t, worker,
		"RssShmem")
	if t.Logf("statuses %v, and at most %d MiB resident", statuses, peak>>20); peak > hostMemory+256<<20 || statuses[http.StatusOK] == 0 {
		t.Error("that is too much memory, or too little work")
	}
	http.DefaultClient.CloseIdleConnections()
	servertest.Eventually(t, "no memory or goroutine is left", func() bool {
		return p.Metric("linalgd_host_memory_used_bytes") == 0 && p.Metric("go_goroutines") < 25
	})
}
