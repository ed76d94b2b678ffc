package servertest

import (
	"net"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/cluster"
)

// StartCluster runs a replica for each of the options, named a, b and so on, and waits until each sees the others.
func StartCluster(t *testing.T, each ...Options) []*Server {
	listed := map[string]*url.URL{}
	for i := range each {
		socket, err := net.Listen("tcp", "127.0.0.1:0")
		must(err)
		name := string(rune('a' + i))
		listed[name] = &url.URL{Scheme: "http", Host: socket.Addr().String()}
		// The race detector can hold up a process for seconds.
		each[i].socket, each[i].cluster = socket, cluster.Config{Node: name, Listed: listed, Timeout: time.Minute}
	}
	var servers []*Server
	for _, o := range each {
		if o.Down {
			must(o.socket.Close())
		} else {
			servers = append(servers, Start(t, o))
		}
	}
	for _, s := range servers {
		Eventually(t, "the peers are up", func() bool {
			return !slices.ContainsFunc(s.Parts.Cluster.Peers(), func(p cluster.PeerStats) bool { return !p.Up && !each[p.Name[0]-'a'].Down })
		})
	}
	return servers
}
