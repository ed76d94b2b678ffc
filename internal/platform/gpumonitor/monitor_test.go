package gpumonitor_test

import (
	"log/slog"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/gpumonitor"
	"github.com/linalgd/linalgd/internal/testing/servertest"
	"github.com/linalgd/linalgd/metrics"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "reader" {
		os.Exit(gpumonitor.Read(os.Stdout))
	}
	m.Run()
}

type machine struct {
	*gpumonitor.Monitor
	t       *testing.T
	events  string
	log     *servertest.Log
	metrics *metrics.Metrics
}

// start watches testdata/nvml.c, whose cards CUDA numbers the other way round.
func start(t *testing.T, events ...string) *machine {
	devices := []api.Device{{Name: "gpu0", UUID: "GPU-second", Model: "small"}, {Name: "gpu1", UUID: "GPU-first", Model: "large"}}
	return startWith(t, append(devices, api.Device{Name: "cpu0"}), events...)
}

func startWith(t *testing.T, devices []api.Device, events ...string) *machine {
	t.Parallel()
	m := &machine{t: t, events: t.TempDir(), log: &servertest.Log{}, metrics: metrics.New()}
	if out, err := exec.Command("cc", "-shared", "-fPIC", "-o", filepath.Join(m.events, "libnvidia-ml.so.1"),
		"testdata/nvml.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, event := range events {
		m.cause(event)
	}
	m.Monitor = gpumonitor.Watch([]string{"env", "LD_LIBRARY_PATH=" + m.events, "NVML_EVENTS=" + m.events, os.Args[0], "reader"},
		slog.New(slog.NewJSONHandler(m.log, nil)))
	t.Cleanup(m.Close)
	m.metrics.WatchCards(func() []api.Device { return m.Describe(slices.Clone(devices)) })
	return m
}

func (m *machine) cause(event string) {
	if err := os.WriteFile(filepath.Join(m.events, event), nil, 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// scrape is the cards' series, less the Xids that have not occurred.
func (m *machine) scrape() string {
	reply := httptest.NewRecorder()
	m.metrics.Handler().ServeHTTP(reply, httptest.NewRequest("GET", "/metrics", nil))
	lines := strings.Join(regexp.MustCompile(`(?m)^linalgd_gpu_.*\n`).FindAllString(reply.Body.String(), -1), "")
	return regexp.MustCompile(`linalgd_gpu_xid_events_total\{device="gpu[1-9]",xid="\d+"\} 0\n`).ReplaceAllString(lines, "")
}

func (m *machine) await(what, series string, present bool) {
	m.t.Helper()
	servertest.Eventually(m.t, what, func() bool { return strings.Contains(m.scrape(), series) == present })
}

const info = `linalgd_gpu_info{device="gpu0",model="small",uuid="GPU-second"} 1
linalgd_gpu_info{device="gpu1",model="large",uuid="GPU-first"} 1
`

func TestFiguresGoWithTheUUID(t *testing.T) {
	m := start(t)
	want := `linalgd_gpu_ecc_errors_total{device="gpu1",kind="corrected"} 7
linalgd_gpu_ecc_errors_total{device="gpu1",kind="uncorrected"} 1
` + info + `linalgd_gpu_memory_total_bytes{device="gpu0"} 6.8719476736e+10
linalgd_gpu_memory_total_bytes{device="gpu1"} 6.8719476736e+10
linalgd_gpu_memory_used_bytes{device="gpu0"} 1.7179869184e+10
linalgd_gpu_memory_used_bytes{device="gpu1"} 8.589934592e+09
linalgd_gpu_power_limit_watts{device="gpu1"} 700
linalgd_gpu_power_watts{device="gpu1"} 70.5
linalgd_gpu_slowdown_temperature_celsius{device="gpu0"} 89
linalgd_gpu_slowdown_temperature_celsius{device="gpu1"} 89
linalgd_gpu_temperature_celsius{device="gpu0"} 42
linalgd_gpu_temperature_celsius{device="gpu1"} 41
linalgd_gpu_utilization_ratio{device="gpu0"} 0.5
linalgd_gpu_utilization_ratio{device="gpu1"} 0.25
`
	if failure, got := m.Await(), m.scrape(); failure != "" || got != want {
		t.Errorf("%s\n%s", failure, got)
	}
}

func TestXidsOutliveTheReader(t *testing.T) {
	m := start(t, "xid")
	const xids = `linalgd_gpu_xid_events_total{device="gpu1",xid="119"} `
	m.await("the event is counted", xids+"1", true)
	m.cause("crash")
	servertest.Eventually(t, "the reader has died", func() bool { return strings.Contains(m.log.String(), "reads NVML ended") })
	m.cause("xid")
	m.await("the next reader adds to the count", xids+"2", true)

	m.cause("hang")
	m.await("stale figures are gone", "temperature", false)
	if got := m.scrape(); got != info+xids+"2\n" || len(m.log.Lines("uuid", "GPU-first")) != 2 {
		t.Errorf("%s\n%s", got, m.log)
	}
}

// The workers of gpu1 and gpu2 give their instances' UUIDs, as with CUDA 13. That of gpu3 gives its card's, as with CUDA 12.
func TestMIGInstancesKeepTheirCardsFigures(t *testing.T) {
	devices := []api.Device{{Name: "gpu1", UUID: "GPU-left"}, {Name: "gpu2", UUID: "GPU-right"}, {Name: "gpu3", UUID: "GPU-first"}}
	m := startWith(t, devices, "mig", "xid", "xid on the right")
	m.await("both events are counted", `{device="gpu2",xid="94"} 1`, true)
	onEach := func(name, value string) (lines string) {
		for _, d := range devices {
			lines += "linalgd_gpu_" + name + `{device="` + d.Name + `"} ` + value + "\n"
		}
		return lines
	}
	want := `linalgd_gpu_info{device="gpu1",model="",uuid="MIG-left"} 1
linalgd_gpu_info{device="gpu2",model="",uuid="MIG-right"} 1
linalgd_gpu_info{device="gpu3",model="",uuid="GPU-first"} 1
linalgd_gpu_memory_total_bytes{device="gpu1"} 6.8719476736e+10
linalgd_gpu_memory_total_bytes{device="gpu2"} 6.8719476736e+10
linalgd_gpu_memory_used_bytes{device="gpu1"} 2.5769803776e+10
linalgd_gpu_memory_used_bytes{device="gpu2"} 4.294967296e+10
` + onEach("power_limit_watts", "700") + onEach("power_watts", "70.5") +
		onEach("slowdown_temperature_celsius", "89") + onEach("temperature_celsius", "41") +
		`linalgd_gpu_xid_events_total{device="gpu1",xid="119"} 1
linalgd_gpu_xid_events_total{device="gpu2",xid="119"} 1
linalgd_gpu_xid_events_total{device="gpu2",xid="94"} 1
linalgd_gpu_xid_events_total{device="gpu3",xid="119"} 1
linalgd_gpu_xid_events_total{device="gpu3",xid="94"} 1
`
	m.await("the figures are whole", want, true)
	if got := m.scrape(); strings.Contains(got, "ecc") || len(m.log.Lines("msg", "xid event")) != 2 {
		t.Errorf("%s\n%s", got, m.log)
	}
}

func TestNothingIsMadeUpWithoutADriver(t *testing.T) {
	m := start(t, "no driver")
	if failure, got := m.Await(), m.scrape(); failure != "nvmlInit_v2 returned 9: Driver Not Loaded" || got != info {
		t.Errorf("%s\n%s", failure, got)
	}
}
