package server

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// This file tests the process in which the CPU's worker makes a long call of LAPACK.

// startLongCall posts a job that would take gonum minutes, and waits for the worker's child.
func startLongCall(ctx context.Context, t *testing.T, p serverProcess, worker int) (child int, reply <-chan servertest.Reply) {
	a := optest.NewArray(array.NewSpec(array.Float32, 1500, 1500), func(int) complex128 { return complex(rand.Float64(), 0) })
	replied := make(chan servertest.Reply, 1)
	go func() { replied <- p.Do(ctx, http.MethodPost, "/v1/eig", servertest.NPY(a)) }()
	servertest.Eventually(t, "the worker has a child", func() bool {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", worker))
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			child, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child)); strings.Contains(string(command), lapackCommand) {
				return true
			}
		}
		return false
	})
	return child, replied
}

func TestCancellingALongCallEndsOnlyItsProcess(t *testing.T) {
	p := startServer(t, "--streams", "1")
	worker := p.device(t).PID
	ctx, cancel := context.WithCancel(t.Context())
	child, reply := startLongCall(ctx, t, p, worker)
	cancel()
	<-reply
	expectGone(t, child)
	if got := p.Post("svd?outputs=s", "[[0,3],[4,0]]").Outputs(); !strings.Contains(got, "[4,3]") || p.device(t).PID != worker {
		t.Errorf("the next job gave %s, on the worker %d after %d", got, p.device(t).PID, worker)
	}
}

func TestALongCallThatIsKilledFailsOnlyItsJob(t *testing.T) {
	p := startServer(t)
	worker := p.device(t).PID
	child, reply := startLongCall(t.Context(), t, p, worker)
	if err := syscall.Kill(child, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if why := (<-reply).Problem(); why.Code != problem.DeviceError || !strings.Contains(why.Detail, "killed") || p.device(t).PID != worker {
		t.Errorf("got %+v, on the worker %d after %d", why, p.device(t).PID, worker)
	}
}

func TestALongCallEndsWithItsWorker(t *testing.T) {
	p := startServer(t)
	worker := p.device(t).PID
	ctx, cancel := context.WithCancel(t.Context())
	child, reply := startLongCall(ctx, t, p, worker)
	if err := syscall.Kill(worker, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	expectGone(t, child)
	cancel()
	<-reply
}

// A diagonal matrix is quick, though its order gets it a process.
func TestALongCallGivesItsResult(t *testing.T) {
	const n = 350
	a := optest.NewArray(array.NewSpec(array.Float64, n, n), func(i int) complex128 { return complex(float64(i/n*(1-min(1, i%(n+1)))), 0) })
	p := startServer(t)
	reply := p.Post("eig?outputs=w,v&store=true", servertest.NPY(a))
	if steps := reply.Job().Steps; len(steps) != 1 || steps[0].Residual == nil || steps[0].Fallbacks != nil {
		t.Errorf("got %s", reply.Body)
	}
}
