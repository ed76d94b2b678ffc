package client_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/server"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// asServer makes the test binary be linalgd, for itself and for the workers that it starts.
const asServer = "CLIENT_TEST_AS_SERVER"

// large is the least order of a float64 matrix that travels in parts.
const large = 725

// TestMain starts the server that the examples find in $LINALGD_URL.
func TestMain(m *testing.M) {
	if os.Getenv(asServer) != "" {
		os.Exit(server.Main(os.Args[1:]))
	} else if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		servertest.Main(m, servertest.FaultyBackend)
	}
	address, stop := startProgram("--listen", "127.0.0.1:0")
	os.Setenv("LINALGD_URL", address)
	os.Unsetenv("LINALGD_TOKEN")
	status := m.Run()
	stop(syscall.SIGKILL)
	if err := goleak.Find(); err != nil && status == 0 {
		log.Fatal(err)
	}
	os.Exit(status)
}

// startProgram runs linalgd as a process.
func startProgram(flags ...string) (address string, stop func(syscall.Signal)) {
	program := exec.Command(must(os.Executable()), append(flags, "--devices", "cpu", "--host-memory", "256MiB")...)
	program.Env = append(os.Environ(), asServer+"=1")
	output := must(program.StderrPipe())
	if err := program.Start(); err != nil {
		panic(err)
	}
	var line struct{ Msg, URL string }
	for lines := bufio.NewScanner(output); line.Msg != "listening"; _ = json.Unmarshal(lines.Bytes(), &line) {
		if !lines.Scan() {
			panic("the server did not start")
		}
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return line.URL, func(signal syscall.Signal) {
		_ = program.Process.Signal(signal)
		_ = program.Wait()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect makes a client that lasts for the test. Its URL is by default that of the examples' server.
func connect(t *testing.T, config client.Config) *client.Client {
	c := must(client.New(config))
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

// start runs a server for one test.
func start(t *testing.T, options servertest.Options) (*servertest.Server, *client.Client) {
	s := servertest.Start(t, options)
	return s, connect(t, client.Config{URL: s.URL})
}

var quiet = log.New(io.Discard, "", 0)

func proxyTo(t *testing.T, target string) http.Handler {
	forward, transport := httputil.NewSingleHostReverseProxy(must(url.Parse(target))), &http.Transport{}
	forward.Transport, forward.ErrorLog = transport, quiet
	t.Cleanup(transport.CloseIdleConnections)
	return forward
}

// behindProxy returns the URL of a proxy that gives each request to serve, along with the way to the server.
func behindProxy(t *testing.T, target string, serve func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	forward := proxyTo(t, target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, forward) }))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// random repeats a prime number of values, which is quick under the race detector, and still shows a part that is out of place.
func random(rows, cols int) *mat.Dense {
	values := make([]float64, rows*cols)
	period := values[:min(len(values), 10007)]
	for i := range period {
		period[i] = rand.Float64()
	}
	for at := len(period); at < len(values); at += len(period) {
		copy(values[at:], period)
	}
	return mat.NewDense(rows, cols, values)
}

// equal compares bytes, since mat.Equal is slow under the race detector.
func equal(a, b *mat.Dense) bool {
	x, y := a.RawMatrix(), b.RawMatrix()
	return x.Rows == y.Rows && bytes.Equal(client.NewArray(x.Data).Data, client.NewArray(y.Data).Data)
}

func matrices(c *client.Client) (all []api.Matrix) {
	for m, err := range c.Matrices(context.Background()) {
		all = append(all, must(m, err))
	}
	return all
}

func jobs(c *client.Client, states ...string) (all []api.Job) {
	for job, err := range c.Jobs(context.Background(), states...) {
		all = append(all, must(job, err))
	}
	return all
}

func expectNothingStored(t *testing.T, c *client.Client) {
	t.Helper()
	if left := matrices(c); len(left) > 0 {
		t.Errorf("these are still stored: %+v", left)
	}
}

// outer gives a call with small operands and a large product, and the product.
func outer() (client.Args, *mat.Dense) {
	a, b, product := random(large, 1), random(1, large), mat.NewDense(large, large, nil)
	for i := range large {
		floats.ScaleTo(product.RawRowView(i), a.At(i, 0), b.RawRowView(0))
	}
	return client.Args{"a": a, "b": b}, product
}
