package handlers

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/listener"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

type tenantKey struct{}

// tenantOf is the tenant of a request under /v1.
func tenantOf(r *http.Request) *tenant.Tenant { return r.Context().Value(tenantKey{}).(*tenant.Tenant) }

// gate decides who is calling, and refuses what its headers are enough to refuse.
func (h *handler) gate(next http.Handler) http.Handler {
	return failing(func(w http.ResponseWriter, r *http.Request) error {
		surplus, underAPI := listener.IsOverLimit(r.Context()), strings.HasPrefix(r.URL.Path, "/v1/")
		// A client that keeps its connection would stay with a stopping server to the end.
		if surplus || h.Cluster.IsStopping() {
			w.Header().Set("Connection", "close")
		}
		if node := h.Cluster.Node(); node != "" {
			w.Header().Set(cluster.NodeHeader, node)
		}
		if meant := r.Header.Get(cluster.HopHeader); meant != "" && meant != h.Cluster.Node() {
			return problem.New(problem.Unavailable, "the address of the replica %s is answered by %s", problem.Quote(meant), problem.Quote(h.Cluster.Node())).
				WithHint("Retry, since addresses change when a replica restarts. If it lasts, compare --peers with each replica's --node.")
		}
		// A server that is full or misnamed must still be seen to be alive.
		if !h.Tenants.NeedsTokens() && r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
			if err := h.refusePages(r, underAPI); err != nil {
				return err
			}
		}
		if !underAPI {
			next.ServeHTTP(w, r)
			return nil
		}
		caller, _, err := h.identify(r)
		if claimed := r.Header.Get(cluster.TenantHeader); claimed != "" && (err != nil || claimed != caller.Name) {
			code := problem.Forbidden
			if err != nil {
				code = problem.From(err).Code
			}
			err = problem.New(code, "the caller is %s to the replica that passed the request on, but not to %s", problem.Quote(claimed), h.Cluster.Node()).
				WithHint("Every replica must have the same --token-file.")
		}
		if err == nil && r.ContentLength > h.Limits.Body {
			err = h.Limits.bodyTooLarge()
		}
		if err == nil {
			err = caller.Take(tenant.Requests, 1)
		}
		if err != nil {
			return err
		}
		defer caller.Add(tenant.Requests, -1)
		// Connections are counted before anyone knows whose they are, so a tenant's share of them comes on top of the limit.
		if surplus && (caller.Used(tenant.Requests) > caller.Share(int64(h.Limits.Connections)) || !listener.Keep(r.Context())) {
			return problem.New(problem.Busy, "%d connections are open, which is the limit (--max-connections)", h.Limits.Connections).
				WithHint("Retry when some have closed.")
		}
		ctx := context.WithValue(r.Context(), tenantKey{}, caller)
		next.ServeHTTP(w, r.WithContext(cluster.OnBehalf(ctx, caller.Name, r.Header.Get("Authorization"))))
		return nil
	})
}

// identify finds the caller's tenant, and whether its token has role=admin. Without tokens there is nobody to keep anything from.
func (h *handler) identify(r *http.Request) (caller *tenant.Tenant, admin bool, err error) {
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

// refusePages keeps a web page from using the access that its reader has. A page of another site shows in Origin or
// Sec-Fetch-Site. One whose own name has been pointed at this server counts as of the same origin, and shows in Host.
func (h *handler) refusePages(r *http.Request, underAPI bool) error {
	if !h.isOurName(r.Host) {
		return problem.New(problem.Forbidden, "the request is for the host %s, which is not known to be this server", problem.Quote(r.Host)).
			WithHint("Use its IP address, or have the operator add the name to --allowed-hosts, or use --token-file.")
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	foreign := underAPI && site != "" && site != "same-origin" && site != "none"
	if origin != "" && site != "same-origin" {
		page, err := url.Parse(origin)
		foreign = foreign || err != nil || page.Host == "" || !strings.EqualFold(page.Host, r.Host)
	}
	if foreign {
		return problem.New(problem.Forbidden, "the request comes from a web page of another origin").
			WithHint("A server without tokens takes requests only from programs, and from its own pages.")
	}
	return nil
}

// isOurName accepts an address, which no page can have pointed elsewhere, and the names that the operator has given.
func (h *handler) isOurName(hostPort string) bool {
	name, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		name = strings.Trim(hostPort, "[]")
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if _, err := netip.ParseAddr(name); err == nil || name == "" {
		return true
	}
	return slices.ContainsFunc(append([]string{"localhost", "*.localhost"}, h.Hosts...), func(pattern string) bool {
		suffix, wild := strings.CutPrefix(strings.ToLower(pattern), "*")
		return name == suffix || wild && strings.HasSuffix(name, suffix) || pattern == UndottedHosts && !strings.Contains(name, ".")
	})
}

// UndottedHosts, in Config.Hosts, stands for every name without a dot, which only a local network can resolve.
const UndottedHosts = "<local>"
