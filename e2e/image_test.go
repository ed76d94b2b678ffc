//go:build e2e

package e2e

// These tests build the Dockerfile with buildah, and run the image in a chroot, so they need root but no container runtime.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func buildah() string { return inCheckout("e2e/testdata/buildah.sh") }

// container is a built image, mounted at root. The folder volumes holds its two writable volumes.
type container struct {
	shell
	name, root, volumes string
	config              struct {
		User            string
		Env, Entrypoint []string
		Healthcheck     struct{ Test []string }
	}
}

// buildImage runs the Dockerfile up to a stage, on the bases of testdata/bases.sh.
func buildImage(sh shell, target string) *container {
	modules := filepath.Join(strings.TrimSpace(sh.run("go", "env", "GOMODCACHE")), "cache/download")
	sh.run(buildah(), "build", "--pull=never", "--file", inCheckout("docker/Dockerfile"), "--target", target, "--tag", target,
		"--volume", modules+":/modules:ro",
		"--build-arg", "GO_IMAGE=localhost/go", "--build-arg", "CUDA_IMAGE=localhost/cuda",
		"--build-arg", "BASE_IMAGE=localhost/debian", inCheckout("."))
	c := &container{shell: sh, name: strings.TrimSpace(sh.run(buildah(), "from", "--pull=never", target)), volumes: sh.t.TempDir()}
	c.root = strings.TrimSpace(sh.run(buildah(), "mount", c.name))
	decode(sh.t, sh.run(buildah(), "inspect", "--format", `{{printf "%s" .Config}}`, c.name), &struct{ Config any }{&c.config})
	// A new volume takes its owner from the image's folder.
	sh.run("cp", "-a", c.root+"/var/lib/linalgd", c.volumes+"/data")
	sh.run("cp", "-a", c.root+"/var/cache/linalgd", c.volumes+"/cache")
	return c
}

// readOnly returns unshare's arguments to run a command on a read-only root, with the image's user and variables.
// `buildah run` cannot do this, since it writes to the root.
func (c *container) readOnly(env []string, command ...string) []string {
	const script = `mount -o bind,ro "$0" "$0"; mount --rbind /dev "$0/dev"; mount --rbind /proc "$0/proc"
mount --bind "$1/data" "$0/var/lib/linalgd"; mount --bind "$1/cache" "$0/var/cache/linalgd"; shift; exec env -i "$@"`
	return slices.Concat([]string{"--mount", "sh", "-ec", script, c.root, c.volumes}, c.config.Env, env,
		[]string{"chroot", "--userspec", c.config.User, c.root}, command)
}

func (c *container) sh(script string) string {
	c.t.Helper()
	return c.run(buildah(), "run", c.name, "sh", "-c", script)
}

// expectServes expects the image's own command to answer as its user, to keep a matrix on its volume, and to stop cleanly.
func (c *container) expectServes(env ...string) {
	t, address := c.t, freeAddress()
	env = append(env, "LINALGD_LISTEN="+address, "LINALGD_DATA_DIR=/var/lib/linalgd")
	client, check := servertest.NewClient(t, "http://"+address), c.readOnly(env, c.config.Healthcheck.Test[1:]...)
	c.expectFailure("Read-only file system", "unshare", c.readOnly(nil, "touch", "/tmp/file")...)
	if user := c.sh("id && touch $XDG_CACHE_HOME/linalgd/file"); !strings.HasPrefix(user, "uid=65532(linalgd) gid=65532(linalgd)") {
		t.Errorf("the user is %s", user)
	}
	expectCommandLicences(t, c.root+"/usr/share/doc/linalgd")
	var stored string
	for range 2 {
		c.expectFailure("connection refused", "unshare", check...)
		server := c.start("unshare", c.readOnly(env, c.config.Entrypoint...)...).await(client.URL + "/readyz")
		c.run("unshare", check...)
		if stored == "" {
			stored = client.Post("matrices?persist=true", "[[4,2],[2,10]]").Matrix().ID
		}
		if got := client.Post("potrf?format=json&a="+stored, "").Outputs(); !strings.Contains(got, "[[2,0],[1,3]]") {
			t.Errorf("potrf gave %s", got)
		}
		expectCommandWorks(c.shell, append([]string{"unshare"}, c.readOnly([]string{"LINALGD_URL=" + address}, "linalg")...)...)
		status := read(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
		if !strings.HasPrefix(status, "Name:\tlinalgd\n") || !strings.Contains(status, "Uid:\t65532\t65532") {
			t.Errorf("the server is\n%s", status)
		}
		if status := server.stop(syscall.SIGTERM); status != 0 {
			t.Errorf("it exited with %d", status)
		}
	}
}

func TestImage(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("debootstrap and buildah's chroot need root")
	}
	store := newShell(t)
	store = store.with("IMAGE_STORE=" + store.dir)
	store.in(inCheckout(".")).run("go", "mod", "download")
	store.run(inCheckout("e2e/testdata/bases.sh"), inCheckout(".tools"))

	t.Run("cpu", func(t *testing.T) {
		c := buildImage(shell{t, store.dir, store.env}, "cpu")
		c.expectServes()
		if report := c.sh("linalgd doctor"); !strings.Contains(report, "openblas") {
			t.Errorf("it does not use OpenBLAS:\n%s", report)
		}
		c.expectFailure("--token-file", "unshare", append([]string{"--net"}, c.readOnly(nil, c.config.Entrypoint...)...)...)
		t.Log(c.run("du", "-sh", c.root))
	})

	t.Run("gpu", func(t *testing.T) {
		c := buildImage(shell{t, store.dir, store.env}, "gpu")
		c.expectServes("LINALGD_DEVICES=cpu")
		c.expectFailure("driver", "unshare", c.readOnly([]string{"LINALGD_LISTEN=" + freeAddress()}, c.config.Entrypoint...)...)

		// These are the libraries that a worker has mapped on an H100, and the builtins that NVRTC opens when it compiles.
		const loaded = "libcublas.so.13 libcublasLt.so.13 libcusolver.so.12 libcusparse.so.12 libnvJitLink.so.13 " +
			"libnvrtc-builtins.so.13.2 libnvrtc.so.13"
		if got := strings.Join(strings.Fields(c.sh("ls /usr/local/cuda/lib64")), " "); got != loaded {
			t.Errorf("the libraries are %s", got)
		}
		missing := c.sh(`ldd /usr/local/bin/* /usr/local/cuda/lib64/* | grep 'not found'; ! command -v go && ! command -v gcc`)
		if strings.TrimSpace(missing) != "libcuda.so.1 => not found" {
			t.Errorf("only the driver should come from the node, and these are missing:\n%s", missing)
		}
		t.Log(c.run("du", "-sh", c.root))
	})
}
