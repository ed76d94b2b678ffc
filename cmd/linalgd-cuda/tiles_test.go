//go:build cuda && faults

package main

import (
	"bytes"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// knownProduct is two factors of order n and their product, as files. Each factor has rank one and small whole entries,
// so the product is exact and takes only n² operations to find.
func knownProduct(n int) (a, b, want string) {
	file := func(entry func(i, j int) int) string {
		a := array.NewArray(array.NewSpec(array.Float64, n, n))
		for i := range n * n {
			a.Set(i, complex(float64(entry(i/n, i%n)), 0))
		}
		return servertest.NPY(a)
	}
	var dot int
	for k := range n {
		dot += (1 + k%5) * (1 + k%3)
	}
	return file(func(i, k int) int { return (1 + i) * (1 + k%5) }), file(func(k, j int) int { return (1 + k%3) * (1 + j%1009) }),
		file(func(i, j int) int { return (1 + i) * dot * (1 + j%1009) })
}

func expectTiled(t *testing.T, reply servertest.Reply, want string) api.Job {
	t.Helper()
	job := reply.Job()
	if string(reply.Body) != want || job.Steps[0].Tiles == nil || job.Steps[0].Residual == nil {
		t.Fatalf("got %d %.200q, as %+v", reply.Status, reply.Body, job)
	}
	t.Log(reply.Header.Get("Linalgd-Job"))
	return job
}

func TestTilesSpreadOverTwoWorkersOnOneCard(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0", "gpu1"}, HostMemory: 2 << 30, DeviceMemory: 32 << 20})
	a, b, want := knownProduct(6001)
	target := "gemm?a=" + s.Store(a) + "&b=" + s.Store(b)
	spread, pinned := expectTiled(t, s.Post(target, ""), want), expectTiled(t, s.Post(target+"&device=gpu1", ""), want)
	if len(spread.Devices) != 2 || pinned.Devices != nil {
		t.Fatalf("it ran on %v, and pinned on %v", spread.Devices, pinned.Devices)
	}

	// A worker that is stopped takes its share and cannot end it, so it is sure to die with it.
	pid := s.Device("gpu1").PID
	servertest.Freeze(t, pid)
	reply := make(chan servertest.Reply, 1)
	go func() { reply <- s.Post(target, "") }()
	servertest.Eventually(t, "gpu1 has a share", func() bool { return s.Device("gpu1").BusyStreams == 1 })
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if job := expectTiled(t, <-reply, want); job.Attempts != 2 || s.Device("gpu0").Restarts != 0 {
		t.Errorf("got %+v", job)
	}
}

func TestTilesOverlapAProductThatFits(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}, HostMemory: 4 << 30, DeviceMemory: 4 << 30})
	a, b, want := knownProduct(6001)
	expectTiled(t, s.PostForm("gemm", "a", a, "b", b), want)

	reply := s.Post("gemm?a="+s.Store(a), b)
	if reply.Status != http.StatusOK || strings.Contains(reply.Header.Get("Linalgd-Job"), "tiles") || s.Device("gpu0").MemoryCached == 0 {
		t.Errorf("with a stored operand, got %s and %+v", reply.Header.Get("Linalgd-Job"), s.Device("gpu0"))
	}
}

// storedBy runs a job that stores its outputs, and gives the id of one with the job's record.
func storedBy(t *testing.T, s *servertest.Server, job, body, output string) (string, api.Job) {
	t.Helper()
	var stored struct{ Outputs map[string]api.Matrix }
	reply := s.Post(job+"&store=true", body)
	if err := json.Unmarshal(reply.Body, &stored); err != nil || stored.Outputs[output].ID == "" {
		t.Fatalf("%s gave %d %.300q", job, reply.Status, reply.Body)
	}
	return stored.Outputs[output].ID, reply.Job()
}

func gaussian(t *testing.T, s *servertest.Server, dtype, shape string) string {
	id, _ := storedBy(t, s, "random?distribution=normal&seed=1&dtype="+dtype+"&shape="+shape, "{}", "result")
	return id
}

func TestEmulatedProductIsReplayedWithTheSameBits(t *testing.T) {
	s := servertest.Start(t, servertest.Options{
		Devices: []string{"gpu0"}, HostMemory: 2 << 30, DeviceMemory: 4 << 30, WriteAfter: time.Hour,
	})
	a := gaussian(t, s, "float32", "7000,7000")
	product := "gemm?a=" + a + "&b=" + a
	first, job := storedBy(t, s, product, "", "c")
	if job.Steps[0].Method != api.MethodOzaki {
		t.Skipf("the %s is faster natively", s.Device("gpu0").Model)
	}
	want := s.Get("/v1/matrices/" + first + "/data").Body
	lost, _ := storedBy(t, s, product, "", "c")
	s.Kill("gpu0")
	if got := s.Get("/v1/matrices/" + lost + "/data").Body; !bytes.Equal(got, want) || s.Device("gpu0").Restarts != 1 {
		t.Errorf("after %d restarts it is %.200q", s.Device("gpu0").Restarts, got)
	}
}

func TestStagesSpreadOverTwoWorkersOnOneCard(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0", "gpu1"}, HostMemory: 2 << 30, DeviceMemory: 96 << 20})
	// The matrix is indefinite, but positive definite with the shift. Its first column is the right side, so x is 1 and then zeros.
	const n = 6001
	a := reference.Build(n, n, func(i, j int) complex128 { return complex(math.Sin(float64(1+i*j)), 0) })
	operand := s.Store(servertest.NPY(a.Array(array.Float64, false)))
	for solver, shift := range map[string]complex128{"gesv?": 0, "posv?shift=500&": 500} {
		b := reference.Build(n, 1, func(i, _ int) complex128 { return a.At(i, 0) })
		b.Data[0] += shift
		reply := s.Post(solver+"a="+operand+"&b="+s.Store(servertest.NPY(b.Array(array.Float64, false))), "")
		if job := reply.Job(); reply.Status != http.StatusOK || len(job.Devices) != 2 || job.Steps[0].RCond == nil {
			t.Fatalf("%s gave %d %.200q, as %+v", solver, reply.Status, reply.Body, job)
		}
		x := array.Elements[float64](bytes.Clone(reply.Body[len(reply.Body)-8*n:]))
		if x[0]--; !(max(slices.Max(x), -slices.Min(x)) < 1e-8) {
			t.Errorf("%s: x is off by %g to %g", solver, slices.Min(x), slices.Max(x))
		}
	}
}
