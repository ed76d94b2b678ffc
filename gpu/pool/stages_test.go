package pool_test

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// system is a server whose devices cannot hold a stored system of equations. The solution has 1 + i%5 in row i.
type system struct {
	*servertest.Server
	t        *testing.T
	operands string
	// used is the host memory in use when no job is.
	used int64
}

const systemOrder = 768

func startSystem(t *testing.T, devices ...string) system {
	s := servertest.Start(t, servertest.Options{Devices: devices, DeviceMemory: 1200 << 10})
	// It is indefinite, so LU swaps rows. With a shift of 100 it is positive definite.
	a := reference.Build(systemOrder, systemOrder, func(i, j int) complex128 { return complex(math.Sin(float64(1+i*j)), 0) })
	b := reference.Mul(a, reference.Build(systemOrder, 1, func(i, _ int) complex128 { return complex(float64(1+i%5), 0) }))
	store := func(m reference.Dense) string { return s.Store(servertest.NPY(m.Array(array.Float64, false))) }
	operands := "a=" + store(a) + "&b=" + store(b)
	return system{s, t, operands, s.Parts.Host.Used()}
}

func (s system) solve(ctx context.Context) <-chan servertest.Reply {
	reply := make(chan servertest.Reply, 1)
	go func() {
		reply <- s.Do(ctx, http.MethodPost, "/v1/gesv?check_condition=false&"+s.operands, "", "Linalgd-Tag", "solve")
	}()
	return reply
}

func (s system) expect(reply servertest.Reply, attempts int) api.Job {
	s.t.Helper()
	job := reply.Job()
	if reply.Status != http.StatusOK || job.Attempts != attempts || job.Steps[0].Residual == nil || *job.Steps[0].Info != 0 {
		s.t.Fatalf("got %d %.200q, as %+v", reply.Status, reply.Body, job)
	}
	for i, x := range array.Elements[float64](slices.Clone(reply.Body[len(reply.Body)-8*systemOrder:])) {
		if !(math.Abs(x-float64(1+i%5)) < 1e-6) {
			s.t.Fatalf("x[%d] is %v", i, x)
		}
	}
	return job
}

// holdHelper starts the solve, and returns once cpu1 is stuck in a share. The first stages are never shared, so they are over by then.
func (s system) holdHelper(ctx context.Context) <-chan servertest.Reply {
	s.Set("cpu1", servertest.Hold, true)
	reply := s.solve(ctx)
	servertest.Eventually(s.t, "cpu1 has a share", func() bool { return s.Holding("cpu1") })
	return reply
}

func TestFactorizationIsSharedAmongIdleDevices(t *testing.T) {
	s := startSystem(t, "cpu0", "cpu1", "cpu2")
	if job := s.expect(<-s.solve(t.Context()), 1); !slices.Equal(job.Devices, []string{"cpu0", "cpu1", "cpu2"}) {
		t.Errorf("it ran on %v", job.Devices)
	}
	job := s.expect(s.Post("gesv?device=cpu2&"+s.operands, ""), 1)
	if job.Devices != nil || job.Device != "cpu2" || job.Steps[0].RCond == nil {
		t.Errorf("with one device named, it ran as %+v", job)
	}
}

func TestLostWorkerCostsOnlyItsShareOfAFactorization(t *testing.T) {
	s := startSystem(t, "cpu0", "cpu1")
	copied := s.expect(s.Post("gesv?check_condition=false&device=cpu0&"+s.operands, ""), 1).Steps[0].Tiles.ToDeviceBytes
	reply := s.holdHelper(t.Context())
	progress := s.Parts.Pool.Progress(runningJob(t, s.Server))
	if progress == nil || !(progress.Fraction > 0 && progress.Fraction < 0.5) {
		t.Errorf("early in the factorization, its progress is %+v", progress)
	}
	if err := syscall.Kill(s.Device("cpu1").PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	s.Set("cpu1", servertest.Hold, false)
	s.expect(<-reply, 2)

	// A wrong result is found by the share's own check, and the blocks before it are not copied again.
	s.Set("cpu1", servertest.CorruptOnce, true)
	if again := s.expect(<-s.solve(t.Context()), 2).Steps[0].Tiles.ToDeviceBytes; again > copied*5/4 {
		t.Errorf("it copied %d bytes, but %d with no fault", again, copied)
	}
	expectSeries(t, s.Server, map[string]float64{`worker_restarts_total{device="cpu0"}`: 0, `worker_restarts_total{device="cpu1"}`: 1})
}

func TestProgressHoldsWhileALostShareRunsAgain(t *testing.T) {
	s := startSystem(t, "cpu0", "cpu1")
	reply := s.holdHelper(t.Context())
	path, furthest := "/v1/jobs/"+runningJob(t, s.Server), 0.0
	poll := func() (job api.Job) {
		decode(t, s.Get(path), &job)
		if job.Progress == nil || job.Progress.Fraction < furthest {
			t.Fatalf("after %v, the progress is %+v", furthest, job.Progress)
		}
		furthest = job.Progress.Fraction
		return job
	}
	servertest.Eventually(t, "only the held share is left", func() bool { return s.Device("cpu0").BusyStreams == 0 })
	before := poll().Progress.Fraction
	servertest.Eventually(t, "the held share adds to the progress", func() bool { return poll().Progress.Fraction > before })

	if err := syscall.Kill(s.Device("cpu1").PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the share has started again", func() bool {
		poll()
		return s.Metric(`linalgd_worker_restarts_total{device="cpu1"}`) == 1 && s.Device("cpu1").BusyStreams == 1
	})
	poll()
	s.Set("cpu1", servertest.Hold, false)
	s.expect(<-reply, 2)
}

