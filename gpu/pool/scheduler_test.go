package pool

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/metrics"
)

// testScheduler is a scheduler of GPUs with two streams and 100 bytes each, and a clock that moves only when told.
type testScheduler struct {
	scheduler
	now time.Time
}

func newTestScheduler(models ...string) *testScheduler {
	b := &testScheduler{scheduler: scheduler{calibration: calibration{}}}
	for i, model := range models {
		spec := process.Device{Name: fmt.Sprint("gpu", i), Kind: process.GPU, MemoryBytes: 100}
		d := &device{Device: spec, state: api.Healthy, streams: make([]*taskState, 2)}
		d.info.Model = model
		b.devices = append(b.devices, d)
	}
	return b
}

func work(seconds float64, bytes int64) plan.Work {
	return plan.Work{Op: "gemm", Flops: seconds * 20e12, PeakBytes: bytes, CachedPeakBytes: bytes}
}

func (b *testScheduler) submit(w plan.Work) *taskState {
	t := &taskState{Task: Task{Work: w, Device: "auto"}, wakeRun: func() {}}
	b.enqueue(t)
	b.schedule(b.now)
	return t
}

func (b *testScheduler) finish(t *taskState) {
	t.device.release(t, slices.Concat(slices.Collect(maps.Keys(t.Work.Stored)), slices.Collect(maps.Keys(t.Work.Stores))))
	b.schedule(b.now)
}

func expectPlaces(t *testing.T, want []string, tasks ...*taskState) {
	t.Helper()
	var got []string
	for _, task := range tasks {
		got = append(got, task.outcome.Device)
	}
	if !slices.Equal(got, want) {
		t.Errorf("placed on %q, want %q", got, want)
	}
}

func TestWorkGoesWhereItFinishesFirst(t *testing.T) {
	b := newTestScheduler("same", "same")
	// Each device holds one job, but the second's is nearly nothing.
	expectPlaces(t, []string{"gpu0", "gpu1", "gpu1", "gpu0", ""},
		b.submit(work(10, 1)), b.submit(work(0.1, 1)), b.submit(work(10, 1)), b.submit(work(5, 1)), b.submit(work(1, 1)))
	if b.devices[0].queued != 0 || b.devices[1].queued != 1 {
		t.Errorf("the last job should be counted on the device with less to do")
	}
}

func TestMeasuredRatesSteerWork(t *testing.T) {
	b := newTestScheduler("slow", "fast")
	b.calibration.observe(b.devices[0], work(1, 1), plan.Run{Timing: api.Timing{Compute: 50000}})
	first, second, third := b.submit(work(1, 1)), b.submit(work(1, 1)), b.submit(work(1, 1))
	expectPlaces(t, []string{"gpu1", "gpu1", ""}, first, second, third)
	b.finish(first)
	expectPlaces(t, []string{"gpu1"}, third)
}

func TestFreeStreamBeatsWaitingForAnIdenticalDevice(t *testing.T) {
	b := newTestScheduler("same", "same")
	b.devices[1].state = api.Starting
	b.submit(work(0.001, 1))
	b.submit(work(0.001, 1))
	b.devices[1].state = api.Healthy
	expectPlaces(t, []string{"gpu1", "gpu1"}, b.submit(work(100, 1)), b.submit(work(1, 1)))
}

func TestSmallWorkOvertakesButDoesNotStarveLargeWork(t *testing.T) {
	b := newTestScheduler("only")
	running, blocked, small := b.submit(work(10, 60)), b.submit(work(10, 95)), b.submit(work(0.01, 10))
	expectPlaces(t, []string{"gpu0", "", "gpu0"}, running, blocked, small)
	b.finish(small)

	// Long after the running job was due, small work still passes, and long work still may not.
	b.now = b.now.Add(time.Minute)
	long, small := b.submit(work(1000, 10)), b.submit(work(0.01, 10))
	expectPlaces(t, []string{"", "gpu0"}, long, small)
	b.finish(small)
	b.finish(running)
	expectPlaces(t, []string{"gpu0", ""}, blocked, long)
}

func TestCardBudget(t *testing.T) {
	const gib = 1 << 30
	for _, c := range [][3]int64{
		{0, 80 * gib, 40 * gib}, {2 * gib, 80 * gib, 2 * gib}, {100 * gib, 80 * gib, 79 * gib}, {2 * gib, gib, gib / 2}, {0, 0, 1},
	} {
		if got := cardBudget(c[0], c[1]); got != c[2] {
			t.Errorf("asking for %d of %d gave %d", c[0], c[1], got)
		}
	}
}

