package handlers_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// reserveAll reserves uploads, ever smaller, until the tenant is refused even 8 bytes.
func reserveAll(c *servertest.Client) {
	for length := 1 << 17; length > 0; {
		if c.Post("uploads", fmt.Sprintf(`{"dtype": "float64", "shape": [%d]}`, length)).Status != http.StatusCreated {
			length /= 2
		}
	}
}

func TestTwoTenantsCannotReserveAThirdsShare(t *testing.T) {
	s := servertest.Start(t, servertest.Options{
		Tokens: labTokens, HostMemory: 1 << 20, Quota: tenant.Quota{tenant.Bytes: 1 << 19}, DataDir: t.TempDir(),
		MemoryWait: time.Millisecond, StallTimeout: time.Hour,
	})
	lab := s.As(labToken)
	// A share is a quarter of an eighth of 768 KiB. One matrix is within it, and the other is not.
	small, large := identity(32, 4), identity(200, 4)
	smallID, largeID := lab.Post("matrices?persist=true", small).Matrix().ID, lab.Post("matrices?persist=true", large).Matrix().ID
	reserveAll(s.As(firstToken))
	reserveAll(s.As(secondToken))
	if stored := s.Metric("linalgd_stored_bytes"); stored != (768-96)<<10 {
		t.Fatalf("the reservations hold %v bytes", stored)
	}
	expectCode(t, s.As(secondToken).Post("matrices", "[1]"), problem.Busy, "kept for tenants that hold little")

	lab.Store("[1]")
	expectCode(t, lab.Post("potrf?a="+smallID, ""), "", "")
	expectCode(t, lab.Post("potrf", "[[4]]"), "", "")
	if reply := lab.Get(dataOf(largeID)); string(reply.Body) != large {
		t.Errorf("its persisted matrix gave %d %.300q", reply.Status, reply.Body)
	}
}

func TestWhatOnlyTheSharesHaveRoomForIsTooLarge(t *testing.T) {
	first := servertest.Start(t, servertest.Options{Tokens: tokens, HostMemory: 1 << 20}).As(firstToken)
	const length = 84<<10 + 1
	expectCode(t, first.Post("uploads", fmt.Sprintf(`{"dtype": "float64", "shape": [%d]}`, length)), problem.TooLarge, "last eighth")
	expectCode(t, first.Post("matrices", header(length)+strings.Repeat("12345678", length)), problem.TooLarge, "last eighth")
}

func TestEachTenantKeepsAShareOfJobsAndMatrices(t *testing.T) {
	for flag, c := range map[string]struct {
		options     servertest.Options
		route, body string
	}{
		"--max-jobs":     {servertest.Options{Tokens: labTokens, MaxJobs: 32}, "jobs", onePlan},
		"--max-matrices": {servertest.Options{Tokens: labTokens, MaxMatrices: 32}, "matrices", "[1]"},
	} {
		t.Run(flag, func(t *testing.T) {
			s := servertest.Start(t, c.options)
			s.Set("cpu0", servertest.Hold, true)
			defer s.Set("cpu0", servertest.Hold, false)
			for _, caller := range []struct {
				token string
				gets  int
			}{{firstToken, 28}, {secondToken, 1}, {labToken, 1}} {
				for range caller.gets {
					expectCode(t, s.As(caller.token).Post(c.route, c.body), "", "")
				}
				expectCode(t, s.As(caller.token).Post(c.route, c.body), problem.Busy, flag)
			}
		})
	}
}

func TestEachTenantKeepsAShareOfConnections(t *testing.T) {
	const limit = 4
	s := servertest.Start(t, servertest.Options{Tokens: labTokens, Limits: handlers.Limits{Connections: limit}})
	// stall holds a connection with a request whose body never comes.
	stall := func(token, name string, requests int64) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		context.AfterFunc(t.Context(), func() { conn.Close() })
		fmt.Fprintf(conn, "POST /v1/uploads HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 9\r\n\r\n", token)
		caller := s.Parts.Tenants.Named(name)
		servertest.Eventually(t, "the request is under way", func() bool { return caller.Used(tenant.Requests) == requests })
	}
	for i := range int64(limit) {
		stall(firstToken, "first", i+1)
	}
	expectCode(t, s.As(firstToken).Get("/v1/info"), problem.Busy, "--max-connections")
	stall(secondToken, "second", 1)
	expectCode(t, s.As(secondToken).Get("/v1/info"), problem.Busy, "--max-connections")
	expectCode(t, s.As(labToken).Post("potrf", "[[4]]"), "", "")
	expectCode(t, s.As(adminToken).Get("/metrics"), "", "")
}
