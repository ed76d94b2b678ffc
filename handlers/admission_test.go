package handlers_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// begin sends the headers of a potrf and the start of its body, and leaves the rest to the test.
func begin(t *testing.T, s *servertest.Server, length int64, start string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err == nil {
		t.Cleanup(func() { conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /v1/potrf HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", length, start)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func finish(t *testing.T, conn net.Conn) servertest.Reply {
	defer conn.Close()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return servertest.Reply{Status: response.StatusCode, Header: response.Header, Body: body}
}

func header(shape ...int) string {
	return servertest.NPY(array.Array{Spec: array.NewSpec(array.Float64, shape...)})
}

func TestWhatCanNeverFitIsRefusedAtOnce(t *testing.T) {
	s := servertest.Start(t, servertest.Options{HostMemory: 4 << 20, DeviceMemory: 16 << 20})
	ones := func(shape ...int) string { return servertest.NPY(arrayOf(array.Float32, shape)) }
	const squaredOuterProduct = `{"outputs": ["d"], "steps": [
		{"op": "gemm", "in": {"a": "a", "b": "b"}, "out": {"c": "c"}}, {"op": "gemm", "in": {"a": "c", "b": "c"}, "out": {"c": "d"}}]}`
	for i, c := range []struct {
		reply servertest.Reply
		flag  string
	}{
		{s.Post("getrf", "%%MatrixMarket matrix coordinate real general\n1000000 1000000 0"), "--device-memory is 16 MiB"},
		{s.PostForm("gesv", "a", "%%MatrixMarket matrix coordinate real general\n1000000 1000000 0"), "--host-memory is 4 MiB"},
		// Only a plan of one step can be streamed.
		{s.PostForm("jobs", "plan", squaredOuterProduct, "a", ones(46341, 1), "b", ones(1, 46341)), "--device-memory"},
		{s.PostForm("gemm", "a", ones(46341, 1), "b", ones(1, 46341)), "--host-memory"},
		// This fits, but not with its output. Only the header is ever sent.
		{finish(t, begin(t, s, 1<<40, header(600, 600))), "--host-memory"},
		{finish(t, begin(t, s, 1<<40, "[[1, 2, 3")), "--host-memory"},
	} {
		if p := c.reply.Problem(); p.Status != http.StatusRequestEntityTooLarge || !strings.Contains(p.Detail, c.flag) {
			t.Errorf("request %d gave %s", i, c.reply.Body)
		}
	}
}

func TestRefusalReachesAClientThatSendsEverythingFirst(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	body := header(3000, 1000) + strings.Repeat("\x00", 3000*1000*8)
	if reply := finish(t, begin(t, s, int64(len(body)), body)); reply.Problem().Code != problem.ShapeMismatch {
		t.Errorf("got %s", reply.Body)
	}
}

func TestWhatCannotFitNowIsBusyUntilAnUploadIsDropped(t *testing.T) {
	s := servertest.Start(t, servertest.Options{HostMemory: 3 << 19, MemoryWait: 20 * time.Millisecond})
	whole := identity(256, 4)
	stalled := begin(t, s, int64(len(whole)), whole[:1000])
	servertest.Eventually(t, "the upload holds its input and output", func() bool {
		return s.Metric("linalgd_host_memory_used_bytes") == 1<<20
	})
	if reply := s.Post("potrf", whole); reply.Problem().Code != problem.Busy || !reply.Problem().Retryable ||
		reply.Header.Get("Retry-After") == "" {
		t.Errorf("got %s", reply.Body)
	}
	if reply := s.Post("potrf", "[[4]]"); reply.Status != http.StatusOK {
		t.Errorf("a small job gave %s", reply.Body)
	}

	stalled.Close()
	servertest.Eventually(t, "the upload is cancelled", func() bool {
		return s.Metric(`linalgd_jobs_total{device="none",op="potrf",outcome="cancelled"}`) == 1 && s.Parts.Host.Used() == 0
	})
	if reply := s.Post("potrf", whole); string(reply.Body) != identity(256, 2) {
		t.Errorf("got %d", reply.Status)
	}
}

func TestStalledClientsLoseTheirMemory(t *testing.T) {
	s := servertest.Start(t, servertest.Options{StallTimeout: 300 * time.Millisecond})
	if reply := finish(t, begin(t, s, 1<<20, header(100, 100))); reply.Problem().Code != problem.Stalled {
		t.Errorf("an upload that stopped gave %s", reply.Body)
	}

	// The reply is far more than the socket's buffers hold, and is never read.
	const zeros = "%%MatrixMarket matrix coordinate real general\n2000 2000 0"
	unread, err := http.Post(s.URL+"/v1/add?format=npy", "", strings.NewReader(zeros))
	if err != nil || unread.StatusCode != http.StatusOK {
		t.Fatalf("a job that outlasts the limit gave %v, %v", unread, err)
	}
	defer unread.Body.Close()
	servertest.Eventually(t, "the reply is dropped", func() bool {
		return len(s.Log.Lines("msg", "reply cut short")) == 1 && s.Parts.Host.Used() == 0
	})
}

func TestJobsTakeTurnsInTightMemory(t *testing.T) {
	const oneMatrix = 128 * 128 * 8
	s := servertest.Start(t, servertest.Options{HostMemory: 5 * oneMatrix, DeviceMemory: 3 * oneMatrix / 2})
	var clients sync.WaitGroup
	for j := 1.0; j <= 16; j++ {
		clients.Go(func() {
			archive := npz(array.Named{Name: "a", Array: reference.Identity(128, complex(j*j, 0)).Array(array.Float64, false)})
			for kind, reply := range map[string]servertest.Reply{
				"npy": s.Post("potrf", identity(128, j*j)), "npy in a form": s.PostForm("potrf", "a", identity(128, j*j)),
				"npz": s.Post("potrf", archive), "npz in a form": s.PostForm("potrf", "a", archive),
			} {
				if string(reply.Body) != identity(128, j) {
					t.Errorf("client %v got %d %.200q for %s", j, reply.Status, reply.Body, kind)
				}
			}
		})
	}
	clients.Wait()
}
