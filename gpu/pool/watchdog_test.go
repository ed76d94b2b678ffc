package pool

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
)

// A T4's operations a second.
const t4Float32, t4Float64 = 8e12, 0.25e12

// newT4 is a card with a fraction of a T4's speed.
func newT4(fraction float64, streams int) *testScheduler {
	b := newTestScheduler("T4")
	b.devices[0].streams = make([]*taskState, streams)
	b.devices[0].rates.Flops = map[array.DType]float64{array.Float32: fraction * t4Float32, array.Float64: fraction * t4Float64}
	return b
}

func flops(op string, dtype array.DType, count float64) plan.Work {
	return plan.Work{Op: op, DType: dtype, Flops: count, PeakBytes: 1, CachedPeakBytes: 1}
}

func TestTimeLimitFollowsTheMeasuredRate(t *testing.T) {
	const seconds = 600
	for name, c := range map[string]struct {
		fraction float64
		work     plan.Work
	}{
		"float64":                     {1, flops("gemm", array.Float64, seconds*t4Float64)},
		"float32 on a seventh":        {1.0 / 7, flops("gemm", array.Float32, seconds*t4Float32/7)},
		"float64 on a seventh":        {1.0 / 7, flops("gemm", array.Float64, seconds*t4Float64/7)},
		"a plan, nearly half float64": {1, flops(plan.SeveralOps, array.Float32, 2*seconds*t4Float64)},
	} {
		// Ten processes may come to share the card.
		if got := newT4(c.fraction, 1).submit(c.work).timeLimit; got < 10*seconds || got > 50*seconds {
			t.Errorf("%s: work of %d s is allowed %.0f s", name, seconds, got)
		}
	}
}

func TestTimeLimitsOfJobsThatShareADeviceAddUp(t *testing.T) {
	long := flops(plan.SeveralOps, array.Float64, 600*t4Float64)
	alone := newT4(1, 4).submit(long).timeLimit
	b := newT4(1, 4)
	short, first, second, third := b.submit(work(0, 1)), b.submit(long), b.submit(long), b.submit(long)
	b.finish(first)
	b.finish(second)
	b.submit(work(0, 1))
	if short.timeLimit < 3*alone || third.timeLimit < 3*alone {
		t.Errorf("beside jobs that are each allowed %.0f s, they are allowed %.0f s and %.0f s", alone, short.timeLimit, third.timeLimit)
	}
}

func TestPassingJobsExtendATimeLimitOnlyOnce(t *testing.T) {
	b := newT4(1, 2)
	long := b.submit(flops("gemm", array.Float64, 600*t4Float64))
	alone := long.timeLimit
	for range 10_000 {
		b.finish(b.submit(flops("gemm", array.Float64, t4Float64)))
	}
	if long.timeLimit != 2*alone {
		t.Errorf("it is allowed %.0f s alone, and %.0f s with the other stream always busy", alone, long.timeLimit)
	}
}

// A batch whose members all have to run alone is slow, but has not hung.
func TestWatchdogAllowsForMembersThatRunAlone(t *testing.T) {
	const members, secondsEach = 1_000_000, 1e-3
	batch := work(0, 1)
	batch.Launches, batch.Matrices = 1, members
	if got := newTestScheduler("A").submit(batch); got.expectedSeconds > 1 || got.timeLimit < members*secondsEach {
		t.Errorf("it is expected to take %v s, and allowed %v s", got.expectedSeconds, got.timeLimit)
	}
}

func TestStageIsAllowedTimeForItsTilesAndForFindingItsError(t *testing.T) {
	limitOf := func(stage op.Stage) float64 {
		b, w := newTestScheduler("same"), work(1, 200)
		w.MinTiledBytes, w.Stages = 5, func(int64, op.Emulation) []op.Stage { return []op.Stage{stage} }
		works, places, err := b.planStages(Task{Work: w, Device: "auto"})
		if err != nil {
			t.Fatal(err)
		}
		task := &taskState{Task: Task{Work: works[0], Device: "auto"}, stage: places[0]}
		b.enqueue(task)
		b.schedule(b.now)
		return task.timeLimit
	}
	if short, reread, tiled := limitOf(op.Stage{}), limitOf(op.Stage{BytesOnFailure: 64 << 30}), limitOf(op.Stage{Tiles: 1e6}); short > 1 ||
		reread < 100 || tiled < 1000 {
		t.Errorf("the limits are %.3g s, %.3g s if it may read 64 GiB again, and %.3g s with a million tiles", short, reread, tiled)
	}
}
