package conformance

import (
	"context"
	"math"
	"strconv"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// testConcurrentStreams has stream j factor j²·I, so that any mixing of streams shows.
func testConcurrentStreams(t *testing.T, b Backend) {
	const streams = 32
	n := 256
	if Quick() {
		n = 70
	}
	var ready, done sync.WaitGroup
	ready.Add(streams)
	for j := 1; j <= streams; j++ {
		done.Go(func() {
			// The others must not wait for a stream that fails to open, or that -run leaves out.
			isReady := sync.OnceFunc(ready.Done)
			defer isReady()
			t.Run(strconv.Itoa(j), func(t *testing.T) {
				s := b.open(t)
				isReady()
				ready.Wait()
				r := s.MustCall("potrf", scaledIdentity(array.Float64, n, float64(j*j)))
				if off := distance(r.Outputs[0], scaledIdentity(array.Float64, n, float64(j))); off != 0 {
					t.Errorf("the factor is off by %g", off)
				}
				if got, want := float64(*r.Scalars.LogDet), 2*float64(n)*math.Log(float64(j)); math.Abs(got-want) > 1e-14*want {
					t.Errorf("logdet is %v, want %v", got, want)
				}
			})
		})
	}
	done.Wait()
}

func testCancellation(t *testing.T, b Backend) {
	s := b.open(t)
	a := scaledIdentity(array.Float64, 40, 4)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Run(ctx, "inv", reference.Call{Operands: map[string]array.Array{"a": a}}); optest.Describe(err) != "cancelled" {
		t.Errorf("a cancelled job gave %v", err)
	}
	if got := s.MustCall("inv", a).Outputs[0]; distance(got, scaledIdentity(array.Float64, 40, 0.25)) != 0 {
		t.Error("the job after a cancelled one is wrong")
	}
}