func TestTenantsGetEqualTime(t *testing.T) {
	b := newTestScheduler("only")
	b.devices[0].streams = make([]*taskState, 1)
	send := func(tenant string, count int, seconds float64) {
		for range count {
			b.enqueue(&taskState{Task: Task{Work: work(seconds, 1), Device: "auto", Tenant: tenant}})
			b.schedule(b.now)
		}
	}
	send("flood", 500, 1)
	send("long", 20, 10)
	send("late", 100, 0.5)
	had := map[string]float64{}
	for had["late"] < 50 {
		running := b.devices[0].streams[0]
		had[running.Tenant] += running.Work.Flops / 20e12
		b.finish(running)
	}
	if math.Abs(had["flood"]-50) > 2 || math.Abs(had["long"]-50) > 10 {
		t.Errorf("the seconds were %v", had)
	}
}

// Whatever arrives, ends or is run again, no device is given more than it has, and every task gets its turn.
func TestRandomSchedulesKeepTheRules(t *testing.T) {
	for seed := range uint64(50) {
		b, random := newTestScheduler("fast", "fast", "slow"), rand.New(rand.NewPCG(seed, 1))
		p := &Pool{config: Config{Metrics: metrics.New()}}
		var arrived, ended int
		for step := 0; step < 300 || ended < arrived; step++ {
			if step > 3000 {
				t.Fatalf("seed %d: %d tasks never ran", seed, arrived-ended)
			}
			b.now = b.now.Add(time.Duration(random.IntN(1000)) * time.Millisecond)
			d := b.devices[random.IntN(3)]
			switch running := d.streams[random.IntN(2)]; {
			case step < 300 && random.IntN(2) == 0:
				w := work(random.ExpFloat64(), 1+random.Int64N(80))
				id := random.IntN(8)
				w.Stored = map[string]int64{fmt.Sprint(id): int64(5 * id)}
				selection := []string{"auto", d.Name}[random.IntN(2)]
				b.enqueue(&taskState{Task: Task{Work: w, Device: selection, Tenant: fmt.Sprint(random.IntN(3))}})
				arrived++
			case running == nil:
			case running.attempts == 1 && random.IntN(8) == 0:
				d.release(running, nil)
				running.avoidDevice, running.ranOutOfMemory, p.waiting = d, random.IntN(2) == 0, b.waiting
				p.requeue(running, retryFailedCheck)
				b.waiting = p.waiting
			default:
				d.release(running, slices.Collect(maps.Keys(running.Work.Stored)))
				ended++
			}
			b.schedule(b.now)
			b.checkRules(t, seed)
		}
	}
}

func (b *testScheduler) checkRules(t *testing.T, seed uint64) {
	idle := true
	for _, d := range b.devices {
		running := slices.Collect(d.running())
		if idle = idle && len(running) == 0; d.reservedBytes()+d.cache.bytes > d.MemoryBytes {
			t.Fatalf("seed %d: %s holds %d and %d bytes", seed, d.Name, d.reservedBytes(), d.cache.bytes)
		}
		for _, r := range running {
			if r.attempts > 1 && len(running) > 1 || r.Device != "auto" && r.Device != d.Name {
				t.Fatalf("seed %d: %+v runs on %s, one of %d", seed, r, d.Name, len(running))
			}
		}
	}
	if idle && len(b.waiting) > 0 {
		t.Fatalf("seed %d: %d tasks wait for idle devices", seed, len(b.waiting))
	}
}

func TestTiledWorkLeavesMemoryForSmallJobsOnly(t *testing.T) {
	b, large := newTestScheduler("one"), work(10, 1000)
	large.MinTiledBytes = 5
	first, second, small := b.submit(large), b.submit(large), b.submit(work(0.1, 12))
	expectPlaces(t, []string{"gpu0", "", "gpu0"}, first, second, small)
	if d := b.devices[0]; first.usesCache || first.reservedBytes != d.tileBudget(large) || d.reservedBytes() > d.MemoryBytes {
		t.Errorf("it holds %d bytes with a budget of %d, and %d are reserved", first.reservedBytes, d.tileBudget(large), d.reservedBytes())
	}
	if large.MinTiledBytes = 101; b.submit(large).err == nil {
		t.Error("work whose smallest tiles do not fit was queued")
	}
}

func TestOnlyAGPUTilesWorkThatFits(t *testing.T) {
	d, fits := newTestScheduler("one").devices[0], work(1, 60)
	if fits.MinTiledBytes = 5; d.tileBudget(fits) != 0 {
		t.Error("work that gains nothing is tiled")
	}
	if fits.PrefersTiles = true; d.tileBudget(fits) != 60 || d.recopiedBytes(fits) != 0 {
		t.Errorf("the budget is %d, and %d bytes are copied again", d.tileBudget(fits), d.recopiedBytes(fits))
	}
	if d.Kind = process.CPU; d.tileBudget(fits) != 0 {
		t.Error("a CPU tiles work that fits")
	}
}

