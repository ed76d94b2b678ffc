package servertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
)

// Client calls a server, and checks every exchange against openapi.yaml. Any goroutine may use it.
type Client struct {
	URL string

	t        *testing.T
	contract *contract
	token    string
}

// NewClient makes a client of the server at url.
func NewClient(t *testing.T, url string) *Client {
	return &Client{URL: url, t: t, contract: loadContract(t)}
}

// As returns a copy of the client that sends a token.
func (c Client) As(token string) *Client {
	c.token = token
	return &c
}

// Reply is a whole reply. Status is 0 if there was none.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do makes a request. headers alternate names and values.
func (c *Client) Do(ctx context.Context, method, target, body string, headers ...string) Reply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, c.URL+target, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Reply{Body: []byte(err.Error())}
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	if reply.Body, err = io.ReadAll(response.Body); err != nil {
		return Reply{Body: []byte(err.Error())}
	}
	if err := c.contract.check(request, body, reply); err != nil {
		c.t.Errorf("%s %s breaks openapi.yaml: %v", method, target, err)
	}
	return reply
}

// Get fetches a route.
func (c *Client) Get(target string) Reply { return c.Do(c.t.Context(), http.MethodGet, target, "") }

// Delete deletes a matrix or cancels a job, even after the test has ended.
func (c *Client) Delete(target string) Reply {
	return c.Do(context.Background(), http.MethodDelete, target, "")
}

// Post runs a job, written as in "potrf?uplo=lower".
func (c *Client) Post(job, body string, headers ...string) Reply {
	c.t.Helper()
	return c.Do(c.t.Context(), http.MethodPost, "/v1/"+job, body, headers...)
}

// PostForm runs a job from a multipart form. parts alternate names and contents.
func (c *Client) PostForm(job string, parts ...string) Reply {
	c.t.Helper()
	body, contentType := Form(parts...)
	return c.Post(job, body, "Content-Type", contentType)
}

// Form is a multipart body with a new boundary.
func Form(parts ...string) (_, contentType string) {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for i := 0; i < len(parts); i += 2 {
		must(form.WriteField(parts[i], parts[i+1]))
	}
	must(form.Close())
	return body.String(), form.FormDataContentType()
}

// Store stores an array, and returns its id.
func (c *Client) Store(body string) string {
	c.t.Helper()
	reply := c.Post("matrices", body)
	if reply.Status != http.StatusCreated {
		c.t.Fatalf("storing gave %s", reply.Body)
	}
	return reply.Matrix().ID
}

// Metric is the value of a series, written as /metrics writes it, or 0 if it is absent.
func (c *Client) Metric(series string) float64 {
	for line := range strings.Lines(string(c.Get("/metrics").Body)) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			must(err)
			return value
		}
	}
	return 0
}

// Problem is the reply's problem, or the zero value.
func (r Reply) Problem() (p problem.Problem) {
	if r.Status >= http.StatusBadRequest {
		must(json.Unmarshal(r.Body, &p))
	}
	return p
}

// Job is the job in the reply's header or body.
func (r Reply) Job() (job api.Job) {
	// In a JSON reply the outputs may be values and not stored matrices. Those have no id, and are left out.
	defer func() { maps.DeleteFunc(job.Outputs, func(_ string, m api.Matrix) bool { return m.ID == "" }) }()
	if header := r.Header.Get("Linalgd-Job"); header != "" {
		must(json.Unmarshal([]byte(header), &job))
	} else if r.Status < http.StatusBadRequest {
		must(json.Unmarshal(r.Body, &job))
	}
	return job
}

// Matrix is the description in the reply, or the zero value.
func (r Reply) Matrix() (m api.Matrix) {
	if r.Status < http.StatusBadRequest {
		must(json.Unmarshal(r.Body, &m))
	}
	return m
}

// Outputs is the text of a JSON reply's outputs, or else the whole body, which then explains the test's failure.
func (r Reply) Outputs() string {
	var job struct{ Outputs json.RawMessage }
	if json.Unmarshal(r.Body, &job) != nil || job.Outputs == nil {
		return string(r.Body)
	}
	return string(job.Outputs)
}

// LoggedOnce reports whether exactly one line of the log is about the reply's job, and that line has every field of the problem.
func (r Reply) LoggedOnce(log *Log) bool {
	var fields map[string]any
	must(json.Unmarshal(r.Body, &fields))
	lines := log.Lines("job", r.Problem().Job)
	for name, value := range fields {
		if len(lines) != 1 || name != "title" && name != "retryable" && !reflect.DeepEqual(lines[0][name], value) {
			return false
		}
	}
	return true
}

// NPY is an array as a file.
func NPY(a array.Array) string {
	var file bytes.Buffer
	must(codec.WriteNPY(&file, a))
	return file.String()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
