package handlers_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// expectFormat takes "" for a refusal with 406.
func expectFormat(t *testing.T, what any, reply servertest.Reply, want codec.Format) {
	t.Helper()
	got := reply.Header.Get("Content-Type")
	if want == "" && reply.Problem().Code != problem.NotAcceptable || want != "" && got != want.MediaType() {
		t.Errorf("%.200q gave %d %s", what, reply.Status, got)
	}
	if vary := reply.Header.Get("Vary"); vary != "Accept" {
		t.Errorf("%.200q has Vary %q", what, vary)
	}
}

func TestReplyFormat(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	binary, text, batch := servertest.NPY(square(4, 2, 2, 10)), "[[4,2],[2,10]]", "[[[4]],[[9]]]"
	for _, c := range []struct {
		job, accept string
		want        codec.Format
		body        string
	}{
		{"potrf", "*/*", codec.NPY, binary},
		{"getrf", "", codec.NPZ, binary},
		{"potrf", "text/html, */*;q=0.8", codec.JSON, text},
		{"potrf", "*/*, application/json", codec.JSON, binary},
		{"potrf", "application/json;q=0.5, text/x-matrix-market", codec.MTX, text},
		{"getrf", "application/x-npy, application/x-npz;q=0.9", codec.NPZ, text},
		{"potrf?format=npz", "application/json", codec.NPZ, text},
		{"potrf?format=npz", "image/png", codec.NPZ, text},
		{"getrf?outputs=lu", "", codec.NPY, binary},
		{"potrf?outputs=factor,logdet", "", codec.NPZ, binary},
		{"getrf", "text/csv", codec.CSV, `{"a": [[1]], "outputs": "lu"}`},
		{"potrf", "application/json;q=0, */*", codec.NPY, text},
		{"getrf", "*/*, application/json;q=0", codec.NPZ, text},
		{"potrf", "text/*", codec.CSV, text},
		{"potrf", "text/*, text/csv;q=0.5", codec.MTX, text},
		{"potrf", "text/*;q=0, text/x-matrix-market;q=0.1", codec.MTX, text},
		{"potrf", "*/*, application/*;q=0", codec.CSV, text},
		{"potrf", "text/*, application/x-npy;q=0.1", codec.NPY, batch},
		{"potrf", "Application/JSON; charset=UTF-8", codec.JSON, binary},
		{"potrf", ",text/csv,", codec.CSV, text},
		{"potrf", "text/csv ; q=0.5 , ,application/json;q=0", codec.CSV, text},
		{"potrf", "text/csv;", codec.CSV, text},
		{"potrf", "application/octet-stream", codec.NPY, binary},
		// Java sends this, which is malformed.
		{"potrf", "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", codec.JSON, text},
		{"getrf", "text/*", "", text},
		{"potrf", "text/csv", "", batch},
		{"potrf", "*/*;q=0", "", text},
		{"potrf", "image/png", "", text},
	} {
		reply := s.Post(c.job, c.body, "Accept", c.accept)
		if expectFormat(t, c, reply, c.want); c.want == "" && reply.Problem().Device != "" {
			t.Errorf("%q was run before it was refused", c)
		}
	}
	expectCode(t, s.Post("getrf?format=npy", binary), problem.BadRequest, "holds one array")
	expectCode(t, s.Post("getrf", text, "Accept", "text/csv"), problem.NotAcceptable,
		"one of application/x-npz, application/json: csv holds one")
}

func TestDownloadFormat(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	one, batch := dataOf(s.Store("[[1]]")), dataOf(s.Store("[[[1]]]"))
	for request, want := range map[[2]string]codec.Format{
		{one, ""}: codec.NPY, {one, "text/*"}: codec.CSV, {one, "application/x-npy;q=0, */*"}: codec.NPZ, {one, "image/png"}: "",
		{one + "?format=mtx", "image/png"}: codec.MTX, {batch, "text/csv, application/json;q=0.1"}: codec.JSON, {batch, "text/*"}: "",
	} {
		expectFormat(t, request, s.Do(t.Context(), http.MethodGet, request[0], "", "Accept", request[1]), want)
	}
}

func TestUnacceptableReplyIsRefusedBeforeTheUpload(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	header := codec.NPYHeader(array.Spec{DType: array.Float64, Shape: []int{1000, 1000}})
	for accept, sent := range map[string]string{"image/png": "", "text/csv": string(header) + strings.Repeat("\x00", 128<<10)} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		const request = "POST /v1/getrf HTTP/1.1\r\nHost: localhost\r\nAccept: %s\r\nContent-Length: %d\r\n\r\n%s"
		_, _ = fmt.Fprintf(conn, request, accept, len(header)+8e6, sent)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if conn.Close(); err != nil || response.StatusCode != http.StatusNotAcceptable {
			t.Fatalf("%s gave %v, %v", accept, response, err)
		}
		response.Body.Close()
	}
}
