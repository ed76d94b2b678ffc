package handlers

import (
	"context"
	"net/http"
	"strings"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/listener"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

type tenantKey struct{}

// tenantOf is the tenant that made a request under /v1.
func tenantOf(r *http.Request) *tenant.Tenant { return r.Context().Value(tenantKey{}).(*tenant.Tenant) }

// authorize is the middleware that finds the caller's tenant, and refuses whatever can be refused from the headers alone.
// Only the routes under /v1 need a token and count against the limits, so probes and metrics work on a server that is full.
func (h *handler) authorize(next http.Handler) http.Handler {
	return handlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		overLimit := listener.IsOverLimit(r.Context())
		// Closing the connection makes the client reconnect, and a load balancer then sends it to another replica.
		if overLimit || h.Cluster.IsStopping() {
			w.Header().Set("Connection", "close")
		}
		node := h.Cluster.Node()
		if node != "" {
			w.Header().Set(cluster.NodeHeader, node)
		}
		// A request that another replica forwarded names the replica that it is for.
		if addressee := r.Header.Get(cluster.HopHeader); addressee != "" && addressee != node {
			return problem.New(problem.Unavailable, "the address of the replica %s is answered by %s",
				problem.Quote(addressee), problem.Quote(node)).
				WithHint("Retry, since addresses change when a replica restarts. If it lasts, compare --peers with each replica's --node.")
		}
		// A probe must work whatever host name it uses.
		if !h.Tenants.NeedsTokens() && r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
			if err := h.checkOrigin(r); err != nil {
				return err
			}
		}
		if !isAPI(r) {
			next.ServeHTTP(w, r)
			return nil
		}

		caller, _, err := h.authenticate(r)
		if claimed := r.Header.Get(cluster.TenantHeader); claimed != "" && (err != nil || claimed != caller.Name) {
			code := problem.Forbidden
			if err != nil {
				code = problem.From(err).Code
			}
			return problem.New(code, "the replica that forwarded the request knows the caller as %s, but %s does not",
				problem.Quote(claimed), node).
				WithHint("Every replica must have the same --token-file.")
		}
		if err != nil {
			return err
		}
		if r.ContentLength > h.Limits.Body {
			return h.Limits.bodyTooLarge()
		}
		if err := caller.Take(tenant.Requests, 1); err != nil {
			return err
		}
		defer caller.Add(tenant.Requests, -1)
		// A connection is counted before its tenant is known. So that others cannot lock a tenant out, one that is within its
		// share (the few connections that are guaranteed to each tenant) may go over the limit.
		if overLimit && (caller.Used(tenant.Requests) > caller.Share(int64(h.Limits.Connections)) || !listener.KeepOpen(r.Context())) {
			return problem.New(problem.Busy, "%d connections are open, which is the limit (--max-connections)", h.Limits.Connections).
				WithHint("Retry when some have closed.")
		}
		ctx := context.WithValue(r.Context(), tenantKey{}, caller)
		next.ServeHTTP(w, r.WithContext(cluster.WithCaller(ctx, caller.Name, r.Header.Get("Authorization"))))
		return nil
	})
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/v1/") }

// authenticate returns the caller's tenant, and whether its token has role=admin. Without tokens, everyone is an admin.
func (h *handler) authenticate(r *http.Request) (caller *tenant.Tenant, admin bool, err error) {
	if !h.Tenants.NeedsTokens() {
		return h.Tenants.Named(tenant.Anonymous), true, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, false, problem.New(problem.Unauthorized, "this server needs a token").
			WithHint("Send the header Authorization: Bearer TOKEN. The Python client takes token=, or LINALGD_TOKEN.")
	}
	if caller, admin = h.Tenants.Authenticate(strings.TrimSpace(token)); caller == nil {
		return nil, false, problem.New(problem.Unauthorized, "the token is not one of this server's").
			WithHint("It may have been withdrawn. Ask the operator for another.")
	}
	return caller, admin, nil
}
