package cuda

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// newFakeCompiler counts its compilations, each of which takes its outcome from the channel.
func newFakeCompiler() (c *compiler, started *atomic.Int32, outcomes chan *problem.Call) {
	started, outcomes = new(atomic.Int32), make(chan *problem.Call)
	return &compiler{kernels: map[kernelKey]*kernel{}, compile: func(program lib.Program) (lib.Image, *problem.Call) {
		started.Add(1)
		return lib.Image{Symbols: program.Kernels}, <-outcomes
	}}, started, outcomes
}

func TestEachKernelIsCompiledOnceAndWaitsForNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, started, outcomes := newFakeCompiler()
		single, double := kernelKey{"fill", array.Float32}, kernelKey{"fill", array.Float64}
		first, again, other := c.start(single, includeOf), c.start(single, includeOf), c.start(double, includeOf)
		synctest.Wait()
		if first != again || started.Load() != 2 {
			t.Errorf("%d compilations are running for two kernels", started.Load())
		}
		close(outcomes)
		<-other.compiled
		if c.start(double, includeOf) != other || !slices.Equal(other.image.Symbols, []string{"linalgd::fill<double>"}) {
			t.Errorf("it was compiled again, or as %v", other.image.Symbols)
		}
	})
}

func TestFailedCompilationIsTriedAgain(t *testing.T) {
	c, _, outcomes := newFakeCompiler()
	for _, outcome := range []*problem.Call{{Status: "NVRTC_ERROR_OUT_OF_MEMORY"}, nil} {
		k := c.start(kernelKey{"fill", array.Float32}, includeOf)
		outcomes <- outcome
		if <-k.compiled; k.failed != outcome {
			t.Errorf("got %+v, want %+v", k.failed, outcome)
		}
	}
}

func TestPrecompilingKeepsToItsLimitAndStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, started, outcomes := newFakeCompiler()
		expect := func(want int32) {
			t.Helper()
			if synctest.Wait(); started.Load() != want {
				t.Errorf("%d compilations have started, want %d", started.Load(), want)
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		var succeeded atomic.Int32
		go c.precompile(ctx, commonKernels(features{}), 2, func(*kernel) { succeeded.Add(1) })
		expect(2)
		outcomes <- &problem.Call{}
		expect(3)
		// A job does not wait its turn.
		c.start(kernelKey{"geam", array.Complex64}, includeOf)
		expect(4)
		stop()
		close(outcomes)
		if expect(4); succeeded.Load() != 2 {
			t.Errorf("%d kernels were passed on, want the two that succeeded", succeeded.Load())
		}
	})
}

// A card without clusters could not even compile their kernel.
func TestCommonKernelsFollowTheCard(t *testing.T) {
	for uses, want := range map[features]int{{}: 0, {blockedLU: true}: 2, {blockedLU: true, clusterSize: 8}: 4} {
		lu := slices.DeleteFunc(commonKernels(uses), func(key kernelKey) bool { return !strings.HasPrefix(key.name, "getf2") })
		if len(lu) != want {
			t.Errorf("%+v gave %v", uses, lu)
		}
	}
}
