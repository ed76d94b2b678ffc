package handlers

// This file protects a server without tokens from web pages. A browser can reach localhost, so any page that its user
// opens could otherwise run jobs and read matrices.

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// UndottedHosts, in Config.Hosts, matches every name without a dot. Only a local network can resolve those.
const UndottedHosts = "<local>"

// checkOrigin refuses a request from another site's page. Origin or Sec-Fetch-Site usually gives that away. With DNS
// rebinding the page's own name points at this server and the request looks same-origin, so Host is checked too.
// http.CrossOriginProtection would not do, because it allows every GET.
func (h *handler) checkOrigin(r *http.Request) error {
	if !h.isAllowedHost(r.Host) {
		return problem.New(problem.Forbidden, "the request is for the host %s, which is not known to be this server",
			problem.Quote(r.Host)).
			WithHint("Use its IP address, or have the operator add the name to --allowed-hosts, or use --token-file.")
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	// Another site may link to the pages, which are outside /v1.
	crossOrigin := isAPI(r) && site != "" && site != "same-origin" && site != "none"
	if origin != "" && site != "same-origin" {
		page, err := url.Parse(origin)
		crossOrigin = crossOrigin || err != nil || page.Host == "" || !strings.EqualFold(page.Host, r.Host)
	}
	if crossOrigin {
		return problem.New(problem.Forbidden, "the request comes from a web page of another origin").
			WithHint("A server without tokens takes requests only from programs, and from its own pages.")
	}
	return nil
}

// isAllowedHost accepts an IP address, which cannot be rebound, localhost, and the names in Config.Hosts.
func (h *handler) isAllowedHost(hostPort string) bool {
	name, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		name = strings.Trim(hostPort, "[]")
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if _, err := netip.ParseAddr(name); err == nil || name == "" {
		return true
	}
	return slices.ContainsFunc(append([]string{"localhost", "*.localhost"}, h.Hosts...), func(pattern string) bool {
		suffix, wildcard := strings.CutPrefix(strings.ToLower(pattern), "*")
		return name == suffix || wildcard && strings.HasSuffix(name, suffix) || pattern == UndottedHosts && !strings.Contains(name, ".")
	})
}
