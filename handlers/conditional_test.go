package handlers_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestConditionalDownloads(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{})
	data := dataOf(replicas[0].Store("[[1,2],[3,4]]"))
	var tags []string
	for _, query := range []string{"raw", "raw&triangle=lower", "raw&triangle=upper", "npy", "json", "csv", "mtx", "npz"} {
		tag := replicas[0].Get(data + "?format=" + query).Header.Get("ETag")
		if tag == "" || slices.Contains(tags, tag) || strings.HasPrefix(tag, "W/") != (query == "npz") {
			t.Errorf("%s has the tag %q", query, tag)
		}
		if got := replicas[0].Do(t.Context(), http.MethodGet, data+"?format="+query, "", "If-None-Match",
			tag); got.Status != http.StatusNotModified {
			t.Errorf("%s with its own tag gave %d", query, got.Status)
		}
		tags = append(tags, tag)
	}
	tag, other, whole := tags[0], tags[1], vector(1, 2, 3, 4).Data
	const date = "Mon, 01 Jan 2024 00:00:00 GMT"
	for _, c := range []struct {
		status  int
		headers []string
	}{
		{206, []string{"If-Range", tag}},
		{200, []string{"If-Range", other}},
		{200, []string{"If-Range", "W/" + tag}},
		{200, []string{"If-Range", date}},
		{200, []string{"If-Range", other, "Range", "bytes=99-"}},
		{416, []string{"If-Range", tag, "Range", "bytes=99-"}},
		{304, []string{"If-None-Match", other + ", W/" + tag}},
		{304, []string{"If-None-Match", "*", "Range", "bytes=99-"}},
		{206, []string{"If-None-Match", other}},
		{206, []string{"If-Match", other + ", " + tag}},
		{412, []string{"If-Match", other, "If-None-Match", tag}},
		{412, []string{"If-Match", "W/" + tag}},
		{206, []string{"If-Modified-Since", date, "If-Unmodified-Since", date}},
	} {
		for i, s := range replicas {
			got := s.Do(t.Context(), http.MethodGet, data+"?format=raw", "", append([]string{"Range", "bytes=8-15"}, c.headers...)...)
			want, isData := map[int][]byte{200: whole, 206: whole[8:16], 304: nil}[c.status]
			if got.Status != c.status || isData && (!slices.Equal(got.Body, want) || got.Header.Get("ETag") != tag ||
				got.Header.Get("Vary") != "Accept") {
				t.Errorf("%q at replica %d gave %d %v %q", c.headers, i, got.Status, got.Header, got.Body)
			}
		}
	}
	empty := dataOf(replicas[0].Store(`{"shape": [0], "data": []}`)) + "?format=raw"
	for span, want := range map[string]int{"bytes=-1": 200, "bytes=0-": 416} {
		if got := replicas[0].Do(t.Context(), http.MethodGet, empty, "", "Range", span); got.Status != want {
			t.Errorf("%s of an empty matrix gave %d", span, got.Status)
		}
	}
}

func head(t *testing.T, url string) (int, http.Header) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodHead, url, nil)
	request.Header.Set("Range", "bytes=999999999-")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	return response.StatusCode, response.Header
}

func TestHeadIsGetWithoutTheBodyOnEveryRoute(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	job := s.Post("jobs?wait=50", onePlan).Job()
	id := job.Outputs["c"].ID
	description, _ := servertest.Description()
	targets := []string{"/v1/matrices/m_none/data", "/v1/jobs/j_none"}
	for path, item := range description.Paths.Map() {
		if item.Get != nil && !strings.HasPrefix(path, "/assets/") {
			targets = append(targets, strings.NewReplacer("jobs/{id}", "jobs/"+job.ID, "{id}", id).Replace(path))
		}
	}
	for _, format := range []string{"raw", "npz", "json", "csv", "mtx"} {
		targets = append(targets, dataOf(id)+"?format="+format)
	}
	for _, target := range targets {
		// The date and a description's length change from one moment to the next.
		servertest.Eventually(t, "HEAD of "+target+" is like GET", func() bool {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+target, nil)
			// Go asks for gzip with GET alone.
			request.Header.Set("Accept-Encoding", "identity")
			want, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			want.Body.Close()
			status, header := head(t, s.URL+target)
			return status == want.StatusCode && reflect.DeepEqual(header, want.Header)
		})
	}
}

func TestHeadHasNoSideEffects(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	id := s.Store("[1]")
	expiry := func() int64 { return s.Get("/v1/matrices/" + id).Matrix().ExpiresAt.UnixMilli() }
	servertest.Eventually(t, "the upload has let go", func() bool { return s.Parts.Store.IdleFor().Milliseconds() > 2 })
	before := expiry()
	if status, _ := head(t, s.URL+dataOf(id)); status != http.StatusOK || expiry() != before {
		t.Errorf("HEAD gave %d, and moved the expiry by %d ms", status, expiry()-before)
	}

	s.Set("cpu0", servertest.Hold, true)
	job := "/v1/jobs/" + s.Post("jobs?store=false&wait=0", onePlan).Job().ID
	s.Set("cpu0", servertest.Hold, false)
	status, header := head(t, s.URL+job+"?wait=50")
	if got := s.Get(job); status != http.StatusOK || got.Job().State != api.Succeeded || !strings.Contains(got.Outputs(), `"data"`) ||
		header.Get("Content-Length") != "" {
		t.Errorf("after HEAD gave %d %v, GET gave %s", status, header, got.Body)
	}
}

func TestSeveralRanges(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{})
	data := dataOf(replicas[0].Store("[1,2,3]"))
	whole := replicas[0].Get(data).Body
	for _, s := range replicas {
		reply := s.Do(t.Context(), http.MethodGet, data, "", "Range", "bytes=0-0, 120-135,-3")
		parts := byteRanges(t, reply.Header, bytes.NewReader(reply.Body))
		for _, want := range [][]byte{whole[:1], whole[120:136], whole[len(whole)-3:]} {
			part, err := parts.NextPart()
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(part); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%v has %q, want %q: %v", part.Header, got, want, err)
			}
		}
		if _, err := parts.NextPart(); !errors.Is(err, io.EOF) || reply.Status != http.StatusPartialContent {
			t.Errorf("the reply is %d, and ends with %v", reply.Status, err)
		}
	}
}
