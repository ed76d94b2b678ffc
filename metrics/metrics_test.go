package metrics

import (
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

// scrape returns the value of each of linalgd's series, asking as Prometheus does.
func scrape(handler http.Handler) map[string]string {
	request, reply := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", "10")
	handler.ServeHTTP(reply, request)
	values := map[string]string{}
	for line := range strings.Lines(reply.Body.String()) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(series, prefix) {
			values[series] = value
		}
	}
	return values
}

func TestEveryScrapeShowsTheTrueCount(t *testing.T) {
	m := New()
	fault := problem.New(problem.DeviceError, "a call failed")
	fault.Op, fault.Device, fault.CUDA = "potrf", "gpu0", &problem.Call{Library: "cusolver", Call: "potrf", Status: "BAD"}
	const series = `linalgd_kernel_errors_total{call="potrf",code="device_error",device="gpu0",library="cusolver",op="potrf",status="BAD"}`
	for _, want := range []string{"", "1", "2"} {
		for _, handler := range []http.Handler{m.Handler(), m.PublicHandler(), m.Handler()} {
			if got := scrape(handler)[series]; got != want {
				t.Errorf("the count is %q, want %q", got, want)
			}
		}
		m.Fault(fault)
	}
}

// If a first failure created a series, rate() would not see it.
func TestFirstFailuresCountInSeriesThatStartedAtZero(t *testing.T) {
	tenants, err := tenant.Open("", tenant.Quota{}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	m := New()
	store := storage.NewStore(&storage.Arena{}, nil, nil, 1, ids.NewOrigin(""))
	m.WatchTenants(tenants, store, func() StreamUse { return StreamUse{} })
	m.InitWorkerSeries("gpu0", []string{"crashed"}, []string{"worker_ended"})
	m.InitJobSeries([]string{"potrf"}, []string{"gpu0"})
	before := scrape(m.Handler())

	for code := range problem.Codes() {
		for _, inPlan := range []bool{false, true} {
			p := problem.New(code, "it failed")
			p.Op, p.Device, p.InPlan = "potrf", "gpu0", inPlan
			m.JobFailed(p)
			m.TenantJobEnded(tenant.Anonymous, &api.Job{Error: p})
		}
	}
	for _, op := range []string{"", plan.SeveralOps} {
		m.Fault(&problem.Problem{Code: problem.DeviceError, Op: op, Device: "gpu0"})
	}
	m.JobFailed(problem.New(problem.Busy, "it never reached a device"))
	m.WorkerEnded("gpu0", "crashed")
	m.JobRetried("gpu0", "worker_ended")
	m.DiskFailed(problem.New(problem.DiskFull, "it is full"))

	after := scrape(m.Handler())
	if maps.Equal(before, after) {
		t.Error("nothing was counted")
	}
	for series, value := range after {
		if value != before[series] && before[series] != "0" {
			t.Errorf("%s went from %q to %s", series, before[series], value)
		}
	}
}

func TestWatchedSeriesHaveTheirTypesAndValues(t *testing.T) {
	m := New()
	card := &api.Card{MemoryTotal: new(80.0), ECCCorrected: new(2.0), ReportsXids: true, Xids: map[int]int{13: 3, 999: 1}}
	// The devices appear only after the collectors have been registered, as a card's figures do.
	var devices []api.Device
	m.WatchDevices(func() []api.Device { return devices })
	m.WatchCards(func() []api.Device { return devices })
	devices = []api.Device{{Name: "gpu0", Restarts: 4, Card: card}, {Name: "cpu0"}}

	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line, want := range map[string]bool{
		"# TYPE linalgd_worker_restarts_total counter":                   true,
		"# TYPE linalgd_gpu_memory_total_bytes gauge":                    true,
		`linalgd_worker_restarts_total{device="gpu0"} 4`:                 true,
		`linalgd_gpu_ecc_errors_total{device="gpu0",kind="corrected"} 2`: true,
		`linalgd_gpu_xid_events_total{device="gpu0",xid="13"} 3`:         true,
		`linalgd_gpu_xid_events_total{device="gpu0",xid="79"} 0`:         true,
		`linalgd_gpu_xid_events_total{device="gpu0",xid="999"} 1`:        true,
		"linalgd_gpu_power_watts":                                        false,
	} {
		if strings.Contains(reply.Body.String(), line) != want {
			t.Errorf("whether the scrape has %q should be %v", line, want)
		}
	}
}
