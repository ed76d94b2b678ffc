//go:build e2e

package e2e

// These tests check the dashboard's queries and the alerts against a real Prometheus that scrapes real servers.

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const alertsFile, dashboardFile = "docker/helm/linalgd/files/alerts.yaml", "docker/helm/linalgd/files/dashboard.json"

type prometheus struct {
	t   *testing.T
	url string
}

// startPrometheus runs Prometheus with the files and flags that Compose would give it, except that it scrapes these targets
// every second. It returns once each target has been scraped.
func startPrometheus(t *testing.T, overlays []string, targets ...string) prometheus {
	sh, address, service := newShell(t), freeAddress(), compose(t, overlays...).Services["prometheus"]
	changes := strings.NewReplacer("15s", "1s", `["linalgd:8080"]`, string(must(json.Marshal(targets))))
	for _, v := range service.Volumes {
		if name, found := strings.CutPrefix(v.Target, "/etc/prometheus/"); found {
			write(t, sh.path(name), changes.Replace(read(v.Source)))
		}
	}
	flags := []string{"--web.listen-address=" + address}
	for _, flag := range service.Command {
		flags = append(flags, strings.NewReplacer("=/etc/prometheus/", "=", "=/prometheus", "=data").Replace(flag))
	}
	p := prometheus{t, "http://" + address}
	sh.start("prometheus", flags...).await(p.url + "/-/ready")
	servertest.Eventually(t, "every target has been scraped", func() bool { return len(p.query("up == 1")) == len(targets) })
	return p
}

func (p prometheus) ask(path string, parameters url.Values, data any) {
	p.t.Helper()
	status, body := get(p.url + "/api/v1/" + path + "?" + parameters.Encode())
	if err := json.Unmarshal([]byte(body), &struct{ Data any }{data}); err != nil || status != http.StatusOK {
		p.t.Fatalf("%s %v gave %d %s", path, parameters, status, body)
	}
}

// query returns the labels of each series whose value is finite.
func (p prometheus) query(expr string) (series []map[string]string) {
	p.t.Helper()
	var data struct {
		Result []struct {
			Metric map[string]string
			Value  [2]any
		}
	}
	p.ask("query", url.Values{"query": {expr}}, &data)
	for _, sample := range data.Result {
		if !slices.Contains([]any{"NaN", "+Inf", "-Inf"}, sample.Value[1]) {
			series = append(series, sample.Metric)
		}
	}
	return series
}

type dashboardJSON struct {
	Panels []struct {
		Type, Title string
		Targets     []struct {
			Expr, LegendFormat string
			Exemplar           bool
		}
	}
	Templating struct {
		List []struct{ Name, Query string }
	}
}

// dashboardVariables holds what a reader has selected at the top of the dashboard.
type dashboardVariables struct{ node, device, op string }

func (c dashboardVariables) fill(expr string) string {
	return strings.NewReplacer("$node", c.node, "$device", c.device, "$op", c.op,
		"$__rate_interval_ms", "300000", "$__rate_interval", "5m", "$__range", "1h").Replace(expr)
}

func instance(serverURL string) string { return strings.TrimPrefix(serverURL, "http://") }

// causeEachErrorOnce causes each kind of error exactly once. rate() misses a single event unless its series started at zero.
func causeEachErrorOnce(t *testing.T, s *servertest.Server, dataDir string) {
	const product = `{"a": [[2]], "b": [[3]]}`
	expect := func(code problem.Code, job, body string) {
		t.Helper()
		if reply := s.As(visionToken).Post(job, body); reply.Problem().Code != code {
			t.Fatalf("%s gave %s, want %q", job, reply.Body, code)
		}
	}
	for fault, code := range map[servertest.Switch]problem.Code{servertest.Fail: problem.DeviceError, servertest.NoMemory: problem.Busy} {
		s.Set("cpu0", fault, true)
		expect(code, "gemm?device=cpu0", product)
		s.Set("cpu0", fault, false)
	}
	s.Set("cpu0", servertest.CorruptOnce, true)
	expect("", "gemm?device=cpu0", product)
	expect(problem.NotPositiveDefinite, "potrf?device=cpu0", "[[-1]]")
	// Its two columns are equal, so it falls back from CholeskyQR.
	expect("", "qr?device=cpu0", strings.Repeat("1 1\n", 1024))
	if err := os.RemoveAll(dataDir); err != nil {
		t.Fatal(err)
	}
	write(t, dataDir, "no longer a folder")
	expect(problem.DiskError, "matrices?persist=true", "[1]")
}

