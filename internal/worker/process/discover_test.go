package process

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// sending is a GPU worker that sends these bytes.
func sending(data []byte) []string {
	return []string{"sh", "-c", fmt.Sprintf("echo %s | base64 -d >&%d", base64.StdEncoding.EncodeToString(data), protocol.SocketFD)}
}

func hello(version, devices int) []string {
	return sending(protocol.Encode(protocol.FromWorker{Hello: &protocol.Hello{Protocol: version, Devices: devices}}))
}

func initFailure(status string) []string {
	failure := problem.New(problem.NoDevice, "cuInit returned %s", status)
	failure.CUDA = &problem.Call{Status: status}
	return sending(protocol.Encode(protocol.FromWorker{Failure: failure}))
}

func TestDiscover(t *testing.T) {
	twoCards := hello(protocol.Version, 2)
	noDriver := []string{"sh", "-c", "echo 'error while loading shared libraries: libcuda.so.1' >&2; exit 127"}
	for _, c := range []struct {
		list   string
		worker []string
		hasGPU bool
		// want is in the devices' names with the reason for having no GPU, or in the error with its hint.
		want string
	}{
		{"auto", twoCards, true, "[gpu0 gpu1]"},
		{"gpu1, cpu", twoCards, true, "[gpu1 cpu0]"},
		{"cpu,cpu", nil, true, "[cpu0 cpu1]"},
		{"auto", nil, false, "[cpu0] there is no NVIDIA device file"},
		{"auto", nil, false, "linalgd-cuda, must be beside this program"},
		{"auto", noDriver, false, "[cpu0] there is no NVIDIA device file"},
		{"auto", initFailure("CUDA_ERROR_NO_DEVICE"), true, "[cpu0] cuInit returned CUDA_ERROR_NO_DEVICE"},

		{"auto", nil, true, "error: this machine has a GPU that cannot be used: the GPU worker, linalgd-cuda, is neither"},
		{"auto", noDriver, true, "Install the NVIDIA driver"},
		{
			"auto", initFailure("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"), true,
			"cannot be used: cuInit returned CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
		},
		{"auto", hello(999, 1), true, "from the same release"},
		{"auto", sending([]byte(`{"hello":{"protocol":5}}`)), true, "from the same release"},
		{"gpu", initFailure("CUDA_ERROR_NO_DEVICE"), false, "error: cuInit"},
		{"gpu2", twoCards, true, "error: there is no gpu2"},
		{"gpu,gpu1", twoCards, true, "error: --devices names gpu1 twice"},
		{"cpu,", nil, false, `error: --devices has ""`},
	} {
		found, err := Machine{GPUWorker: c.worker, HasGPU: c.hasGPU}.Discover(t.Context(), c.list)
		var names []string
		for _, d := range found.Devices {
			names = append(names, d.Name)
		}
		got := fmt.Sprint(names)
		if found.NoGPU != nil {
			got += " " + found.NoGPU.Detail + ". " + found.NoGPU.Hint
		}
		if err != nil {
			got = fmt.Sprintf("error: %v. %s", err, problem.From(err).Hint)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v gave: %s", c, got)
		}
	}
}
