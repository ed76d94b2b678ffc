package handlers_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func gzipped(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, data)
	_ = w.Close()
	return out.String()
}

// plain makes a request that the validator of openapi.yaml could not read.
func plain(t *testing.T, url string, body io.Reader, headers ...string) servertest.Reply {
	request, _ := http.NewRequest(http.MethodPost, url, body)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return servertest.Reply{Status: response.StatusCode, Header: response.Header, Body: text}
}

func TestEachLimitRefusesByName(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Limits: handlers.Limits{Body: 1 << 20, Decompressed: 1 << 19}, MaxJobs: 1})
	comments := "%%MatrixMarket matrix array real general\n" + strings.Repeat("%\n", 1<<19)
	expectCode(t, finish(t, begin(t, s, 1<<20+1, "")), problem.TooLarge, "--max-body")
	expectCode(t, plain(t, s.URL+"/v1/add", io.MultiReader(strings.NewReader(comments))), problem.TooLarge, "--max-body")
	expectCode(t, s.Post("add", gzipped(comments)), problem.TooLarge, "--max-decompressed")
	third := gzipped(identity(150, 1))
	expectCode(t, s.PostForm("gemm", "a", third, "b", third), "", "")
	expectCode(t, s.PostForm("gemm", "a", third, "b", third, "c", third), problem.TooLarge, "--max-decompressed")
	expectCode(t, s.Post("add", gzipped(header(1e6, 1e6))), problem.TooLarge, "--device-memory")
	expectCode(t, s.PostForm("add", slices.Repeat([]string{"alpha", "1"}, 2049)...), problem.TooLarge, "2048 parts")
	expectCode(t, s.Post("add", strings.Repeat("[", 33)), problem.BadFormat, "32 deep")

	s.Set("cpu0", servertest.Hold, true)
	held := s.Post("jobs", onePlan).Job()
	expectCode(t, finish(t, begin(t, s, 1<<10, "")), problem.Busy, "--max-jobs")
	s.Set("cpu0", servertest.Hold, false)
	s.Get("/v1/jobs/" + held.ID + "?wait=50")
	expectCode(t, s.Post("potrf", "[[4]]"), "", "")
}

func TestTrickleIsDroppedButASlowUploadIsNot(t *testing.T) {
	s := servertest.Start(t, servertest.Options{StallTimeout: time.Second, Limits: handlers.Limits{UploadRate: 1000}})
	body := identity(32, 4)
	for piece, want := range map[int]problem.Code{1: problem.Stalled, 100: ""} {
		conn := begin(t, s, int64(len(body)), body[:128])
		go func() {
			for part := range slices.Chunk([]byte(body[128:]), piece) {
				if _, err := conn.Write(part); err != nil {
					return
				}
				time.Sleep(20 * time.Millisecond)
			}
		}()
		expectCode(t, finish(t, conn), want, "")
	}
}

// The upload keeps to the slowest rate, and holds nearly all of the memory.
func TestSlowUploadGivesWayOnlyToThoseWhoWait(t *testing.T) {
	s := servertest.Start(t, servertest.Options{
		HostMemory: 1 << 20, StallTimeout: 500 * time.Millisecond, Limits: handlers.Limits{UploadRate: 1000},
	})
	conn := begin(t, s, int64(len(identity(255, 4))), header(255, 255))
	var sent atomic.Int64
	go func() {
		for _, err := conn.Write(make([]byte, 100)); err == nil; _, err = conn.Write(make([]byte, 100)) {
			sent.Add(100)
			time.Sleep(20 * time.Millisecond)
		}
	}()
	servertest.Eventually(t, "it has outlasted the stall limit", func() bool { return sent.Load() > 5000 })
	if s.Parts.Host.Used() == 0 {
		t.Error("it was dropped with nobody waiting")
	}
	expectCode(t, s.Post("potrf", identity(100, 4)), "", "")
	expectCode(t, finish(t, conn), problem.Stalled, "while others wait")
}