func TestSplitUsesOnlyIdleDevicesOfTheSameModel(t *testing.T) {
	large, fits := work(10, 1000), work(10, 60)
	large.MinTiledBytes, large.Shares = 5, anyNumber
	fits.MinTiledBytes, fits.Shares, fits.PrefersTiles = 5, anyNumber, true
	for _, c := range []struct {
		work plan.Work
		want []string
	}{{large, []string{"gpu0", "gpu4", "gpu5"}}, {fits, []string{"gpu0", "gpu5"}}} {
		b := newTestScheduler("same", "same", "same", "other", "same", "same")
		b.devices[2].state = api.Unresponsive
		b.devices[4].cache.release(b.devices[4].cache.acquire("stored", 50))
		// The second is behind it in the queue, but has no other device.
		first, second := &taskState{Task: Task{Work: c.work, Device: "auto"}}, &taskState{Task: Task{Work: work(1, 1), Device: "gpu1"}}
		b.enqueue(first)
		b.enqueue(second)
		if started := b.schedule(b.now); len(started) != len(c.want)+1 {
			t.Errorf("%d tasks started", len(started))
		}
		expectPlaces(t, c.want, first.shares...)
	}

	brief := work(1e-4, 101)
	brief.MinTiledBytes, brief.Shares, brief.Flops = 5, anyNumber, 1000
	if len(newTestScheduler("same", "same").submit(brief).shares) != 1 {
		t.Error("brief work was split")
	}
}

func TestOutcomesOfSharesAreCombined(t *testing.T) {
	share := func(device string, compute api.Millis, residual api.Float) *taskState {
		step := api.Step{Compute: compute, Residual: &residual, Tiles: &api.Tiles{ToDeviceBytes: 7}}
		run := plan.Run{Timing: api.Timing{Compute: compute}, Steps: []api.Step{step}, ToDeviceBytes: 7}
		return &taskState{Task: Task{Work: plan.Work{Flops: 4e9}}, outcome: Outcome{Device: device, Attempts: 1, Run: run}}
	}
	first, second := share("gpu1", 1000, 1), share("gpu0", 2000, 3)
	first.shares = []*taskState{first, second}
	combined := first.combinedOutcome()
	if step := combined.Steps[0]; combined.Device != "gpu1" || len(combined.Devices) != 2 || combined.Timing.Compute != 2000 ||
		combined.ToDeviceBytes != 14 ||
		step.Compute != 2000 || step.GFlops != 4 || *step.Residual != 3 || step.Tiles.ToDeviceBytes != 14 {
		t.Errorf("got %+v", combined)
	}
	for _, unchecked := range first.shares {
		step := &unchecked.outcome.Steps[0]
		step.Residual, unchecked.outcome.Warnings = nil, []api.Warning{{Detail: "not checked"}}
		if combined = first.combinedOutcome(); combined.Steps[0].Residual != nil || len(combined.Warnings) != 1 {
			t.Errorf("with a share that was not checked, got %+v", combined)
		}
		step.Residual, unchecked.outcome.Warnings = new(api.Float(1)), nil
	}
}

func TestReplayRunsOnlyOnTheSameModel(t *testing.T) {
	b := newTestScheduler("one", "other", "one")
	b.devices[0].state = api.Down
	replay := func() *taskState {
		task := newReplay(b.devices[0], []*loggedJob{{work: work(1, 1)}})
		b.waiting = append(b.waiting, task)
		b.schedule(b.now)
		return task
	}
	expectPlaces(t, []string{"gpu2", "gpu2", ""}, replay(), replay(), replay())
	b.devices[2].state = api.Down
	if task := replay(); !task.ended || task.err == nil {
		t.Errorf("with only another model up, it went to %q", task.outcome.Device)
	}
}

// BenchmarkJobInALongQueue is the scheduler's cost for one job among 64 callers. It runs under the pool's lock, so it bounds throughput.
func BenchmarkJobInALongQueue(b *testing.B) {
	s := newTestScheduler("only")
	var tasks []*taskState
	for range 64 {
		tasks = append(tasks, s.submit(work(1e-4, 1)))
	}
	for b.Loop() {
		s.finish(tasks[0])
		tasks = append(tasks[1:], s.submit(work(1e-4, 1)))
	}
}

func anyNumber(available int) int { return available }
