package worker

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

func TestJobsShareOneLoadAndTakeOverAFailedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(nil, nil)
		loads, outcomes, borrowed := 0, make(chan error), make(chan device.Buffer)
		for range 3 {
			go func() {
				deviceCopy, err := c.Borrow(t.Context(), "m", func() (device.Buffer, error) {
					loads++
					return "buffer", <-outcomes
				})
				if err != nil {
					borrowed <- nil
					return
				}
				borrowed <- deviceCopy.Buffer
			}()
		}
		synctest.Wait()
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := c.Borrow(cancelled, "m", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled job got %v", err)
		}

		outcomes <- errors.New("no memory")
		if failed := <-borrowed; failed != nil || c.has("m") {
			t.Errorf("a failed load left %v", failed)
		}
		outcomes <- nil
		if second, third := <-borrowed, <-borrowed; second != "buffer" || third != "buffer" || loads != 2 {
			t.Errorf("got %v and %v from %d loads", second, third, loads)
		}
	})
}

// freeRecorder keeps the buffers that are freed.
type freeRecorder struct {
	device.Stream
	freed []device.Buffer
}

func (s *freeRecorder) Free(buffer device.Buffer) { s.freed = append(s.freed, buffer) }

func TestStoppingCacheFreesButDoesNotPrefetch(t *testing.T) {
	inner, err := cpu.Device{}.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	c, stream := newCache(nil, func(err error) { t.Error(err) }), &freeRecorder{Stream: inner}
	c.prefetch(protocol.Prefetch{Input: protocol.Input{Location: protocol.Location{ID: "new"}}})
	c.Keep("old", "buffer")
	c.drop("old")
	select {
	case <-c.pendingFrees():
		t.Error("a job could start before the memory is free")
	default:
	}
	c.stop()
	c.run(t.Context(), stream)
	<-c.pendingFrees()
	if len(stream.freed) != 1 || stream.freed[0] != "buffer" || c.has("old") || c.has("new") {
		t.Errorf("it freed %v, and holds %v", stream.freed, c.copies)
	}
}
