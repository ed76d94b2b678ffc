package process

import (
	"fmt"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// saying is a GPU worker that sends one message.
func saying(message string) []string {
	return []string{"sh", "-c", fmt.Sprintf("echo '%s' >&%d", message, protocol.SocketFD)}
}

func initFailure(status string) []string {
	return saying(fmt.Sprintf(`{"failure":{"code":"no_device","detail":"cuInit returned %s","cuda":{"status":%q}}}`, status, status))
}

func TestDiscover(t *testing.T) {
	twoCards := saying(fmt.Sprintf(`{"hello":{"protocol":%d,"devices":2}}`, protocol.Version))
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
		{"auto", saying(`{"hello":{"protocol":999}}`), true, "from the same release"},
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
