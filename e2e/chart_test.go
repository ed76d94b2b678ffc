//go:build e2e

package e2e

// These tests render the Helm chart, and install it in the control plane of kubernetes_test.go.

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const allMonitoring = "serviceMonitor.enabled=true,rules.enabled=true,dashboard.enabled=true"

func chart() string { return inCheckout("docker/helm/linalgd") }

// upgrade returns Helm's arguments to install or upgrade a release with these --set values.
func upgrade(release string, settings ...string) []string {
	args := []string{"upgrade", "--install", release, chart()}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	return args
}

func (c kubernetes) secret(name, key string) string {
	return string(must(base64.StdEncoding.DecodeString(c.field("secret/"+name, ".data."+key))))
}

func (c kubernetes) tokens(release string) string { return c.secret(release+"-tokens", "tokens") }

// scrapeToken is what the Prometheus operator would have Prometheus send.
func (c kubernetes) scrapeToken(release string) string {
	const credentials = ".spec.endpoints[0].authorization.credentials"
	return c.secret(c.field("servicemonitor/"+release, credentials+".name"), c.field("servicemonitor/"+release, credentials+".key"))
}

func (c kubernetes) awaitPods(release, names string) {
	c.t.Helper()
	servertest.Eventually(c.t, "the pods are "+names, func() bool {
		return c.field("pods -l app.kubernetes.io/instance="+release, ".items[*].metadata.name") == names
	})
}

func TestChartLintsAndRefusesBadValues(t *testing.T) {
	sh := newShell(t)
	sh.run("helm", "lint", "--strict", chart())
	sh.run("helm", "lint", "--strict", chart(), "--set", allMonitoring+",autoscaling.enabled=true")
	if !strings.Contains(sh.run("helm", "template", chart()), `"linalgd:`+version(t)+`"`) {
		t.Error("the chart's image is not of the server's version")
	}
	for setting, why := range map[string]string{
		"replica=2": "replica", "gpus=-1": "gpus", "flags.listen=:1": "flags.listen cannot be set",
		"rules.enabled=true":                      "needs serviceMonitor.enabled",
		"tokens.enabled=false,tokens.text=a b":    "would not be asked for",
		"tokens.text=a b,tokens.existingSecret=c": "cannot both be set",
		"autoscaling.enabled=true,replicas=9":     "maxReplicas", "persistence.size=100GiB": "persistence/size",
		"tokens.text=" + twoTenants + "\nlab 123456789012345 jobs=1": "openssl rand",
	} {
		sh.expectFailure(why, "helm", "template", chart(), "--set", setting)
	}
}

