// Package servertest runs the whole service inside a test: real handlers, a real pool and real worker processes. Start
// returns a Server with a Client, which checks every request and reply against openapi.yaml. The workers are the test
// binary itself, so the package's TestMain must call Main. A test makes them hang or fail with Server.Set.
package servertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/paging"
	"github.com/linalgd/linalgd/internal/server/listener"
	"github.com/linalgd/linalgd/internal/server/service"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/metrics"
)

// Options are a server's settings. The zero value is one CPU device with two streams and ample memory.
type Options struct {
	// Devices are names such as cpu0. Every GPU is the first card, so gpu0 and gpu1 are two workers on one card.
	Devices                  []string
	Streams                  int
	HostMemory, DeviceMemory int64
	// MemoryWait is how long a request waits for host memory, and StallTimeout how long the server waits for a client.
	MemoryWait, StallTimeout time.Duration
	JobTTL, Watchdog         time.Duration
	FirstWait, WriteAfter    time.Duration
	Limits                   handlers.Limits
	MaxJobs, MaxMatrices     int
	// Tokens is the text of a token file, and Quota the default quota of the tenants in it.
	Tokens  string
	Quota   tenant.Quota
	Hosts   []string
	DataDir string
	// Cards turns on the monitor that reads NVML.
	Cards bool
	// Down makes StartCluster list this replica, but not start it.
	Down bool

	// StartCluster sets these.
	socket  net.Listener
	cluster cluster.Config
}

// Server is a running service and a client of it.
type Server struct {
	*Client
	Parts     handlers.Config
	Service   *service.Service
	Log       *Log
	TokenFile string

	// switches has each device's folder of switch files.
	switches map[string]string
}

// Start runs a server until the test ends. It then fails the test if the server has leaked anything.
func Start(t *testing.T, o Options) *Server {
	s := &Server{Log: &Log{}, switches: map[string]string{}}
	self, err := os.Executable()
	must(err)
	if o.Tokens != "" {
		s.TokenFile = filepath.Join(t.TempDir(), "tokens")
		must(os.WriteFile(s.TokenFile, []byte(o.Tokens), 0o600))
	}
	config := service.Config{
		Streams: cmp.Or(o.Streams, 2), MaxJobs: cmp.Or(o.MaxJobs, 4096), MaxMatrices: cmp.Or(o.MaxMatrices, 100_000),
		HostMemory: cmp.Or(o.HostMemory, 256<<20), MemoryWait: cmp.Or(o.MemoryWait, time.Minute), JobTTL: cmp.Or(o.JobTTL, time.Hour),
		Watchdog: o.Watchdog, StallTimeout: cmp.Or(o.StallTimeout, 30*time.Second), FirstWait: o.FirstWait, Limits: o.Limits,
		Cluster: o.cluster, TokenFile: s.TokenFile, DefaultQuota: o.Quota, AllowedHosts: o.Hosts, DataDir: o.DataDir,
		WriteAfter: o.WriteAfter,
	}
	if o.Cards {
		config.MonitorCommand = []string{self, monitorArgument}
	}
	if o.Devices == nil {
		o.Devices = []string{"cpu0"}
	}
	for _, name := range o.Devices {
		s.switches[name] = t.TempDir()
		config.Devices = append(config.Devices, process.Device{
			Name: name, Kind: name[:3], Command: []string{self, workerArgument, s.switches[name]},
			MemoryBytes: cmp.Or(o.DeviceMemory, 256<<20),
		})
	}
	svc, err := service.Start(t.Context(), config, slog.New(slog.NewJSONHandler(s.Log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	if svc.Disk != nil {
		t.Cleanup(func() { must(svc.Disk.Close()) })
	}

	server := httptest.NewUnstartedServer(handlers.New(svc.Config))
	if o.socket != nil {
		must(server.Listener.Close())
		server.Listener = o.socket
	}
	if o.Limits.Connections > 0 {
		listener.Limit(server.Config, o.Limits.Connections)
	}
	server.Start()
	s.Parts, s.Service, s.Client = svc.Config, svc, NewClient(t, server.URL)
	t.Cleanup(func() {
		defer server.Close()
		defer svc.Close()
		if t.Failed() {
			t.Logf("the server's log:\n%s", s.Log)
		} else {
			s.checkForLeaks(t)
		}
	})
	return s
}

// checkForLeaks deletes every stored matrix, after which the server must hold no memory, quota or stream.
func (s *Server) checkForLeaks(t *testing.T) {
	p := s.Parts
	Eventually(t, "all memory is given back", func() bool {
		var held int64
		for _, owner := range p.Tenants.All() {
			for _, listed := range p.Store.List(owner, paging.Cursor{Before: math.MaxUint64, Limit: 1000}).Items {
				if m, err := p.Store.Find(owner, listed.ID); err == nil {
					// This fails for a matrix that has been written out.
					_ = m.Remove()
				}
			}
		}
		// This removes those too, and replaced ones, which are not listed.
		p.Store.HandOver(context.Background(), func(context.Context, int64, func(io.Writer) error) error { return nil })
		for _, owner := range p.Tenants.All() {
			for resource := range len(tenant.Quota{}) {
				held |= owner.Used(tenant.Resource(resource))
			}
		}
		return p.Host.Used() == 0 && held == 0
	})
	Eventually(t, "every replay log is empty", func() bool {
		return !slices.ContainsFunc(p.Pool.ReplayLogs(), func(l metrics.ReplayLog) bool { return l != metrics.ReplayLog{Device: l.Device} })
	})
	Eventually(t, "every stream and cached copy is free", func() bool {
		return !slices.ContainsFunc(p.Pool.Devices(), func(d api.Device) bool { return d.BusyStreams != 0 || d.MemoryCached != 0 })
	})
}

// Device is the state of one device now.
func (s *Server) Device(name string) api.Device {
	for _, d := range s.Parts.Pool.Devices() {
		if d.Name == name {
			return d
		}
	}
	panic("no device " + name)
}

// Eventually waits for a condition, and fails the test if it takes a minute.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Log collects a server's log.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Lines returns the JSON lines that have a field with this value.
func (l *Log) Lines(key, value string) (lines []map[string]any) {
	for text := range strings.Lines(l.String()) {
		var line map[string]any
		if json.Unmarshal([]byte(text), &line) == nil && line[key] == value {
			lines = append(lines, line)
		}
	}
	return lines
}
