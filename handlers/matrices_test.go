package handlers_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func dataOf(id string) string { return "/v1/matrices/" + id + "/data" }

func putPart(t *testing.T, s *servertest.Server, id string, whole []byte, from, to int) servertest.Reply {
	return s.Do(t.Context(), http.MethodPut, dataOf(id), string(whole[from:to]), "Content-Range",
		fmt.Sprintf("bytes %d-%d/%d", from, to-1, len(whole)))
}

func TestStoredMatrixInEveryFormat(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	a := square(4, 2, 2, 10)
	for _, reply := range []servertest.Reply{
		s.Post("matrices", servertest.NPY(a)), s.Post("matrices", spdMTX), s.Post("matrices", "[[4,2],[2,10]]"),
		s.Post("matrices", npz(array.Named{Name: "k", Array: a})), s.PostForm("matrices", "file", spdMTX),
	} {
		m := reply.Matrix()
		if reply.Status != http.StatusCreated || reply.Header.Get("Location") != "/v1/matrices/"+m.ID || m.State != api.Ready ||
			m.Bytes != 32 ||
			time.Until(*m.ExpiresAt).Round(time.Minute) != time.Hour {
			t.Fatalf("got %d %s", reply.Status, reply.Body)
		}
		stored := a
		stored.Spec = stored.WithOrder(m.Order == "F")
		for query, want := range map[string]string{
			"": servertest.NPY(stored), "?format=raw": string(a.Data), "?format=raw&triangle=upper": string(vector(4, 2, 10).Data),
			"?format=json": `{"dtype":"float64","shape":[2,2],"data":[[4,2],[2,10]]}` + "\n",
			"?format=mtx":  "%%MatrixMarket matrix array real general\n2 2\n4\n2\n2\n10\n",
		} {
			if got := s.Get(dataOf(m.ID) + query).Body; string(got) != want {
				t.Errorf("%s gave %q", query, got)
			}
		}
	}
}

func TestStoredOperands(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	a, b := s.Store("[[4,2],[2,10]]"), vector(6, 12)
	factors := s.Post("getrf?store=true&ttl=60&a="+a, "").Job().Outputs
	factor := s.Post("potrf?store=true", fmt.Sprintf(`{"id": %q}`, a)).Job().Outputs["factor"]
	if factors["piv"].DType != array.Int32 || time.Until(*factors["lu"].ExpiresAt) > time.Minute || factor.Triangle != array.Lower ||
		factor.Devices[0] != "cpu0" {
		t.Fatalf("stored %+v and %+v", factors, factor)
	}
	for i, reply := range []servertest.Reply{
		s.Post("potrs?factor="+factor.ID, servertest.NPY(b)),
		s.Post("potrs?factor="+factor.ID, "[6, 12]"),
		s.Post("potrs?factor="+factor.ID, npz(array.Named{Name: "arr_0", Array: b})),
		s.Post("posv?b="+s.Store("[6, 12]"), spdMTX),
		s.Post("gesv", fmt.Sprintf(`{"a": {"id": %q}, "b": [6, 12]}`, a)),
		s.PostForm("gesv", "a", a, "b", "[6, 12]"),
		s.Post("getrs?lu="+factors["lu"].ID+"&piv="+factors["piv"].ID, "[6, 12]"),
	} {
		if string(reply.Body) != servertest.NPY(vector(1, 1)) {
			t.Errorf("request %d gave %d %q", i, reply.Status, reply.Body)
		}
	}
	// The factor has been validated for one triangle, which says nothing about the other.
	bad := s.Store("[[1,NaN],[2,1]]")
	for range 2 {
		if lower, upper := s.Post("trsm?uplo=lower&a="+bad, "[1,1]"), s.Post("trsm?uplo=upper&a="+bad,
			"[1,1]"); lower.Status != http.StatusOK || upper.Problem().Code != problem.NonFinite {
			t.Errorf("got %q and %q", lower.Body, upper.Body)
		}
	}
	if got := s.Post("gemm?format=json&a="+a+"&b="+a, "").Outputs(); !strings.Contains(got, "[[20,28],[28,104]]") {
		t.Errorf("after all that the matrix's square is %s", got)
	}
	if got := s.Get(dataOf(factor.ID) + "?format=json").Body; !strings.Contains(string(got), "[[2,0],[1,3]]") {
		t.Errorf("the factor is %s", got)
	}
}

