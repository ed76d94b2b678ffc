package pool

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/launch"
	"github.com/linalgd/linalgd/internal/record"
)

// bench is a scheduler of GPUs with two streams and 100 bytes each, and a clock that moves only when told.
type bench struct {
	scheduler
	now time.Time
}

func newBench(models ...string) *bench {
	b := &bench{scheduler: scheduler{rates: rates{}}}
	for i, model := range models {
		d := &device{Device: launch.Device{Name: "gpu" + string(rune('0'+i)), Kind: launch.GPU, MemoryBytes: 100}, state: record.Healthy, streams: make([]*ticket, 2)}
		d.info.Model = model
		b.devices = append(b.devices, d)
	}
	return b
}

func work(seconds float64, bytes int64) record.Work {
	return record.Work{Op: "gemm", Flops: seconds * 20e12, DeviceBytes: bytes, KeepingBytes: bytes}
}

func (b *bench) submit(w record.Work) *ticket {
	t := &ticket{Task: Task{Work: w, Device: "auto"}}
	b.waiting = append(b.waiting, t)
	b.schedule(b.now)
	return t
}

func (b *bench) finish(t *ticket) {
	t.device.vacate(t, slices.Concat(slices.Collect(maps.Keys(t.Work.Stored)), slices.Collect(maps.Keys(t.Work.Stores))))
	b.schedule(b.now)
}

func expectPlaces(t *testing.T, want []string, tickets ...*ticket) {
	t.Helper()
	var got []string
	for _, ticket := range tickets {
		got = append(got, ticket.outcome.Device)
	}
	if !slices.Equal(got, want) {
		t.Errorf("placed on %q, want %q", got, want)
	}
}

func TestWorkGoesWhereItFinishesFirst(t *testing.T) {
	b := newBench("same", "same")
	// Each device holds one job, but the second's is nearly nothing.
	expectPlaces(t, []string{"gpu0", "gpu1", "gpu1", "gpu0", ""},
		b.submit(work(10, 1)), b.submit(work(0.1, 1)), b.submit(work(10, 1)), b.submit(work(5, 1)), b.submit(work(1, 1)))
	if b.devices[0].queued != 0 || b.devices[1].queued != 1 {
		t.Errorf("the last job should be counted on the device with less to do")
	}
}

func TestMeasuredRatesSteerWork(t *testing.T) {
	b := newBench("slow", "fast")
	b.rates.learn(b.devices[0], work(1, 1), record.Run{Timing: record.Timing{Compute: 50000}})
	first, second, third := b.submit(work(1, 1)), b.submit(work(1, 1)), b.submit(work(1, 1))
	expectPlaces(t, []string{"gpu1", "gpu1", ""}, first, second, third)
	b.finish(first)
	expectPlaces(t, []string{"gpu1"}, third)
}

func TestFreeStreamBeatsWaitingForATwin(t *testing.T) {
	b := newBench("same", "same")
	b.devices[1].state = record.Starting
	b.submit(work(0.001, 1))
	b.submit(work(0.001, 1))
	b.devices[1].state = record.Healthy
	expectPlaces(t, []string{"gpu1", "gpu1"}, b.submit(work(100, 1)), b.submit(work(1, 1)))
}

func TestSmallWorkPassesButDoesNotStarveLargeWork(t *testing.T) {
	b := newBench("only")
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
	for _, c := range [][3]int64{{0, 80 * gib, 40 * gib}, {2 * gib, 80 * gib, 2 * gib}, {100 * gib, 80 * gib, 79 * gib}, {2 * gib, gib, gib / 2}, {0, 0, 1}} {
		if got := cardBudget(c[0], c[1]); got != c[2] {
			t.Errorf("asking for %d of %d gave %d", c[0], c[1], got)
		}
	}
}
