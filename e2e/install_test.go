//go:build e2e

package e2e

// These tests install linalgd outside the checkout, in each way that the manual gives, and use what was installed.

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const module = "github.com/linalgd/linalgd"

func globOne(t *testing.T, pattern string) string {
	t.Helper()
	found := must(filepath.Glob(pattern))
	if len(found) != 1 {
		t.Fatalf("%s matches %v", pattern, found)
	}
	return found[0]
}

// publish commits the working tree to a temporary repository. It returns a shell in which git redirects the project's URL there.
func publish(t *testing.T) shell {
	sh, repository := newShell(t), t.TempDir()
	git := sh.in(repository).with("GIT_CONFIG_GLOBAL=" + os.DevNull)
	git.run("git", "init", "--quiet", "--initial-branch", "main")
	git.run("git", "--work-tree", inCheckout("."), "add", "--all")
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--quiet", "--message", "Publish")
	return sh.with("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
}

// serve starts the installed server, and expects it to find the GPU worker beside it. The command linalg must be there too.
func serve(sh shell, folder string) string {
	program, address := filepath.Join(folder, "linalgd"), freeAddress()
	if report := sh.run(program, "doctor", "--devices", "cpu"); !strings.Contains(report, "All checks passed") {
		sh.t.Error(report)
	}
	sh.with("CUDA_VISIBLE_DEVICES=").expectFailure("driver", program, "--listen", address, "--devices", "gpu")
	sh.start(program, "--listen", address, "--devices", "cpu").await("http://" + address + "/readyz")
	expectFactor(sh.t, servertest.NewClient(sh.t, "http://"+address))
	expectCommandWorks(sh.with("LINALGD_URL="+address), filepath.Join(folder, "linalg"))
	for _, page := range []string{"/", "/docs", "/openapi.yaml"} {
		if _, body := get("http://" + address + page); !strings.Contains(body, "linalgd") {
			sh.t.Errorf("%s gave %.200s", page, body)
		}
	}
	return "http://" + address
}

// installClient runs a pip command in a new environment, and then the README's example. NumPy and setuptools come from
// conda-forge, so that no package index is needed.
func installClient(sh shell, url, command string) {
	sh.run(inCheckout(".tools/python/bin/python"), "-m", "venv", "--system-site-packages", "client")
	sh.with("PIP_NO_INDEX=1", "PIP_NO_BUILD_ISOLATION=0").run("sh", "-ec", ". client/bin/activate\n"+command)
	sh.with("LINALGD_URL="+url).run(sh.path("client/bin/python"), "-I", "-c", example("README.md", "python")+`
import importlib.resources
assert np.allclose(K.get() @ weights.get(), np.sin(x.get())) and np.allclose(L @ L.T, np.eye(1000) + 1)
assert "/client/" in linalgd.__file__ and importlib.resources.files(linalgd).joinpath("py.typed").is_file()`)
}

// commandFromManual returns the first line of the deployment page that contains these words.
func commandFromManual(t *testing.T, words string) string {
	for line := range strings.Lines(read(inCheckout("docs/deployment.md"))) {
		if strings.Contains(line, words) {
			return line
		}
	}
	t.Fatalf("the manual has no command with %q", words)
	return ""
}

func TestTarballAndWheel(t *testing.T) {
	sh := newShell(t)
	sh.run("tar", "-xzf", globOne(t, inCheckout("dist/*.tar.gz")))
	globOne(t, sh.path("linalgd-*/monitoring/alerts.yaml"))
	globOne(t, sh.path("linalgd-*/monitoring/dashboard.json"))
	expectCommandLicences(t, sh.path("linalgd-*/licenses"))
	installClient(sh, serve(sh, globOne(t, sh.path("linalgd-*/bin"))), "pip install "+globOne(t, inCheckout("dist/*.whl")))
}

func TestInstallFromGit(t *testing.T) {
	sh := publish(t)
	sh.in(inCheckout(".")).run("go", "mod", "download")
	// A private module cache keeps this unreleased version out of the machine's cache, which only supplies the dependencies.
	modules := filepath.Join(strings.TrimSpace(sh.run("go", "env", "GOMODCACHE")), "cache/download")
	sh = sh.with("GOBIN="+sh.path("bin"), "GOMODCACHE="+sh.path("modules"), "GOFLAGS=-modcacherw -trimpath", "GOPRIVATE="+module,
		"GOPROXY=file://"+modules+","+strings.TrimSpace(sh.run("go", "env", "GOPROXY")), "CUDA_HOME="+inCheckout(".tools/cuda-header"))
	sh.run("sh", "-ec", commandFromManual(t, "/cmd/linalgd@latest"))
	sh.run("sh", "-ec", commandFromManual(t, "/cmd/linalgd-cuda@latest"))
	sh.run("sh", "-ec", regexp.MustCompile("go install [^`]*").FindString(read(inCheckout("docs/cli.md"))))
	installClient(sh, serve(sh, sh.path("bin")), commandFromManual(t, "git+https"))
}