// The other client gives up in half of the stall limit, and comes only when the first has begun.
func TestClientThatHoldsMostOfTheMemoryGivesWayInTime(t *testing.T) {
	s := servertest.Start(t, servertest.Options{HostMemory: 32 << 20, StallTimeout: 10 * time.Second, MemoryWait: 5 * time.Second})
	const zeros = "%%MatrixMarket matrix coordinate real general\n"
	other := func() {
		servertest.Eventually(t, "the memory is held", func() bool { return s.Parts.Host.Used() > 30<<20 })
		expectCode(t, s.Post("potrf", identity(400, 4)), "", "")
	}
	for _, trickles := range []bool{false, true} {
		conn := begin(t, s, 128+8*1420*1420, header(1420, 1420))
		go func() {
			for _, err := conn.Write([]byte{0}); trickles && err == nil; _, err = conn.Write(make([]byte, 1000)) {
				time.Sleep(20 * time.Millisecond)
			}
		}()
		other()
		expectCode(t, finish(t, conn), problem.Stalled, "1s behind")
	}
	form, contentType := servertest.Form("a", zeros+"2000 0 0", "b", zeros+"0 2000 0")
	unread, err := http.Post(s.URL+"/v1/gemm?format=npy&verify=false", contentType, strings.NewReader(form))
	if err != nil || unread.StatusCode != http.StatusOK {
		t.Fatalf("got %v, %v", unread, err)
	}
	defer unread.Body.Close()
	other()
}

func TestGzippedTextFitsWhereItsPlainTextDoes(t *testing.T) {
	s := servertest.Start(t, servertest.Options{HostMemory: 8 << 20})
	text := strings.Repeat(strings.Repeat("0.12345678901234567,", 469)+"1\n", 470)
	for _, body := range []string{text, gzipped(text)} {
		reply := s.Post("matrices", body)
		expectCode(t, reply, "", "")
		s.Delete("/v1/matrices/" + reply.Matrix().ID)
	}
}

func TestCSVInAndOut(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	const frame = ",0,1\n0,4,2\n1,2,10\n"
	reply := s.PostForm("posv", "a", gzipped(frame), "b", "y\r\n6\r\n12\r\n")
	if w := reply.Job().Warnings; reply.Outputs() != `{"x":{"dtype":"float64","shape":[2,1],"data":[[1],[1]]}}` || len(w) != 2 ||
		w[0].Code != "skipped" || w[0].Operand != "a" {
		t.Errorf("got %s", reply.Body)
	}
	if reply := s.Post("potrf", frame, "Accept", "text/csv"); string(reply.Body) != "2,0\n1,3\n" || len(reply.Job().Warnings) != 1 {
		t.Errorf("got %v %s", reply.Header, reply.Body)
	}
	m := s.Post("matrices", frame).Matrix()
	if got := s.Get("/v1/matrices/" + m.ID + "/data?format=csv"); string(got.Body) != "4,2\n2,10\n" || len(m.Warnings) != 1 {
		t.Errorf("got %+v and %s", m, got.Body)
	}
	form, contentType := servertest.Form("a", frame)
	if reply := plain(t, s.URL+"/v1/potrf?format=csv", strings.NewReader(gzipped(form)), "Content-Type", contentType, "Content-Encoding",
		"gzip"); string(reply.Body) != "2,0\n1,3\n" {
		t.Errorf("a compressed form gave %s", reply.Body)
	}
	expectCode(t, s.Post("potrf", frame, "Content-Encoding", "br"), problem.BadFormat, "only gzip")
	expectCode(t, s.Post("getrf?format=csv", frame), problem.BadRequest, "holds one array")
	expectCode(t, s.Post("potrf?format=csv", "[[[4]]]"), problem.BadRequest, "not a batch")
	if p := s.Post("potrf", "4,22,10").Problem(); !strings.Contains(p.Hint, "curl's -d") {
		t.Errorf("a file that lost its line ends gave %+v", p)
	}
}

func TestVerifyForAWholePlan(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	const plan = `{"inputs": {"a": [[4]]},
		"steps": [{"op": "inv", "in": {"a": "a"}}, {"op": "inv", "in": {"a": "a"}, "params": {"verify": true}}]}`
	if steps := s.Post("jobs?wait=50&verify=false", plan).Job().Steps; steps[0].Residual != nil || steps[1].Residual == nil {
		t.Errorf("got %+v", steps)
	}
}
