//go:build cuda

package cuda

import (
	"fmt"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/kernels/all"
)

// stageTimer waits for the card wherever a stage of the two-stage eigensolver begins, and adds up the time of each.
type stageTimer struct {
	*stream
	prefers bool
	stage   string
	began   time.Time
	ms      map[string]float64
}

func (s *stageTimer) enter(stage string) {
	if stage == s.stage {
		return
	}
	if s.wait(); s.stage != "" {
		s.ms[s.stage] += time.Since(s.began).Seconds() * 1e3
	}
	s.stage, s.began = stage, time.Now()
}

func (s *stageTimer) PrefersTwoStage(array.DType, int, bool) bool {
	s.enter(map[bool]string{true: "band"}[s.prefers])
	return s.prefers
}

func (s *stageTimer) Hb2st(a, d, e device.View) {
	s.enter("chase")
	s.stream.Hb2st(a, d, e)
	s.enter("tridiagonal")
}

func (s *stageTimer) UnmtrHb2st(a device.View, z device.Matrix) {
	s.enter("Q2")
	s.stream.UnmtrHb2st(a, z)
	s.enter("Q1")
}

// NormF is the first thing that the check of the values calls, and RandomProbe that of the vectors.
func (s *stageTimer) NormF(a device.View, part device.Part, scale float64, out []float64) {
	if s.stage == "tridiagonal" {
		s.enter("")
	}
	s.stream.NormF(a, part, scale, out)
}

func (s *stageTimer) RandomProbe(x, rest device.View, seed uint64) {
	s.enter("")
	s.stream.RandomProbe(x, rest, seed)
}

// discardingCache frees each result, which therefore never leaves the card.
type discardingCache struct {
	plan.Cache
	s device.Stream
}

func (c discardingCache) Keep(_ string, buffer device.Buffer) { c.s.Free(buffer) }

// randomEigh is a plan that draws a matrix, and finds count of its eigenvectors. It gives the time of the second part.
func randomEigh(t testing.TB, s device.Stream, dtype array.DType, n, count int) (ms float64) {
	type names = map[string]string
	entry := map[bool]string{false: "x", true: "complex(x, x*x - 1)"}[dtype.IsComplex()]
	eigh := plan.Step{Op: "eigh", In: names{"a": "a"}, Out: names{"w": "w"}, Params: names{"uplo": "lower"}}
	outputs := []string{"w"}
	if count > 0 {
		eigh.Out["v"], eigh.Params["subset_by_index"], outputs = "v", fmt.Sprint("0,", count-1), append(outputs, "v")
	}
	compiled, err := plan.Compile(all.Ops(), plan.Definition{Stores: true, Outputs: outputs, Steps: []plan.Step{
		{Op: "random", Out: names{"result": "x"}, Params: names{
			"distribution": "normal", "shape": fmt.Sprint(n, ",", n), "dtype": dtype.Real().String(), "seed": "1",
		}},
		{Op: "map", In: names{"x": "x"}, Out: names{"result": "a"}, Params: names{"expr": entry}},
		eigh,
	}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	run, err := compiled.Execute(t.Context(), plan.Environment{
		Stream: s, Cache: discardingCache{s: s}, Outputs: []plan.Output{{ID: "w"}, {ID: "v"}}[:len(outputs)],
	})
	if err != nil || run.Steps[2].Fallbacks != nil {
		t.Fatalf("got %+v, or %v", run.Steps, err)
	}
	return float64(run.Steps[2].Compute)
}

type alwaysTwoStage struct{ *stream }

func (alwaysTwoStage) PrefersTwoStage(array.DType, int, bool) bool { return true }

// solveRandom runs the two-stage solver for each count of vectors, and wants its checks to pass.
func solveRandom(t *testing.T, s *stream, dtype array.DType, n int, counts ...int) {
	if !s.uses.twoStage {
		t.Skip("this card does not use the two-stage solver")
	}
	for _, count := range counts {
		randomEigh(t, alwaysTwoStage{s}, dtype, n, count)
	}
}

// With fewer thread blocks than steps in a sweep, each block of the chase takes several steps in turn.
func TestConformanceOfChaseOnOneMultiprocessor(t *testing.T) {
	s := openStream(t)
	defer func(count int) { s.card.multiprocessors = count }(s.card.multiprocessors)
	// This clears the mailboxes while their size is still that of the whole card.
	s.takeRounds(0)
	s.card.multiprocessors = 1
	solveRandom(t, s, array.Complex64, 140, 100)
	if !testing.Short() {
		for _, dtype := range array.FloatTypes() {
			solveRandom(t, s, dtype, 2*threads/parts(dtype)-3, 0, 100)
		}
	}
}

// At the largest orders, a sweep has more steps than the card has room for, and the numbers of the chase's messages wrap. The last
// case has more than 2³¹ entries in its vectors.
func TestTwoStageOfHugeMatrices(t *testing.T) {
	if testing.Short() || openCard(t).Info().FreeBytes < 64<<30 {
		t.Skip("it takes a minute, and 64 GiB")
	}
	s := openStream(t)
	solveRandom(t, s, array.Float32, s.maxTwoStageOrder(array.Float32), 0)
	solveRandom(t, s, array.Complex64, s.maxTwoStageOrder(array.Complex64), 100)
	solveRandom(t, s, array.Float32, 46500, 46500)
	if err := s.Trim(); err != nil {
		t.Error(err)
	}
}

// Together these streams have more thread blocks that wait for each other than the card has room for, in both stages.
func TestTwoStageOnFourFullStreams(t *testing.T) {
	if testing.Short() {
		t.Skip("each job takes a second")
	}
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			s := openStream(t)
			for deadline := time.Now().Add(*soak); time.Now().Before(deadline); {
				solveRandom(t, s, array.Complex64, 9000+111*i, 0, 100)
			}
		})
	}
}

// BenchmarkEigh times each stage of the two-stage solver, and cuSOLVER's in its place, with the checks. PrefersTwoStage follows from it.
func BenchmarkEigh(b *testing.B) {
	for _, dtype := range array.FloatTypes() {
		for _, n := range []int{128, 256, 512, 1024, 1536, 2048, 2560, 3072, 4096, 8192, 16384} {
			for _, percent := range []int{0, 1, 100} {
				for _, method := range []string{"two_stage", "library"} {
					b.Run(fmt.Sprintf("%s/%d/%d%%/%s", dtype, n, percent, method), func(b *testing.B) {
						timer := &stageTimer{stream: openStream(b), prefers: method == "two_stage", ms: map[string]float64{}}
						// The memory pool keeps what a job has freed, so what is missing afterwards is the job's peak.
						if err := timer.Trim(); err != nil {
							b.Fatal(err)
						}
						free := timer.Info().FreeBytes
						randomEigh(b, timer, dtype, n, n*percent/100)
						matrices := float64(free-timer.Info().FreeBytes) / float64(array.Bytes(dtype, n, n))
						clear(timer.ms)
						for b.Loop() {
							timer.ms["total"] += randomEigh(b, timer, dtype, n, n*percent/100)
						}
						b.ReportMetric(0, "ns/op")
						b.ReportMetric(matrices, "matrices")
						for stage, ms := range timer.ms {
							b.ReportMetric(ms/float64(b.N), stage)
						}
					})
				}
			}
		}
	}
}