func TestDashboardAndAlertsAgainstPrometheus(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "data")
	options := servertest.Options{Devices: []string{"cpu0", "cpu1"}, Tokens: monitoredTenants, Quota: tenant.Quota{tenant.Bytes: 64 << 20}}
	durable := options
	durable.DataDir = dataDir
	servers := servertest.StartCluster(t, durable, options)
	a, b := servers[0], servers[1]
	card := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		http.ServeFile(w, r, "testdata/h100.prom")
	}))
	t.Cleanup(card.Close)
	p := startPrometheus(t, []string{"shared"}, instance(a.URL), instance(b.URL), instance(card.URL))
	if alerts := p.query(`ALERTS{alertstate="firing"}`); len(alerts) > 0 {
		t.Errorf("a healthy fleet has the alerts %v", alerts)
	}

	causeEachErrorOnce(t, a, dataDir)
	for a.Device("cpu0").Restarts < 3 {
		a.As(visionToken).Post("potrf?device=cpu0", servertest.Identity(servertest.CrashOrder, 1))
		servertest.Eventually(t, "the device is back", func() bool { return a.Device("cpu0").State == "healthy" })
	}

	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for _, token := range []string{visionToken, physicsToken} {
		onB := b.As(token).Store(servertest.Identity(64, 4))
		callers.Go(func() {
			for client := a.As(token); ctx.Err() == nil; {
				forwarded, local := client.Post("potrf?a="+onB, ""), client.Post("gemm?device=cpu0", `{"a": [[2]], "b": [[3]]}`)
				for _, reply := range []servertest.Reply{forwarded, local} {
					if reply.Status != http.StatusOK {
						t.Errorf("the load got %s", reply.Body)
						return
					}
				}
			}
		})
	}

	var dashboard dashboardJSON
	decode(t, read(inCheckout(dashboardFile)), &dashboard)
	all := dashboardVariables{".*", ".*", ".*"}

	t.Run("every query has data, and follows the variables", func(t *testing.T) {
		var queries int
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				queries++
				narrow := dashboardVariables{instance(a.URL), "cpu0", "(gemm|potrf|qr)"}
				if strings.Contains(target.Expr, "linalgd_gpu_") {
					narrow.node, narrow.device = instance(card.URL), "gpu0"
				}
				for _, c := range []dashboardVariables{all, narrow} {
					var series []map[string]string
					servertest.Eventually(t, panel.Title+" has data: "+c.fill(target.Expr), func() bool {
						series = p.query(c.fill(target.Expr))
						return len(series) > 0
					})
					for _, label := range regexp.MustCompile(`\{\{(\w+)\}\}`).FindAllStringSubmatch(target.LegendFormat, -1) {
						if series[0][label[1]] == "" {
							t.Errorf("the legend of %s has %s, and its series %v", panel.Title, label[0], series[0])
						}
					}
				}
				if series := p.query(dashboardVariables{"elsewhere", ".*", ".*"}.fill(target.Expr)); len(series) > 0 {
					t.Errorf("%s shows a node that was not chosen: %v", panel.Title, series)
				}
			}
		}
		t.Logf("%d queries", queries)
		if queries == 0 {
			t.Error("the dashboard has no queries")
		}
	})

	t.Run("variables", func(t *testing.T) {
		wanted := map[string][]string{"node": {instance(b.URL), instance(card.URL)}, "device": {"cpu1", "gpu0"}, "op": {"gemm", "potrf"}}
		for _, variable := range dashboard.Templating.List {
			if parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query); parts != nil {
				var values []string
				p.ask("label/"+parts[2]+"/values", url.Values{"match[]": {all.fill(parts[1])}}, &values)
				wanted[variable.Name] = slices.DeleteFunc(wanted[variable.Name], func(v string) bool {
					return slices.Contains(values, v)
				})
			}
		}
		for name, missing := range wanted {
			if len(missing) > 0 {
				t.Errorf("%s does not offer %v", name, missing)
			}
		}
	})

	t.Run("exemplars are jobs", func(t *testing.T) {
		var panels int
		for _, panel := range dashboard.Panels {
			if len(panel.Targets) == 0 || !panel.Targets[0].Exemplar {
				continue
			}
			panels++
			servertest.Eventually(t, "an exemplar of "+panel.Title+" can be looked up", func() bool {
				var found []struct {
					Exemplars []struct{ Labels map[string]string }
				}
				p.ask("query_exemplars", url.Values{"query": {all.fill(panel.Targets[0].Expr)}}, &found)
				for _, series := range found {
					id := series.Exemplars[len(series.Exemplars)-1].Labels["job_id"]
					if id != "" && a.As(visionToken).Get("/v1/jobs/"+id).Job().ID == id {
						return true
					}
				}
				return false
			})
		}
		if panels == 0 {
			t.Error("no panel has exemplars")
		}
	})

	t.Run("one event fires its alert", func(t *testing.T) {
		for _, name := range []string{"KernelErrors", "FailedChecks", "DiskErrors", "WorkerRestartLoop"} {
			var firing []map[string]string
			servertest.Eventually(t, name+" fires", func() bool {
				firing = p.query(fmt.Sprintf(`ALERTS{alertname="Linalgd%s", alertstate="firing"}`, name))
				return len(firing) > 0
			})
			if slices.ContainsFunc(firing, func(labels map[string]string) bool { return labels["instance"] != instance(a.URL) }) {
				t.Errorf("%s blames a healthy node: %v", name, firing)
			}
		}
	})

	// promtool's cases make up their series, so they would not notice a rule that names a metric or a label wrongly.
	t.Run("the rules select real series", func(t *testing.T) {
		selectors := regexp.MustCompile(`\b(linalgd_\w+|process_\w+|up)\b(\{[^}]*\})?`)
		for _, selector := range selectors.FindAllString(read(inCheckout(alertsFile)), -1) {
			if len(p.query(selector)) == 0 {
				t.Errorf("nothing matches %s", selector)
			}
		}
	})
}

