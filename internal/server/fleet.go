package server

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/ids"
)

func (o *options) hasPeers() bool { return o.peers != "" || o.peerService != "" }

// fleet reads the flags that say who the replicas are.
func (o *options) fleet() (config cluster.Config, err error) {
	if config.Node = o.node; o.node == "" && o.hasPeers() {
		host, _ := os.Hostname()
		config.Node, _, _ = strings.Cut(host, ".")
	}
	switch {
	case (o.node != "" || o.hasPeers()) && !ids.ValidNode(config.Node):
		err = fmt.Errorf("--node must be up to 63 letters, digits, dots, dashes and underscores, and start with a letter or a digit, not %q", config.Node)
	case o.peers != "" && o.peerService != "":
		err = errors.New("--peers and --peer-service exclude each other")
	case o.peers != "":
		if config.Listed, err = cluster.ParseList(o.peers); err != nil {
			err = fmt.Errorf("--peers: %w", err)
		}
	case o.peerService != "":
		if config.Service, err = cluster.ParseURL(o.peerService); err != nil {
			err = fmt.Errorf("--peer-service: %w", err)
		}
	}
	return config, err
}

func join(opts options, log *slog.Logger) (*cluster.Cluster, error) {
	config, err := opts.fleet()
	if err != nil {
		return nil, err
	}
	config.Log = log
	if len(config.Listed) > 0 && config.Listed[config.Node] == nil {
		log.Warn("this replica is not among its --peers", "node", config.Node, "hint", "The others find its ids only if their lists have this name. Set it with --node.")
	}
	return cluster.Join(config), nil
}

// delay is how long the server goes on after SIGTERM before it drains.
func (o *options) delay() time.Duration {
	switch {
	case o.drainDelay != unset:
		return time.Duration(o.drainDelay)
	case o.hasPeers():
		return 3 * time.Second
	}
	return 0
}
