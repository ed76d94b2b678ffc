//go:build cuda && faults

package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// With LINALGD_TEST_RECORD naming a file, this also records the scrape from which the dashboard's card panels are tested.
func TestCardMetricsAgreeWithNvidiaSMI(t *testing.T) {
	s := servertest.Start(t, servertest.Options{
		Devices: []string{"gpu0"}, Streams: 4, HostMemory: 2 << 30, DeviceMemory: 8 << 30, Cards: true,
	})
	if failure := s.Parts.Cards.Await(); failure != "" {
		t.Fatal(failure)
	}
	const mebibyte = 1 << 20
	figures := []struct {
		field, series string
		unit, within  float64
	}{
		{"utilization.gpu", `utilization_ratio{device="gpu0"}`, 0.01, 5},
		{"memory.used", `memory_used_bytes{device="gpu0"}`, mebibyte, 1},
		{"memory.total", `memory_total_bytes{device="gpu0"}`, mebibyte, 1},
		{"temperature.gpu", `temperature_celsius{device="gpu0"}`, 1, 1},
		{"power.draw", `power_watts{device="gpu0"}`, 1, 10},
		{"enforced.power.limit", `power_limit_watts{device="gpu0"}`, 1, 0.01},
		{"ecc.errors.corrected.volatile.total", `ecc_errors_total{device="gpu0",kind="corrected"}`, 1, 0},
		{"ecc.errors.uncorrected.volatile.total", `ecc_errors_total{device="gpu0",kind="uncorrected"}`, 1, 0},
	}
	var fields []string
	for _, f := range figures {
		fields = append(fields, f.field)
	}
	// The two read the card at different moments, so they agree once it has settled.
	agree := func(state string, reached func(utilization float64) bool) {
		var report string
		defer func() { t.Logf("%s, ours against nvidia-smi's:%s", state, report) }()
		servertest.Eventually(t, "the figures agree "+state, func() bool {
			line, err := exec.Command("nvidia-smi", "--id="+s.Device("gpu0").UUID,
				"--query-gpu="+strings.Join(fields, ","), "--format=csv,noheader,nounits").Output()
			if err != nil {
				t.Fatal(err)
			}
			all := true
			report = ""
			for i, text := range strings.Split(strings.TrimSpace(string(line)), ", ") {
				f := figures[i]
				theirs, lacking := strconv.ParseFloat(text, 64)
				ours, present := s.Metric("linalgd_gpu_"+f.series)/f.unit, strings.Contains(string(s.Get("/metrics").Body), f.series)
				all = all && present == (lacking == nil) && math.Abs(ours-theirs) <= f.within && (i > 0 || reached(theirs))
				report += fmt.Sprintf("\n%s %.6g %s", f.field, ours, text)
			}
			return all
		})
	}
	agree("at rest", func(utilization float64) bool { return utilization < 5 })

	provoke(t, s, illegalWrite)
	servertest.Eventually(t, "the illegal address is an Xid", func() bool {
		return regexp.MustCompile(`xid_events_total\{device="gpu0",xid="(13|31|43)"\} [1-9]`).Match(s.Get("/metrics").Body)
	})

	var over atomic.Bool
	var clients sync.WaitGroup
	defer clients.Wait()
	defer over.Store(true)
	stored := s.Store(servertest.Identity(8192, 4))
	for range 3 {
		clients.Go(func() {
			for !over.Load() {
				s.Post("potrf?outputs=logdet&a="+stored, "")
			}
		})
	}
	agree("under load", func(utilization float64) bool { return utilization > 90 })
	if file := os.Getenv("LINALGD_TEST_RECORD"); file != "" {
		lines := regexp.MustCompile(`(?m)^(# \w+ )?linalgd_(gpu_|device_up).*\n`).FindAllString(string(s.Get("/metrics").Body), -1)
		if err := os.WriteFile(file, []byte(strings.Join(lines, "")), 0o600); err != nil {
			t.Error(err)
		}
	}
}
