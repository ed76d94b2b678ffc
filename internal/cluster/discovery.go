package cluster

// This file learns who the replicas are: from the list in --peers, or from the DNS records of --peer-service.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/platform/ids"
)

// ParseList reads a list of replicas, written as NAME=URL,NAME=URL.
func ParseList(text string) (map[string]*url.URL, error) {
	members := map[string]*url.URL{}
	for _, entry := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' }) {
		name, address, found := strings.Cut(entry, "=")
		if !found || !ids.ValidNode(name) {
			return nil, fmt.Errorf("%q is not NAME=URL, with a name of letters, digits, dots, dashes and underscores", entry)
		}
		if members[name] != nil {
			return nil, fmt.Errorf("%s is listed twice", name)
		}
		var err error
		if members[name], err = ParseURL(address); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// ParseURL reads the address of a replica or of a service.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		parsed.User != nil || strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, fmt.Errorf("%q is not a URL such as http://host:8080, with nothing after the port", text)
	}
	return &url.URL{Scheme: parsed.Scheme, Host: parsed.Host}, nil
}

// discover keeps the peers in step with the service's DNS records. While lookups fail, the peers stay as they were.
func (c *Cluster) discover(ctx context.Context) {
	const minInterval, usualInterval = 250 * time.Millisecond, 2 * time.Second
	var failing bool
	for ctx.Err() == nil {
		members, err := c.lookUp(ctx)
		if err == nil {
			c.setMembers(ctx, members)
		} else if !failing && ctx.Err() == nil {
			c.config.Log.Warn("the peers cannot be looked up", "error", err,
				"hint", "--peer-service must name a headless service whose port is called http.")
		}
		failing = err != nil
		sleep(ctx, minInterval, nil)
		sleep(ctx, usualInterval, c.refresh)
	}
}

// lookUp reads the service's SRV records. Unlike its address records, they include each pod's name.
func (c *Cluster) lookUp(ctx context.Context) (map[string]*url.URL, error) {
	service := c.config.Service
	_, records, err := c.config.Resolver.LookupSRV(ctx, "http", "tcp", service.Hostname())
	if err != nil {
		return nil, err
	}
	members := map[string]*url.URL{}
	for _, r := range records {
		// Only the first label of the target is used, so that callers' tokens never go to a host outside the service.
		if name, _, _ := strings.Cut(r.Target, "."); ids.ValidNode(name) {
			port := cmp.Or(service.Port(), strconv.Itoa(int(r.Port)))
			members[name] = &url.URL{Scheme: service.Scheme, Host: net.JoinHostPort(name+"."+service.Hostname(), port)}
		}
	}
	if len(members) == 0 {
		return nil, errors.New("the service has no records")
	}
	return members, nil
}

// sleep returns after d, or earlier if ctx ends or wake receives.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}

// refreshSoon brings forward the next lookup of the service, if there is one.
func (c *Cluster) refreshSoon() {
	select {
	case c.refresh <- struct{}{}:
	default:
	}
}
