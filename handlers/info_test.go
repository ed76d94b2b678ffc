package handlers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/linalgd/linalgd"
	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestRoutes(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	for path, want := range map[string]string{
		"/healthz": `"ok"`, "/readyz": `"ready"`, "/openapi.yaml": linalgd.OpenAPI(), "/v1/info": `"host_memory_bytes":268435456`,
		"/v1/devices": fmt.Sprintf(`{"devices":[{"name":"cpu0","kind":"cpu","state":"healthy","pid":%d,"restarts":0,`,
			s.Device("cpu0").PID),
	} {
		if reply := s.Get(path); reply.Status != http.StatusOK || !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s gave %d %.300s", path, reply.Status, reply.Body)
		}
	}
	if p := s.Post("cholesky", "[[1]]").Problem(); p.Code != problem.NotFound || !strings.Contains(p.Detail, "potrf") {
		t.Errorf("an unknown operation gave %+v", p)
	}
	if reply := s.Do(t.Context(), http.MethodPut, "/v1/potrf", "[[1]]"); reply.Header.Get("Allow") != "POST" ||
		!strings.Contains(reply.Problem().Hint, "-X POST") {
		t.Errorf("PUT gave %s", reply.Body)
	}
}

func TestDescriptionMatchesTheServer(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	description, _ := servertest.Description()
	var info api.Info
	if err := json.Unmarshal(s.Get("/v1/info").Body, &info); err != nil || info.Version != description.Info.Version {
		t.Fatalf("the version is %q: %v", info.Version, err)
	}
	for path, item := range description.Paths.Map() {
		if item.Post == nil || !slices.Contains(item.Post.Tags, "operations") {
			continue
		}
		signature := info.Signatures[item.Post.OperationID]
		delete(info.Signatures, item.Post.OperationID)
		var params []string
		for _, p := range item.Post.Parameters {
			params = append(params, p.Value.Name)
		}
		parts := slices.Sorted(maps.Keys(item.Post.RequestBody.Value.Content["multipart/form-data"].Schema.Value.Properties))
		names := slices.Concat(signature.Operands, signature.OptionalOperands, signature.Parameters)
		if !slices.Equal(params, names) || !slices.Equal(parts, slices.Sorted(slices.Values(names))) {
			t.Errorf("%s is described with %v and %v, but has %v", path, parts, params, signature)
		}
	}
	if len(info.Signatures) > 0 {
		t.Errorf("these are not described: %v", info.Signatures)
	}

	if err := chi.Walk(handlers.New(s.Parts).(chi.Routes),
		func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
			if item := description.Paths.Value(route); item == nil || method != http.MethodHead && item.GetOperation(method) == nil {
				t.Errorf("%s %s is not described", method, route)
			}
			return nil
		}); err != nil {
		t.Error(err)
	}

	described, manual := description.Components.Schemas["Problem"].Value.Properties["code"].Value.Enum, page(t, "errors.md")
	for code, status := range problem.Codes() {
		if !slices.Contains(described, any(string(code))) || !strings.Contains(manual, fmt.Sprintf("| %d | `%s` |", status, code)) {
			t.Errorf("%s is missing from openapi.yaml or docs/errors.md", code)
		}
	}
}

func page(t *testing.T, name string) string {
	text, err := os.ReadFile("../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestMetrics(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	const body = `{"a": [[1,2,3],[4,5,6]], "b": [1,1,1]}`
	job := s.Post("gemm", body).Job().ID
	for series, want := range map[string]float64{
		`linalgd_jobs_total{device="cpu0",op="gemm",outcome="succeeded"}`:             1,
		`linalgd_job_duration_seconds_count{device="cpu0",op="gemm",phase="to_host"}`: 1,
		`linalgd_flops_total{device="cpu0",dtype="float64",op="gemm"}`:                12,
		`linalgd_copied_bytes_total{device="cpu0",direction="to_device"}`:             72,
		`linalgd_copied_bytes_total{device="cpu0",direction="to_host"}`:               16,
		`linalgd_http_requests_total{route="/v1/gemm",status="200"}`:                  1,
		`linalgd_http_body_bytes_total{direction="received"}`:                         float64(len(body)),
		`linalgd_device_up{device="cpu0"}`:                                            1,
		`linalgd_tenant_jobs_ended_total{outcome="succeeded",tenant="anonymous"}`:     1,
		`linalgd_streams{device="cpu0"}`:                                              2,
	} {
		servertest.Eventually(t, fmt.Sprint(series, " is ", want), func() bool { return s.Metric(series) == want })
	}

	open := string(s.Do(t.Context(), http.MethodGet, "/metrics", "", "Accept", "application/openmetrics-text; version=1.0.0").Body)
	for _, histogram := range []string{"job_duration_seconds", "http_request_duration_seconds"} {
		if !regexp.MustCompile(`linalgd_` + histogram + `_bucket\{.*\} 1 # \{job_id="` + job + `"\}`).MatchString(open) {
			t.Errorf("%s lacks the job as an exemplar", histogram)
		}
	}
	if strings.Contains(open, "linalgd_gpu_") || !strings.Contains(open, `linalgd_numerical_errors_total{code="singular",op="gesv"} 0`) {
		t.Error("there are figures of a card, or an error counter does not start at 0")
	}

	s.Post("potrf", "[[-1]]")
	s.Get("/a-caller's-text")
	s.Parts.Metrics.Fault(problem.New(problem.DeviceError, "so that every metric has a series"))
	scrape, manual := s.Get("/metrics").Body, page(t, "monitoring.md")
	if bytes.Contains(scrape, []byte("caller's-text")) {
		t.Error("a path became a label")
	}
	for _, name := range regexp.MustCompile(`# TYPE (linalgd_\w+)`).FindAllSubmatch(scrape, -1) {
		if !strings.Contains(manual, "`"+string(name[1])+"`") {
			t.Errorf("%s is missing from docs/monitoring.md", name[1])
		}
	}
	if complaints, err := promlint.New(bytes.NewReader(scrape)).Lint(); err != nil || len(complaints) > 0 {
		t.Errorf("%v %v", err, complaints)
	}

	t.Run("promtool", func(t *testing.T) {
		if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
			t.Skip("promtool is not installed")
		}
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = bytes.NewReader(scrape)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
}
