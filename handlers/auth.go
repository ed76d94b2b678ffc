package handlers

import (
	"net/http"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/listener"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/jobs"
)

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

		caller, role, err := h.authenticate(r)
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
		access, err := h.grantAccess(r, caller, role)
		if err != nil {
			return err
		}
		ctx := cluster.WithCaller(r.Context(),
			&cluster.Caller{Tenant: caller.Name, Authorization: r.Header.Get("Authorization"), ActsFor: access.param})
		if tag := r.Header.Get(api.TagHeader); ids.IsLabel(tag) {
			ctx = jobs.WithTag(ctx, tag)
		} else if tag != "" {
			return problem.New(problem.BadRequest, "%s must be %s, not %s", api.TagHeader, ids.LabelRule, problem.Quote(tag))
		}
		h.serveWithAccess(ctx, w, r, next, caller.Name, access)
		return nil
	})
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/v1/") }

// authenticate returns the caller's tenant, and its token's role. Without tokens, everyone is an admin.
func (h *handler) authenticate(r *http.Request) (caller *tenant.Tenant, role tenant.Role, err error) {
	if !h.Tenants.NeedsTokens() {
		return h.Tenants.Named(tenant.Anonymous), tenant.Admin, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, role, problem.New(problem.Unauthorized, "this server needs a token").
			WithHint("Send the header Authorization: Bearer TOKEN. The Python client takes token=, or LINALGD_TOKEN.")
	}
	if caller, role = h.Tenants.Authenticate(strings.TrimSpace(token)); caller == nil {
		return nil, role, problem.New(problem.Unauthorized, "the token is not one of this server's").
			WithHint("It may have been withdrawn. Ask the operator for another.")
	}
	return caller, role, nil
}