// Parts are cut at any byte, overlap, repeat and come all at once, into memory that is dirty.
func TestUploadInParts(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	random := rand.New(rand.NewPCG(1, 2))
	const n = 23
	for _, triangle := range []string{"", "lower", "upper"} {
		for _, order := range []string{"C", "F"} {
			s.Delete("/v1/matrices/" + s.Store(identity(40, 1.0/3)))
			want := array.NewArray(array.Spec{DType: array.Complex64, Shape: []int{n, n}}.WithOrder(order == "F"))
			inC, packed := array.NewArray(array.NewSpec(want.DType, n, n)), map[string][]byte{}
			for k := range want.Len() {
				i, j := k/n, k%n
				if want.IsFortran() {
					i, j = j, i
				}
				if triangle == "" || i == j || (i > j) == (triangle == "lower") {
					want.Set(k, complex(float64(k+1), random.Float64()))
					inC.Set(i*n+j, want.At(k))
				}
				for part, has := range map[string]bool{"": true, "lower": i >= j, "upper": i <= j} {
					if has {
						packed[part] = append(packed[part], want.Data[8*k:8*k+8]...)
					}
				}
			}
			whole, field := packed[triangle], ""
			if triangle != "" {
				field = fmt.Sprintf(`, "triangle": %q`, triangle)
			}
			m := s.Post("uploads", fmt.Sprintf(`{"dtype": "complex64", "shape": [%d,%d], "order": %q, "prefetch": true%s}`, n, n, order,
				field)).Matrix()
			if m.State != api.Uploading || !slices.Equal(m.Missing, [][2]int64{{0, int64(len(whole) - 1)}}) {
				t.Fatalf("reserved %+v", m)
			}
			var senders sync.WaitGroup
			for from := 0; from < len(whole); {
				to := min(from+1+random.IntN(500), len(whole))
				start := max(0, from-random.IntN(3)*random.IntN(300))
				senders.Go(func() {
					if reply := putPart(t, s, m.ID, whole, start, to); reply.Status != http.StatusOK {
						t.Errorf("a part gave %s", reply.Body)
					}
				})
				from = to
			}
			senders.Wait()
			if m = putPart(t, s, m.ID, make([]byte, len(whole)), 3, 99).Matrix(); m.State != api.Ready || len(m.Missing) != 0 ||
				len(m.Devices) != 1 {
				t.Fatalf("after every part: %+v", m)
			}

			const copied = `linalgd_copied_bytes_total{device="cpu0",direction="to_device"}`
			before := s.Metric(copied)
			if got := s.Post("add?a="+m.ID, "").Body; string(got) != servertest.NPY(inC) || s.Metric(copied) != before {
				t.Errorf("%s %s: the prefetched copy is wrong, or was not used", triangle, order)
			}
			files := map[string][]byte{
				"npy": []byte(servertest.NPY(want)), "raw": packed[""], "raw&triangle=lower": packed["lower"],
				"raw&triangle=upper": packed["upper"],
			}
			for format, file := range files {
				for range 10 {
					from := random.IntN(len(file))
					to := from + 1 + random.IntN(len(file)-from)
					reply := s.Do(t.Context(), http.MethodGet, dataOf(m.ID)+"?format="+format, "", "Range",
						fmt.Sprintf("bytes=%d-%d", from, to-1))
					if reply.Status != http.StatusPartialContent || !slices.Equal(reply.Body, file[from:to]) ||
						reply.Header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", from, to-1, len(file)) {
						t.Fatalf("%s %s: bytes %d to %d of %s are wrong: %d %v", triangle, order, from, to, format, reply.Status,
							reply.Header)
					}
				}
			}
		}
	}
}

func TestRanges(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	data := vector(1, 2, 3).Data
	target := dataOf(s.Store("[1,2,3]")) + "?format=raw"
	for header, want := range map[string][]byte{
		"bytes=20-": data[20:], "bytes=-5": data[19:], "bytes=8-99999999999999999999": data[8:], "rows=1": data,
		"bytes=4-5,0-1": data, "bytes=0-4,4-5": data, "bytes=8-15, 99-": data[8:16], "bytes=0-0" + strings.Repeat(",99-", 1000): data,
		"bytes=24-": nil, "bytes=9-3": nil, "bytes=-0": nil,
	} {
		reply := s.Do(t.Context(), http.MethodGet, target, "", "Range", header)
		if want == nil && (reply.Problem().Code != problem.BadRange || reply.Header.Get("Content-Range") != "bytes */24") ||
			want != nil && !slices.Equal(reply.Body, want) {
			t.Errorf("%s gave %d %q", header, reply.Status, reply.Body)
		}
	}
}