func TestChartInACluster(t *testing.T) {
	shared := startKubernetes(t)
	run := func(name string, test func(*testing.T, kubernetes)) {
		t.Run(name, func(t *testing.T) {
			c := shared
			c.t = t
			test(t, c)
		})
	}

	run("each variant is accepted", func(t *testing.T, c kubernetes) {
		apply := func(release string, flags ...string) []string {
			rendered := write(t, c.path("rendered.yaml"), c.run("helm", append([]string{"template", release, chart()}, flags...)...))
			return []string{"apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", rendered}
		}
		for release, flags := range map[string][]string{
			"plain":                 nil,
			strings.Repeat("x", 53): {"--set", allMonitoring + ",autoscaling.enabled=true"},
			"2.bare": {"--set", "gpus=0,tokens.enabled=false,persistence.enabled=false," +
				"handOver.enabled=false,disruptionBudget.enabled=false,resources=null"},
			"manual": {"--values", write(t, c.path("values.yaml"), example("docs/deployment.md", "yaml"))},
			"placed": {"--set", "tokens.existingSecret=mine,nodeSelector.pool=gpu,runtimeClassName=nvidia," +
				"imagePullSecrets[0].name=pull,env[0].name=A,env[0].value=b,podLabels.team=x,podAnnotations.a=b," +
				"service.type=LoadBalancer,service.annotations.a=b,persistence.storageClass=fast"},
		} {
			c.run("kubectl", apply(release, flags...)...)
		}
		c.expectFailure("nonsense", "kubectl", apply("wrong", "--set", "affinity.nonsense=1")...)
	})

	run("pods are admitted, with a GPU and a volume", func(t *testing.T, c kubernetes) {
		c.run("helm", upgrade("linalgd", "replicas=3", "gpus=2", allMonitoring)...)
		const pods = "linalgd-0 linalgd-1 linalgd-2"
		c.awaitPods("linalgd", pods)
		c.expect("pod/linalgd-0", `.spec.containers[0].resources.limits.nvidia\.com/gpu`, "2")
		c.expect("pod/linalgd-0", ".spec.terminationGracePeriodSeconds", "765")
		c.expect("pvc", ".items[*].metadata.name", "data-linalgd-0 data-linalgd-1 data-linalgd-2")
		servertest.Eventually(t, "the budget covers the pods", func() bool {
			return c.field("pdb/linalgd", ".status.desiredHealthy") == "2"
		})

		peers := c.field("pod/linalgd-0", ".spec.subdomain")
		c.expect("service/"+peers, ".spec.clusterIP", "None")
		args := c.field("pod/linalgd-0", ".spec.containers[0].args")
		if !strings.Contains(args, "--peer-service=http://"+peers+".lab.svc.cluster.local") {
			t.Errorf("%s is not in %s", peers, args)
		}
		for _, s := range []struct{ owner, path, kind, want string }{
			{"service/linalgd", ".spec.selector", "pods", pods}, {"service/" + peers, ".spec.selector", "pods", pods},
			{"servicemonitor/linalgd", ".spec.selector.matchLabels", "services", peers},
		} {
			selector := strings.NewReplacer("{", "", "}", "", `"`, "", ":", "=").Replace(c.field(s.owner, s.path))
			c.expect(s.kind+" -l "+selector, ".items[*].metadata.name", s.want)
		}
	})

	run("the rules and the dashboard are installed unchanged", func(t *testing.T, c kubernetes) {
		rules := c.field("prometheusrule/linalgd", ".spec")
		job := c.field("servicemonitor/linalgd", `.spec.endpoints[0].relabelings[?(@.targetLabel=="job")].replacement`)
		c.run("promtool", "check", "rules", write(t, c.path("rules.yaml"), rules))
		selectors := strings.Count(read(inCheckout(alertsFile)), `{job="linalgd"`)
		if got := strings.Count(rules, `job=\"`+job+`\"`); got != selectors {
			t.Errorf("%d of %d selectors have the job %s", got, selectors, job)
		}
		var got, want any
		decode(t, c.field("configmap/linalgd-dashboard", `.data.linalgd\.json`), &got)
		decode(t, read(inCheckout(dashboardFile)), &want)
		if !reflect.DeepEqual(got, want) {
			t.Error("the installed dashboard differs from its file")
		}
	})

	run("Prometheus has a token with role=metrics", func(t *testing.T, c kubernetes) {
		const release, monitored, text = "linalgd-watched", "serviceMonitor.enabled=true", "tokens.text=# a b\n" + twoTenants
		expect := func(want string, settings ...string) {
			t.Helper()
			c.run("helm", upgrade(release, settings...)...)
			if c.tokens(release) != want {
				t.Errorf("%v gave %q, want %q", settings, c.tokens(release), want)
			}
		}
		c.run("helm", upgrade(release)...)
		plain := c.tokens(release)
		c.run("helm", upgrade(release, monitored)...)
		line := "linalgd-metrics " + c.scrapeToken(release) + " role=metrics\n"
		expect(plain+line, monitored)
		expect("# a b\n"+twoTenants+"\n"+line, monitored, text)
		expect("# a b\n"+twoTenants+"\n", "serviceMonitor.enabled=false")

		c.run("kubectl", "create", "secret", "generic", "bare", "--from-literal", "tokens="+twoTenants)
		c.expectFailure("needs the key metrics-token", "helm", upgrade(release, monitored, "tokens.existingSecret=bare")...)
		c.run("kubectl", "create", "secret", "generic", "whole", "--from-literal", "tokens="+monitoredTenants,
			"--from-literal", "metrics-token="+metricsToken)
		c.run("helm", upgrade(release, monitored, "tokens.existingSecret=whole")...)
		if c.scrapeToken(release) != metricsToken {
			t.Errorf("Prometheus would send %q", c.scrapeToken(release))
		}
		c.run("helm", upgrade(release, monitored, "tokens.enabled=false")...)
		c.expect("servicemonitor/"+release, ".spec.endpoints[0].authorization", "")
	})

	run("it does not scale down unless asked to", func(t *testing.T, c kubernetes) {
		const release, set = "linalgd-scaled", "statefulset/linalgd-scaled"
		c.run("helm", upgrade(release, "replicas=3")...)
		c.awaitPods(release, "linalgd-scaled-0 linalgd-scaled-1 linalgd-scaled-2")
		tokens := c.tokens(release)
		c.expectFailure("from 3 replicas to 1", "helm", upgrade(release, "image.tag=next")...)
		c.expectFailure("from 3 replicas to 2", "helm", upgrade(release, "autoscaling.enabled=true,autoscaling.maxReplicas=2")...)
		c.expectFailure("own Secret", "helm", upgrade(release, "replicas=3", "tokens.existingSecret="+release+"-tokens")...)
		c.expect(set, ".spec.replicas", "3")

		c.run("helm", upgrade(release, "autoscaling.enabled=true")...)
		c.expect(set, ".spec.replicas", "3")
		c.expect("hpa/"+release, ".spec.behavior.scaleDown.selectPolicy", "Disabled")
		// This is what the autoscaler does.
		c.run("kubectl", "scale", set, "--replicas", "5")
		c.run("helm", upgrade(release, "autoscaling.enabled=true", "replicas=6")...)
		c.expect(set, ".spec.replicas", "5")
		c.expect("hpa/"+release, ".spec.minReplicas", "6")
		c.expectFailure("from 5 replicas to 3", "helm", upgrade(release, "replicas=3")...)

		c.run("helm", append(upgrade(release, "replicas=1", "allowScaleDown=true"), "--force-conflicts")...)
		c.awaitPods(release, "linalgd-scaled-0")
		if got := c.tokens(release); got != tokens || len(got) < 40 {
			t.Errorf("the tokens were %q, and are %q", tokens, got)
		}
		c.run("helm", "uninstall", release)
		c.expect("pvc/data-linalgd-scaled-2", ".metadata.deletionTimestamp", "")
	})

	run("a pod can tell its removal from a restart", func(t *testing.T, c kubernetes) {
		const release = "linalgd-shrunk"
		c.run("helm", upgrade(release, "replicas=3")...)
		c.awaitPods(release, release+"-0 "+release+"-1 "+release+"-2")
		if args := c.field("pod/"+release+"-2", ".spec.containers[0].args"); !strings.Contains(args, "--statefulset="+release+`"`) {
			t.Errorf("the pod has %s", args)
		}
		// These are the files and the variables that a kubelet would give the pod.
		account := c.field("pod/"+release+"-2", ".spec.serviceAccountName")
		write(t, c.path("account/token"), strings.TrimSpace(c.run("kubectl", "create", "token", account)))
		write(t, c.path("account/namespace"), "lab")
		write(t, c.path("account/ca.crt"), read(c.path("certs/apiserver.crt")))
		server := must(url.Parse(c.run("kubectl", "config", "view", "-o", "jsonpath={.clusters[0].cluster.server}")))
		env := map[string]string{"KUBERNETES_SERVICE_HOST": server.Hostname(), "KUBERNETES_SERVICE_PORT": server.Port()}
		set := cluster.StatefulSet{Name: release, Credentials: c.path("account"), Getenv: func(name string) string { return env[name] }}
		for _, step := range []struct {
			replicas, pod string
			removed       bool
		}{{"3", "2", false}, {"2", "2", true}, {"2", "1", false}, {"0", "1", false}} {
			c.run("kubectl", "scale", "statefulset/"+release, "--replicas", step.replicas)
			if removed, err := set.Removes(t.Context(), release+"-"+step.pod); removed != step.removed || err != nil {
				t.Errorf("%+v gave %v, %v", step, removed, err)
			}
		}
		set.Name = "linalgd"
		if _, err := set.Removes(t.Context(), "linalgd-0"); err == nil || !strings.Contains(err.Error(), "403") {
			t.Errorf("reading another release's StatefulSet gave %v", err)
		}
	})

	run("the server runs on a pod's arguments", func(t *testing.T, c kubernetes) {
		c.run("helm", upgrade("linalgd-cpu", "gpus=0", "drain.delaySeconds=1", "flags.host-memory=256MiB", "flags.streams=3",
			"flags.tenant-jobs=1000000", "serviceMonitor.enabled=true")...)
		c.awaitPods("linalgd-cpu", "linalgd-cpu-0")
		type probe struct{ HTTPGet struct{ Path string } }
		var container struct {
			Args                                        []string
			StartupProbe, ReadinessProbe, LivenessProbe probe
			VolumeMounts                                []struct{ Name, MountPath string }
		}
		decode(t, c.field("pod/linalgd-cpu-0", ".spec.containers[0]"), &container)
		address, tokens := freeAddress(), c.tokens("linalgd-cpu")
		changes := []string{"0.0.0.0:8080", address, "$(POD_NAME)", "linalgd-cpu-0"}
		for _, mount := range container.VolumeMounts {
			changes = append(changes, mount.MountPath, c.path(mount.Name))
		}
		write(t, c.path("tokens/tokens"), tokens)
		// There is no cluster DNS to ask for peers.
		args := slices.DeleteFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, "--peer-service=") })
		server := c.with("KUBERNETES_SERVICE_HOST=").start(inCheckout("bin/linalgd"), strings.Fields(strings.NewReplacer(changes...).Replace(strings.Join(args, " ")))...)
		for _, p := range []probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
			server.await("http://" + address + p.HTTPGet.Path)
		}
		client := servertest.NewClient(t, "http://"+address)
		status := client.Get("/v1/info").Status
		if status != http.StatusUnauthorized || client.Metric(`linalgd_streams{device="cpu0"}`) != 3 {
			t.Errorf("%v gave %d without a token", args, status)
		}
		client = client.As(strings.Fields(tokens)[1])
		expectFactor(t, client)
		if client.As(c.scrapeToken("linalgd-cpu")).Metric(`linalgd_tenant_quota_bytes{tenant="default"}`) != 128<<20 {
			t.Error("the ServiceMonitor's token does not give the tenants' series")
		}
		if id := client.Post("matrices?persist=true", "[1]").Matrix().ID; !strings.HasSuffix(id, "linalgd-cpu-0") {
			t.Errorf("a persisted matrix is %q", id)
		}
		if status := server.stop(syscall.SIGTERM); status != 0 {
			t.Errorf("it exited with %d", status)
		}
	})
}
