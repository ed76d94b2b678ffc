// Package servertest runs the whole service in a test: real handlers, a real pool and real worker processes.
package servertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"log/slog"
	"math"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/gpumonitor"
	"github.com/linalgd/linalgd/internal/server/listener"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/storage/disk"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/jobs"
	"github.com/linalgd/linalgd/metrics"
)

// Options are a server's settings. The zero value is one CPU device with two streams and ample memory.
type Options struct {
	// Devices are names. Every GPU is the first card, so gpu0 and gpu1 are two workers on one.
	Devices                  []string
	Streams                  int
	HostMemory, DeviceMemory int64
	// Patience is how long a request waits for host memory, and StallLimit how long the server waits for a client.
	Patience, StallLimit time.Duration
	JobTTL, Watchdog     time.Duration
	FirstWait            time.Duration
	Limits               handlers.Limits
	MaxJobs, MaxMatrices int
	// Tokens is the text of a token file, and Quota that of a name in it.
	Tokens  string
	Quota   tenant.Quota
	Hosts   []string
	DataDir string
	// Cards has NVML read.
	Cards bool

	// StartFleet sets these.
	socket net.Listener
	fleet  cluster.Config
}

// Server is a running service and a client of it.
type Server struct {
	*Client
	Parts     handlers.Config
	Log       *Log
	TokenFile string

	switches map[string]string
}

// Start runs a server until the test ends, and then checks that with its matrices deleted it holds no memory, quota or
// stream. The package's TestMain must call Main.
func Start(t *testing.T, o Options) *Server {
	s := &Server{Log: &Log{}, switches: map[string]string{}}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if o.Devices == nil {
		o.Devices = []string{"cpu0"}
	}
	var devices []process.Device
	for _, name := range o.Devices {
		s.switches[name] = t.TempDir()
		devices = append(devices, process.Device{
			Name: name, Kind: name[:3], Command: []string{self, workerArgument, s.switches[name]}, MemoryBytes: cmp.Or(o.DeviceMemory, 256<<20),
		})
	}

	p := handlers.Config{Metrics: metrics.New(), Log: slog.New(slog.NewJSONHandler(s.Log, nil)), StallLimit: o.StallLimit, Limits: o.Limits, Hosts: o.Hosts}
	o.fleet.Log = p.Log
	p.Cluster = cluster.Join(o.fleet)
	t.Cleanup(p.Cluster.Close)
	p.Metrics.WatchPeers(p.Cluster.Peers)
	if o.Tokens != "" {
		s.TokenFile = filepath.Join(t.TempDir(), "tokens")
		must(os.WriteFile(s.TokenFile, []byte(o.Tokens), 0o600))
	}
	if p.Tenants, err = tenant.Open(s.TokenFile, o.Quota, p.Log); err != nil {
		t.Fatal(err)
	}
	p.Metrics.WatchTenants(p.Tenants)
	if p.Host, err = storage.NewArena(cmp.Or(o.HostMemory, 256<<20), cmp.Or(o.Patience, time.Minute)); err != nil {
		t.Fatal(err)
	}
	if p.Pool, err = pool.Start(t.Context(), pool.Config{
		Devices: devices, Streams: cmp.Or(o.Streams, 2), Watchdog: o.Watchdog,
		Host: p.Host, Metrics: p.Metrics, Log: p.Log,
	}); err != nil {
		t.Fatal(err)
	}
	p.Metrics.Watch(p.Host, p.Pool.Devices)
	if o.Cards {
		p.Cards = gpumonitor.Watch([]string{self, cardsArgument}, p.Log)
		t.Cleanup(p.Cards.Close)
		p.Metrics.WatchCards(func() []api.Device { return p.Cards.Describe(p.Pool.Devices()) })
	}
	p.Store = storage.NewStore(p.Host, p.Pool, cmp.Or(o.MaxMatrices, 100_000), o.fleet.Node)
	if o.DataDir != "" {
		dir, err := disk.Open(o.DataDir, p.Metrics.DiskFailed)
		must(err)
		t.Cleanup(func() { must(dir.Close()) })
		must(p.Store.Restore(dir, p.Tenants.Named))
	}
	p.Metrics.WatchStore(p.Store)
	p.Runner = jobs.NewRunner(jobs.Config{
		Pool: p.Pool, Host: p.Host, Store: p.Store, Metrics: p.Metrics, Log: p.Log, Cluster: p.Cluster,
		JobTTL: cmp.Or(o.JobTTL, time.Hour), FirstWait: o.FirstWait, MaxJobs: cmp.Or(o.MaxJobs, 4096),
	})
	server := httptest.NewUnstartedServer(handlers.New(p))
	if o.socket != nil {
		must(server.Listener.Close())
		server.Listener = o.socket
	}
	if o.Limits.Connections > 0 {
		listener.Limit(server.Config, o.Limits.Connections)
	}
	server.Start()
	s.Parts, s.Client = p, NewClient(t, server.URL)

	t.Cleanup(func() {
		defer server.Close()
		defer p.Pool.Close()
		if t.Failed() {
			t.Logf("the server's log:\n%s", s.Log)
			return
		}
		Eventually(t, "all memory is given back", func() bool {
			var held int64
			for _, owner := range p.Tenants.All() {
				for _, listed := range p.Store.List(owner, api.Cursor{Before: math.MaxUint64, Limit: 1000}).Items {
					if m, err := p.Store.Find(owner, listed.ID); err == nil {
						must(m.Remove())
					}
				}
				held |= owner.Used(tenant.Bytes) | owner.Used(tenant.Jobs) | owner.Used(tenant.Matrices) | owner.Used(tenant.Requests)
				held |= owner.Used(tenant.Stored) | owner.Used(tenant.Resident) | owner.Used(tenant.Renewals)
			}
			return p.Host.Used()|held == 0
		})
		for _, name := range o.Devices {
			Eventually(t, "every stream and copy is free", func() bool { return s.Device(name).BusyStreams == 0 && s.Device(name).MemoryCached == 0 })
		}
	})
	return s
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
