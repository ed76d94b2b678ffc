//go:build e2e

package e2e

// These tests need no Docker. They read `docker-compose config`, and run the real server and Prometheus with its settings.

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// project is the part of `docker-compose config` that the tests read.
type project struct {
	Services map[string]struct {
		Image       string
		Command     []string
		Environment map[string]string
		ReadOnly    bool   `json:"read_only"`
		Grace       string `json:"stop_grace_period"`
		Build       struct{ Target string }
		Ports       []struct {
			HostIP string `json:"host_ip"`
		}
		Volumes []struct{ Type, Source, Target string }
		Deploy  struct {
			Resources struct {
				Reservations struct {
					Devices []struct{ Capabilities []string }
				}
			}
		}
	}
}

func composeFlags(overlays ...string) []string {
	flags := []string{"--file", inCheckout("docker/compose.yaml")}
	for _, overlay := range overlays {
		flags = append(flags, "--file", inCheckout("docker/compose."+overlay+".yaml"))
	}
	return append(flags, "config", "--format", "json")
}

const (
	metricsToken     = "Wc5nY2hKr8Ds4QfM7bVe"
	monitoredTenants = twoTenants + "\nprometheus " + metricsToken + " role=metrics\n"
)

// compose merges compose.yaml with the named overlays. LINALGD_TOKEN_DIR holds the two files that the manual asks for.
func compose(t *testing.T, overlays ...string) (p project) {
	sh := newShell(t)
	write(t, sh.path("tokens"), monitoredTenants)
	write(t, sh.path("metrics-token"), metricsToken+"\n")
	decode(t, sh.with("LINALGD_TOKEN_DIR="+sh.dir).run("docker-compose", composeFlags(overlays...)...), &p)
	return p
}

func version(t *testing.T) string {
	return strings.Fields(newShell(t).run(inCheckout("bin/linalgd"), "--version"))[1]
}

func TestCompose(t *testing.T) {
	for _, overlays := range [][]string{{}, {"cpu"}, {"shared"}, {"cpu", "shared"}} {
		t.Run(strings.Join(append([]string{"compose"}, overlays...), "+"), func(t *testing.T) {
			services := compose(t, overlays...).Services
			cpu, shared := slices.Contains(overlays, "cpu"), slices.Contains(overlays, "shared")
			for _, name := range []string{"linalgd", "prometheus", "grafana"} {
				s := services[name]
				if !s.ReadOnly || len(s.Ports) != 1 || (s.Ports[0].HostIP == "127.0.0.1") == (shared && name == "linalgd") {
					t.Errorf("%s is %+v", name, s)
				}
				for _, v := range s.Volumes {
					if _, err := os.Stat(v.Source); v.Type == "bind" && err != nil {
						t.Error(err)
					}
				}
			}
			s := services["linalgd"]
			if reserved := s.Deploy.Resources.Reservations.Devices; (len(reserved) == 0) != cpu || (s.Build.Target == "cpu") != cpu {
				t.Errorf("the target %s has the devices %v", s.Build.Target, reserved)
			}
			if !strings.HasPrefix(s.Image, "linalgd:"+version(t)) ||
				must(time.ParseDuration(s.Grace)) <= 30*time.Second+must(time.ParseDuration(s.Environment["LINALGD_SAVE_TIMEOUT"])) {
				t.Errorf("%s has %s to stop", s.Image, s.Grace)
			}

			// The real server is given the container's variables, with folders in place of its volumes.
			sh, address := newShell(t), freeAddress()
			for name, value := range s.Environment {
				for _, v := range s.Volumes {
					if v.Type != "bind" {
						v.Source = sh.path(v.Source)
					}
					value = strings.Replace(value, v.Target, v.Source, 1)
				}
				if value != "" {
					sh = sh.with(name + "=" + value)
				}
			}
			sh.start(inCheckout("bin/linalgd"), "--listen", address, "--devices", "cpu").await("http://" + address + "/readyz")
			client := servertest.NewClient(t, "http://"+address)
			if refused := client.Get("/v1/info").Status == http.StatusUnauthorized; refused != shared {
				t.Errorf("a caller with no token was refused: %v", refused)
			}
			expectFactor(t, client.As(visionToken))

			if !cpu {
				name := map[bool]string{false: "anonymous", true: "vision"}[shared]
				if len(startPrometheus(t, overlays, address).query(`linalgd_tenant_jobs_ended_total{tenant="`+name+`"}`)) == 0 {
					t.Errorf("Prometheus does not see the tenant %s", name)
				}
			}
		})
	}
}

func TestComposeIsNotSharedWithoutTokens(t *testing.T) {
	newShell(t, "LINALGD_TOKEN_DIR=").expectFailure("LINALGD_TOKEN_DIR", "docker-compose", composeFlags("shared")...)
}
