package handlers_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const (
	labToken, adminToken = "Zt4mQ8xLc2Vb7NwK", "Ry6pD1sGj9Hf3UaE"
	// No reply has this name by chance.
	labName   = "x-ray-lab"
	labTokens = tokens + labName + " " + labToken + "\nfirst " + adminToken + " role=admin\n"
)

func TestOnlyAnAdminSeesTenantsInMetrics(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: labTokens})
	job := s.As(labToken).Post("potrf", "[[4]]").Job().ID
	for accept, hasExemplars := range map[string]bool{
		"text/plain": false, "application/openmetrics-text": true,
		"application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited": true,
	} {
		scrape := func(c *servertest.Client) string {
			return string(c.Do(t.Context(), http.MethodGet, "/metrics", "", "Accept", accept).Body)
		}
		public := scrape(s.Client)
		if !strings.Contains(public, "linalgd_job_duration_seconds") || strings.Contains(public, "tenant") ||
			strings.Contains(public, job) {
			t.Errorf("as %s, an outsider gets %q", accept, public)
		}
		if all := scrape(s.As(adminToken)); !strings.Contains(all, labName) || strings.Contains(all, job) != hasExemplars {
			t.Errorf("as %s, an admin gets %q", accept, all)
		}
	}
	// The role is a token's, and not its name's.
	expectCode(t, s.As(firstToken).Get("/metrics"), problem.Forbidden, "role=admin")
	for _, header := range []string{"Bearer", "Bearer " + adminToken[1:], "Basic " + adminToken} {
		expectCode(t, s.Do(t.Context(), http.MethodGet, "/metrics", "", "Authorization", header), problem.Unauthorized, "")
	}
	expectCode(t, s.As(adminToken).Get("/v1/jobs/"+job), problem.NotFound, "")
}

func TestWithoutTokensMetricsAreWhole(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Store("[1]")
	for _, token := range []string{"", adminToken} {
		if got := s.As(token).Metric(`linalgd_tenant_bytes{tenant="anonymous"}`); got != 8 {
			t.Errorf("with the token %q the tenant holds %v bytes", token, got)
		}
	}
}

func TestNoRouteNamesAnotherTenantOrWhatItHas(t *testing.T) {
	options := servertest.Options{Tokens: labTokens}
	replicas := servertest.StartCluster(t, options, options)
	secrets := []string{labName}
	for _, s := range replicas {
		lab := s.As(labToken)
		secrets = append(secrets, lab.Store("[1]"), lab.Post("potrf", "[[4]]").Job().ID, lab.Post("potrf", "[[-1]]").Problem().Job)
	}
	for _, route := range []string{
		"/healthz", "/readyz", "/loadz", "/metrics", "/v1/info", "/v1/devices", "/v1/status", "/v1/matrices", "/v1/jobs",
	} {
		for _, token := range []string{"", secondToken} {
			reply := replicas[0].As(token).Get(route)
			for _, secret := range secrets {
				if strings.Contains(string(reply.Body), secret) {
					t.Errorf("%s gives %q to the token %q", route, secret, token)
				}
			}
		}
	}
}
