//go:build e2e

package e2e

// These tests run three real servers behind HAProxy, and kill, freeze and restart them.

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

type replica struct {
	*daemon
	*servertest.Client
	name  string
	shell shell
	flags []string
}

func (r *replica) start() {
	r.daemon = r.shell.start(inCheckout("bin/linalgd"), r.flags...).await(r.URL + "/readyz")
}

// fleet is the replicas and their balancer. Its Client talks to the balancer.
type fleet struct {
	*servertest.Client
	t        *testing.T
	replicas []*replica
}

// startFleet runs three servers behind HAProxy, configured as the manual shows.
func startFleet(t *testing.T, flags ...string) *fleet {
	sh, addresses := newShell(t, "OPENBLAS_NUM_THREADS=1"), freeAddresses(4)
	f := &fleet{Client: servertest.NewClient(t, "http://"+addresses[3]), t: t}
	list := fmt.Sprintf("a=http://%s,b=http://%s,c=http://%s", addresses[0], addresses[1], addresses[2])
	config := strings.Replace(example("docs/deployment.md", "haproxy"), "0.0.0.0:8080", addresses[3], 1)
	for i, name := range []string{"a", "b", "c"} {
		r := &replica{Client: servertest.NewClient(t, "http://"+addresses[i]), name: name, shell: sh, flags: append([]string{
			"--listen", addresses[i], "--node", name, "--peers", list, "--data-dir", name,
			"--devices", "cpu", "--host-memory", "1GiB", "--device-memory", "1GiB",
		}, flags...)}
		r.start()
		f.replicas = append(f.replicas, r)
		config = strings.Replace(config, "gpu-"+name+":8080", addresses[i], 1)
	}
	sh.start("haproxy", "-db", "-f", write(t, sh.path("haproxy.cfg"), config)).await(f.URL + "/readyz")
	f.awaitAllConnected()
	return f
}

// awaitAllConnected waits until the balancer routes to every replica, and each replica sees the others as up.
func (f *fleet) awaitAllConnected() {
	for _, r := range f.replicas {
		servertest.Eventually(f.t, r.name+" is in use", func() bool {
			return f.Get("/healthz").Header.Get(cluster.NodeHeader) == r.name
		})
		for _, peer := range f.replicas {
			servertest.Eventually(f.t, r.name+" sees "+peer.name, func() bool {
				return peer == r || r.Metric(`linalgd_peer_up{peer="`+peer.name+`"}`) == 1
			})
		}
	}
}

// sum adds up the series whose names start with prefix, over all replicas.
func (f *fleet) sum(prefix string) (total float64) {
	for _, r := range f.replicas {
		for line := range strings.Lines(string(r.Get("/metrics").Body)) {
			if strings.HasPrefix(line, prefix) {
				total += r.Metric(line[:strings.LastIndexByte(line, ' ')])
			}
		}
	}
	return total
}

// oncePerReplica repeats a check so that the round-robin balancer sends it to each replica.
func (f *fleet) oncePerReplica(check func()) {
	for range f.replicas {
		check()
	}
}

func TestPythonClientThroughABalancer(t *testing.T) {
	f := startFleet(t)
	python := newShell(t, "LINALGD_TEST_URL="+f.URL).in(inCheckout("python"))
	t.Log(python.run(inCheckout(".tools/python/bin/python"), "-m", "pytest", "-q", "-p", "no:cacheprovider",
		"--ignore", "tests/test_examples.py"))
	if parts := f.sum(`linalgd_forwarded_requests_total`); parts < 100 || f.sum(`linalgd_fetched_bytes_total`) == 0 {
		t.Errorf("the tests hardly crossed between replicas: %v requests were passed on", parts)
	}
}

func TestKilledReplica(t *testing.T) {
	f := startFleet(t)
	a, b := f.replicas[0], f.replicas[1]
	onA, unpersisted := a.Store("[[4,2],[2,10]]"), b.Store("[[9]]")
	persisted, job := b.Post("matrices?persist=true", "[8,22]").Matrix().ID, b.Post("potrf", "[[1]]").Job().ID
	solve := func() servertest.Reply { return f.Post("posv?format=json&a="+onA+"&b="+persisted, "") }
	expect := func(code problem.Code, targets ...string) {
		t.Helper()
		for _, target := range targets {
			f.oncePerReplica(func() {
				if got := f.Get(target).Problem(); got.Code != code {
					t.Errorf("%s gave %+v, want %s", target, got, code)
				}
			})
		}
	}

	b.stop(syscall.SIGKILL)
	expect(problem.Unavailable, "/v1/matrices/"+unpersisted, "/v1/matrices/"+persisted+"/data", "/v1/jobs/"+job)
	f.oncePerReplica(func() {
		expectFactor(t, f.Client)
		if got := f.Post("potrf?format=json&a="+onA, "").Outputs(); !strings.Contains(got, "[[2,0],[1,3]]") {
			t.Errorf("a job on a living replica's matrix gave %s", got)
		}
		if got := solve().Problem(); got.Code != problem.Unavailable || !strings.Contains(got.Detail, "replica b") {
			t.Errorf("a job on a dead replica's matrix gave %+v", got)
		}
	})

	b.start()
	f.awaitAllConnected()
	expect(problem.Gone, "/v1/matrices/"+unpersisted, "/v1/jobs/"+job)
	f.oncePerReplica(func() {
		if got := solve().Outputs(); !strings.Contains(got, "[1,2]") {
			t.Errorf("a job on the persisted matrix gave %s", got)
		}
	})
}

