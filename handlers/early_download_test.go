package handlers_test

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// earlyBytes is the length of the range that these tests download.
const earlyBytes = 1 << 20

// heldJob starts a plan whose first step writes 18 MB of zeros, which takes no product, and whose second step is held.
// It returns once the start of that output has left the device.
func heldJob(t *testing.T, s *servertest.Server) (job api.Job, data string) {
	s.Set("cpu0", servertest.Hold, true)
	job = s.Post("jobs", `{"inputs": {"a": {"shape": [1500,0], "data": []}, "b": [[1]]}, "outputs": ["zeros"], "steps": [
		{"op": "gemm", "in": {"a": "a", "b": "a"}, "out": {"c": "zeros"}, "params": {"transb": "t"}},
		{"op": "gemm", "in": {"a": "b", "b": "b"}}]}`).Job()
	servertest.Eventually(t, "the second step is held", func() bool { return s.Holding("cpu0") })
	return job, dataOf(job.Pending["zeros"].ID)
}

// startEarly reads most of a range while its job is held. A forwarding replica may keep the last few kilobytes in its buffer.
// finish reads the rest, and gives the error that ended it.
func startEarly(t *testing.T, url string) (header http.Header, finish func() error) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Header.Set("Range", fmt.Sprintf("bytes=0-%d", earlyBytes-1))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	got := bytes.Repeat([]byte{1}, earlyBytes)
	const most = earlyBytes - 16<<10
	if _, err := io.ReadFull(response.Body, got[:most]); err != nil || response.StatusCode != http.StatusPartialContent {
		t.Fatalf("the early part gave %s, %v", response.Status, err)
	}
	return response.Header, func() error {
		_, err := io.ReadFull(response.Body, got[most:])
		if err == nil && !bytes.Equal(got, make([]byte, earlyBytes)) {
			t.Error("the download completed with the wrong bytes")
		}
		return err
	}
}

func TestEarlyDownloadCompletesOnlyWithTheJobsResult(t *testing.T) {
	release := func(s *servertest.Server) { s.Set("cpu0", servertest.Hold, false) }
	releaseWith := func(fault servertest.Switch) func(*servertest.Server, api.Job) {
		return func(s *servertest.Server, _ api.Job) {
			s.Set("cpu0", fault, true)
			release(s)
		}
	}
	for name, c := range map[string]struct {
		end      func(*servertest.Server, api.Job)
		state    string
		attempts int
	}{
		"success":        {func(s *servertest.Server, _ api.Job) { release(s) }, api.Succeeded, 1},
		"failure":        {releaseWith(servertest.Fail), api.Failed, 1},
		"a failed check": {releaseWith(servertest.CorruptOnce), api.Succeeded, 2},
		"no memory":      {releaseWith(servertest.NoMemoryOnce), api.Succeeded, 2},
		"cancellation": {func(s *servertest.Server, job api.Job) {
			s.Delete("/v1/jobs/" + job.ID)
			release(s)
		}, api.Cancelled, 1},
		"a killed worker": {func(s *servertest.Server, _ api.Job) {
			_ = syscall.Kill(s.Device("cpu0").PID, syscall.SIGKILL)
			release(s)
		}, api.Succeeded, 2},
	} {
		t.Run(name, func(t *testing.T) {
			replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{})
			s, front := replicas[0], replicas[1]
			job, data := heldJob(t, s)
			header, direct := startEarly(t, s.URL+data+"?format=raw&wait=50")
			if header.Get("ETag") != "" {
				t.Error("a download that may break has a tag to resume it by")
			}
			_, relayed := startEarly(t, front.URL+data+"?format=raw&wait=50")
			// These have nothing to send early, so they wait through a retry.
			unsent := make(chan servertest.Reply)
			for _, span := range []string{"bytes=0-9", "bytes=200-200", "bytes=-8"} {
				go func() { unsent <- front.Do(t.Context(), http.MethodGet, data+"?wait=50", "", "Range", span) }()
			}

			c.end(s, job)
			if job = s.Get("/v1/jobs/" + job.ID + "?wait=50").Job(); job.State != c.state || job.Attempts != c.attempts {
				t.Errorf("the job is %+v", job)
			}
			stands := c.state == api.Succeeded && c.attempts == 1
			if direct, relayed := direct(), relayed(); (direct == nil) != stands || (relayed == nil) != stands {
				t.Errorf("the download ended with %v, and the relayed one with %v", direct, relayed)
			}
			for range 3 {
				if reply := <-unsent; reply.Status != map[bool]int{true: 206, false: 404}[c.state == api.Succeeded] {
					t.Errorf("a download that had sent nothing gave %d %q", reply.Status, reply.Body)
				}
			}
		})
	}
}