func TestEachAlertFiresClearsAndHasARunbook(t *testing.T) {
	const cases = "e2e/testdata/alerts_test.yaml"
	sh, rules := newShell(t), read(inCheckout(alertsFile))
	sh.run("promtool", "check", "rules", "--lint-fatal", inCheckout(alertsFile))
	sh.run("promtool", "test", "rules", inCheckout(cases))
	alerts := strings.Split(rules, "- alert: ")[1:]
	for _, rule := range alerts {
		name, _, _ := strings.Cut(rule, "\n")
		for _, c := range []struct{ where, text, want string }{
			{cases, read(inCheckout(cases)), `ALERTS{alertname="` + name + `", alertstate="firing"`},
			{cases, read(inCheckout(cases)), "{alertname: " + name + ","},
			{"the runbook", read(inCheckout("docs/runbook.md")), "\n## " + name + "\n"},
			{"its rule", rule, "docs/runbook.md#" + strings.ToLower(name) + "\n"},
		} {
			if !strings.Contains(c.text, c.want) {
				t.Errorf("%s lacks %q", c.where, c.want)
			}
		}
	}
	if entries := strings.Count(read(inCheckout("docs/runbook.md")), "\n## "); entries != len(alerts) {
		t.Errorf("there are %d alerts and %d entries in the runbook", len(alerts), entries)
	}
}
