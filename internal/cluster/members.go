package cluster

import (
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

// ParseList reads NAME=URL,NAME=URL.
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

// discover follows the service's records. While they cannot be had, the peers stay as they were.
func (f *Cluster) discover(life context.Context) {
	const soonest, latest = 250 * time.Millisecond, 2 * time.Second
	var failing bool
	for life.Err() == nil {
		members, err := f.lookUp(life)
		if err == nil {
			f.setMembers(life, members)
		} else if !failing && life.Err() == nil {
			f.config.Log.Warn("the peers cannot be looked up", "error", err, "hint", "--peer-service must name a headless service whose port is called http.")
		}
		failing = err != nil
		pause(life, soonest, nil)
		pause(life, latest, f.doubt)
	}
}

// lookUp reads SRV records, which unlike the service's addresses have the name of each pod.
func (f *Cluster) lookUp(ctx context.Context) (map[string]*url.URL, error) {
	service := f.config.Service
	_, records, err := f.config.Resolver.LookupSRV(ctx, "http", "tcp", service.Hostname())
	if err != nil {
		return nil, err
	}
	members := map[string]*url.URL{}
	for _, r := range records {
		// Whatever the record says, tokens go only to names under the service's own.
		if name, _, _ := strings.Cut(r.Target, "."); ids.ValidNode(name) {
			port := service.Port()
			if port == "" {
				port = strconv.Itoa(int(r.Port))
			}
			members[name] = &url.URL{Scheme: service.Scheme, Host: net.JoinHostPort(name+"."+service.Hostname(), port)}
		}
	}
	if len(members) == 0 {
		return nil, errors.New("the service has no records")
	}
	return members, nil
}

func pause(ctx context.Context, most time.Duration, wake <-chan struct{}) {
	timer := time.NewTimer(most)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-wake:
	case <-timer.C:
	}
}
