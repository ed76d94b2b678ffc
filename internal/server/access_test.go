package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// certify writes a new certificate and key to one file, and returns a client that trusts it alone.
func certify(t *testing.T, path string) *http.Client {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, keyErr, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true, ForceAttemptHTTP2: true},
	}
}

func TestTLSWithACertificateThatIsRenewed(t *testing.T) {
	pair := filepath.Join(t.TempDir(), "pair.pem")
	client := certify(t, pair)
	p := startServer(t, "--tls-cert", pair, "--tls-key", pair)
	for range 2 {
		response, err := client.Post(p.URL+"/v1/potrf?format=csv", "", strings.NewReader("[[4]]"))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); string(body) != "2\n" || response.TLS == nil {
			t.Errorf("got %q", body)
		}
		client = certify(t, pair)
	}
}

func TestLocalNamesAreKnownOnlyBeyondLoopback(t *testing.T) {
	for ip, want := range map[string]bool{"127.0.0.1": false, "::1": false, "0.0.0.0": true} {
		names := hostNames(options{hostList: "a.example.org, b"}, &net.TCPAddr{IP: net.ParseIP(ip)})
		if slices.Contains(names, handlers.UndottedHosts) != want || !slices.Contains(names, "b") {
			t.Errorf("%s has the names %q", ip, names)
		}
	}
}

func TestConnectionsAndHeadersAreLimited(t *testing.T) {
	p := startServer(t, "--max-connections", "3")
	if response, err := http.Get(p.URL + "/healthz?" + strings.Repeat("x", 70<<10)); err != nil || response.Body.Close() != nil ||
		response.StatusCode != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a long header gave %v, %v", response, err)
	}
	var silent []net.Conn
	servertest.Eventually(t, "the server is full", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		silent = append(silent, conn)
		http.DefaultClient.CloseIdleConnections()
		return len(silent) >= 3 && p.Do(t.Context(), http.MethodGet, "/v1/info", "", "Connection", "close").Status != http.StatusOK
	})
	if reply := p.Get("/v1/info"); reply.Problem().Code != problem.Busy || !strings.Contains(string(reply.Body), "--max-connections") ||
		p.Get("/healthz").Status != http.StatusOK {
		t.Errorf("got %s", reply.Body)
	}
	for _, conn := range silent {
		conn.Close()
	}
	servertest.Eventually(t, "there is room again", func() bool { return p.Get("/v1/info").Status == http.StatusOK })
}

func TestDrainLetsADownloadFinish(t *testing.T) {
	p := startServer(t)
	id := p.Store("%%MatrixMarket matrix coordinate real general\n2000 2000 0")
	response, err := http.Get(p.URL + "/v1/matrices/" + id + "/data?format=raw")
	if err = errors.Join(err, p.Process.Signal(syscall.SIGTERM)); err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	servertest.Eventually(t, "the server drains", func() bool { return p.Get("/readyz").Problem().Code == problem.Draining })
	if length, err := io.Copy(io.Discard, response.Body); length != 8*2000*2000 || errors.Join(err, p.Wait()) != nil {
		t.Errorf("got %d bytes, %v:\n%s", length, err, p.log)
	}
}
