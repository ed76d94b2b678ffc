package pool_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// The device has no history, and the second job ends later than three times the watchdog's time.
func TestSlowDeviceIsNotTakenForHung(t *testing.T) {
	const n, flopRate = 256, 10_000_000
	servertest.SlowFloat64(t, flopRate)
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}, Watchdog: shortWatchdog})
	stored := s.Store(servertest.Identity(n, 2))
	var clients sync.WaitGroup
	for range 2 {
		clients.Go(func() {
			reply := s.Post(fmt.Sprintf("gemm?store=true&a=%s&b=%s", stored, stored), "")
			if reply.Status >= http.StatusBadRequest || reply.Job().Attempts != 1 {
				t.Errorf("got %d %.300s", reply.Status, reply.Body)
			}
		})
	}
	clients.Wait()
	if d := s.Device("gpu0"); d.LastError != "" {
		t.Errorf("got %+v", d)
	}
}