func TestHeldBackDownloadOutlastsWaitAndTheStallLimit(t *testing.T) {
	o := servertest.Options{StallTimeout: 500 * time.Millisecond}
	replicas := servertest.StartCluster(t, o, o)
	s, front := replicas[0], replicas[1]
	_, data := heldJob(t, s)
	_, direct := startEarly(t, s.URL+data+"?format=raw&wait=1")
	_, relayed := startEarly(t, front.URL+data+"?format=raw&wait=1")

	// The first of these lets both limits pass.
	expectCode(t, s.Do(t.Context(), http.MethodGet, data+"?wait=1.5", "", "Range", "bytes=0-9"), problem.NotReady, "computing")
	expectCode(t, s.Do(t.Context(), http.MethodGet, data, "", "Range", "bytes=0-999"), problem.NotReady, "computing")
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodHead, s.URL+data+"?wait=0.01", nil)
	request.Header.Set("Range", "bytes=0-999")
	if head, err := http.DefaultClient.Do(request); err != nil || head.Body.Close() != nil || head.StatusCode != http.StatusConflict {
		t.Errorf("HEAD gave %v, %v", head, err)
	}
	s.Set("cpu0", servertest.Hold, false)
	if direct, relayed := direct(), relayed(); direct != nil || relayed != nil {
		t.Errorf("the download ended with %v, and the relayed one with %v", direct, relayed)
	}
}

// A connection that asks for several ranges gets them all early, and only the last byte of the last one waits.
func TestEarlyDownloadOfSeveralRanges(t *testing.T) {
	for _, retried := range []bool{false, true} {
		s := servertest.Start(t, servertest.Options{})
		_, data := heldJob(t, s)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+data+"?format=raw&wait=50", nil)
		request.Header.Set("Range", "bytes=0-99999,200000-299999,400000-499999")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		parts := byteRanges(t, response.Header, response.Body)
		var last *multipart.Part
		for _, want := range []string{"0-99999", "200000-299999", "400000-499999"} {
			if last, err = parts.NextPart(); err != nil || last.Header.Get("Content-Range") != "bytes "+want+"/18000000" {
				t.Fatalf("while the job is held, the part %s gave %v, %v", want, last, err)
			}
		}
		if retried {
			s.Set("cpu0", servertest.CorruptOnce, true)
		}
		s.Set("cpu0", servertest.Hold, false)
		if got, err := io.ReadAll(last); (err != nil) != retried || (len(got) == 100000) == retried {
			t.Errorf("with retried=%v, the last part gave %d bytes and %v", retried, len(got), err)
		}
		_ = response.Body.Close()
	}
}

func byteRanges(t *testing.T, header http.Header, body io.Reader) *multipart.Reader {
	mediaType, params, err := mime.ParseMediaType(header.Get("Content-Type"))
	if err != nil || mediaType != "multipart/byteranges" {
		t.Fatalf("got %v", header)
	}
	return multipart.NewReader(body, params["boundary"])
}

func TestRunningPlanListsItsOperations(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	job, _ := heldJob(t, s)
	if running := s.Get("/v1/jobs/" + job.ID).Job(); fmt.Sprint(running.Ops) != "[gemm]" {
		t.Errorf("a %s job of two products has the operations %q", running.State, running.Ops)
	}
	s.Set("cpu0", servertest.Hold, false)
	if ended := s.Get("/v1/jobs/" + job.ID + "?wait=20").Job(); ended.Ops != nil || len(ended.Steps) != 2 {
		t.Errorf("a %s job has the operations %q and %d steps", ended.State, ended.Ops, len(ended.Steps))
	}
	s.Delete("/v1/matrices/" + job.Pending["zeros"].ID)
}
