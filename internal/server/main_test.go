package server

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas/openblastest"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// With this variable set the test binary is linalgd, and so are the CPU workers that it starts.
const beTheProgram = "LINALGD_TEST_IS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(beTheProgram) != "" {
		os.Exit(Main(os.Args[1:]))
	}
	m.Run()
}

func linalgd(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], args...)
	command.Env = append(os.Environ(), beTheProgram+"=1", "LINALGD_DEVICES=cpu", "LINALGD_OPENBLAS=off", "LINALGD_LISTEN=127.0.0.1:0")
	return command
}

type serverProcess struct {
	*exec.Cmd
	*servertest.Client
	log *servertest.Log
}

func startServer(t *testing.T, args ...string) serverProcess {
	p := serverProcess{Cmd: linalgd(t, args...), log: &servertest.Log{}}
	p.Stderr = p.log
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Wait() })
	servertest.Eventually(t, "the server listens", func() bool { return len(p.log.Lines("msg", "listening")) > 0 })
	p.Client = servertest.NewClient(t, p.log.Lines("msg", "listening")[0]["url"].(string))
	return p
}

func tokenFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (p serverProcess) device(t *testing.T) api.Device {
	var reply struct{ Devices []api.Device }
	if err := json.Unmarshal(p.Get("/v1/devices").Body, &reply); err != nil {
		t.Fatal(err)
	}
	return reply.Devices[0]
}

// expectGone accepts a zombie, since not every container's first process reaps orphans.
func expectGone(t *testing.T, pid int) {
	servertest.Eventually(t, "the worker is gone", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || strings.Contains(string(stat), ") Z ")
	})
}

// upload starts a job whose body the test goes on with.
func (p serverProcess) upload(t *testing.T) (body io.WriteCloser, status <-chan int) {
	reader, body := io.Pipe()
	reply := make(chan int, 1)
	go func() {
		response, err := http.Post(p.URL+"/v1/potrf", "", reader)
		if err != nil {
			close(reply)
			return
		}
		response.Body.Close()
		reply <- response.StatusCode
	}()
	_, _ = io.WriteString(body, `{"a": [[4]]`)
	servertest.Eventually(t, "the job is admitted", func() bool { return p.Metric("linalgd_host_memory_used_bytes") > 0 })
	return body, reply
}

func TestSIGTERMLetsJobsFinish(t *testing.T) {
	p := startServer(t)
	worker := p.device(t).PID
	body, status := p.upload(t)
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the server drains", func() bool { return p.Get("/readyz").Problem().Code == problem.Draining })
	_, _ = io.WriteString(body, "}")
	body.Close()
	if got, err := <-status, p.Wait(); got != http.StatusOK || err != nil || len(p.log.Lines("level", "ERROR")) > 0 {
		t.Errorf("the job gave %d and the server %v:\n%s", got, err, p.log)
	}
	expectGone(t, worker)
}

func TestStalledUploadCannotHoldUpTheStop(t *testing.T) {
	p := startServer(t, "--drain-timeout", "0.1")
	body, _ := p.upload(t)
	defer body.Close()
	if err := errors.Join(p.Process.Signal(syscall.SIGTERM), p.Wait()); err != nil ||
		p.log.Lines("msg", "stopped")[0]["cancelled_jobs"] != 1.0 {
		t.Errorf("%v:\n%s", err, p.log)
	}
}

func TestWorkerDoesNotOutliveAKilledServer(t *testing.T) {
	p := startServer(t)
	worker := p.device(t).PID
	if err := p.Process.Kill(); err != nil || p.Wait() == nil {
		t.Fatal(err)
	}
	expectGone(t, worker)
}

// The product would take the CPU longer than the test waits for the stream.
func TestTimeoutStopsWorkOnTheCPU(t *testing.T) {
	p := startServer(t)
	const zeros = "%%MatrixMarket matrix coordinate complex general\n"
	if got := p.PostForm("gemm?timeout=2", "a", zeros+"4000 3000 0", "b", zeros+"3000 4000 0").Problem(); got.Code != problem.Timeout {
		t.Fatalf("got %+v", got)
	}
	servertest.Eventually(t, "the stream is free", func() bool { return p.device(t).BusyStreams == 0 })
}

