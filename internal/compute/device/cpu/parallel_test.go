package cpu

import (
	"runtime"
	"sync"
	"testing"
)

func TestPanicOnAnyThreadReachesTheCaller(t *testing.T) {
	const threads = 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	defer func() {
		if cause := recover(); cause != "a bug" {
			t.Errorf("the caller recovered %v", cause)
		}
	}()
	var everyThread sync.WaitGroup
	everyThread.Add(threads)
	parallelFor(t.Context(), 100, pieceEntries, func(int, int) {
		everyThread.Done()
		everyThread.Wait()
		panic("a bug")
	})
}