func TestFactorizationOutlastsADeviceThatStaysDown(t *testing.T) {
	s := startSystem(t, "cpu0", "cpu1")
	reply := s.holdHelper(t.Context())
	s.Set("cpu1", servertest.RefuseToStart, true)
	if err := syscall.Kill(s.Device("cpu1").PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	s.expect(<-reply, 2)
}

func TestCancelledFactorizationHoldsItsWorkspaceUntilItsSharesEnd(t *testing.T) {
	s := startSystem(t, "cpu0", "cpu1")
	ctx, hangUp := context.WithCancel(t.Context())
	s.holdHelper(ctx)
	hangUp()
	servertest.Eventually(t, "the job is cancelled", func() bool {
		return s.Metric(`linalgd_jobs_total{device="cpu0",op="gesv",outcome="cancelled"}`) == 1
	})
	const factorBytes = 8 * systemOrder * systemOrder
	if held := s.Parts.Host.Used() - s.used; held < factorBytes || held > factorBytes*11/10 {
		t.Errorf("the job holds %d bytes of host memory, and its factors take %d", held, factorBytes)
	}
	s.Set("cpu1", servertest.Hold, false)
	servertest.Eventually(t, "the workspace is released", func() bool { return s.Parts.Host.Used() == s.used })
}

func TestStreamedCholeskyStoresAFactorThatSolves(t *testing.T) {
	s := startSystem(t, "cpu0", "cpu1")
	a, b, _ := strings.Cut(s.operands, "&")
	if got := s.Post("potrf?"+a, "").Problem(); got.Code != problem.NotPositiveDefinite {
		t.Errorf("an indefinite matrix gave %+v", got)
	}
	before := s.Parts.Host.Used()
	var factor struct{ Outputs struct{ Factor api.Matrix } }
	decode(t, s.Post("potrf?store=true&shift=100&"+a, ""), &factor)
	if held := s.Parts.Host.Used() - before; held != 8*systemOrder*systemOrder {
		t.Errorf("the factor takes %d bytes", held)
	}
	got, want := s.Post("potrs?factor="+factor.Outputs.Factor.ID+"&"+b, ""), s.Post("posv?shift=100&"+s.operands, "")
	if got.Status != http.StatusOK || string(got.Body) != string(want.Body) {
		t.Errorf("potrs gave %.200q, and posv %.200q", got.Body, want.Body)
	}
	for call, hint := range map[string]string{"potrf?on_error=continue&" + a: "leave out on_error", "inv?" + a: "--device-memory"} {
		if got := s.Post(call, "").Problem(); got.Code != problem.TooLarge || !strings.Contains(got.Hint, hint) {
			t.Errorf("%s gave %+v", call, got)
		}
	}
}

func decode(t *testing.T, reply servertest.Reply, into any) {
	t.Helper()
	if err := json.Unmarshal(reply.Body, into); err != nil || reply.Status >= http.StatusMultipleChoices {
		t.Fatalf("got %d %.200q, or %v", reply.Status, reply.Body, err)
	}
}

func runningJob(t *testing.T, s *servertest.Server) string {
	t.Helper()
	var list struct{ Items []api.Job }
	decode(t, s.Get("/v1/jobs?tag=solve&state=running"), &list)
	return list.Items[0].ID
}