// A part that stalls counts for nothing, gives way to its repeat, and cannot write once the matrix is ready.
func TestStalledPartGivesWay(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	data := vector(1, 2, 3, 4).Data
	id := s.Post("uploads", `{"dtype": "float64", "shape": [4]}`).Matrix().ID
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	status := func() int {
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	// 100 Continue is sent by the first read, when the part has its range.
	if _, err := fmt.Fprintf(conn, "PUT %s HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 32\r\n\r\nrubbish",
		dataOf(id)); err != nil || status() != http.StatusContinue {
		t.Fatal(err)
	}
	if m := putPart(t, s, id, data, 8, 24).Matrix(); !slices.Equal(m.Missing, [][2]int64{{0, 7}, {24, 31}}) ||
		status() != http.StatusRequestTimeout {
		t.Errorf("the repeat gave %+v", m)
	}
	putPart(t, s, id, data, 0, 32)
	_, _ = conn.Write(make([]byte, 25))
	if got := s.Get(dataOf(id) + "?format=raw").Body; !slices.Equal(got, data) {
		t.Errorf("the matrix is %q", got)
	}
}

func TestMatrixProblems(t *testing.T) {
	s := servertest.Start(t, servertest.Options{HostMemory: 1 << 20})
	whole, batch := s.Store("[[1,2,3],[4,5,6]]"), s.Store("[[[1]]]")
	upload := s.Post("uploads", `{"dtype": "float64", "shape": [2,2]}`).Matrix().ID
	earlier := servertest.Start(t, servertest.Options{}).Store("[1]")
	put := func(id, body, contentRange string) servertest.Reply {
		return s.Do(t.Context(), http.MethodPut, dataOf(id), body, "Content-Range", contentRange)
	}
	patch := func(body string) servertest.Reply {
		return s.Do(t.Context(), http.MethodPatch, "/v1/matrices/"+whole, body)
	}
	for _, c := range []struct {
		reply  servertest.Reply
		code   problem.Code
		detail string
	}{
		{s.Post("potrf?a="+upload, ""), problem.NotReady, "still uploading"},
		{s.Get(dataOf(upload)), problem.NotReady, "still uploading"},
		{s.Get(dataOf(upload) + "?format=json&wait=0.01"), problem.NotReady, "still uploading"},
		{s.Get("/v1/matrices/" + earlier), problem.Gone, "did not outlast a restart"},
		{s.Post("potrf?a="+earlier, ""), problem.Gone, "did not outlast a restart"},
		{s.Get("/v1/matrices/m_" + strings.Repeat("a", len(whole)-2)), problem.NotFound, "no matrix"},
		{s.Delete("/v1/matrices/" + whole + "x"), problem.NotFound, "no matrix"},
		{put(whole, "12345678", "bytes 0-7/48"), problem.Conflict, "never changes"},
		{put(upload, "12345678", "bytes 0-7/33"), problem.BadRequest, "the upload has 32 bytes"},
		{put(upload, "12345678", "bytes 25-32/32"), problem.BadRequest, "the upload has 32 bytes"},
		{put(upload, "1234567", "bytes 0-7/32"), problem.BadRequest, "the body has 7 bytes, but its range has 8"},
		{put(upload, "1234567", ""), problem.BadRequest, "its range has 32"},
		{put(upload, "12345678", "0-7"), problem.BadRequest, "FIRST-LAST/TOTAL"},
		{s.Get(dataOf(whole) + "?triangle=lower"), problem.BadRequest, "format=raw"},
		{s.Get(dataOf(whole) + "?format=raw&triangle=lower"), problem.ShapeMismatch, "square"},
		{s.Get(dataOf(batch) + "?format=mtx"), problem.BadRequest, "not a batch"},
		{s.Post("uploads", `{"dtype": "float16", "shape": [1]}`), problem.BadRequest, "dtype must be"},
		{s.Post("uploads", `{"dtype": "int32", "shape": [2,2], "triangle": "lower"}`), problem.BadRequest, "floating dtype"},
		{s.Post("uploads", `{"dtype": "float64", "shape": [2,null]}`), problem.BadRequest, "list of counts"},
		{s.Post("uploads", `{"dtype": "float64", "shape": [1.5]}`), problem.BadRequest, `"shape"`},
		{s.Post("uploads", `{"dtype": "float64", "shape": [1], "order": "K"}`), problem.BadRequest, "C or F"},
		{s.Post("uploads", `{"dtype": "float64", "shape": [1], "prefech": true}`), problem.BadRequest, `"prefech"`},
		{s.Post("uploads", `{"dtype": "float64", "shape": [1`+strings.Repeat(",1", 32)+`]}`), problem.ShapeMismatch, "33 axes"},
		{s.Post("uploads", `{"dtype": "float64", "shape": [4000000000,4000000000], "triangle": "upper"}`), problem.TooLarge,
			"--host-memory"},
		{s.Post("uploads", `{"dtype": "float64", "shape": [100000]}`), problem.TooLarge, "three quarters"},
		{s.Post("uploads", `{"dtype"`), problem.BadFormat, "cannot be read"},
		{s.Post("matrices", `{"a": [1], "b": [2]}`), problem.BadRequest, "second array"},
		{s.Post("matrices", `{}`), problem.BadRequest, "no array"},
		{s.Post("matrices", identity(4, 1)[:200]), problem.BadFormat, "ends early"},
		{s.Post("matrices?ttl=0", "[1]"), problem.BadRequest, "positive"},
		{s.Get("/v1/matrices?limit=-1"), problem.BadRequest, "positive"},
		{patch(`{}`), problem.BadRequest, "SECONDS"},
		{patch(`{"ttl": null}`), problem.BadRequest, "positive"},
	} {
		if p := c.reply.Problem(); p.Code != c.code || !strings.Contains(p.Detail, c.detail) {
			t.Errorf("got %s, want %s with %q", c.reply.Body, c.code, c.detail)
		}
	}
	if count := s.Metric("linalgd_stored_matrices"); count != 3 {
		t.Errorf("%v matrices are stored", count)
	}
}

func TestStoredMatricesLeaveRoomForJobs(t *testing.T) {
	s := servertest.Start(t, servertest.Options{HostMemory: 1 << 20})
	const large = `{"dtype": "float64", "shape": [49152]}`
	first := s.Post("uploads", large).Matrix().ID
	s.Post("uploads", large)
	for _, reply := range []servertest.Reply{s.Post("matrices", "[1]"), s.Post("potrf?store=true", "[[1]]")} {
		if p := reply.Problem(); p.Code != problem.Busy || !strings.Contains(p.Hint, "Delete") {
			t.Errorf("with the store full: %s", reply.Body)
		}
	}
	servertest.Eventually(t, "the refusal that was no job's has a line of its own", func() bool {
		lines := s.Log.Lines("msg", "request refused")
		return len(lines) == 1 && lines[0]["code"] == "busy" && lines[0]["route"] == "/v1/matrices"
	})
	if reply := s.Post("potrf", identity(100, 4)); string(reply.Body) != identity(100, 2) {
		t.Errorf("a job gave %.200q", reply.Body)
	}
	s.Delete("/v1/matrices/" + first)
	s.Store("[1]")
}

func TestTimeToLive(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	id := s.Store("[[4]]")
	describe := func() api.Matrix { return s.Get("/v1/matrices/" + id).Matrix() }
	first := describe().ExpiresAt
	servertest.Eventually(t, "a use puts the expiry off", func() bool {
		return s.Post("potrf?a="+id, "").Status == http.StatusOK && describe().ExpiresAt.After(*first)
	})

	const ttl = 200 * time.Millisecond
	start := time.Now()
	s.Do(t.Context(), http.MethodPatch, "/v1/matrices/"+id, `{"ttl": 0.2}`)
	servertest.Eventually(t, "it expires, however often it is described", func() bool { return describe().ID == "" })
	if p := s.Post("potrf?a="+id, "").Problem(); time.Since(start) < ttl || p.Code != problem.NotFound {
		t.Errorf("after %v: %+v", time.Since(start), p)
	}
}

func TestListsArePaged(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	var matrices, jobs []string
	for range 5 {
		job := s.Post("add?store=true", "[1]").Job()
		matrices, jobs = append(matrices, job.Outputs["c"].ID), append(jobs, job.ID)
	}
	for route, want := range map[string][]string{"/v1/matrices": matrices, "/v1/jobs": jobs} {
		var got []string
		for cursor := new(""); cursor != nil; {
			var page api.Page[struct{ ID string }]
			if err := json.Unmarshal(s.Get(route+"?limit=2&cursor="+*cursor).Body, &page); err != nil || len(page.Items) > 2 {
				t.Fatal(page, err)
			}
			for _, item := range page.Items {
				got = append(got, item.ID)
			}
			cursor = page.Next
		}
		if slices.Reverse(got); !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", route, got, want)
		}
	}
}
