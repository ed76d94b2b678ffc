package handlers_test

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const (
	scraperToken = "scraper-kQ7vZ2mXp9Lw4RtB"
	opsTokens    = tokens + "ops " + adminToken + " role=admin"
)

func TestAdminManagesAnyTenantThroughAnyReplica(t *testing.T) {
	o := servertest.Options{Tokens: opsTokens, DataDir: t.TempDir()}
	replicas := servertest.StartCluster(t, o, servertest.Options{Tokens: opsTokens})
	owner, admin := replicas[0].As(firstToken), replicas[1].As(adminToken)
	id, persisted := owner.Post("matrices?name=k", "[1,2]").Matrix().ID, owner.Post("matrices?persist=true", "[1]").Matrix().ID
	replicas[1].As(secondToken).Store("[1]")
	replicas[0].Set("cpu0", servertest.Hold, true)
	defer replicas[0].Set("cpu0", servertest.Hold, false)
	job := owner.Post("jobs", onePlan).Job().ID

	if got := listOf[api.Matrix](t, admin, "/v1/matrices?tenant=first"); len(got) != 2 || got[1].ID != id || got[1].Tenant != "first" {
		t.Errorf("one tenant has %+v", got)
	}
	if got := listOf[api.Matrix](t, admin, "/v1/matrices?tenant=*"); len(got) != 3 || got[0].Tenant != "second" {
		t.Errorf("all have %+v", got)
	}
	if got := listOf[api.Job](t, admin, "/v1/jobs?tenant=*&state=queued,running"); len(got) != 1 || got[0].ID != job {
		t.Errorf("the unfinished jobs are %+v", got)
	}
	var status api.ClusterStatus
	if reply := admin.Get("/v1/status"); json.Unmarshal(reply.Body, &status) != nil ||
		!slices.Contains(status.Tenants, api.TenantSummary{Name: "first", Matrices: 3, Bytes: 32, Jobs: 1}) ||
		strings.Contains(string(owner.Get("/v1/status").Body), "tenants") {
		t.Errorf("the status is %s", reply.Body)
	}

	if got := admin.Delete("/v1/jobs/" + job + "?tenant=first").Job(); got.State != api.Cancelled || len(got.Ops) == 0 {
		t.Errorf("the job is %+v", got)
	}
	expectBody(t, owner.Get("/v1/jobs/"+job), "cancelled by an admin")
	if got := admin.Delete("/v1/matrices/k").Problem(); !strings.Contains(got.Hint, "?tenant=NAME") {
		t.Errorf("without a tenant the admin gets %+v", got)
	}
	admin.Delete("/v1/matrices/k?tenant=first")
	admin.Do(t.Context(), http.MethodDelete, "/v1/matrices?tenant=first", `{"ids": `+jsonList(persisted)+`}`)
	expectStored(t, owner, false, id, persisted)
	servertest.Eventually(t, "each act is logged", func() bool { return len(replicas[1].Log.Lines("msg", "admin action")) == 6 })
	deletions := replicas[1].Log.Lines("method", http.MethodDelete)
	if len(deletions) != 3 || deletions[1]["path"] != "/v1/matrices/k" || deletions[1]["tenant"] != "first" || deletions[1]["admin"] != "ops" ||
		!strings.Contains(replicas[1].Log.String(), persisted) {
		t.Errorf("the log has %v", deletions)
	}
}

func TestAdminReadsNoValues(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: opsTokens})
	owner, admin := s.As(firstToken), s.As(adminToken)
	id := owner.Store("[[7351]]")
	for _, route := range []string{
		"GET " + dataOf(id), "HEAD " + dataOf(id), "PATCH /v1/matrices/" + id, "PATCH /v1/matrices", "POST /v1/matrices", "POST /v1/jobs",
		"POST /v1/add", "GET /v1/status", "GET /v1/matrices/" + id + "%2Fdata",
	} {
		method, path, _ := strings.Cut(route, " ")
		request, _ := http.NewRequestWithContext(t.Context(), method, s.URL+path+"?tenant=first", nil)
		request.Header.Set("Authorization", "Bearer "+adminToken)
		if response, err := http.DefaultClient.Do(request); err != nil || response.Body.Close() != nil || response.StatusCode != 403 {
			t.Errorf("%s gave %v, %v", route, response, err)
		}
	}
	expectCode(t, admin.Post("add?a="+id, ""), problem.NotFound, id)

	s.Set("cpu0", servertest.Hold, true)
	uncollected := owner.Post("jobs?store=false&wait=0", product(byID(id), "[[1]]")).Job().ID
	s.Set("cpu0", servertest.Hold, false)
	jobs := []string{
		uncollected, owner.Post("jobs?wait=50", factorPlan(`"fetch": ["L"],`, "[[7351,0],[0,1]]")).Job().ID,
		owner.Post("potrf", "[[1,7351],[0,1]]").Problem().Job, owner.Post("gesv", `{"a": [[7351,0],[0,1e-30]], "b": [1,1]}`).Job().ID,
	}
	shown := string(admin.Get("/v1/jobs?tenant=first").Body)
	for _, job := range jobs {
		shown += string(admin.Get("/v1/jobs/"+job+"?tenant=first&wait=50").Body) + string(admin.Delete("/v1/jobs/"+job+"?tenant=first").Body)
	}
	for _, secret := range []string{`"data"`, "logdet", "rcond", "residual", " 7351", `"row"`} {
		if strings.Contains(shown, secret) || !strings.Contains(shown, "not_symmetric") {
			t.Errorf("looking for %s, an admin sees %s", secret, shown)
		}
	}
	expectBody(t, owner.Get("/v1/jobs/"+uncollected), "[[7351]]")
}