func TestCommands(t *testing.T) {
	shortTokens := tokenFile(t, "vision kQ7vZ2mXp9Lw4RtB\nphysics h3Nf8Ys1Dc6GbJ0\n")
	for _, c := range []struct {
		args   string
		status int
		want   []string
	}{
		{"--version", 0, []string{"linalgd " + version.Number}},
		{"--help", 0, []string{"--host-memory SIZE", "LINALGD_HOST_MEMORY", "linalgd doctor"}},
		{"doctor --streams 1", 0, []string{"cpu0:", "\n  gonum ", "\n  trsm ", "complex128", "All checks passed."}},
		{"doctor --device-memory 64KiB", 1, []string{"FAILED inv, float64", "raise --device-memory", "checks failed on cpu0"}},
		{"doctor --device-memory 1MiB", 1, []string{"refined gesv, 260            -     skipped           -     skipped"}},
		{"--host-memory 1000TiB", 1, []string{"add up to more than"}},
		{"--listen 0.0.0.0:0", 1, []string{"--token-file", "--allow-anonymous"}},
		{"--listen :0", 1, []string{"--allow-anonymous"}},
		{"--token-file /nonexistent", 1, []string{"--token-file", "no such file"}},
		{"--token-file " + shortTokens, 1, []string{"--token-file", "line 2", "under 16 characters", "openssl rand -hex 24"}},
		{"--data-dir /dev/null", 1, []string{"--data-dir", "not a directory"}},
		{"--tls-cert /dev/null --tls-key /dev/null", 1, []string{"--tls-cert", "PEM"}},
		{"--openblas /nonexistent/libopenblas.so", 1, []string{"--openblas cannot be used", "/nonexistent/libopenblas.so",
			"--openblas off"}},
		{"doctor --openblas /dev/null", 1, []string{"--openblas cannot be used", "/dev/null"}},
		{"--openblas=", 2, []string{"auto, off or a file"}},
		{"--node a/b", 2, []string{"--node must be", `"a/b"`}},
		{"--node a --peers http://b:1", 2, []string{"--peers", "NAME=URL"}},
		{"--node a --peers b=http://b:1,b=http://c:1", 2, []string{"b is listed twice"}},
		{"--node a --peer-service peers.svc", 2, []string{"--peer-service", "http://host:8080"}},
		{"--node a --peers b=http://b:1 --peer-service http://peers", 2, []string{"exclude each other"}},
		{"--tls-cert a", 2, []string{"go together"}},
		{"--host-memory 2", 2, []string{"with their unit"}},
		{"--listen nonsense", 1, []string{"--listen"}},
		{"--host-memory lots", 2, []string{"--host-memory", "2GiB"}},
		{"--streams 0", 2, []string{"--streams must be from 1"}},
		{"--colour", 2, []string{"not defined: --colour"}},
		{"docter", 2, []string{"the commands are doctor and health"}},
	} {
		command := linalgd(t, strings.Fields(c.args)...)
		output, _ := command.CombinedOutput()
		for _, want := range c.want {
			if status := command.ProcessState.ExitCode(); status != c.status || !strings.Contains(string(output), want) {
				t.Errorf("linalgd %s exited with %d, want %d and %q:\n%s", c.args, status, c.status, want, output)
			}
		}
	}
}

func TestHealthFollowsReadiness(t *testing.T) {
	p := startServer(t, "--drain-delay", "1h")
	says := func(status int, words string) bool {
		command := linalgd(t, "health", "--listen", strings.Replace(p.URL, "http://127.0.0.1", "0.0.0.0", 1))
		output, _ := command.CombinedOutput()
		return command.ProcessState.ExitCode() == status && strings.Contains(string(output), words)
	}
	if !says(0, "ready") {
		t.Error("a ready server is not healthy")
	}
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the server is seen to be stopping", func() bool { return says(1, "is stopping") })
	if err := p.Process.Kill(); err != nil || p.Wait() == nil || !says(1, "does not answer") {
		t.Errorf("a dead server is not said to be so: %v", err)
	}
}

func TestReplicaUnderAnotherNameIsReportedOnBothSides(t *testing.T) {
	const unlisted = "this replica is not among its --peers"
	other := startServer(t).URL
	misnamed := startServer(t, "--node", "gpu-b", "--peers", "b="+other)
	if lines := misnamed.log.Lines("msg", unlisted); len(lines) != 1 || lines[0]["node"] != "gpu-b" {
		t.Errorf("the misnamed replica logged:\n%s", misnamed.log)
	}
	a := startServer(t, "--node", "a", "--peers", "a="+other+",b="+misnamed.URL)
	servertest.Eventually(t, "the other names who answered", func() bool {
		lines := a.log.Lines("msg", "peer down")
		return len(lines) > 0 && strings.Contains(lines[0]["error"].(string), `is answered by "gpu-b"`)
	})
	if len(a.log.Lines("msg", unlisted)) > 0 {
		t.Errorf("a replica that is listed logged:\n%s", a.log)
	}
}

func TestDevicesNameTheirBLAS(t *testing.T) {
	file := openblastest.File(t)
	t.Setenv("CONDA_PREFIX", filepath.Dir(filepath.Dir(file)))
	for choice, want := range map[string]string{"off": "gonum", "auto": "openblas", file: "openblas"} {
		libraries := startServer(t, "--openblas", choice, "--streams", "1").device(t).Libraries
		if _, named := libraries[want]; !named || len(libraries) != 1 {
			t.Errorf("--openblas %s gave %v", choice, libraries)
		}
	}
}

func TestFlagsOverrideTheEnvironment(t *testing.T) {
	env := map[string]string{
		"LINALGD_STREAMS": "3", "LINALGD_HOST_MEMORY": "1.5GiB", "LINALGD_DEVICE_MEMORY": "2GB", "LINALGD_DRAIN_TIMEOUT": "2m",
	}
	o, err := parseOptions([]string{"--streams=5"}, func(name string) string { return env[name] })
	if err != nil || o.Streams != 5 || o.HostMemory != 3<<29 || o.deviceMemory != 2e9 || o.drainTimeout != 2*time.Minute ||
		o.listen != "127.0.0.1:8080" {
		t.Errorf("got %+v, %v", o, err)
	}
	env["LINALGD_STREAMS"] = "many"
	if _, err := parseOptions(nil, func(name string) string { return env[name] }); err == nil ||
		!strings.Contains(err.Error(), "LINALGD_STREAMS") {
		t.Errorf("got %v", err)
	}
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	new(options).flags().VisitAll(func(f *flag.Flag) {
		if !strings.Contains(string(manual), "`--"+f.Name+"`") {
			t.Errorf("--%s is missing from docs/configuration.md", f.Name)
		}
	})
}

func TestDefaultMemoryLeavesHalfOfTheNode(t *testing.T) {
	devices := []process.Device{{Kind: process.CPU}, {Kind: process.CPU}, {Kind: process.GPU}}
	host, err := divideMemory(options{}, 800, devices)
	if err != nil || host != 200 || devices[0].MemoryBytes != 100 || devices[1].MemoryBytes != 100 || devices[2].MemoryBytes != 0 {
		t.Errorf("got %d and %+v, %v", host, devices, err)
	}
}
