package pool_test

import (
	"context"
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// pair is a server of two devices, and a product that neither can hold.
type pair struct {
	*servertest.Server
	t            *testing.T
	target, want string
	// operands is the host memory in use when no job is.
	operands int64
}

func startPair(t *testing.T) pair {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}, DeviceMemory: 256 << 10})
	entry := func(i, j int) complex128 { return complex(float64((i*i+3*j)%7-3), 0) }
	a, b := reference.Build(251, 270, entry), reference.Build(270, 240, entry)
	target := "/v1/gemm?a=" + s.Store(servertest.NPY(a.Array(array.Float64, false))) +
		"&b=" + s.Store(servertest.NPY(b.Array(array.Float64, true)))
	return pair{s, t, target, servertest.NPY(reference.Mul(a, b).Array(array.Float64, false)), s.Parts.Host.Used()}
}

// hold starts the product, and returns once each device has a share that cannot end.
func (p pair) hold(ctx context.Context) <-chan servertest.Reply {
	p.Set("cpu0", servertest.Hold, true)
	p.Set("cpu1", servertest.Hold, true)
	reply := make(chan servertest.Reply, 1)
	go func() { reply <- p.Do(ctx, http.MethodPost, p.target, "") }()
	servertest.Eventually(p.t, "both devices are at work", func() bool { return p.Holding("cpu0") && p.Holding("cpu1") })
	return reply
}

func (p pair) expect(reply servertest.Reply, attempts int) api.Job {
	p.t.Helper()
	job := reply.Job()
	if string(reply.Body) != p.want || job.Attempts != attempts || job.Steps[0].Residual == nil {
		p.t.Fatalf("got %d %.200q, as %+v", reply.Status, reply.Body, job)
	}
	return job
}

// expectMemoryHeldBy lets a share go on that has outlived its job, whose output must be there until then.
func (p pair) expectMemoryHeldBy(device string) {
	p.t.Helper()
	if p.Parts.Host.Used() == p.operands {
		p.t.Errorf("the output was released under %s", device)
	}
	p.Set(device, servertest.Hold, false)
	servertest.Eventually(p.t, "the output is released", func() bool { return p.Parts.Host.Used() == p.operands })
}

func TestLargeProductIsSplitAcrossIdleDevices(t *testing.T) {
	p := startPair(t)
	reply := p.hold(t.Context())
	p.Set("cpu0", servertest.Hold, false)
	p.Set("cpu1", servertest.Hold, false)
	job := p.expect(<-reply, 1)
	if copied := p.Metric(`linalgd_copied_bytes_total{device="cpu1",direction="to_host"}`); !slices.Equal(job.Devices,
		[]string{"cpu0", "cpu1"}) || copied != 251*240*8/2 {
		t.Errorf("it ran on %v, and cpu1 is counted for %v bytes", job.Devices, copied)
	}
}

func TestSplitSkipsBusyDevicesAndJobsThatNameADevice(t *testing.T) {
	p := startPair(t)
	// A share on cpu1 would never end.
	p.Set("cpu1", servertest.Hold, true)
	p.expect(p.Do(t.Context(), http.MethodPost, p.target+"&device=cpu0", ""), 1)
	held := launch(t.Context(), t, p.Server, "cpu1", 1)
	p.expect(p.Do(t.Context(), http.MethodPost, p.target, ""), 1)
	p.Set("cpu1", servertest.Hold, false)
	expectAnswer(t, <-held)
}

func TestShareRunsAgainByItself(t *testing.T) {
	p := startPair(t)
	reply := p.hold(t.Context())
	if err := syscall.Kill(p.Device("cpu1").PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	p.Set("cpu0", servertest.Hold, false)
	p.Set("cpu1", servertest.Hold, false)
	p.expect(<-reply, 2)

	p.Set("cpu1", servertest.CorruptOnce, true)
	p.expect(p.Do(t.Context(), http.MethodPost, p.target, ""), 2)
	expectSeries(t, p.Server, map[string]float64{`worker_restarts_total{device="cpu0"}`: 0, `worker_restarts_total{device="cpu1"}`: 1})
}

func TestShareThatFailsEndsTheJobAtOnce(t *testing.T) {
	p := startPair(t)
	held := p.hold(t.Context())
	p.Set("cpu1", servertest.Fail, true)
	p.Set("cpu1", servertest.Hold, false)
	if reply := <-held; reply.Problem().Code != problem.DeviceError || reply.Problem().Device != "cpu1" || !reply.LoggedOnce(p.Log) {
		t.Errorf("got %.300q", reply.Body)
	}
	p.expectMemoryHeldBy("cpu0")
}

func TestCancellationReachesEveryShare(t *testing.T) {
	p := startPair(t)
	ctx, hangUp := context.WithCancel(t.Context())
	p.hold(ctx)
	hangUp()
	servertest.Eventually(t, "the job is cancelled", func() bool {
		return p.Metric(`linalgd_jobs_total{device="cpu0",op="gemm",outcome="cancelled"}`) == 1
	})
	// A worker reads its messages in order, so it has had the cancellation once it has run a later job. A share that went
	// on regardless would then fail its check, and be reported.
	for _, device := range []string{"cpu0", "cpu1"} {
		p.Post("add?device="+device, "[[4]]")
		p.Set(device, servertest.Corrupt, true)
	}
	p.Set("cpu0", servertest.Hold, false)
	servertest.Eventually(t, "the first share has stopped", func() bool { return p.Device("cpu0").BusyStreams == 0 })
	p.expectMemoryHeldBy("cpu1")
	if lines := p.Log.Lines("msg", "cancelled job failed"); len(lines) > 0 {
		t.Errorf("a share went on: %v", lines)
	}
}