func TestOnlyAnAdminNamesAnotherTenant(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: opsTokens + "\nprometheus " + scraperToken + " role=metrics"})
	id := s.As(firstToken).Store("[1]")
	for _, token := range []string{secondToken, scraperToken} {
		for _, target := range []string{"/v1/matrices?tenant=first", "/v1/jobs?tenant=*", "/v1/jobs?tenant=nobody"} {
			expectCode(t, s.As(token).Get(target), problem.Forbidden, "role=admin")
		}
		expectCode(t, s.As(token).Delete("/v1/matrices/"+id+"?tenant=first"), problem.Forbidden, "role=admin")
	}
	expectBody(t, s.As(firstToken).Get("/v1/matrices?tenant=first"), id)
	expectCode(t, s.As(adminToken).Get("/v1/jobs?tenant=nobody"), problem.NotFound, "no tenant")
	expectCode(t, s.As(adminToken).Delete("/v1/matrices/"+id+"?tenant=*"), problem.BadRequest, "only for lists")
	if got := s.As(scraperToken).Metric(`linalgd_tenant_matrices{tenant="first"}`); got != 1 {
		t.Errorf("the scraper sees %v matrices", got)
	}
}

func TestOnlyAReplicaCallsThePeersRoutes(t *testing.T) {
	a := servertest.StartCluster(t, servertest.Options{Tokens: opsTokens}, servertest.Options{Tokens: opsTokens})[0]
	var load api.Load
	if err := json.Unmarshal(a.Get("/loadz").Body, &load); err != nil {
		t.Fatal(err)
	}
	for _, claim := range []string{"", "b", "b guess", "a " + load.KeyHash} {
		expectCode(t, a.As(adminToken).Do(t.Context(), http.MethodPost, "/peer/names", "{}", "Linalgd-Peer", claim), problem.Forbidden, "")
	}
}

func TestWithdrawingTheLastTokenCancelsJobs(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: opsTokens + "\nsecond " + scraperToken})
	s.Set("cpu0", servertest.Hold, true)
	admin := s.As(adminToken)
	revoked, kept := s.As(firstToken).Post("jobs", onePlan).Job().ID, s.As(secondToken).Post("jobs", onePlan).Job().ID
	call := make(chan servertest.Reply)
	go func() { call <- s.As(firstToken).Post("potrf", "[[4]]") }()
	servertest.Eventually(t, "the call is a job", func() bool { return admin.Metric(`linalgd_tenant_jobs{tenant="first"}`) == 2 })
	servertest.Eventually(t, "the oldest job ages", func() bool { return admin.Metric("linalgd_oldest_running_job_seconds") > 0.05 })
	if err := os.WriteFile(s.TokenFile, []byte("ops "+adminToken+" role=admin\nsecond "+scraperToken), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := admin.Get("/v1/jobs/" + revoked + "?tenant=first&wait=50").Job(); got.State != api.Cancelled {
		t.Errorf("the job is %+v", got)
	}
	expectCode(t, <-call, problem.Cancelled, "last token was withdrawn")
	s.Set("cpu0", servertest.Hold, false)
	if got := s.As(scraperToken).Get("/v1/jobs/" + kept + "?wait=50").Job(); got.State != api.Succeeded {
		t.Errorf("the job of a tenant that still has a token is %+v", got)
	}
	servertest.Eventually(t, "no job runs", func() bool { return admin.Metric("linalgd_oldest_running_job_seconds") == 0 })
	if seconds := admin.Metric(`linalgd_tenant_device_seconds_total{tenant="first"}`); seconds < 0.5 ||
		len(s.Log.Lines("msg", "tenant's jobs cancelled")) != 1 {
		t.Errorf("the cancelled job counts for %v s", seconds)
	}
}
