//go:build e2e

package e2e

// This file starts a Kubernetes control plane for the chart's tests.

import (
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// The Prometheus operator's Go module has the schemas of ServiceMonitor and PrometheusRule.
const operatorModule = "github.com/prometheus-operator/prometheus-operator@v0.86.1"

// kubernetes is a control plane with no node. Its pods are made and admitted, and never run.
type kubernetes struct{ shell }

func startKubernetes(t *testing.T) kubernetes {
	sh, addresses, token := newShell(t), freeAddresses(3), rand.Text()
	store, peer, api := "http://"+addresses[0], "http://"+addresses[1], addresses[2]
	sh.start("etcd", "--data-dir", "etcd", "--unsafe-no-fsync", "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer).await(store + "/health")

	sh.run("openssl", "genrsa", "-out", "accounts.key", "2048")
	host, port, _ := net.SplitHostPort(api)
	server := sh.start("kube-apiserver", "--etcd-servers", store,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--cert-dir", "certs", "--service-cluster-ip-range", "10.0.0.0/24",
		"--authorization-mode", "RBAC",
		"--token-auth-file", write(t, sh.path("users.csv"), token+",admin,admin,system:masters\n"),
		"--service-account-issuer", "https://"+api, "--service-account-key-file", "accounts.key",
		"--service-account-signing-key-file", "accounts.key")
	config := write(t, sh.path("kubeconfig"), fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin, namespace: lab}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: certs/apiserver.crt}}]
users: [{name: admin, user: {token: %s}}]`, api, token))
	c := kubernetes{sh.with("KUBECONFIG="+config, "KUBECACHEDIR="+sh.path("cache"), "HELM_CACHE_HOME="+sh.path("cache"))}
	servertest.Eventually(t, "the API server is ready", func() bool {
		_, err := c.try("kubectl", "get", "--raw", "/readyz")
		return err == nil || server.hasEnded()
	})
	c.start("kube-controller-manager", "--kubeconfig", config, "--leader-elect=false", "--secure-port", "0",
		"--controllers", "statefulset,serviceaccount,disruption")

	var operator struct{ Dir string }
	decode(t, sh.run("go", "mod", "download", "-json", operatorModule), &operator)
	for _, kind := range []string{"servicemonitors", "prometheusrules"} {
		definition := filepath.Join(operator.Dir, "example/prometheus-operator-crd/monitoring.coreos.com_"+kind+".yaml")
		c.run("kubectl", "create", "-f", definition)
	}
	c.run("kubectl", "wait", "--for", "condition=established", "crd", "--all")
	c.run("kubectl", "create", "namespace", "lab")
	c.run("kubectl", "label", "namespace", "lab", "pod-security.kubernetes.io/enforce=restricted")
	return c
}

// field returns one JSONPath of an object in the cluster, as in field("statefulset/linalgd", ".spec.replicas").
func (c kubernetes) field(object, path string) string {
	c.t.Helper()
	return c.run("kubectl", append(strings.Fields("get "+object), "-o", "jsonpath={"+path+"}")...)
}

func (c kubernetes) expect(object, path, want string) {
	c.t.Helper()
	if got := c.field(object, path); got != want {
		c.t.Errorf("%s of %s is %s, want %s", path, object, got, want)
	}
}
