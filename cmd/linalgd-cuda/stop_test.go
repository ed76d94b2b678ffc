//go:build cuda && faults

package main

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestBusyWorkerReleasesItsCardWithinItsGrace(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}, HostMemory: 2 << 30, DeviceMemory: 8 << 30})
	t.Log("measured:", s.Log.Lines("msg", "worker ready")[0]["flop_rates"])
	stored := s.Store(servertest.Identity(8192, 4))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for s.Device("gpu0").Restarts == 0 {
			if reply := s.Post("potrf?outputs=logdet&a="+stored, ""); reply.Status != http.StatusOK {
				t.Errorf("got %s", reply.Body)
				return
			}
		}
	}()
	servertest.Eventually(t, "a job runs", func() bool { return s.Device("gpu0").BusyStreams > 0 })
	asked := time.Now()
	if err := syscall.Kill(s.Device("gpu0").PID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the worker has ended", func() bool { return len(s.Log.Lines("msg", "worker ended")) > 0 })
	t.Log("it ended after", time.Since(asked))
	if <-done; !strings.Contains(s.Device("gpu0").LastError, "exit status 0") {
		t.Errorf("got %+v", s.Device("gpu0"))
	}
}