// A frozen process still accepts connections, as a machine behind a broken link seems to.
func TestFrozenReplica(t *testing.T) {
	f := startFleet(t)
	a, b := f.replicas[0], f.replicas[1]
	const elements = 3000 * 3000
	id := b.Store("%%MatrixMarket matrix coordinate real general\n3000 3000 0\n")
	download, err := http.Get(a.URL + "/v1/matrices/" + id + "/data?format=csv")
	if err != nil {
		t.Fatal(err)
	}
	defer download.Body.Close()
	onC := f.replicas[2].Store("[1]")

	servertest.Freeze(t, b.Process.Pid)
	renewal := a.Do(t.Context(), http.MethodPatch, "/v1/matrices", fmt.Sprintf(`{"ids": [%q, %q], "ttl": 600}`, id, onC))
	if want := fmt.Sprintf(`{"not_found":[],"unavailable":[%q]}`, id); strings.TrimSpace(string(renewal.Body)) != want {
		t.Errorf("a renewal gave %s", renewal.Body)
	}
	if got := a.Get("/v1/matrices/" + id).Problem(); got.Code != problem.Unavailable || !strings.Contains(got.Detail, "has not answered") {
		t.Errorf("got %+v", got)
	}
	if n, err := io.Copy(io.Discard, download.Body); err == nil || n >= 2*elements {
		t.Errorf("a download that was cut after %d bytes ended with %v", n, err)
	}
	expectFactor(t, a.Client)

	b.signal(syscall.SIGCONT)
	servertest.Eventually(t, "it is found again", func() bool { return a.Get("/v1/matrices/"+id).Matrix().ID == id })
}

func TestRollingRestartFailsNoJob(t *testing.T) {
	f := startFleet(t, "--streams", "2")
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	var done atomic.Int64
	for caller := range 8 {
		// Half of the bodies are longer than a replica reads before it decides where a job runs.
		padding := strings.Repeat(" ", caller%2*(1<<20))
		callers.Go(func() {
			for k := 1; ctx.Err() == nil; k++ {
				reply := f.Do(context.Background(), http.MethodPost, "/v1/potrf", fmt.Sprintf("[[%d%s]]", k*k, padding))
				if !strings.Contains(reply.Outputs(), fmt.Sprintf("[[%d]]", k)) {
					t.Errorf("got %d: %.300s", reply.Status, reply.Body)
				}
				done.Add(1)
			}
		})
	}
	// Arrays of this size travel as stored matrices, in several requests.
	sh := newShell(t, "PYTHONPATH="+inCheckout("python/src"), "LINALGD_URL="+f.URL)
	python := sh.start(inCheckout(".tools/python/bin/python"), "-c", `
import linalgd, numpy
gpu = linalgd.connect()
while True:
    assert gpu.add(numpy.ones((900, 900)), alpha=2).min() == 2
    print("done", flush=True)`)
	servertest.Eventually(t, "Python has begun", func() bool { return python.log.String() != "" })
	for _, r := range f.replicas {
		before := done.Load()
		if status := r.stop(syscall.SIGTERM); status != 0 || done.Load() == before {
			t.Errorf("%s exited with %d, and %d jobs ran meanwhile", r.name, status, done.Load()-before)
		}
		r.start()
		f.awaitAllConnected()
	}
	if python.hasEnded() {
		t.Error("a call from Python failed")
	}
	t.Logf("%d jobs, and %d calls from Python", done.Load(), strings.Count(python.log.String(), "done"))
}

func TestPeersFollowAServicesRecords(t *testing.T) {
	const service = "peers.lab.test"
	sh, addresses := newShell(t), freeAddresses(3)
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	var records []string
	for i, address := range addresses[:2] {
		name := fmt.Sprintf("pod-%d", i+1)
		sh.start(inCheckout("bin/linalgd"), "--listen", address, "--node", name, "--devices", "cpu", "--allowed-hosts", "*."+service).
			await("http://" + address + "/readyz")
		records = append(records, fmt.Sprintf("srv-host=_http._tcp.%[1]s,%[2]s.%[1]s,%[3]s\nhost-record=%[2]s.%[1]s,127.0.0.1\n",
			service, name, port(address)))
	}
	publish := func(records ...string) *daemon {
		config := "no-resolv\nno-hosts\nlocal=/#/\nbind-interfaces\nlisten-address=127.0.0.1\nport=" + port(addresses[2]) + "\n" +
			strings.Join(records, "")
		return sh.start("dnsmasq", "--no-daemon", "--conf-file="+write(t, sh.path("dnsmasq.conf"), config))
	}

	log := &servertest.Log{}
	view := cluster.Join(cluster.Config{
		Node: "pod-0", Service: &url.URL{Scheme: "http", Host: service}, Log: slog.New(slog.NewJSONHandler(log, nil)),
		Resolver: &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, addresses[2])
		}},
	})
	defer view.Close()
	up := func() (names string) {
		for _, p := range view.Peers() {
			names += fmt.Sprintf("%s:%v ", p.Name, p.Up)
		}
		return names
	}
	for _, step := range []struct {
		records []string
		want    string
	}{{records[:1], "pod-1:true "}, {records, "pod-1:true pod-2:true "}, {records[1:], "pod-2:true "}} {
		dns := publish(step.records...)
		servertest.Eventually(t, "the peers are "+step.want, func() bool { return up() == step.want })
		dns.stop(syscall.SIGKILL)

		failures := len(log.Lines("msg", "the peers cannot be looked up"))
		servertest.Eventually(t, "the failed lookup is logged", func() bool {
			return len(log.Lines("msg", "the peers cannot be looked up")) > failures
		})
		if up() != step.want {
			t.Errorf("without DNS the peers became %s", up())
		}
	}
}
